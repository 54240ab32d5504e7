//! `TF_ApiDefMap`.

use std::ffi::c_char;

use parking_lot::Mutex;

use super::boundary::{c_memory, delete, report, required};
use super::buffer::TF_Buffer;
use super::status::TF_Status;
use crate::op::ApiDefMap;
use crate::proto::{self, OpList};

/// An ApiDef for each op of a list. Tenrill's own op definitions have no prose.
pub struct TF_ApiDefMap {
    /// With whether it has been read.
    map: Mutex<(ApiDefMap, bool)>,
}

/// `op_list_buffer` holds an encoded OpList. NULL on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_NewApiDefMap(
    op_list_buffer: *mut TF_Buffer,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_ApiDefMap>> {
    report(status, || {
        let list: OpList = proto::decode("OpList", TF_Buffer::bytes(op_list_buffer.as_ref(), "the OpList")?)?;
        Ok(Some(Box::new(TF_ApiDefMap { map: Mutex::new((ApiDefMap::new(list.op), false)) })))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn TF_DeleteApiDefMap(apimap: Option<Box<TF_ApiDefMap>>) {
    delete(apimap);
}

/// Lays an ApiDefs in text form over the map. It must come before the first TF_ApiDefMapGet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ApiDefMapPut(
    api_def_map: *mut TF_ApiDefMap,
    text: *const c_char,
    text_len: usize,
    status: Option<&mut TF_Status>,
) {
    report(status, || match &mut *required(api_def_map.as_ref(), "the map")?.map.lock() {
        (_, true) => Err(error!(FailedPrecondition, "TF_ApiDefMapPut cannot come after TF_ApiDefMapGet")),
        (map, false) => map.put(&String::from_utf8_lossy(c_memory(text.cast(), text_len, "the text")?)),
    });
}

/// An op's encoded ApiDef, or NULL if the map has none. Delete it with TF_DeleteBuffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TF_ApiDefMapGet(
    api_def_map: *mut TF_ApiDefMap,
    name: *const c_char,
    name_len: usize,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_Buffer>> {
    report(status, || {
        let (map, is_read) = &mut *required(api_def_map.as_ref(), "the map")?.map.lock();
        *is_read = true;
        let found = map.get(&String::from_utf8_lossy(c_memory(name.cast(), name_len, "the name")?));
        found.map(|def| TF_Buffer::encoded(def).map(Box::new)).transpose()
    })
}
