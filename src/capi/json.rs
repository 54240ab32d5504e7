//! Protobufs to and from JSON.

use std::ffi::{c_char, c_void};

use super::boundary::{c_memory, c_text, report};
use super::buffer::TF_Buffer;
use super::status::TF_Status;
use crate::proto::json;

/// An encoded message, such as an "OpDef", an "AttrValue" or a "GraphDef", as text in protobuf's JSON form. Fields that
/// Tenrill does not use are left out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_ProtoToJson(
    message_type: *const c_char,
    proto: *const c_void,
    proto_len: usize,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_Buffer>> {
    report(status, || {
        let (name, encoded) = (c_text(message_type, "the message type")?, c_memory(proto, proto_len, "the message")?);
        TF_Buffer::text(json::from_encoded(&name, encoded)?)
    })
}

/// The reverse of TNR_ProtoToJson. Delete the result with TF_DeleteBuffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn TNR_ProtoFromJson(
    message_type: *const c_char,
    json: *const c_char,
    status: Option<&mut TF_Status>,
) -> Option<Box<TF_Buffer>> {
    report(status, || {
        let encoded = json::to_encoded(&c_text(message_type, "the message type")?, &c_text(json, "the JSON")?)?;
        Ok(Some(Box::new(TF_Buffer::copy_of(&encoded)?)))
    })
}
