//! Records of comma-separated values, as RFC 4180 describes them.

use std::borrow::Cow;

use super::number::FromText;
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::ops::shapes::unchanged;
use crate::tensor::{TString, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([Op::new("DecodeCSV", csv_shape, decode)]);

fn csv_shape(node: &mut Inference) -> Result<()> {
    for default in &node.inputs[1..] {
        let count = default.shape.with_rank_at_most(1, "a default")?.element_count();
        require!(count.get().is_none_or(|count| count <= 1), "a default may have one value or none, not {count}")?;
    }
    unchanged(node)
}

/// Borrowed, unless it was quoted.
type Field<'a> = Cow<'a, [u8]>;

struct Dialect {
    delimiter: u8,
    has_quotes: bool,
    /// The columns to keep, in rising order. If there are none, all are kept.
    selected: Vec<usize>,
}

impl Dialect {
    /// The field that `text` starts with, and what follows its delimiter, if it has one.
    fn field<'a>(&self, text: &'a [u8]) -> Result<(Field<'a>, Option<&'a [u8]>)> {
        let Some(mut rest) = text.strip_prefix(b"\"").filter(|_| self.has_quotes) else {
            let field = text.split(|&byte| byte == self.delimiter).next().unwrap_or_default();
            let is_plain =
                !field.iter().any(|&byte| matches!(byte, b'\n' | b'\r') || (byte == b'"' && self.has_quotes));
            require!(is_plain, "a field that holds a quote or a line break must be quoted")?;
            return Ok((field.into(), text.get(field.len() + 1..)));
        };
        let mut field = Vec::new();
        loop {
            let quote = memchr::memchr(b'"', rest).ok_or_else(|| invalid!("a quoted field has no closing quote"))?;
            field.extend_from_slice(&rest[..quote]);
            match rest.get(quote + 1) {
                Some(b'"') => field.push(b'"'),
                Some(&other) if other != self.delimiter => {
                    return Err(invalid!("a quote within a field must be doubled"));
                }
                _ => return Ok((field.into(), rest.get(quote + 2..))),
            }
            rest = &rest[quote + 2..];
        }
    }

    fn push_fields<'a>(&self, record: &'a [u8], fields: &mut Vec<Field<'a>>) -> Result<()> {
        let (mut rest, mut wanted) =
            (Some(record).filter(|record| !record.is_empty()), self.selected.iter().peekable());
        for column in 0.. {
            let Some(text) = rest.filter(|_| self.selected.is_empty() || wanted.peek().is_some()) else { break };
            let breaks = text.iter().take_while(|byte| matches!(byte, b'\n' | b'\r')).count();
            if breaks > 0 && breaks == text.len() {
                break;
            }
            let (field, after) = self.field(&text[breaks..])?;
            if self.selected.is_empty() || wanted.next_if_eq(&&column).is_some() {
                fields.push(field);
            }
            rest = after;
        }
        Ok(())
    }
}

fn column<'a, T: FromText>(
    fields: impl Iterator<Item = &'a [u8]>,
    shape: &[usize],
    default: &Tensor,
    absent: &[u8],
) -> Result<Tensor> {
    require!(default.rank() <= 1 && default.len() <= 1, "a default may have one value or none, unlike {default:?}")?;
    Tensor::build::<T>(shape, |values| {
        values.iter_mut().zip(fields).enumerate().try_for_each(|(record, (value, field))| {
            let found = match field.is_empty() || field == absent {
                true => default
                    .values()
                    .first()
                    .cloned()
                    .ok_or_else(|| invalid!("the field is missing, and has no default")),
                false => T::parse(field),
            };
            found.map(|found| *value = found).map_err(|error| error.within(format_args!("record {record}")))
        })
    })
}

fn decode(setup: &Setup) -> Result<Kernel> {
    let &[delimiter] = setup.attr::<&[u8]>("field_delim")? else {
        return Err(invalid!("field_delim must be one byte"));
    };
    let dialect =
        Dialect { delimiter, has_quotes: setup.attr("use_quote_delim")?, selected: setup.attr("select_cols")? };
    let (count, absent) = (setup.output_dtypes.len(), setup.attr::<&[u8]>("na_value")?.to_vec());
    let is_valid = [0, count].contains(&dialect.selected.len()) && dialect.selected.is_sorted_by(|a, b| a < b);
    require!(is_valid, "select_cols must be empty, or {count} columns in rising order")?;
    kernel(move |inputs| {
        let mut fields = Vec::new();
        for (number, record) in inputs[0].values::<TString>().iter().enumerate() {
            dialect.push_fields(record, &mut fields).map_err(|error| error.within(format_args!("record {number}")))?;
            let found = fields.len() - number * count;
            require!(found == count, "record {number} must have {count} fields, not {found}")?;
        }
        let parse = |(number, default): (usize, &Tensor)| {
            let own = fields.iter().skip(number).step_by(count).map(|field| &**field);
            with_dtype!(default.dtype(), T in [floats, i32, i64, TString] => column::<T>(own, inputs[0].shape(), default, &absent))
                .map_err(|error| error.within(format_args!("field {number}")))
        };
        inputs.iter().skip(1).enumerate().map(parse).collect::<Result<Vec<_>>>()
    })
}
