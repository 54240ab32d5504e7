//! `TF_DeviceList`.

use std::ffi::{c_char, c_int};
use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use super::boundary::{Failure, delete, report, required};
use super::session::TF_Session;
use super::status::TF_Status;
use crate::exec::CPU_FOR_C;

/// The devices of a session or a context. There is one, the CPU.
pub struct TF_DeviceList {
    incarnation: u64,
}

impl TF_DeviceList {
    pub(super) fn new() -> Option<Box<Self>> {
        static INCARNATION: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(()).max(1));
        Some(Box::new(Self { incarnation: *INCARNATION }))
    }
}

fn query<R: Failure>(
    list: Option<&TF_DeviceList>,
    index: c_int,
    status: Option<&mut TF_Status>,
    read: fn(&TF_DeviceList) -> R,
) -> R {
    report(status, || {
        require!(index == 0, "there is no device {index} in a list of one")?;
        required(list, "the device list").map(read)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_SessionListDevices(
    session: *mut TF_Session,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_DeviceList>> {
    report(status, || required(session.as_ref(), "the session").map(|_| TF_DeviceList::new()))
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_DeleteDeviceList(list: Option<Box<TF_DeviceList>>) {
    delete(list);
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_DeviceListCount(list: Option<&TF_DeviceList>) -> c_int {
    list.is_some().into()
}

/// The full name, `/job:localhost/replica:0/task:0/device:CPU:0`.
#[unsafe(no_mangle)]
pub extern "C" fn TF_DeviceListName(
    list: Option<&TF_DeviceList>,
    index: c_int,
    status: Option<&mut TF_Status>,
) -> *const c_char {
    query(list, index, status, |_| CPU_FOR_C.as_ptr())
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_DeviceListType(
    list: Option<&TF_DeviceList>,
    index: c_int,
    status: Option<&mut TF_Status>,
) -> *const c_char {
    query(list, index, status, |_| c"CPU".as_ptr())
}

/// 256 MiB, which TensorFlow too reports of any CPU. It is no limit.
#[unsafe(no_mangle)]
pub extern "C" fn TF_DeviceListMemoryBytes(
    list: Option<&TF_DeviceList>,
    index: c_int,
    status: Option<&mut TF_Status>,
) -> i64 {
    query(list, index, status, |_| 256 << 20)
}

/// A random number other than 0, which stays the same while the process lasts.
#[unsafe(no_mangle)]
pub extern "C" fn TF_DeviceListIncarnation(
    list: Option<&TF_DeviceList>,
    index: c_int,
    status: Option<&mut TF_Status>,
) -> u64 {
    query(list, index, status, |list| list.incarnation)
}
