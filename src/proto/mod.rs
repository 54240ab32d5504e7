//! The protobuf messages of `proto/`. `build.rs` turns their maps into lists of entries.

pub mod json;
pub mod text;

use std::sync::LazyLock;

pub use generated::*;
pub use prost::Message;
use prost_reflect::{DescriptorPool, MessageDescriptor};

use crate::error::Result;

#[allow(clippy::all, reason = "written by prost")]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/tensorflow.rs"));
}

static SCHEMA: LazyLock<DescriptorPool> = LazyLock::new(|| {
    let encoded: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/schema.bin"));
    DescriptorPool::decode(encoded).expect("build.rs wrote a valid schema")
});

fn descriptor(name: &str) -> Result<MessageDescriptor> {
    let found = SCHEMA.get_message_by_name(&format!("tensorflow.{name}"));
    found.ok_or_else(|| error!(NotFound, "there is no message type '{name}'"))
}

/// Decodes the message that `what` names. From `Bytes`, its byte fields share the source's memory.
pub fn decode<M: Message + Default>(what: &str, bytes: impl bytes::Buf) -> Result<M> {
    M::decode(bytes).map_err(|error| invalid!("not a valid {what}: {error}"))
}
