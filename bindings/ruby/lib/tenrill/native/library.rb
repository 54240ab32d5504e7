# frozen_string_literal: true

module Tenrill
  # Loads the library, and turns its statuses into exceptions.
  module Native
    extend FFI::Library

    ffi_lib FFI::Library::CURRENT_PROCESS
    attach_function :rb_gc_adjust_memory_usage, [:ssize_t], :void

    bundled = File.expand_path(FFI.map_library_name("tenrill"), __dir__)
    ffi_lib ENV.fetch("TENRILL_LIBRARY") { File.exist?(bundled) ? bundled : "tenrill" }

    # Each call in progress has a status to itself, so threads, breakpoints and signal handlers cannot mix them up.
    @idle_statuses = []

    class << self
      # Has the garbage collector pass `pointer` to the function `delete`. It collects sooner if told of the `bytes`.
      def own(pointer, delete, bytes: 0)
        rb_gc_adjust_memory_usage(bytes) if bytes.positive?
        FFI::AutoPointer.new(pointer, method(delete))
      end

      # Lends `pointer` to the block, and then passes it to the function `delete`.
      def using(pointer, delete)
        yield pointer
      ensure
        public_send(delete, pointer)
      end

      private

      # As attach_function, but callers leave out a :status parameter, and get an Error if the call fails.
      def function(name, parameters, result = :void, **options)
        position = parameters.index(:status)
        return attach_function(name, parameters, result, **options) unless position

        types = parameters.map { |type| type == :status ? :pointer : type }
        unchecked = attach_function("unchecked_#{name}", name, types, result, **options)
        define_singleton_method(name) do |*arguments|
          check { |status| unchecked.call(*arguments.insert(position, status)) }
        end
      end

      def check
        status = @idle_statuses.pop || TF_NewStatus()
        result = yield status
        code = TF_GetCode(status)
        code.zero? ? result : raise(Error.for(code), TF_Message(status).scrub)
      ensure
        @idle_statuses.push(status) if status
      end
    end
  end
end
