//! Names of nodes, and of their outputs.

use std::borrow::Borrow;
use std::ffi::c_char;
use std::ops::Deref;
use std::sync::Arc;
use std::{fmt, hash};

use super::Port;
use crate::error::Result;

/// Shared text with a NUL after it, at an address that C callers can keep while the node lives.
#[derive(Clone, PartialEq, Eq)]
pub struct Name(Arc<str>);

impl Name {
    pub fn as_ptr(&self) -> *const c_char {
        self.0.as_ptr().cast()
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        let mut ended = compact_str::CompactString::with_capacity(text.len() + 1);
        ended.push_str(text);
        ended.push('\0');
        Self(ended.as_str().into())
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0[..self.0.len() - 1]
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        self
    }
}

impl hash::Hash for Name {
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self)
    }
}

fn may_start(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '.'
}

fn may_follow(letter: char) -> bool {
    may_start(letter) || matches!(letter, '_' | '-' | '/' | '>')
}

/// A valid name that reads like one from a program: `Net::_valid?` becomes `Net._valid_`, and `_hidden` `.hidden`.
pub fn escape_name(name: &str) -> String {
    let escape = |(place, letter)| match place {
        0 if !may_start(letter) => '.',
        _ if !may_follow(letter) => '_',
        _ => letter,
    };
    name.replace("::", ".").char_indices().map(escape).collect()
}

pub fn check_node_name(name: &str) -> Result<()> {
    require!(
        name.starts_with(may_start) && name.chars().all(may_follow),
        "a name starts with a letter, a digit or '.', and goes on with those, '_', '-', '/' and '>'"
    )
}

/// A parsed `node`, `node:1` or `^node`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TensorName<'a> {
    pub node: &'a str,
    /// [`Port::CONTROL`] for `^node`.
    pub index: u32,
}

impl<'a> TensorName<'a> {
    pub fn parse(text: &'a str) -> Self {
        if let Some(node) = text.strip_prefix('^') {
            return Self { node, index: Port::CONTROL };
        }
        let node = text.trim_end_matches(|last: char| last.is_ascii_digit());
        match node.strip_suffix(':').zip(text[node.len()..].parse::<i32>().ok()) {
            Some((node, index)) => Self { node, index: index.cast_unsigned() },
            None => Self { node: text, index: 0 },
        }
    }
}

impl fmt::Display for TensorName<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.index {
            Port::CONTROL => write!(formatter, "^{}", self.node),
            0 => formatter.write_str(self.node),
            index => write!(formatter, "{}:{index}", self.node),
        }
    }
}
