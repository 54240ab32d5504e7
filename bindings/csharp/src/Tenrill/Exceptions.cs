namespace Tenrill;

/// <summary>A failure that the library reported. Each status code has a subclass.</summary>
public abstract class TenrillException : Exception
{
    private protected TenrillException(StatusCode code, string message) : base(message) => Code = code;

    /// <summary>The kind of failure.</summary>
    public StatusCode Code { get; }

    internal static TenrillException For(StatusCode code, string message) => code switch
    {
        StatusCode.Cancelled => new CancelledException(message),
        StatusCode.InvalidArgument => new InvalidArgumentException(message),
        StatusCode.DeadlineExceeded => new DeadlineExceededException(message),
        StatusCode.NotFound => new NotFoundException(message),
        StatusCode.AlreadyExists => new AlreadyExistsException(message),
        StatusCode.PermissionDenied => new PermissionDeniedException(message),
        StatusCode.ResourceExhausted => new ResourceExhaustedException(message),
        StatusCode.FailedPrecondition => new FailedPreconditionException(message),
        StatusCode.Aborted => new AbortedException(message),
        StatusCode.OutOfRange => new OutOfRangeException(message),
        StatusCode.Unimplemented => new UnimplementedException(message),
        StatusCode.Internal => new InternalException(message),
        StatusCode.Unavailable => new UnavailableException(message),
        StatusCode.DataLoss => new DataLossException(message),
        StatusCode.Unauthenticated => new UnauthenticatedException(message),
        _ => new UnknownException(message),
    };
}

/// <summary>The work was cancelled, as by <see cref="Session.Close"/>.</summary>
public sealed class CancelledException(string message) : TenrillException(StatusCode.Cancelled, message);

/// <summary>The cause has no other code.</summary>
public sealed class UnknownException(string message) : TenrillException(StatusCode.Unknown, message);

/// <summary>An input, an attribute or a feed is wrong.</summary>
public sealed class InvalidArgumentException(string message) : TenrillException(StatusCode.InvalidArgument, message);

/// <summary>The time allowed ran out.</summary>
public sealed class DeadlineExceededException(string message) : TenrillException(StatusCode.DeadlineExceeded, message);

/// <summary>An op, a file or a key does not exist.</summary>
public sealed class NotFoundException(string message) : TenrillException(StatusCode.NotFound, message);

/// <summary>What was to be made exists already.</summary>
public sealed class AlreadyExistsException(string message) : TenrillException(StatusCode.AlreadyExists, message);

/// <summary>Access to a file was refused.</summary>
public sealed class PermissionDeniedException(string message) : TenrillException(StatusCode.PermissionDenied, message);

/// <summary>Memory or disk space ran out.</summary>
public sealed class ResourceExhaustedException(string message)
    : TenrillException(StatusCode.ResourceExhausted, message);

/// <summary>The state is wrong for the call: a variable has no value yet, say.</summary>
public sealed class FailedPreconditionException(string message)
    : TenrillException(StatusCode.FailedPrecondition, message);

/// <summary>The work was given up part way.</summary>
public sealed class AbortedException(string message) : TenrillException(StatusCode.Aborted, message);

/// <summary>A read went past the end of a file, a queue or a dataset.</summary>
public sealed class OutOfRangeException(string message) : TenrillException(StatusCode.OutOfRange, message);

/// <summary>An op has no kernel, or none for this data type.</summary>
public sealed class UnimplementedException(string message) : TenrillException(StatusCode.Unimplemented, message);

/// <summary>The library broke one of its own rules.</summary>
public sealed class InternalException(string message) : TenrillException(StatusCode.Internal, message);

/// <summary>Something that is needed cannot be reached now.</summary>
public sealed class UnavailableException(string message) : TenrillException(StatusCode.Unavailable, message);

/// <summary>A file is damaged.</summary>
public sealed class DataLossException(string message) : TenrillException(StatusCode.DataLoss, message);

/// <summary>The caller's identity was not accepted.</summary>
public sealed class UnauthenticatedException(string message) : TenrillException(StatusCode.Unauthenticated, message);
