# frozen_string_literal: true

module Tenrill
  # A variable for eager ops. Its changes happen at once, and give the variable itself.
  class EagerVariable
    include Operand
    include Assignable

    # The library makes a new resource for each use of this name, and frees it with its last handle.
    ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"
    private_constant :ANONYMOUS

    attr_reader :dtype, :shape

    # Internal: see Tenrill.variable.
    def initialize(initial_value, trainable)
      @dtype = initial_value.dtype
      @shape = initial_value.shape
      @trainable = trainable
      @handle = Tenrill.eager { Raw.var_handle_op(dtype:, shape:, shared_name: ANONYMOUS) }
      assign(initial_value)
    end

    def packed = read_value.packed

    def eval = read_value.eval

    def inspect = "#<#{self.class} #{dtype} #{shape}>"
    alias to_s inspect

    # The tapes that are recording watch a trainable variable as soon as an op uses it.
    def handle
      Defaults[:tapes]&.each { |tape| tape.watch(@handle) } if trainable? && DataType[dtype].differentiable?
      @handle
    end

    private

    def after(_change, _name) = self
  end
end
