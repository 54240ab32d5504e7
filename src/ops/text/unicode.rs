//! Ops between encoded strings and code points.

use super::charset::Charset;
use super::each::{rewrite, rows_of, splits_of, write_strings};
use crate::error::Result;
use crate::op::{Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::ops::shapes::unchanged;
use crate::tensor::{Dim, TString, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("UnicodeDecode", decode_shape, decode),
    Op::new("UnicodeDecodeWithOffsets", decode_shape, decode),
    Op::new("UnicodeEncode", encode_shape, encode),
    Op::new("UnicodeTranscode", unchanged, transcode),
]);

/// What becomes of malformed input.
#[derive(Clone, Copy)]
struct Policy {
    is_strict: bool,
    /// Nothing, if it is dropped.
    replacement: Option<char>,
    /// Whether the first 32 characters are treated as malformed too.
    rejects_controls: bool,
}

impl Policy {
    fn of(node: &NodeView) -> Result<Self> {
        let (errors, code): (&str, i64) = (node.attr("errors")?, node.attr("replacement_char")?);
        let replacement = u32::try_from(code).ok().and_then(char::from_u32);
        let replacement = replacement.ok_or_else(|| invalid!("replacement_char {code} is not a character"))?;
        Ok(Self {
            is_strict: errors == "strict",
            replacement: (errors != "ignore").then_some(replacement),
            rejects_controls: node.attr_or("replace_control_characters", false)?,
        })
    }

    /// Calls `visit` with each character that is kept, and where it starts.
    fn decode(&self, charset: Charset, text: &[u8], mut visit: impl FnMut(usize, char)) -> Result<()> {
        let mut malformed = None;
        charset.decode(text, |place, character| {
            malformed = malformed.or(character.is_none().then_some(place));
            let accepted = character.filter(|&character| character >= ' ' || !self.rejects_controls);
            accepted.or(self.replacement).into_iter().for_each(|character| visit(place, character));
        });
        malformed
            .filter(|_| self.is_strict)
            .map_or(Ok(()), |place| Err(invalid!("a string is malformed at byte {place}")))
    }
}

fn decode_shape(node: &mut Inference) -> Result<()> {
    node.set_all([Dim::UNKNOWN])?;
    node.set(0, [node.shape(0).element_count() + 1usize])
}

fn decode(setup: &Setup) -> Result<Kernel> {
    let (policy, charset) = (Policy::of(setup)?, Charset::named(setup.attr("input_encoding")?)?);
    let (splits_dtype, has_offsets) = (setup.output_dtypes[0], setup.output_dtypes.len() == 3);
    kernel(move |inputs| {
        let (mut codes, mut offsets, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
        for text in inputs[0].values::<TString>() {
            let before = codes.len();
            policy.decode(charset, text, |place, character| {
                codes.push(character as i32);
                offsets.extend(has_offsets.then_some(place as i64));
            })?;
            lengths.push(codes.len() - before);
        }
        let splits = Tensor::from_integers(splits_dtype, &[lengths.len() + 1], splits_of(lengths));
        [splits, Tensor::vector(&codes)]
            .into_iter()
            .chain(has_offsets.then(|| Tensor::vector(&offsets)))
            .collect::<Result<Vec<_>>>()
    })
}

fn encode_shape(node: &mut Inference) -> Result<()> {
    let (_, [splits]) = (node.shape(0).with_rank::<1>("input_values")?, node.shape(1).with_rank("input_splits")?);
    node.set(0, [splits.get().and_then(|splits| splits.checked_sub(1))])
}

fn encode(setup: &Setup) -> Result<Kernel> {
    let (policy, charset) = (Policy::of(setup)?, Charset::named(setup.attr("output_encoding")?)?);
    kernel(move |inputs| {
        let (codes, rows) = (inputs[0].values::<u32>(), rows_of(&inputs[1], inputs[0].dims::<1>("input_values")?[0])?);
        write_strings(&[rows.len()], |row, out| {
            for &code in &codes[rows[row].clone()] {
                let character = char::from_u32(code);
                require!(character.is_some() || !policy.is_strict, "{} is not a character", code.cast_signed())?;
                character.or(policy.replacement).into_iter().for_each(|character| charset.encode(character, out));
            }
            Ok(())
        })
    })
}

fn transcode(setup: &Setup) -> Result<Kernel> {
    let (from, to) = (Charset::named(setup.attr("input_encoding")?)?, Charset::named(setup.attr("output_encoding")?)?);
    let policy = Policy::of(setup)?;
    kernel(move |inputs| {
        rewrite(&inputs[0], |text, out| policy.decode(from, text, |_, character| to.encode(character, out)))
    })
}
