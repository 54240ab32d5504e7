//! Regular expressions, in RE2's syntax.

use std::fmt::Write;
use std::sync::Arc;

use parking_lot::Mutex;
use regex::bytes::{Regex, RegexBuilder};

use super::each::{map, owned, rewrite};
use crate::error::Result;
use crate::op::{Inference, Inputs, Kernel, Op, Setup, kernel};
use crate::ops::shapes::unchanged;
use crate::tensor::TString;

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("RegexFullMatch", pattern_shape, full_match),
    Op::new("StaticRegexFullMatch", unchanged, full_match),
    Op::new("RegexReplace", pattern_shape, replace),
    Op::new("StaticRegexReplace", unchanged, replace),
]);

fn pattern_shape(node: &mut Inference) -> Result<()> {
    node.inputs[1..]
        .iter()
        .try_for_each(|input| input.shape.with_rank::<0>("the pattern, like the rewrite,").map(drop))?;
    unchanged(node)
}

fn push_literal(out: &mut String, literal: char) {
    _ = write!(out, "\\x{{{:x}}}", u32::from(literal));
}

/// Whether `rest` is the remainder of a count such as `{2,3}`.
fn is_repetition(rest: &str) -> bool {
    let Some((counts, _)) = rest.split_once('}') else { return false };
    let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
    !least.is_empty() && least.bytes().chain(most.bytes()).all(|byte| byte.is_ascii_digit())
}

fn translate_property(name: &str, is_negated: bool, out: &mut String) {
    let (name, is_negated) = name.strip_prefix('^').map_or((name, is_negated), |name| (name, !is_negated));
    out.push_str(if is_negated { "[^" } else { "[" });
    match name {
        // RE2 leaves out the unassigned characters. Surrogates are in no valid text.
        "C" => out.push_str(r"\p{Cc}\p{Cf}\p{Co}]"),
        "Cs" => out.push_str(r"\P{Any}]"),
        _ => _ = write!(out, r"\p{{{name}}}]"),
    }
}

/// Translates the escape that `rest` is the remainder of. Gives what follows it, and whether it was a class.
fn translate_escape<'a>(rest: &'a str, out: &mut String) -> (&'a str, bool) {
    let mut letters = rest.chars();
    let (letter, after) = (letters.next(), letters.as_str());
    let class = match letter.map(|letter| letter.to_ascii_lowercase()) {
        Some('d') => "0-9",
        Some('s') => r"\t\n\f\r ",
        Some('w') => "0-9A-Za-z_",
        _ => "",
    };
    let braced = after.strip_prefix('{').and_then(|inside| inside.split_once('}'));
    match letter {
        Some(letter) if !class.is_empty() => {
            _ = write!(out, "[{}{class}]", if letter.is_uppercase() { "^" } else { "" })
        }
        Some(letter @ ('b' | 'B')) => _ = write!(out, r"(?-u:\{letter})"),
        Some('C') => out.push_str("(?s-u:.)"),
        Some('Q') => {
            let (quoted, after) = after.split_once(r"\E").unwrap_or((after, ""));
            quoted.chars().for_each(|literal| push_literal(out, literal));
            return (after, false);
        }
        Some('x') if let Some((digits, after)) = braced => {
            _ = write!(out, r"\x{{{digits}}}");
            return (after, false);
        }
        Some(letter @ ('p' | 'P')) => {
            let (name, after) = braced.or(after.split_at_checked(1)).unwrap_or(("", after));
            translate_property(name, letter == 'P', out);
            return (after, true);
        }
        // A lone digit would be a backreference.
        Some('1'..='9') if !after.starts_with(|digit: char| digit.is_digit(8)) => out.push_str(r"\8"),
        Some(literal) if literal.is_ascii() && !literal.is_ascii_alphanumeric() => push_literal(out, literal),
        other => out.extend(['\\'].into_iter().chain(other)),
    }
    (after, !class.is_empty())
}

/// Translates the class that `rest` is the remainder of, where RE2 knows no nesting and no set operations.
fn translate_class<'a>(rest: &'a str, out: &mut String) -> &'a str {
    let mut rest = rest.strip_prefix('^').inspect(|_| out.push('^')).unwrap_or(rest);
    let (start, mut can_start_range, mut is_range_end) = (rest.len(), false, false);
    while let Some(letter) = rest.chars().next() {
        let (is_first, after) = (rest.len() == start, &rest[letter.len_utf8()..]);
        let (mut is_single, is_dash) = (true, letter == '-' && can_start_range && !after.starts_with(']'));
        rest = after;
        match letter {
            ']' if !is_first => {
                out.push(']');
                break;
            }
            '-' if is_dash => out.push('-'),
            '[' if after.starts_with(':') && after.contains(":]") => {
                let (name, after) = after.split_once(":]").unwrap_or_default();
                _ = write!(out, "[{name}:]");
                (rest, is_single) = (after, false);
            }
            '\\' => {
                let (after, is_class) = translate_escape(after, out);
                (rest, is_single) = (after, !is_class);
            }
            '[' | ']' | '-' | '&' | '~' | '^' => push_literal(out, letter),
            _ => out.push(letter),
        }
        (can_start_range, is_range_end) = (is_single && !is_dash && !is_range_end, is_dash);
    }
    rest
}

/// The same pattern in the syntax of the `regex` crate, whose `\d`, `\s`, `\w` and `\b` are not ASCII.
fn translate(pattern: &str) -> String {
    let (mut out, mut rest) = (String::new(), pattern);
    while let Some(letter) = rest.chars().next() {
        rest = &rest[letter.len_utf8()..];
        match letter {
            '\\' => rest = translate_escape(rest, &mut out).0,
            '{' if !is_repetition(rest) => push_literal(&mut out, '{'),
            '[' => {
                out.push('[');
                rest = translate_class(rest, &mut out);
            }
            _ => out.push(letter),
        }
    }
    out
}

fn compile(pattern: &[u8], is_whole: bool) -> Result<Arc<Regex>> {
    /// Enough for what fits RE2's limit, such as `\pL{1,400}`.
    const MOST_COMPILED_BYTES: usize = 32 << 20;
    let refuse =
        |reason: &dyn std::fmt::Display| invalid!("the pattern '{}' is invalid: {reason}", pattern.escape_ascii());
    let build = |source: &str| {
        let built = RegexBuilder::new(source).octal(true).size_limit(MOST_COMPILED_BYTES).build();
        built.map(Arc::new).map_err(|error| refuse(&error))
    };
    let source = translate(str::from_utf8(pattern).map_err(|error| refuse(&error))?);
    // The pattern must be valid alone: `a)(b` would be so between brackets.
    let regex = build(&source)?;
    if is_whole { build(&format!(r"\A(?:{source})\z")) } else { Ok(regex) }
}

/// An op's pattern: its attribute, or else its second input, which is compiled again only when it changes.
struct Pattern {
    is_whole: bool,
    latest: Mutex<(TString, Arc<Regex>)>,
}

impl Pattern {
    fn of(setup: &Setup, is_whole: bool) -> Result<Self> {
        let source = setup.attr_or::<&[u8]>("pattern", b"")?;
        Ok(Self { is_whole, latest: Mutex::new((owned(source)?, compile(source, is_whole)?)) })
    }

    fn regex(&self, inputs: &Inputs) -> Result<Arc<Regex>> {
        let (given, mut latest) =
            (inputs.get(1).map(|given| given.to_scalar::<TString>("the pattern")).transpose()?, self.latest.lock());
        if let Some(source) = given.filter(|&source| *source != latest.0) {
            *latest = (source.clone(), compile(source, self.is_whole)?);
        }
        Ok(latest.1.clone())
    }
}

fn full_match(setup: &Setup) -> Result<Kernel> {
    let pattern = Pattern::of(setup, true)?;
    kernel(move |inputs| {
        let regex = pattern.regex(inputs)?;
        map(&inputs[0], |text| Ok(regex.is_match(text)))
    })
}

/// A rewrite as runs of text, each followed by a group or by nothing. `None` if it names no group of `regex`.
fn parse_rewrite<'a>(mut rest: &'a [u8], regex: &Regex) -> Option<Vec<(&'a [u8], Option<usize>)>> {
    let mut pieces = Vec::new();
    while let Some(place) = rest.iter().position(|&byte| byte == b'\\') {
        pieces.push(match *rest.get(place + 1)? {
            b'\\' => (&rest[..=place], None),
            digit => (
                &rest[..place],
                Some(
                    char::from(digit)
                        .to_digit(10)
                        .map(|group| group as usize)
                        .filter(|&group| group < regex.captures_len())?,
                ),
            ),
        });
        rest = &rest[place + 2..];
    }
    pieces.push((rest, None));
    Some(pieces)
}

fn replace(setup: &Setup) -> Result<Kernel> {
    let (pattern, fixed) = (Pattern::of(setup, false)?, owned(setup.attr_or::<&[u8]>("rewrite", b"")?)?);
    let most = if setup.attr("replace_global")? { usize::MAX } else { 1 };
    kernel(move |inputs| {
        let (regex, template) =
            (pattern.regex(inputs)?, inputs.get(2).map_or(Ok(&fixed), |given| given.to_scalar("the rewrite"))?);
        let Some(pieces) = parse_rewrite(template, &regex) else { return Ok(inputs[0].clone()) };
        let needs_groups = pieces.iter().any(|piece| piece.1 > Some(0));
        rewrite(&inputs[0], |text, out| {
            let splits_character = |place: usize| text.get(place).is_some_and(|byte| byte & 0xc0 == 0x80);
            let (mut copied, mut groups) = (0, None);
            for found in
                regex.find_iter(text).filter(|found| !(found.is_empty() && splits_character(found.start()))).take(most)
            {
                if needs_groups {
                    regex.captures_read_at(
                        groups.get_or_insert_with(|| regex.capture_locations()),
                        text,
                        found.start(),
                    );
                }
                out.extend_from_slice(&text[copied..found.start()]);
                for &(literal, group) in &pieces {
                    let span =
                        |group| groups.as_ref().map_or(Some((found.start(), found.end())), |groups| groups.get(group));
                    out.extend_from_slice(literal);
                    out.extend_from_slice(group.and_then(span).map_or(&[], |(start, end)| &text[start..end]));
                }
                copied = found.end();
            }
            out.extend_from_slice(&text[copied..]);
            Ok(())
        })
    })
}
