//! The protobuf messages of `proto/`. `build.rs` turns their maps into lists of entries.

pub mod text;

pub use generated::*;
pub use prost::Message;

use crate::error::Result;

#[allow(clippy::all, reason = "written by prost")]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/tensorflow.rs"));
}

/// Decodes the message that `what` names. From `Bytes`, its byte fields share the source's memory.
pub fn decode<M: Message + Default>(what: &str, bytes: impl bytes::Buf) -> Result<M> {
    M::decode(bytes).map_err(|error| invalid!("not a valid {what}: {error}"))
}
