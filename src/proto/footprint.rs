//! Bounds on the memory that parsing takes, which can be a hundred times the size of its input.

use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};
use prost_reflect::{Kind, MessageDescriptor};

use crate::error::Result;
use crate::memory::{ensure_room, has_room};

/// A node, in a list that has just doubled.
const BYTES_A_MESSAGE: usize = 512;
const BYTES_A_VALUE: usize = 64;
/// A number of one byte, in such a list.
const BYTES_A_PACKED_BYTE: usize = 16;
/// Asking for more could make Windows grow its page file.
const MOST_GUESSED: usize = 1 << 30;
/// The decoder refuses deeper messages.
const MOST_DEPTH: usize = 100;

/// Fails unless there is room for `copies` times the decoded message.
pub fn ensure_room_to_decode(
    encoded: &[u8],
    copies: usize,
    descriptor: impl FnOnce() -> Result<MessageDescriptor>,
) -> Result<()> {
    // A message takes at least two bytes. There is usually room for that worst case, which spares the walk.
    let worst = encoded.len().saturating_mul(copies * BYTES_A_MESSAGE / 2);
    if worst <= MOST_GUESSED && has_room(worst) {
        return Ok(());
    }
    ensure_room(decoded_size(&descriptor()?, encoded, MOST_DEPTH).saturating_mul(copies))
}

/// The same for the text or the JSON form, whose messages are parsed into maps.
pub fn ensure_room_to_parse(text: &str) -> Result<()> {
    let size = |byte| match byte {
        b'{' | b'<' => 4 * BYTES_A_MESSAGE,
        b':' | b',' => 2 * BYTES_A_VALUE,
        _ => 4,
    };
    ensure_room(text.bytes().map(size).sum())
}

/// It counts up to the first damage, where decoding stops too.
fn decoded_size(message: &MessageDescriptor, mut rest: &[u8], depth: usize) -> usize {
    let field_size = || {
        let (number, wire_type) = decode_key(&mut rest).ok()?;
        if wire_type != WireType::LengthDelimited {
            return skip_field(wire_type, number, &mut rest, DecodeContext::default()).ok().map(|()| BYTES_A_VALUE);
        }
        let length = usize::try_from(decode_varint(&mut rest).ok()?).ok()?;
        let content = rest.split_off(..length)?;
        Some(match message.get_field(number).map(|field| field.kind()) {
            None => 0,
            Some(Kind::Message(inner)) => BYTES_A_MESSAGE + decoded_size(&inner, content, depth.checked_sub(1)?),
            Some(Kind::String | Kind::Bytes) => BYTES_A_VALUE + length,
            Some(Kind::Float | Kind::Double) => 2 * length,
            Some(_) => BYTES_A_PACKED_BYTE * length,
        })
    };
    std::iter::from_fn(field_size).sum()
}

#[cfg(test)]
mod tests {
    use crate::error::Code;
    use crate::memory::Allowance;
    use crate::proto::{self, GraphDef, Message, NodeDef, SavedModel};

    #[test]
    fn only_what_is_decoded_needs_room() {
        let nodes = GraphDef { node: vec![NodeDef::default(); 10_000], ..GraphDef::default() }.encode_to_vec();
        let meta = proto::MetaGraphDef { graph_def: nodes.clone().into(), ..Default::default() }.encode_to_vec();
        let model = SavedModel { meta_graphs: vec![meta.into()], ..SavedModel::default() }.encode_to_vec();
        Allowance::new(1 << 20).cover(|| {
            assert!(proto::decode::<SavedModel>("", &*model).is_ok());
            assert_eq!(proto::decode::<GraphDef>("", &*nodes).unwrap_err().code(), Code::ResourceExhausted);
        });
    }
}
