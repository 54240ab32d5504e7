# frozen_string_literal: true

module Tenrill
  # Runs ops at once. GraphBuilder has the same `apply`, `constant`, `variable` and `input`.
  module Eager
    # It lasts as long as the process.
    CONTEXT = Native.using(Native.TFE_NewContextOptions, :TFE_DeleteContextOptions) { Native.TFE_NewContext(_1) }

    class << self
      def apply(definition, inputs, attributes, _name)
        Native.using(Native.TFE_NewOp(CONTEXT, definition.type), :TFE_DeleteOp) do |operation|
          inputs.each { |input| add_input(operation, input) }
          definition.encode(attributes).each { |name, value| set_attribute(operation, name, value) }
          lengths = definition.output_lengths { |list| Native.TFE_OpGetOutputLength(operation, list) }
          definition.group(execute(operation, lengths.sum), lengths)
        end
      end

      def constant(value, _name) = EagerTensor.new(Native.TFE_NewTensorHandle(value))

      def variable(initial_value, trainable, _name) = EagerVariable.new(input(initial_value), trainable)

      def input(operand)
        case operand
        when EagerTensor then operand
        when EagerVariable then operand.read_value
        else raise TypeError, "#{operand.inspect} is not an eager tensor"
        end
      end

      # The `count` tensors whose handles the block has a call write; nil for each that is NULL.
      def results(count)
        handles = FFI::MemoryPointer.new(:pointer, count)
        yield handles
        handles.read_array_of_pointer(count).map { |handle| EagerTensor.new(handle) unless handle.null? }
      end

      private

      def add_input(operation, input)
        return Native.TFE_OpAddInput(operation, input) unless input.is_a?(Array)

        Native.TFE_OpAddInputList(operation, Native.pointers(input), input.size)
      end

      def set_attribute(operation, name, value)
        return Native.TFE_OpSetAttrTensor(operation, name, value) if value.is_a?(Packed)

        Native.TFE_OpSetAttrValueProto(operation, name, value, value.bytesize)
      end

      def execute(operation, count)
        room = FFI::MemoryPointer.new(:int).write_int(count)
        results(count) { |handles| Native.TFE_Execute(operation, handles, room) }
      end
    end
  end
  private_constant :Eager
end
