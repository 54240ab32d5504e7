# frozen_string_literal: true

module Tenrill
  # The blocks to call when one tensor is computed. The graph keeps this, and with it the callback, as long as it lasts.
  class Breakpoints
    OK = 0
    ABORTED = 10

    def initialize(tensor)
      @tensor = tensor
      @blocks = []
      @callback = FFI::Function.new(:void, %i[pointer int pointer pointer pointer], method(:call))
    end

    def add(block)
      @blocks << block
      Native.TNR_WatchOutput(@tensor.output, @callback, nil)
    end

    def clear
      Native.TNR_WatchOutput(@tensor.output, nil, nil)
      @blocks.clear
    end

    private

    # Nothing may unwind through the library's frames. FFI holds an exception back until the run has returned, and a
    # fiber of its own turns each other way out of a block into one: see SessionHandle#use for the rest of a `throw`.
    def call(inputs, input_count, value, _user_data, status)
      Native.TF_SetStatus(status, ABORTED, "a breakpoint stopped the run")
      arguments = [@tensor, inputs.read_array_of_pointer(input_count).map { |input| read(input) }, read(value)]
      fiber = Fiber.new(blocking: true) { call_blocks(arguments) }.tap(&:resume)
      fiber.raise(FiberError, "a breakpoint cannot suspend its run") while fiber.alive?
      Native.TF_SetStatus(status, OK, "")
    end

    def call_blocks(arguments)
      Thread.handle_interrupt(Object => :immediate) { @blocks.dup.each { |block| block.call(*arguments) } }
    end

    def read(tensor)
      NativeTensor.value(tensor) unless tensor.null? || NativeTensor.type(tensor).is_a?(DataType::Opaque)
    end
  end
  private_constant :Breakpoints
end
