# frozen_string_literal: true

module Tenrill
  # What variables share, in a graph or eager. In a graph each change is a tensor, which gives the new value when run.
  module Assignable
    # The tensor that stands for the variable itself in resource ops.
    attr_reader :handle

    def trainable? = @trainable

    # The value as it is now or, in a graph, after the current control dependencies.
    def read_value(name: nil) = Raw.read_variable_op(handle, dtype, name:)

    def assign(value, name: nil) = change("AssignVariableOp", value, name)

    def assign_add(value, name: nil) = change("AssignAddVariableOp", value, name)

    def assign_sub(value, name: nil) = change("AssignSubVariableOp", value, name)

    private

    def change(type, value, name)
      value = Inputs.convert(value, Inputs.builder([self]), dtype)
      value.expect(dtype, (shape if shape&.all?))
      after(Tenrill.apply(type, [handle, value], name: type), name)
    end
  end
end
