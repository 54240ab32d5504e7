# frozen_string_literal: true

module Tenrill
  # An immutable array in the library's memory, for bulk data. Feeding or fetching one copies nothing.
  class Packed
    include Shaped

    class << self
      # A Ruby scalar or nested Array, converted as by Tenrill.constant. A Packed is checked, never converted.
      def from(value, dtype: nil, shape: nil)
        return value.expect(dtype, shape) if value.is_a?(Packed)

        adopt(NativeTensor.from_value(value, dtype && DataType[dtype], shape))
      end

      # Internal: takes over a TF_Tensor.
      def adopt(tensor) = allocate.tap { |packed| packed.send(:own, tensor) }
    end

    # Copies `data`, a String as Array#pack makes it, in row-major order. With no shape it is a vector.
    def initialize(data, dtype, shape = nil)
      type = plain(DataType[dtype])
      shape ||= [data.bytesize / type.size]
      unless Literal.count(shape) * type.size == data.bytesize
        raise ArgumentError, "#{data.bytesize} bytes are not a #{type.name} tensor of shape #{shape}"
      end

      own(NativeTensor.from_bytes(data, type, shape))
    end

    def dtype = NativeTensor.type(self).name

    def shape = NativeTensor.shape(self)

    # A copy of the bytes, for String#unpack or a file.
    def data
      plain(NativeTensor.type(self))
      NativeTensor.bytes(self)
    end

    # A Ruby scalar or nested Array.
    def value = NativeTensor.value(self)

    def inspect = "#<#{self.class} #{dtype} #{shape}>"

    def to_ptr = @handle

    private

    def own(tensor)
      @handle = Native.own(tensor, :TF_DeleteTensor, bytes: Native.TF_TensorByteSize(tensor))
    end

    def plain(type) = type.plain? ? type : raise(TypeError, "a #{type.name} tensor has no packed form")
  end
end
