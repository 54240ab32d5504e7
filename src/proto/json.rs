//! Protobuf's JSON form, for bindings that have no protobuf library.

use prost::Message;
use prost_reflect::DynamicMessage;

use super::{SCHEMA, descriptor, footprint};
use crate::error::Result;

/// The JSON of the encoded message called `name`. Fields that `proto/` lacks are left out.
pub fn from_encoded(name: &str, encoded: &[u8]) -> Result<String> {
    // Messages are maps here, and their text is larger still.
    const COPIES: usize = 4;
    footprint::ensure_room_to_decode(encoded, COPIES, || descriptor(&SCHEMA, name))?;
    let message = DynamicMessage::decode(descriptor(&SCHEMA, name)?, encoded);
    let message = message.map_err(|error| invalid!("not a valid {name}: {error}"))?;
    serde_json::to_string(&message).map_err(|error| invalid!("this {name} has no JSON form: {error}"))
}

pub fn to_encoded(name: &str, json: &str) -> Result<Vec<u8>> {
    footprint::ensure_room_to_parse(json)?;
    let mut reader = serde_json::Deserializer::from_str(json);
    let message = DynamicMessage::deserialize(descriptor(&SCHEMA, name)?, &mut reader);
    let encoded = message.and_then(|message| reader.end().map(|()| message.encode_to_vec()));
    encoded.map_err(|error| invalid!("not a valid {name} in JSON: {error}"))
}
