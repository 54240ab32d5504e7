//! The protobuf messages of `proto/`. `build.rs` turns their maps into lists of entries.

mod footprint;
pub mod json;
pub mod text;

use std::sync::LazyLock;

pub use generated::*;
pub use prost::{Message, Name};
use prost_reflect::{DescriptorPool, MessageDescriptor};

use crate::error::Result;
use crate::memory::ensure_room;

#[allow(clippy::all, reason = "written by prost")]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/tensorflow.rs"));
}

static SCHEMA: LazyLock<DescriptorPool> =
    LazyLock::new(|| schema(include_bytes!(concat!(env!("OUT_DIR"), "/schema.bin"))));
/// That of the generated types, in which some messages stay encoded.
static DECODED_SCHEMA: LazyLock<DescriptorPool> =
    LazyLock::new(|| schema(include_bytes!(concat!(env!("OUT_DIR"), "/decoded_schema.bin"))));

fn schema(encoded: &[u8]) -> DescriptorPool {
    DescriptorPool::decode(encoded).expect("build.rs wrote a valid schema")
}

fn descriptor(schema: &DescriptorPool, name: &str) -> Result<MessageDescriptor> {
    let found = schema.get_message_by_name(&format!("tensorflow.{name}"));
    found.ok_or_else(|| error!(NotFound, "there is no message type '{name}'"))
}

/// Decodes the message that `what` names. From `Bytes`, its byte fields share the source's memory.
pub fn decode<M: Name + Default>(what: &str, bytes: impl bytes::Buf) -> Result<M> {
    footprint::ensure_room_to_decode(bytes.chunk(), 1, || descriptor(&DECODED_SCHEMA, M::NAME))?;
    M::decode(bytes).map_err(|error| invalid!("not a valid {what}: {error}"))
}

/// Encodes a message that may be large.
pub fn encode(message: &impl Message) -> Result<Vec<u8>> {
    let len = message.encoded_len();
    let mut encoded = ensure_room(len).map(|()| Vec::with_capacity(len))?;
    message.encode_raw(&mut encoded);
    Ok(encoded)
}
