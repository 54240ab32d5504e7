//! Protobuf's text form.

use prost::Name;
use prost_reflect::{DynamicMessage, MessageDescriptor};

use super::{SCHEMA, descriptor, footprint};
use crate::error::Result;

/// Deeper messages would exhaust a small stack.
const MOST_DEPTH: usize = 64;

/// Parses the text form of a message. As in the binary form, fields that `proto/` lacks are skipped.
pub fn parse<M: Name + Default>(text: &str) -> Result<M> {
    footprint::ensure_room_to_parse(text)?;
    let (name, descriptor) = (M::NAME, descriptor(&SCHEMA, M::NAME)?);
    let message = DynamicMessage::parse_text_format(descriptor.clone(), &known_fields(descriptor, text)?);
    let message = message.map_err(|error| invalid!("not a valid {name} in text form: {error}"))?;
    super::decode(name, super::encode(&message)?.as_slice())
}

/// The text with its unknown fields blanked out, which the parser would refuse. Its mistakes are left to the parser.
fn known_fields(root: MessageDescriptor, text: &str) -> Result<String> {
    let text = text.trim_start_matches('\u{feff}');
    let (mut kept, mut rest) = (String::with_capacity(text.len()), text);
    // For each open message or list: the type of the enclosing message, and of the field being read if that is known.
    let mut enclosing = Vec::new();
    let (mut message, mut field, mut is_value) = (Some(root), None::<Option<MessageDescriptor>>, false);
    while let Some(token) = next_token(&mut rest, is_value) {
        let first = token.as_bytes()[0];
        if !is_value && (first.is_ascii_alphabetic() || matches!(first, b'_' | b'[')) {
            field = message.as_ref().and_then(|message| field_type(message, token));
        }
        let closes = matches!(first, b'}' | b'>' | b']');
        let is_unmatched = closes && enclosing.is_empty();
        if closes && let Some(outer) = enclosing.pop() {
            (message, field, _) = outer;
        }
        if field.is_some() || first.is_ascii_whitespace() || is_unmatched {
            kept.push_str(token);
        }
        let in_list = enclosing.last().is_some_and(|open| open.2);
        is_value = match first {
            b'{' | b'<' => {
                enclosing.push((message, field.clone(), false));
                message = field.clone().flatten();
                false
            }
            b'[' if is_value => {
                enclosing.push((message.clone(), field.clone(), true));
                true
            }
            b':' => true,
            b'#' | b'-' | b' ' | b'\t' | b'\r' | b'\n' => is_value,
            _ => in_list,
        };
        require!(enclosing.len() <= MOST_DEPTH, "the text nests more than {MOST_DEPTH} messages deep")?;
    }
    Ok(kept)
}

/// `None` for an unknown field, and `Some(None)` for one that is no message. `[host/Type]` is the content of an `Any`.
fn field_type(message: &MessageDescriptor, name: &str) -> Option<Option<MessageDescriptor>> {
    match name.strip_suffix(']') {
        Some(url) => SCHEMA.get_message_by_name(url.rsplit('/').next()?).map(Some),
        None => message.get_field_by_name(name).map(|field| field.kind().as_message().cloned()),
    }
}

/// A word, a string, a comment, a bracketed field name, or else one character.
fn next_token<'a>(rest: &mut &'a str, is_value: bool) -> Option<&'a str> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '+' | '-');
    let end = match rest.chars().next()? {
        '#' => rest.find('\n'),
        '[' if !is_value => rest.find(']').map(|at| at + 1),
        '-' => Some(1),
        quote @ ('"' | '\'') => {
            let mut escaped = false;
            let closes = |c| {
                let is_literal = escaped;
                escaped = !is_literal && c == '\\';
                !is_literal && c == quote
            };
            rest[1..].find(closes).map(|at| at + 2)
        }
        first if is_word(first) => rest.find(|c| !is_word(c)),
        other => Some(other.len_utf8()),
    };
    let (token, after) = rest.split_at(end.unwrap_or(rest.len()));
    *rest = after;
    Some(token)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proto::{CollectionDef, NodeDef, collection_def};

    #[test]
    fn unknown_fields_are_skipped() {
        let text = "\u{feff}# a } comment\r\nname: 'a\\'{' new_number: -1e-3 new_list: [{x: [1, 2]}, {}] op: \"Add\"
            new_message { inner < name: '}' > } input: ['x', 'y'] experimental_type { type_id: TFT_PRODUCT args {} }";
        let expected =
            NodeDef { name: "a'{".into(), op: "Add".into(), input: vec!["x".into(), "y".into()], ..NodeDef::default() };
        assert_eq!(parse::<NodeDef>(text).unwrap(), expected);
    }

    #[test]
    fn the_content_of_an_any_is_read() {
        let text = "any_list { value { [type.googleapis.com/tensorflow.AssetFileDef] { filename: 'f' } } }";
        let Some(collection_def::Kind::AnyList(list)) = parse::<CollectionDef>(text).unwrap().kind else { panic!() };
        assert_eq!(list.value[0].value, b"\x12\x01f");
    }

    #[test]
    fn broken_and_deep_texts_are_errors() {
        for text in ["name: 'open", "attr { key: 'k'", "}", &"attr { value { func { ".repeat(10_000)] {
            assert!(parse::<NodeDef>(text).is_err(), "{text:.30}");
        }
    }
}
