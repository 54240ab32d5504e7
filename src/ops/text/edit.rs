//! Ops that measure, trim, cut or change the case of each string.

use super::each::{map, owned, rewrite, trim, write_strings};
use crate::compute::copy::broadcast_to;
use crate::compute::elementwise::broadcast_shape;
use crate::compute::rows::indices;
use crate::error::Result;
use crate::op::{Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::ops::shapes::unchanged;
use crate::tensor::TString;

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("StringLength", unchanged, length),
    Op::new("StringStrip", unchanged, |_| kernel(|inputs| map(&inputs[0], |text| owned(trim(text))))),
    Op::new("StringLower", unchanged, |setup| change_case(setup, <[u8]>::make_ascii_lowercase, str::to_lowercase)),
    Op::new("StringUpper", unchanged, |setup| change_case(setup, <[u8]>::make_ascii_uppercase, str::to_uppercase)),
    Op::new("Substr", substring_shape, substring),
]);

fn counts_characters(node: &NodeView) -> Result<bool> {
    Ok(node.attr::<&str>("unit")? == "UTF8_CHAR")
}

/// Where each character starts. Nothing checks that the text is valid.
fn character_starts(text: &[u8]) -> impl Iterator<Item = usize> {
    text.iter().enumerate().filter(|(_, byte)| **byte & 0xc0 != 0x80).map(|(place, _)| place)
}

fn length(setup: &Setup) -> Result<Kernel> {
    let by_characters = counts_characters(setup)?;
    kernel(move |inputs| {
        map(&inputs[0], |text| Ok(if by_characters { character_starts(text).count() } else { text.len() } as i32))
    })
}

fn change_case(setup: &Setup, ascii: fn(&mut [u8]), unicode: fn(&str) -> String) -> Result<Kernel> {
    let encoding: &str = setup.attr("encoding")?;
    require!(matches!(encoding, "" | "utf-8"), "the encoding must be empty or 'utf-8', not '{encoding}'")?;
    let is_ascii = encoding.is_empty();
    kernel(move |inputs| {
        rewrite(&inputs[0], |text, out| {
            if is_ascii || text.is_ascii() {
                out.extend_from_slice(text);
                ascii(out);
            } else {
                *out = unicode(&String::from_utf8_lossy(text)).into_bytes();
            }
            Ok(())
        })
    })
}

fn substring_shape(node: &mut Inference) -> Result<()> {
    node.set(0, node.shape(0).broadcast(&node.shape(1).merge(node.shape(2))?)?)
}

/// `length` bytes or characters from `position`, which counts from the end if negative.
fn cut(text: &[u8], position: i64, length: i64, by_characters: bool) -> Result<&[u8]> {
    let count = if by_characters { character_starts(text).count() } else { text.len() } as i64;
    require!((-count..=count).contains(&position), "position {position} is outside '{}'", text.escape_ascii())?;
    let start = if position < 0 { position + count } else { position } as usize;
    if !by_characters {
        return Ok(&text[start..text.len().min(start.saturating_add(length as usize))]);
    }
    let place = |character: usize| character_starts(text).nth(character).unwrap_or(text.len());
    Ok(&text[place(start)..place(start.saturating_add(length.max(0) as usize))])
}

fn substring(setup: &Setup) -> Result<Kernel> {
    let by_characters = counts_characters(setup)?;
    kernel(move |inputs| {
        require!(
            inputs[1].shape() == inputs[2].shape(),
            "pos {:?} and len {:?} must have one shape",
            inputs[1],
            inputs[2]
        )?;
        let shape = broadcast_shape(inputs.iter().map(|input| input.shape()))?;
        let [texts, positions, lengths] = [0, 1, 2].map(|input| broadcast_to(&inputs[input], &shape));
        let (texts, positions, lengths) = (texts?, positions?, lengths?);
        let (texts, positions, lengths) = (texts.values::<TString>(), indices(&positions)?, indices(&lengths)?);
        write_strings(&shape, |index, out| {
            cut(&texts[index], positions[index], lengths[index], by_characters).map(|part| out.extend_from_slice(part))
        })
    })
}
