# frozen_string_literal: true

module Tenrill
  # Owns a TF_Session, which is deleted once it is closed and no call uses it, or else when it is collected.
  class SessionHandle
    DEFERRED = { Object => :never }.freeze

    # Yields the TF_SessionOptions with which to open the session.
    def initialize(threads: nil, timeout: nil)
      config = Native.encode("ConfigProto", { intraOpParallelismThreads: threads,
                                              operationTimeoutInMs: timeout && (timeout * 1000).ceil }.compact)
      Native.using(Native.TF_NewSessionOptions, :TF_DeleteSessionOptions) do |options|
        Native.TF_SetConfig(options, config, config.bytesize)
        @pointer = Native.own(yield(options), :TF_DeleteSession)
      end
      @lock = Mutex.new
      @users = 0
      @closed = false
    end

    def closed? = @closed

    # Lends the TF_Session to the block. Thread#raise and Thread#kill wait, as they could spoil the count of users, or
    # unwind the library's frames from a breakpoint. A `throw` that a breakpoint's fiber stopped goes on from here.
    def use
      Thread.handle_interrupt(DEFERRED) do
        @lock.synchronize { @closed ? raise(FailedPreconditionError, "the session is closed") : @users += 1 }
        begin
          yield @pointer
        ensure
          @lock.synchronize { @pointer.free if (@users -= 1).zero? && @closed }
        end
      end
    rescue UncaughtThrowError => e
      throw e.tag, e.value
    end

    # Cancels the runs in progress.
    def close
      @lock.synchronize do
        next if @closed

        @closed = true
        @users.zero? ? @pointer.free : Native.TF_CloseSession(@pointer)
      end
    end
  end
  private_constant :SessionHandle
end
