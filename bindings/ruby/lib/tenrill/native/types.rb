# frozen_string_literal: true

module Tenrill
  module Native
    # A C string that the library keeps, read as UTF-8.
    module Text
      extend FFI::DataConverter
      native_type FFI::Type::STRING

      def self.from_native(text, _context) = text&.force_encoding(Encoding::UTF_8)
    end

    # TF_Buffer.
    class Buffer < FFI::Struct
      layout :data, :pointer, :length, :size_t, :deallocator, :pointer
    end

    # TF_Output, and TF_Input, which has the same fields.
    class Port < FFI::Struct
      layout :operation, :pointer, :index, :int

      def self.of(operation, index)
        new.tap do |port|
          port[:operation] = operation.to_ptr
          port[:index] = index
        end
      end
    end

    # TNR_Variable.
    class Variable < FFI::Struct
      layout :handle, Port, :value, Port, :initializer, :pointer
    end

    # TNR_TrainingStep.
    class TrainingStep < FFI::Struct
      layout :step, :pointer, :initializer, :pointer
    end

    # TNR_SignatureTensor.
    class SignatureTensor < FFI::Struct
      layout :key, :pointer, :output, Port
    end

    # TNR_Signature.
    class Signature < FFI::Struct
      layout :key, :pointer, :inputs, :pointer, :input_count, :int, :outputs, :pointer, :output_count, :int
    end

    # TNR_SaveOptions.
    class SaveOptions < FFI::Struct
      layout :signatures, :pointer, :signature_count, :int, :tags, :pointer, :tag_count, :int,
             :initializer, :pointer, :kept, :pointer, :kept_count, :int
    end

    # C memory that lasts as long as this object, for structs that point to one another.
    class Arena
      def initialize
        @blocks = []
      end

      def string(text)
        raise ArgumentError, "#{text.inspect} contains a null byte" if text.to_s.include?("\0")

        keep(FFI::MemoryPointer.from_string(text.to_s))
      end

      def pointers(items) = keep(FFI::MemoryPointer.new(:pointer, items.size).write_array_of_pointer(items))

      # An array of C strings, and its length.
      def strings(texts) = [pointers(texts.map { |text| string(text) }), texts.size]

      # An array of structs, each given as the values of its fields in order.
      def structs(type, rows)
        memory = keep(FFI::MemoryPointer.new(type, rows.size))
        rows.each_with_index do |values, index|
          struct = type.new(memory[index])
          type.members.zip(values) { |member, value| struct[member] = value }
        end
        memory
      end

      private

      def keep(block) = @blocks.push(block).last
    end
  end
end
