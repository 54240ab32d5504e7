//! Character encodings.

use encoding_rs::{DecoderResult, Encoding};

use crate::error::Result;

#[derive(Clone, Copy)]
pub enum Charset {
    Utf8,
    /// UTF-16 or UTF-32. With no byte order, a mark at the start gives it, and otherwise it is big-endian.
    Wide {
        unit: usize,
        is_big_endian: Option<bool>,
    },
    /// Each byte up to this one is the character of its number.
    Bytes {
        last: u8,
    },
    Legacy(&'static Encoding),
}

impl Charset {
    /// Case and punctuation do not count in a name.
    pub fn named(name: &str) -> Result<Self> {
        let plain: String =
            name.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect();
        let wide = |unit, is_big_endian| Self::Wide { unit, is_big_endian };
        Ok(match plain.as_str() {
            "utf8" => Self::Utf8,
            "utf16" | "ucs2" | "iso10646ucs2" | "unicode" | "csunicode" => wide(2, None),
            "utf16be" => wide(2, Some(true)),
            "utf16le" => wide(2, Some(false)),
            "utf32" | "ucs4" | "iso10646ucs4" => wide(4, None),
            "utf32be" => wide(4, Some(true)),
            "utf32le" => wide(4, Some(false)),
            // On the web, whose names the decoder has, these would all be Windows-1252.
            "ascii" | "usascii" | "ansix341968" => Self::Bytes { last: 0x7f },
            "latin1" | "l1" | "iso88591" | "iso885911987" | "isoir100" | "cp819" | "ibm819" | "csisolatin1" => {
                Self::Bytes { last: 0xff }
            }
            "cp932" => Self::Legacy(encoding_rs::SHIFT_JIS),
            "cp936" => Self::Legacy(encoding_rs::GBK),
            "cp949" => Self::Legacy(encoding_rs::EUC_KR),
            "cp950" => Self::Legacy(encoding_rs::BIG5),
            _ => {
                let known =
                    [name, &plain].into_iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
                Self::Legacy(known.ok_or_else(|| invalid!("there is no encoding named '{name}'"))?)
            }
        })
    }

    /// Calls `visit` with where each character starts, and with the character unless it is malformed.
    pub fn decode(self, text: &[u8], mut visit: impl FnMut(usize, Option<char>)) {
        match self {
            Self::Utf8 => {
                let mut start = 0;
                for chunk in text.utf8_chunks() {
                    chunk.valid().char_indices().for_each(|(place, character)| visit(start + place, Some(character)));
                    start += chunk.valid().len();
                    if !chunk.invalid().is_empty() {
                        visit(start, None);
                    }
                    start += chunk.invalid().len();
                }
            }
            Self::Wide { unit, is_big_endian } => decode_wide(text, unit, is_big_endian, &mut visit),
            Self::Bytes { last } => {
                text.iter().enumerate().for_each(|(place, &byte)| visit(place, (byte <= last).then_some(byte.into())));
            }
            Self::Legacy(encoding) => decode_legacy(text, encoding, &mut visit),
        }
    }

    /// Appends a character in UTF-8, or in a wide encoding as big-endian.
    #[inline]
    pub fn encode(self, character: char, out: &mut Vec<u8>) {
        match self {
            Self::Wide { unit: 2, .. } => {
                out.extend(character.encode_utf16(&mut [0; 2]).iter().flat_map(|unit| unit.to_be_bytes()))
            }
            Self::Wide { .. } => out.extend(u32::from(character).to_be_bytes()),
            _ => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
}

fn decode_wide(text: &[u8], unit: usize, order: Option<bool>, visit: &mut dyn FnMut(usize, Option<char>)) {
    const MARK: u32 = 0xfeff;
    let read = |place: usize, is_big_endian: bool| {
        let (bytes, push) = (text.get(place..place + unit)?.iter(), |value, &byte| value << 8 | u32::from(byte));
        Some(if is_big_endian { bytes.fold(0, push) } else { bytes.rev().fold(0, push) })
    };
    let is_big_endian = order.unwrap_or(read(0, false) != Some(MARK));
    let (mut start, mut next) = (0, if order.is_none() && read(0, is_big_endian) == Some(MARK) { unit } else { 0 });
    while next < text.len() {
        let mut value = read(next, is_big_endian);
        next += unit;
        if let (2, Some(high @ 0xd800..0xdc00), Some(low @ 0xdc00..0xe000)) = (unit, value, read(next, is_big_endian)) {
            (value, next) = (Some(0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00)), next + unit);
        }
        visit(start, value.and_then(char::from_u32));
        start = next;
    }
}

/// The decoder is fed a byte at a time, which is how the characters' places become known.
fn decode_legacy(text: &[u8], encoding: &'static Encoding, visit: &mut dyn FnMut(usize, Option<char>)) {
    let (mut decoder, mut start, mut next) = (encoding.new_decoder_without_bom_handling(), 0, 0);
    loop {
        let (mut buffer, is_last) = ([0; 16], next == text.len());
        let (result, read, written) =
            decoder.decode_to_utf8_without_replacement(&text[next..text.len().min(next + 1)], &mut buffer, is_last);
        let is_malformed = matches!(result, DecoderResult::Malformed(..));
        next += read;
        for character in
            String::from_utf8_lossy(&buffer[..written]).chars().map(Some).chain(is_malformed.then_some(None))
        {
            visit(std::mem::replace(&mut start, next), character);
        }
        if is_last && !is_malformed {
            return;
        }
    }
}
