//! Tensors summarised for people: formatted, printed, or quoted by a failed assertion.

use std::io::{Write, stderr, stdout};
use std::sync::atomic::{AtomicI64, Ordering};

use super::each::owned;
use super::printf::write_number;
use crate::error::Result;
use crate::log;
use crate::op::{Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::ops::shapes::{passed_on, scalar, unknown};
use crate::tensor::{DType, TString, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("StringFormat", format_shape, string_format).widening_halves(true),
    Op::new("Assert", unknown, assert),
    Op::new("Print", passed_on, print).gradient(|node| node.pass(0, 0)),
    Op::new("PrintV2", |node| node.shape(0).with_rank::<0>("the input").map(drop), print_text),
]);

fn write_element(out: &mut Vec<u8>, tensor: &Tensor, index: usize, quotes: bool) {
    match tensor.dtype() {
        DType::BOOL => out.push(b'0' + u8::from(tensor.values::<bool>()[index])),
        DType::STRING if quotes => {
            out.push(b'"');
            for &byte in tensor.values::<TString>()[index].iter() {
                match byte {
                    b'\n' | b'\r' | b'\t' | b'"' | b'\'' | b'\\' => out.extend(byte.escape_ascii()),
                    _ if byte.is_ascii_control() => _ = write!(out, "\\{byte:03o}"),
                    _ => out.push(byte),
                }
            }
            out.push(b'"');
        }
        DType::STRING => out.extend_from_slice(&tensor.values::<TString>()[index]),
        _ => write_number(out, tensor, index),
    }
}

/// Writes the part of `tensor` from element `start` that has `shape`, with `edge` entries at each end of an axis.
fn write_nested(out: &mut Vec<u8>, tensor: &Tensor, start: usize, shape: &[usize], edge: usize) {
    let Some((&count, inner)) = shape.split_first() else { return write_element(out, tensor, start, true) };
    let (step, tail) = (inner.iter().product::<usize>(), count.saturating_sub(edge).max(edge));
    let entries = (0..edge.min(count)).map(Some).chain((tail > edge).then_some(None)).chain((tail..count).map(Some));
    out.push(b'[');
    for (place, entry) in entries.enumerate() {
        if place > 0 {
            out.resize(out.len() + inner.len(), b'\n');
            out.resize(out.len() + if inner.is_empty() { 1 } else { tensor.rank() - inner.len() }, b' ');
        }
        match entry {
            Some(entry) => write_nested(out, tensor, start + entry * step, inner, edge),
            None => out.extend(b"..."),
        }
    }
    out.push(b']');
}

/// How many entries to show; a negative number means all.
fn shown(node: &NodeView) -> Result<usize> {
    Ok(usize::try_from(node.attr::<i64>("summarize")?).unwrap_or(usize::MAX))
}

/// The template, cut at its placeholders.
fn template_pieces(node: &NodeView) -> Result<Vec<Vec<u8>>> {
    let (template, placeholder): (&str, &str) = (node.attr("template")?, node.attr("placeholder")?);
    let pieces: Vec<Vec<u8>> = template.split(placeholder).map(Into::into).collect();
    let (slots, inputs) = (pieces.len() - 1, node.inputs.len());
    require!(slots == inputs, "the template has {slots} placeholders for {inputs} inputs").map(|()| pieces)
}

fn format_shape(node: &mut Inference) -> Result<()> {
    template_pieces(node)?;
    scalar(node)
}

fn string_format(setup: &Setup) -> Result<Kernel> {
    let (pieces, edge) = (template_pieces(setup)?, shown(setup)?);
    kernel(move |inputs| {
        let mut out = pieces[0].clone();
        for (tensor, piece) in inputs.iter().zip(&pieces[1..]) {
            write_nested(&mut out, tensor, 0, if tensor.is_empty() { &[0] } else { tensor.shape() }, edge);
            out.extend(piece);
        }
        Tensor::scalar(owned(&out)?)
    })
}

/// The first `most` elements of each tensor, in brackets.
fn briefly<'a>(tensors: impl Iterator<Item = &'a Tensor>, most: usize, separator: &str) -> String {
    let brief = |tensor: &Tensor| {
        let mut out = Vec::new();
        for index in 0..tensor.len().min(most) {
            out.extend((index > 0).then_some(b' '));
            write_element(&mut out, tensor, index, false);
        }
        format!("[{}{}]", String::from_utf8_lossy(&out), if tensor.len() > most { "..." } else { "" })
    };
    crate::error::joined(tensors.map(brief), separator)
}

fn assert(setup: &Setup) -> Result<Kernel> {
    let most = shown(setup)?;
    kernel(move |inputs| {
        let holds = *inputs[0].to_scalar::<bool>("the condition")?;
        require!(holds, "assertion failed: {}", briefly(inputs.iter().skip(1), most, " "))
    })
}

fn print(setup: &Setup) -> Result<Kernel> {
    let (message, most) = (String::from_utf8_lossy(setup.attr("message")?).into_owned(), shown(setup)?);
    let (limit, printed): (i64, _) = (setup.attr("first_n")?, setup.node_state(|| Ok(AtomicI64::new(0)))?);
    kernel(move |inputs| {
        if limit < 0 || printed.fetch_add(1, Ordering::Relaxed) < limit {
            log::print(stderr(), format!("{message}{}\n", briefly(inputs.iter().skip(1), most, "")).as_bytes());
        }
        Ok(inputs.take(0))
    })
}

fn print_text(setup: &Setup) -> Result<Kernel> {
    let (stream, end) = (setup.attr::<&str>("output_stream")?.to_owned(), setup.attr::<&[u8]>("end")?.to_vec());
    let is_known = ["stdout", "stderr", "log(info)", "log(warning)", "log(error)"].contains(&stream.as_str());
    require!(is_known || stream.starts_with("file://"), "'{stream}' is not stdout, stderr, log(...) or file://...")?;
    kernel(move |inputs| {
        let text = inputs[0].to_scalar::<TString>("the input")?;
        let line = [text, end.as_slice()].concat();
        match stream.as_str() {
            _ if is_known && log::tell_listeners(&String::from_utf8_lossy(&line)) => {}
            "stdout" => log::print(stdout(), &line),
            "stderr" => log::print(stderr(), &line),
            _ if is_known => log::write(format_args!("{}", String::from_utf8_lossy(text))),
            name => {
                let path = inputs.run.files.writable(name.as_bytes())?;
                std::fs::File::options().append(true).create(true).open(path)?.write_all(&line)?;
            }
        }
        Ok(())
    })
}
