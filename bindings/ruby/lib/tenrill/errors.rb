# frozen_string_literal: true

module Tenrill
  # A status from the library. Each code has a subclass.
  class Error < StandardError
    def self.for(code) = ERRORS.fetch(code, UnknownError)

    # The TF_Code.
    def code = ERRORS.key(self.class)
  end

  class CancelledError < Error; end
  class UnknownError < Error; end
  class InvalidArgumentError < Error; end
  class DeadlineExceededError < Error; end
  class NotFoundError < Error; end
  class AlreadyExistsError < Error; end
  class PermissionDeniedError < Error; end
  class ResourceExhaustedError < Error; end
  class FailedPreconditionError < Error; end
  class AbortedError < Error; end
  class OutOfRangeError < Error; end
  class UnimplementedError < Error; end
  class InternalError < Error; end
  class UnavailableError < Error; end
  class DataLossError < Error; end
  class UnauthenticatedError < Error; end

  ERRORS = [
    CancelledError, UnknownError, InvalidArgumentError, DeadlineExceededError, NotFoundError, AlreadyExistsError,
    PermissionDeniedError, ResourceExhaustedError, FailedPreconditionError, AbortedError, OutOfRangeError,
    UnimplementedError, InternalError, UnavailableError, DataLossError, UnauthenticatedError
  ].each.with_index(1).to_h { |error, code| [code, error] }.freeze
  private_constant :ERRORS
end
