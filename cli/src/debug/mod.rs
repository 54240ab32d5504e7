//! `tenrill debug`: a debugger with the commands of TensorFlow 1's `tfdbg`.

pub mod commands;
mod completion;
pub mod debugger;
mod dumped;
mod expression;
mod live;
mod nodes;
mod profile;
mod record;
mod slice;
mod source;
mod tensors;
pub mod words;

use std::io::{self, BufRead, IsTerminal};
use std::path::PathBuf;

use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Editor};
use tenrill::error::{Error, Result};
use tenrill::files::NewFile;

use self::commands::Command;
use self::completion::Completion;
use self::debugger::Debugger;
use crate::job::{self, Job, MODEL_HELP};
use crate::terminal::{self, counted, printable, printable_lines};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(help = MODEL_HELP, required_unless_present = "dump")]
    model: Option<PathBuf>,
    /// Open the runs that a program recorded under TENRILL_DEBUG_DUMP=DIR
    #[arg(long, value_name = "DIR", conflicts_with_all = ["model", "job", "inputs"])]
    dump: Option<PathBuf>,
    /// A command to carry out first
    #[arg(long, value_name = "COMMAND")]
    init_command: Vec<String>,
    /// The first line to show
    #[arg(long)]
    title: Option<String>,
    /// The most memory for a run's tensors. Past it, the oldest lose their values
    #[arg(long, value_name = "MB", default_value_t = 512)]
    memory: usize,
    #[command(flatten)]
    job: job::Arguments,
}

pub fn main(arguments: &Arguments) -> Result<()> {
    let (budget, is_interactive) = (arguments.memory.saturating_mul(1_000_000), io::stdin().is_terminal());
    let path = arguments.dump.as_ref().or(arguments.model.as_ref()).expect("one of the two is required");
    let debugger = match arguments.dump {
        Some(_) => Debugger::of_dump(path, budget)?,
        None => Debugger::of_job(Job::new(path, &arguments.job)?.of_one_batch()?, budget)?,
    };
    live::handle_interrupts(is_interactive)?;
    let default_title = || format!("Tenrill's debugger, on {}. Start with `run`, or see `help`.", path.display());
    if let Some(title) = arguments.title.clone().or(is_interactive.then(default_title)) {
        terminal::print(&(printable(title) + "\n"))?;
    }
    let mut shell = Shell { debugger, failures: 0 };
    let goes_on = arguments.init_command.iter().all(|line| shell.obey(line));
    if goes_on && is_interactive {
        return shell.prompt().map_err(|error| error!(Unknown, "the terminal failed: {error}"));
    }
    for line in io::stdin().lock().split(b'\n').take_while(|_| goes_on) {
        if !shell.obey(&encoding_rs::UTF_8.decode(&line?).0) {
            break;
        }
    }
    require!(shell.failures == 0, "{} failed", counted(shell.failures, "command"))
}

struct Shell {
    debugger: Debugger,
    failures: usize,
}

impl Shell {
    fn prompt(&mut self) -> rustyline::Result<()> {
        let config =
            Config::builder().completion_type(CompletionType::List).auto_add_history(true).max_history_size(1000)?;
        let mut editor = Editor::<Completion, FileHistory>::with_config(config.build())?;
        // The debugger works without a history that cannot be kept.
        let history = std::env::home_dir().unwrap_or_default().join(".tenrill_history");
        _ = editor.load_history(&history);
        loop {
            editor.set_helper(Some(Completion::new(self.debugger.names())));
            match editor.readline("tenrill> ") {
                Ok(line) => {
                    _ = editor.append_history(&history);
                    if !self.obey(&line) {
                        return Ok(());
                    }
                }
                Err(ReadlineError::Interrupted) => {}
                Err(ReadlineError::Eof) => return Ok(()),
                Err(error) => return Err(error),
            }
        }
    }

    /// Returns whether to go on.
    fn obey(&mut self, line: &str) -> bool {
        self.try_to_obey(line).unwrap_or_else(|error| {
            terminal::complain(error);
            self.failures += 1;
            true
        })
    }

    fn try_to_obey(&mut self, line: &str) -> Result<bool> {
        let (words, file) = words::split_command(line)?;
        let text = match commands::parse(words)? {
            Err(help) => help,
            Ok(Command::Exit) => return Ok(false),
            Ok(command) => self.debugger.obey(command)?,
        };
        terminal::print(&text)?;
        if let Some(file) = file {
            let written = NewFile::write(file.as_ref(), |out| write!(out, "{}", printable_lines(&text)))
                .and_then(NewFile::commit);
            written.map_err(|error: Error| error.within("the output was not written"))?;
            terminal::print(&format!("Wrote the output to {}.\n", printable(file)))?;
        }
        Ok(true)
    }
}
