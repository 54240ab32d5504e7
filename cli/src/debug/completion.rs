//! Tab completion of commands, flags, and the names that make sense at the cursor.

use std::collections::BTreeSet;
use std::rc::Rc;

use clap::Arg;
use rustyline::completion::{Completer, FilenameCompleter};
use rustyline::{Context, Helper};

use super::{commands, words};
use crate::terminal::is_unprintable;

#[derive(Default)]
pub struct Names {
    pub nodes: BTreeSet<String>,
    pub tensors: BTreeSet<String>,
    pub feeds: BTreeSet<String>,
    pub sources: BTreeSet<String>,
}

pub struct Completion {
    root: clap::Command,
    names: Rc<Names>,
}

impl Completion {
    pub fn new(names: Rc<Names>) -> Self {
        Self { root: commands::definition(), names }
    }

    /// What may follow the words `before`. `None` means the name of a file.
    fn candidates(&self, before: &[&str], partial: &str) -> Option<Vec<String>> {
        let command = match before {
            [.., ">"] => return None,
            [] | ["help"] => {
                let names = self.root.get_subcommands().flat_map(clap::Command::get_name_and_visible_aliases);
                return Some(names.map(String::from).collect());
            }
            [name, ..] => self.root.find_subcommand(name),
        };
        let arguments = || command.into_iter().flat_map(clap::Command::get_arguments);
        let flags = |argument: &Arg| {
            let short = argument.get_short().map(|short| format!("-{short}"));
            short.into_iter().chain(argument.get_long().map(|long| format!("--{long}")))
        };
        if partial.starts_with('-') {
            return Some(arguments().flat_map(flags).collect());
        }
        let follows = |argument: &&Arg| {
            argument.get_action().takes_values() && flags(argument).any(|flag| before.last() == Some(&&*flag))
        };
        let Some(argument) = arguments().find(follows).or(arguments().find(|argument| argument.is_positional())) else {
            return Some(Vec::new());
        };
        let names = match argument.get_value_names().and_then(<[_]>::first).map_or("", |name| name.as_str()) {
            "FILE" => return None,
            "TENSOR" if matches!(before[0], "pf" | "print_feed") => &self.names.feeds,
            "TENSOR" => &self.names.tensors,
            "NODE" => &self.names.nodes,
            "SOURCE" => &self.names.sources,
            _ => return Some(argument.get_possible_values().iter().map(|value| value.get_name().into()).collect()),
        };
        Some(names.iter().cloned().collect())
    }
}

impl Completer for Completion {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<String>)> {
        let (typed, (mut before, closer)) = (&line[..cursor], words::split(&line[..cursor]));
        let (partial, candidates) = if closer == Some('`') {
            (
                typed.rsplit('`').next().unwrap_or_default(),
                Some(self.names.tensors.iter().map(|name| format!("{name}`")).collect()),
            )
        } else {
            let partial = before.pop_if(|last| typed.ends_with(*last)).unwrap_or_default();
            (partial, self.candidates(&before, partial))
        };
        let Some(mut candidates) = candidates else {
            let (start, files) = FilenameCompleter::new().complete_path(line, cursor)?;
            return Ok((start, files.into_iter().map(|file| file.replacement).collect()));
        };
        candidates.retain(|candidate| candidate.starts_with(partial) && !candidate.contains(is_unprintable));
        Ok((cursor - partial.len(), candidates))
    }
}

impl rustyline::hint::Hinter for Completion {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Completion {}

impl rustyline::validate::Validator for Completion {}

impl Helper for Completion {}
