# frozen_string_literal: true

module Tenrill
  # A value that an eager op has computed. Ops that are given one are eager too.
  class EagerTensor
    include Operand

    MOST_SHOWN = 100
    private_constant :MOST_SHOWN

    attr_reader :dtype

    # Internal: takes over a TFE_TensorHandle.
    def initialize(pointer)
      type = DataType.from_code(Native.TFE_TensorHandleDataType(pointer))
      @dtype = type.name
      @count = Native.TFE_TensorHandleNumElements(pointer)
      @handle = Native.own(pointer, :TFE_DeleteTensorHandle, bytes: @count * type.size)
    end

    def shape
      @shape ||= Array.new(Native.TFE_TensorHandleNumDims(self)) { Native.TFE_TensorHandleDim(self, _1) }.freeze
    end

    def device = Native.TFE_TensorHandleDeviceName(self)

    def packed = Packed.adopt(Native.TFE_TensorHandleResolve(self))

    # A Ruby scalar or nested Array.
    def eval = Native.using(Native.TFE_TensorHandleResolve(self), :TF_DeleteTensor) { NativeTensor.value(_1) }

    def inspect
      shown = @count <= MOST_SHOWN && !DataType[dtype].is_a?(DataType::Opaque)
      "#<#{self.class} #{dtype} #{shape}#{" #{self.eval.inspect}" if shown}>"
    end
    alias to_s inspect

    def to_ptr = @handle
  end
end
