# frozen_string_literal: true

module Tenrill
  # Turns what was passed to an op into tensors of one graph, or into eager ones.
  class Inputs
    # A tensor of a graph decides first, then an eager one, then the defaults.
    def self.builder(values)
      leaves = values.flatten
      leaves.find { |leaf| leaf.is_a?(Tensor) }&.graph&.builder || (leaves.any?(Operand) ? Eager : Defaults.builder)
    end

    # `value` as a tensor of `builder`. An Array that holds tensors is stacked.
    def self.convert(value, builder, dtype = nil)
      return builder.input(value) if value.is_a?(Operand)

      operand = [value].flatten.find { |leaf| leaf.is_a?(Operand) }
      return builder.constant(Packed.from(value, dtype:), "Const") unless operand

      Raw.pack(value.map { |item| convert(item, builder, operand.dtype) }, name: "Pack")
    end

    # The gradients that were given for `targets`, as tensors. A lone target's is not in an Array.
    def self.upstream(given, targets, builder)
      given = [given] if targets.one?
      unless given.is_a?(Array) && given.size == targets.size
        raise ArgumentError, "upstream needs an item for each target"
      end

      given.zip(targets).map { |gradient, target| convert(gradient, builder, target.dtype) }
    end

    attr_reader :builder

    def initialize(definition, values, attributes)
      count = definition.inputs.size
      raise ArgumentError, "#{definition.type} takes #{count} inputs, not #{values.size}" unless values.size == count

      @definition = definition
      @given = definition.inputs.zip(values)
      @attributes = attributes
      @builder = Inputs.builder(values)
    end

    # A tensor for each input, or an Array of them for a list.
    def to_a
      @given.map do |argument, value|
        next convert(argument, value) unless argument.list
        raise TypeError, "input #{argument.name} of #{@definition.type} takes an Array" unless value.is_a?(Array)

        value.map { |item| convert(argument, item) }
      end
    end

    private

    def convert(argument, value)
      value = value.handle if value.is_a?(Assignable) && argument.type&.name == :resource
      Inputs.convert(value, builder, value.is_a?(Operand) ? nil : literal_dtype(argument))
    rescue TypeError, RangeError => e
      raise e.class, "input #{argument.name} of #{@definition.type}: #{e.message}"
    end

    def literal_dtype(argument)
      name = argument.type_attribute
      return argument.type&.name unless name

      (@dtypes ||= {})[name] ||= @attributes[name] || shared_dtype(name)
    end

    # That of a tensor among the inputs that share a type attribute, or else one that suits all their elements.
    def shared_dtype(name)
      leaves = @given.filter_map { |argument, value| [value] if argument.type_attribute == name }.flatten
      typed = leaves.find { |leaf| leaf.is_a?(Operand) || leaf.is_a?(Packed) }
      typed ? typed.dtype : @definition.attribute(name).choose_type(DataType.detect(leaves)).name
    end
  end
  private_constant :Inputs
end
