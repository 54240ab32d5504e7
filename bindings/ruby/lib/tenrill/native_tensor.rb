# frozen_string_literal: true

module Tenrill
  # Converts between Ruby values and TF_Tensors. The caller deletes the tensors.
  module NativeTensor
    class << self
      # Given a `shape`, a scalar fills it and an array is reshaped to it.
      def from_value(value, type = nil, shape = nil)
        literal = Literal.new(value)
        type ||= DataType.detect(literal.elements)
        copies = shape ? copies_to_fill(literal, shape) : 1
        shape ||= literal.shape
        return from_strings(literal.elements * copies, type, shape) unless type.plain?

        bytes = type.pack(literal.elements)
        from_bytes(copies == 1 ? bytes : bytes * copies, type, shape)
      end

      def from_bytes(bytes, type, shape)
        allocate(type, shape, bytes.bytesize).tap { |tensor| Native.TF_TensorData(tensor).put_bytes(0, bytes) }
      end

      def type(tensor) = DataType.from_code(Native.TF_TensorType(tensor))

      def shape(tensor) = Array.new(Native.TF_NumDims(tensor)) { |axis| Native.TF_Dim(tensor, axis) }

      def bytes(tensor) = Native.TF_TensorData(tensor).read_bytes(Native.TF_TensorByteSize(tensor))

      def value(tensor)
        type = type(tensor)
        Literal.nest(type.name == :string ? strings(tensor, type) : type.unpack(bytes(tensor)), shape(tensor))
      end

      private

      def copies_to_fill(literal, shape)
        count = Literal.count(shape)
        return count if literal.shape.empty?
        return 1 if literal.elements.size == count

        raise ArgumentError, "#{literal.elements.size} elements do not fill the shape #{shape}"
      end

      def allocate(type, shape, size)
        tensor = Native.TF_AllocateTensor(type.code, shape.pack("q*"), shape.size, size)
        tensor.null? ? raise(ResourceExhaustedError, "cannot make a #{type.name} tensor of shape #{shape}") : tensor
      end

      # The text follows the elements in the tensor's own memory, so deleting the tensor frees it all.
      def from_strings(elements, type, shape)
        texts = elements.map { |element| type.cast(element).b }
        header = texts.size * type.size
        tensor = allocate(type, shape, header + texts.sum(&:bytesize))
        tensor.tap { write_strings(Native.TF_TensorData(tensor), texts, type.size, header) }
      end

      def write_strings(data, texts, stride, offset)
        texts.each_with_index do |text, index|
          data.put_bytes(offset, text)
          Native.TF_StringAssignView(data + (index * stride), data + offset, text.bytesize)
          offset += text.bytesize
        end
      end

      def strings(tensor, type)
        data = Native.TF_TensorData(tensor)
        Array.new(Native.TF_TensorElementCount(tensor)) { |index| read_string(data + (index * type.size)) }
      end

      def read_string(element)
        text = Native.TF_StringGetDataPointer(element).read_bytes(Native.TF_StringGetSize(element))
        text.force_encoding(Encoding::UTF_8).valid_encoding? ? text : text.force_encoding(Encoding::BINARY)
      end
    end
  end
  private_constant :NativeTensor
end
