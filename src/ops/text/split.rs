//! Ops that split each string of a vector into a row of a sparse matrix.

use memchr::memmem;

use super::each::{is_space, sparse_matrix_shape, sparse_rows, trim_start};
use crate::error::Result;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::tensor::{TString, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("StringSplit", split_shape, at_bytes),
    Op::new("StringSplitV2", split_shape, at_separator),
]);

fn split_shape(node: &mut Inference) -> Result<()> {
    node.shape(0).with_rank::<1>("the input")?;
    node.shape(1).with_rank::<0>("the separator")?;
    sparse_matrix_shape(node)
}

fn split<'a>(input: &'a Tensor, push_tokens: impl Fn(&'a [u8], &mut Vec<&'a [u8]>)) -> Result<[Tensor; 3]> {
    input.dims::<1>("the input")?;
    let mut tokens = Vec::new();
    let count = |text: &'a TString| {
        let before = tokens.len();
        push_tokens(text, &mut tokens);
        tokens.len() - before
    };
    let [indices, shape] = sparse_rows(&input.values().iter().map(count).collect::<Vec<_>>())?;
    Ok([indices, Tensor::collect(&[tokens.len()], tokens.iter().map(TString::new))?, shape])
}

fn at_bytes(setup: &Setup) -> Result<Kernel> {
    let skips_empty: bool = setup.attr("skip_empty")?;
    kernel(move |inputs| {
        let (delimiters, mut is_delimiter) = (inputs[1].to_scalar::<TString>("the delimiter")?, [false; 256]);
        delimiters.iter().for_each(|&byte| is_delimiter[usize::from(byte)] = true);
        split(&inputs[0], |text, tokens| {
            if delimiters.is_empty() || text.is_empty() {
                return tokens.extend(text.chunks(1));
            }
            tokens.extend(
                text.split(|&byte| is_delimiter[usize::from(byte)]).filter(|token| !(skips_empty && token.is_empty())),
            );
        })
    })
}

fn at_separator(setup: &Setup) -> Result<Kernel> {
    let most = usize::try_from(setup.attr::<i64>("maxsplit")?).ok().filter(|&most| most > 0).unwrap_or(usize::MAX);
    kernel(move |inputs| {
        let separator = inputs[1].to_scalar::<TString>("the separator")?;
        if separator.is_empty() {
            return split(&inputs[0], |text, tokens| split_words(text, most, tokens));
        }
        let finder = memmem::Finder::new(&**separator);
        split(&inputs[0], |text, tokens| {
            let mut start = 0;
            for end in finder.find_iter(text).take(most) {
                tokens.push(&text[start..end]);
                start = end + separator.len();
            }
            tokens.push(&text[start..]);
        })
    })
}

fn split_words<'a>(text: &'a [u8], most: usize, tokens: &mut Vec<&'a [u8]>) {
    let mut rest = trim_start(text);
    for _ in 0..most {
        if rest.is_empty() {
            return;
        }
        let (word, after) = rest.split_at(rest.iter().position(is_space).unwrap_or(rest.len()));
        tokens.push(word);
        rest = trim_start(after);
    }
    tokens.push(rest);
}
