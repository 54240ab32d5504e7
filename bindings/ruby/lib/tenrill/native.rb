# frozen_string_literal: true

require_relative "native/types"
require_relative "native/library"
require_relative "native/functions"

module Tenrill
  # The C API, and the ways to pass it buffers and arrays.
  module Native
    class << self
      # The bytes of a buffer that a call returned, or else of a new one that the block has a call fill.
      def take_bytes(buffer = TF_NewBuffer())
        yield buffer if block_given?
        fields = Buffer.new(buffer)
        fields[:length].zero? ? "".b : fields[:data].read_bytes(fields[:length])
      ensure
        TF_DeleteBuffer(buffer)
      end

      def take_text(buffer) = take_bytes(buffer).force_encoding(Encoding::UTF_8)

      def encode(message_type, fields) = take_bytes(TNR_ProtoFromJson(message_type, JSON.generate(fields)))

      def decode(message_type, bytes)
        JSON.parse(take_text(TNR_ProtoToJson(message_type, bytes, bytes.bytesize)), symbolize_names: true, freeze: true)
      end

      # A C array of the items' addresses. The caller keeps the items alive.
      def pointers(items) = items.map { |item| item.to_ptr.address }.pack("J*")

      # A C array of TF_Output.
      def outputs(tensors) = tensors.map(&:output_bytes).join

      # The structs that the block has a call write.
      def structs(type, count)
        memory = FFI::MemoryPointer.new(type, count)
        yield memory
        Array.new(count) { |index| type.new(memory[index]) }
      end

      # As `structs`, for a call that takes an array and its size, and returns the size that it needs.
      def list(type)
        count = yield nil, 0
        structs(type, count) { |memory| yield memory, count }
      end
    end
  end
  private_constant :Native
end
