# frozen_string_literal: true

module Tenrill
  # An output of an operation in a graph.
  class Tensor
    include Operand

    attr_reader :op, :index, :graph, :hash
    # Internal: the TF_Output, as a struct and as its bytes.
    attr_reader :output, :output_bytes

    # Internal: the tensor that a TF_Output stands for, or nil.
    def self.at(graph, port)
      new(Operation.new(graph, port[:operation]), port[:index]) unless port[:operation].null?
    end

    def initialize(operation, index)
      @op = operation
      @index = index
      @graph = operation.graph
      @output = Native::Port.of(operation, index)
      @output_bytes = @output.pointer.read_bytes(@output.size)
      @hash = @output_bytes.hash
    end

    # The operation's name, with ":1" and so on for outputs after the first.
    def name = index.zero? ? op.name : "#{op.name}:#{index}"

    def dtype = @dtype ||= DataType.from_code(Native.TF_OperationOutputType(output)).name

    # Nil for a size that is unknown, and in place of the Array if the rank is.
    def shape = @shape ||= read_shape

    def device = op.device

    def source = op.source

    # The operations that read this tensor.
    def consumers
      ports = Native.list(Native::Port) { |memory, size| Native.TF_OperationOutputConsumers(output, memory, size) }
      ports.map { |port| Operation.new(graph, port[:operation]) }.uniq
    end

    def eval(feed_dict: {}, session: graph.default_session) = session.run(self, feed_dict:)

    # The formula behind the tensor. With `name_only`, constants show as names; past `max_depth`, all tensors do.
    def to_math(name_only = false, max_depth = nil) # rubocop:disable Style/OptionalBooleanParameter
      Native.take_text(Native.TNR_OutputFormula(output, name_only ? true : false, max_depth || -1))
    end

    # Calls the block with this tensor, its operation's input values and its value, each time that it is computed.
    def breakpoint!(&block)
      graph.breakpoints(self).add(block || raise(ArgumentError, "breakpoint! needs a block"))
      self
    end

    # Prints the value each time that it is computed.
    def print!(message = name) = breakpoint! { |_tensor, _inputs, value| $stdout.puts "#{message}: #{value.inspect}" }

    # Undoes `breakpoint!` and `print!`.
    def clear_breakpoints! = tap { graph.breakpoints(self).clear }

    # A description, for which nothing is run. Only a constant has a value.
    def to_h
      const = op.type == "Const"
      { name:, op: op.type, dtype:, shape:, device:, source:, const:, value: (constant_value if const) }
    end

    def ==(other) = other.is_a?(Tensor) && output_bytes == other.output_bytes
    alias eql? ==

    def inspect = "#<#{self.class} #{name} #{dtype} #{shape ? shape.inspect : "of unknown shape"}>"
    alias to_s inspect

    private

    def read_shape
      rank = Native.TF_GraphGetTensorNumDims(graph, output)
      return if rank.negative?

      sizes = FFI::MemoryPointer.new(:int64, rank)
      Native.TF_GraphGetTensorShape(graph, output, sizes, rank)
      sizes.read_array_of_int64(rank).map { |size| size unless size.negative? }.freeze
    end

    def constant_value
      result = FFI::MemoryPointer.new(:pointer)
      Native.TF_OperationGetAttrTensor(op, "value", result)
      Packed.adopt(result.read_pointer).value
    end
  end
end
