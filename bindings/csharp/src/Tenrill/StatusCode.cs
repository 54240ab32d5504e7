namespace Tenrill;

#pragma warning disable CS1591 // Each code's exception describes it.

/// <summary>The outcome of a call. The numbers are TensorFlow's.</summary>
public enum StatusCode
{
    Ok,
    Cancelled,
    Unknown,
    InvalidArgument,
    DeadlineExceeded,
    NotFound,
    AlreadyExists,
    PermissionDenied,
    ResourceExhausted,
    FailedPrecondition,
    Aborted,
    OutOfRange,
    Unimplemented,
    Internal,
    Unavailable,
    DataLoss,
    Unauthenticated,
}
