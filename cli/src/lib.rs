//! The `tenrill` program. It is a library so that the debugger can be fuzzed.

#[macro_use]
extern crate tenrill;

mod batches;
mod bench;
mod compute;
pub mod debug;
mod dot;
mod graph;
mod inline;
pub mod job;
mod model;
mod ops;
mod run;
mod show;
mod stored;
mod terminal;
mod values;

use std::process::{self, ExitCode};

use clap::Parser;

/// Inspects, runs, profiles and debugs TensorFlow models.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Describe a model, or list a checkpoint
    Show(show::Arguments),
    /// List the ops that can run, or describe some
    Ops(ops::Arguments),
    /// Run a model on your inputs
    Run(run::Arguments),
    /// Measure a model's latency and memory, and find its costliest nodes
    Bench(bench::Arguments),
    /// Draw a model's graph, for TensorBoard or Graphviz
    Graph(graph::Arguments),
    /// Look inside a model's runs, or those that a program recorded
    Debug(debug::Arguments),
}

pub fn main() -> ExitCode {
    std::panic::set_hook(Box::new(|panic| {
        terminal::complain(format_args!("a bug in Tenrill stopped this command: {panic}"));
        process::exit(1);
    }));
    tenrill::log::capture_prints(terminal::relay);
    let command = match Command::try_parse() {
        Ok(command) => command,
        Err(help) if !help.use_stderr() || std::env::args_os().len() == 1 => help.exit(),
        Err(error) => {
            terminal::complain(terminal::first_paragraph(&error));
            return ExitCode::from(2);
        }
    };
    let result = tenrill::error::caught(|| match command {
        Command::Show(arguments) => show::main(&arguments),
        Command::Ops(arguments) => ops::main(&arguments),
        Command::Run(arguments) => run::main(&arguments),
        Command::Bench(arguments) => bench::main(&arguments),
        Command::Graph(arguments) => graph::main(&arguments),
        Command::Debug(arguments) => debug::main(&arguments),
    });
    result.map_err(terminal::complain).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
