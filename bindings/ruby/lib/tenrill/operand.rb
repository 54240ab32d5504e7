# frozen_string_literal: true

module Tenrill
  # What tensors and variables share, in a graph or eager. `==` compares the objects; Tenrill.equal compares elements.
  #
  # Each operator is a plain `def`, as CallSite finds a call in the user's source by its method's name.
  module Operand
    include Shaped

    REDUCTIONS = { "+": :sum, "*": :prod, "&": :all, "|": :any, min: :min, max: :max, mean: :mean }.freeze
    private_constant :REDUCTIONS

    def +(other) = dtype == :string ? Raw.add(self, other) : Raw.add_v2(self, other)
    def -(other) = Raw.sub(self, other)
    def *(other) = Raw.mul(self, other)
    # Integers round down, as Ruby's do.
    def /(other) = DataType[dtype].is_a?(DataType::Integral) ? Raw.floor_div(self, other) : Raw.real_div(self, other)
    def %(other) = Raw.floor_mod(self, other)
    def **(other) = Raw.pow(self, other)
    def -@ = Raw.neg(self)
    def <(other) = Raw.less(self, other)
    def <=(other) = Raw.less_equal(self, other)
    def >(other) = Raw.greater(self, other)
    def >=(other) = Raw.greater_equal(self, other)
    def &(other) = dtype == :bool ? Raw.logical_and(self, other) : Raw.bitwise_and(self, other)
    def |(other) = dtype == :bool ? Raw.logical_or(self, other) : Raw.bitwise_or(self, other)
    def ^(other) = dtype == :bool ? Raw.not_equal(self, other) : Raw.bitwise_xor(self, other)
    def ~ = dtype == :bool ? Raw.logical_not(self) : Raw.invert(self)

    # Lets a number stand on an operator's left.
    def coerce(number) = [Inputs.convert(number, Inputs.builder([self]), dtype), self]

    # Takes for each axis an Integer, a Range, a Range with a step, or nil for a new axis. One tensor or Array of
    # indices picks rows.
    def [](*indices)
      return Raw.gather_v2(self, indices.first, 0) if indices in [Operand | Array]

      Slice.new(indices).of(self)
    end

    def first = self[0]

    def reshape(shape, name: nil) = Raw.reshape(self, shape, name:)

    def cast(dtype, name: nil) = Raw.cast(self, dtype, name:)

    # `operator` is :+, :*, :&, :|, :min, :max or :mean. With no `axis`, every axis is reduced.
    def reduce(operator = :+, axis: nil, keepdims: nil, name: nil)
      reduction = REDUCTIONS.fetch(operator) do
        raise ArgumentError, "cannot reduce by #{operator.inspect}, only by: #{REDUCTIONS.keys.join(" ")}"
      end
      Ops.reduce(reduction, self, axis, keepdims, name)
    end

    # These three evaluate the tensor.
    def to_a = Array(self.eval)
    def to_i = scalar.to_i
    def to_f = scalar.to_f

    private

    def scalar
      value = self.eval
      value.is_a?(Numeric) ? value : raise(TypeError, "#{inspect} is not a single number")
    end
  end
end
