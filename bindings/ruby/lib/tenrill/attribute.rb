# frozen_string_literal: true

module Tenrill
  # An attribute of an op's definition.
  class Attribute
    FIELDS = { "string" => :s, "int" => :i, "float" => :f, "bool" => :b }.freeze
    COMMON_TYPES = %i[float32 int64 int32].map { |name| DataType[name] }.freeze

    attr_reader :name

    def initialize(fields)
      @name = fields[:name]
      @list = fields[:type].start_with?("list(")
      @kind = fields[:type][/(\w+)\)?\z/, 1]
      @default_type = DataType.from_proto(fields.dig(:defaultValue, :type))
      @allowed_types = fields.dig(:allowedValues, :list, :type)&.filter_map { |type| DataType.from_proto(type) }
    end

    # The dtype that literal inputs take: their own if the op allows it, or else the op's default or a common one.
    def choose_type(detected)
      return detected unless @allowed_types

      [detected, @default_type, *COMMON_TYPES].find { |type| @allowed_types.include?(type) } || detected
    end

    # An encoded AttrValue or, for a tensor, a Packed.
    def encode(value)
      return Packed.from(value) if @kind == "tensor" && !@list

      field = FIELDS.fetch(@kind, @kind)
      Native.encode("AttrValue", @list ? { list: { field => items(value) } } : { field => item(value) })
    rescue ArgumentError, TypeError, RangeError => e
      raise e.class, "attribute #{name}: #{e.message}"
    end

    private

    def items(values)
      values.is_a?(Array) ? values.map { |value| item(value) } : raise(TypeError, "#{values.inspect} is not an Array")
    end

    def item(value)
      case @kind
      when "string" then [text(value)].pack("m0")
      when "int" then DataType[:int64].cast(value)
      when "float" then DataType[:float32].cast(value).to_s
      when "bool" then DataType[:bool].cast(value)
      when "type" then DataType[value].code
      else message(value)
      end
    end

    def message(value)
      case @kind
      when "shape" then value ? { dim: sizes(value) } : { unknownRank: true }
      when "func" then { name: text(value) }
      else raise ArgumentError, "a list of tensors is not supported"
      end
    end

    def text(value) = value.is_a?(Symbol) ? value.name : DataType[:string].cast(value)

    def sizes(shape)
      raise TypeError, "#{shape.inspect} is not a shape" unless shape.is_a?(Array)

      shape.map { |size| { size: DataType[:int64].cast(size || -1) } }
    end
  end
  private_constant :Attribute
end
