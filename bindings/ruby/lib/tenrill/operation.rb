# frozen_string_literal: true

module Tenrill
  # A node of a graph.
  class Operation
    attr_reader :graph

    def initialize(graph, pointer)
      @graph = graph
      @pointer = pointer
    end

    def name = Native.TF_OperationName(self)

    # Such as "MatMul".
    def type = Native.TF_OperationOpType(self)

    # The device that was asked for, or nil.
    def device = presence(Native.TF_OperationDevice(self))

    # The "file:line" that made the operation, or nil.
    def source = presence(Native.TNR_OperationSource(self))

    def inputs
      count = Native.TF_OperationNumInputs(self)
      ports = Native.structs(Native::Port, count) { |memory| Native.TF_OperationAllInputs(self, memory, count) }
      ports.map { |port| Tensor.at(graph, port) }
    end

    def outputs = Array.new(Native.TF_OperationNumOutputs(self)) { |index| Tensor.new(self, index) }

    def run(feed_dict: {}, session: graph.default_session) = session.run(self, feed_dict:)

    def ==(other) = other.is_a?(Operation) && to_ptr == other.to_ptr
    alias eql? ==

    def hash = @pointer.address.hash

    def inspect = "#<#{self.class} #{name} #{type}>"

    def to_ptr = @pointer

    private

    def presence(text) = text.empty? ? nil : text
  end
end
