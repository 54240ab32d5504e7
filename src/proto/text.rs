//! Protobuf's text form.

use std::sync::LazyLock;

use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage};

use crate::error::Result;

static SCHEMA: LazyLock<DescriptorPool> = LazyLock::new(|| {
    let encoded: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/schema.bin"));
    DescriptorPool::decode(encoded).expect("build.rs wrote a valid schema")
});

/// Parses the text form of the message called `name`.
pub fn parse<M: Message + Default>(name: &str, text: &str) -> Result<M> {
    let descriptor = SCHEMA.get_message_by_name(&format!("tensorflow.{name}")).expect("the message is in proto/");
    let message = DynamicMessage::parse_text_format(descriptor, text);
    let message = message.map_err(|error| invalid!("not a valid {name} in text form: {error}"))?;
    super::decode(name, message.encode_to_vec().as_slice())
}
