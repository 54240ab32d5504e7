# frozen_string_literal: true

module Tenrill
  # A variable of a graph. As a tensor, it is its value.
  class Variable < Tensor
    include Assignable

    # The operation that gives the variable its initial value.
    attr_reader :initializer

    # Internal: see Tenrill.variable.
    def initialize(graph, fields, trainable)
      super(Operation.new(graph, fields[:value][:operation]), fields[:value][:index])
      @handle = Tensor.at(graph, fields[:handle])
      @initializer = Operation.new(graph, fields[:initializer])
      @trainable = trainable
    end

    # Also its key in a checkpoint.
    def name = handle.name

    private

    def after(change, name) = Tenrill.control_dependencies([change]) { read_value(name:) }
  end
end
