//! Status codes and messages.

use std::fmt::Display;
use std::io;
use std::panic::{self, AssertUnwindSafe};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The numbers are those of `TF_Code`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Cancelled = 1,
    Unknown = 2,
    InvalidArgument = 3,
    DeadlineExceeded = 4,
    NotFound = 5,
    AlreadyExists = 6,
    PermissionDenied = 7,
    ResourceExhausted = 8,
    FailedPrecondition = 9,
    Aborted = 10,
    OutOfRange = 11,
    Unimplemented = 12,
    Internal = 13,
    Unavailable = 14,
    DataLoss = 15,
    Unauthenticated = 16,
}

/// A code and a message that names the cause. One pointer wide, so that a `Result` stays cheap.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .0.1)]
pub struct Error(Box<(Code, String)>);

/// `error!(NotFound, "no op named {name}")`.
#[macro_export]
macro_rules! error {
    ($code:ident, $($message:tt)+) => {
        $crate::error::Error::new($crate::error::Code::$code, format!($($message)+))
    };
}

/// An `InvalidArgument` error.
#[macro_export]
macro_rules! invalid {
    ($($message:tt)+) => { error!(InvalidArgument, $($message)+) };
}

/// `Ok(())` if the condition holds, and otherwise an `InvalidArgument` error.
#[macro_export]
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => Ok(()),
            false => Err(invalid!($($message)+)),
        }
    };
}

impl Error {
    #[cold]
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self(Box::new((code, message.into())))
    }

    pub fn code(&self) -> Code {
        self.0.0
    }

    pub fn message(&self) -> &str {
        &self.0.1
    }

    /// Says where the error happened, in front of what it says already.
    #[cold]
    pub fn within(self, place: impl Display) -> Self {
        Self::new(self.code(), format!("{place}: {self}"))
    }

    /// Unwinds to [`caught`]. It is for a lack of memory in code that cannot return an error, such as `clone`.
    #[cold]
    pub fn raise(self) -> ! {
        panic::resume_unwind(Box::new(self))
    }

    /// A lack of memory keeps its code, as it says nothing of the input.
    pub fn with_code(mut self, code: Code) -> Self {
        if self.code() != Code::ResourceExhausted {
            self.0.0 = code;
        }
        self
    }
}

/// The result of `body`, or the error that it raised. A panic becomes an `Internal` error.
#[inline]
pub fn caught<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        let bug = || error!(Internal, "a bug in Tenrill stopped this call: {}", cause.unwrap_or("unknown"));
        Err(panic.downcast_ref().cloned().unwrap_or_else(bug))
    })
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let code = match error.raw_os_error() {
            Some(number) if cfg!(unix) => Code::from_errno(number),
            _ => match error.kind() {
                io::ErrorKind::NotFound => Code::NotFound,
                io::ErrorKind::PermissionDenied => Code::PermissionDenied,
                io::ErrorKind::InvalidInput => Code::InvalidArgument,
                io::ErrorKind::UnexpectedEof => Code::OutOfRange,
                io::ErrorKind::OutOfMemory => Code::ResourceExhausted,
                _ => Code::Unknown,
            },
        };
        Self::new(code, error.to_string())
    }
}

impl Code {
    /// `Unknown` for a number that is no code's.
    pub fn from_number(number: i32) -> Self {
        use Code::*;
        let others = [
            Cancelled,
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
        ];
        others.into_iter().find(|&code| code as i32 == number).unwrap_or(Unknown)
    }

    /// The code that TensorFlow gives to a C `errno`.
    pub fn from_errno(number: i32) -> Self {
        use libc::*;
        match number {
            EINVAL | ENAMETOOLONG | E2BIG | EDESTADDRREQ | EDOM | EFAULT | EILSEQ | ENOPROTOOPT | ENOSTR | ENOTSOCK
            | ENOTTY | EPROTOTYPE | ESPIPE => Self::InvalidArgument,
            ETIMEDOUT | ETIME => Self::DeadlineExceeded,
            ENODEV | ENOENT | ENXIO | ESRCH => Self::NotFound,
            EEXIST | EADDRNOTAVAIL | EALREADY => Self::AlreadyExists,
            EPERM | EACCES | EROFS => Self::PermissionDenied,
            ENOTEMPTY | EISDIR | ENOTDIR | EADDRINUSE | EBADF | EBUSY | ECHILD | EISCONN | ENOTCONN | EPIPE
            | ETXTBSY => Self::FailedPrecondition,
            ENOSPC | EMFILE | EMLINK | ENFILE | ENOBUFS | ENODATA | ENOMEM | ENOSR => Self::ResourceExhausted,
            EFBIG | EOVERFLOW | ERANGE => Self::OutOfRange,
            ENOSYS | ENOTSUP | EAFNOSUPPORT | EPROTONOSUPPORT | EXDEV => Self::Unimplemented,
            EAGAIN | ECONNREFUSED | ECONNABORTED | ECONNRESET | EINTR | EHOSTUNREACH | ENETDOWN | ENETRESET
            | ENETUNREACH | ENOLCK | ENOLINK => Self::Unavailable,
            EDEADLK => Self::Aborted,
            ECANCELED => Self::Cancelled,
            _ => Self::Unknown,
        }
    }
}

/// A sentence to append to a message about the misspelt name `wrong`; empty when nothing is near it.
pub fn suggestions<'a>(wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    // The comparison is quadratic, and a name may come from a hostile file.
    const LONGEST: usize = 256;
    let comparable = candidates.into_iter().filter(|name| name.len().max(wrong.len()) <= LONGEST);
    let mut near: Vec<_> = comparable.map(|name| (strsim::jaro_winkler(wrong, name), name)).collect();
    near.retain(|&(likeness, _)| likeness > 0.8);
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    let names: Vec<_> = near.iter().take(3).map(|(_, name)| format!("'{name}'")).collect();
    if names.is_empty() { String::new() } else { format!("; did you mean {}?", names.join(" or ")) }
}

/// The items, with `separator` between them.
pub fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}
