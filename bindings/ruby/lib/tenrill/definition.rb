# frozen_string_literal: true

module Tenrill
  # An op's inputs, outputs and attributes, from the library's registry.
  class Definition
    # An input or an output. Its dtype is `type`, or the value of the attribute named `type_attribute`.
    Argument = Struct.new(:name, :list, :type, :type_attribute)

    @known = {}

    def self.[](type) = @known[type] ||= new(type.to_s)

    attr_reader :type, :inputs, :outputs

    def initialize(type)
      fields = read(type)
      @type = type
      @inputs, @outputs = %i[inputArg outputArg].map { |key| fields.fetch(key, []).map { |each| argument(each) } }
      @attributes = fields.fetch(:attr, []).to_h { |each| [each[:name].to_sym, Attribute.new(each)] }
    end

    def attribute(name)
      @attributes.fetch(name.to_sym) do
        raise ArgumentError, "#{type} has no attribute #{name}, only: #{@attributes.keys.join(", ")}"
      end
    end

    # Each attribute's name, with an encoded AttrValue or a Packed.
    def encode(attributes) = attributes.to_h { |name, value| [name.to_s, attribute(name).encode(value)] }

    # How many tensors each output stands for. The block gives that of a list, by name.
    def output_lengths = outputs.map { |output| output.list ? yield(output.name) : 1 }

    # An op's result: its one output, or an Array of them. An output that is a list is an Array itself.
    def group(tensors, lengths)
      groups = outputs.zip(lengths).map { |output, length| output.list ? tensors.shift(length) : tensors.shift }
      groups.size > 1 ? groups : groups.first
    end

    private

    def read(type)
      Native.using(Native.TF_NewGraph, :TF_DeleteGraph) do |graph|
        Native.decode("OpDef", Native.take_bytes { |buffer| Native.TF_GraphGetOpDef(graph, type, buffer) })
      end
    end

    def argument(fields)
      list = fields.key?(:numberAttr) || fields.key?(:typeListAttr)
      Argument.new(fields[:name], list, DataType.from_proto(fields[:type]), fields[:typeAttr]&.to_sym)
    end
  end
  private_constant :Definition
end
