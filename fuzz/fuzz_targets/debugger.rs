//! Gives lines to the debugger.

#![no_main]

use std::sync::LazyLock;

use clap::Parser;
use tempfile::TempDir;

use tenrill_cli::debug::commands::{self, Command};
use tenrill_cli::debug::debugger::Debugger;
use tenrill_cli::debug::words;
use tenrill_cli::job;

const MODEL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/models/classifier");

#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    job: job::Arguments,
}

/// Where commands may write.
static FOLDER: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

/// Whether a line could name a file outside the folder, or asks for a great many runs.
fn is_out_of_bounds(line: &str) -> bool {
    let is_formula = line.starts_with("eval ") && !line.contains('w');
    let has_long_number = line.as_bytes().windows(3).any(|digits| digits.iter().all(u8::is_ascii_digit));
    (line.contains('/') && !is_formula)
        || (has_long_number && line.trim_start_matches([' ', '"', '\'']).starts_with('r'))
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    std::env::set_current_dir(FOLDER.path()).unwrap();
    let inputs = ["", "-s", "score", "-i", "features=[[1, 0], [0, 1]]", "-i", "labels=[[1, 0], [1, 0]]"];
    let job = job::Job::new(MODEL.as_ref(), &Arguments::parse_from(inputs).job).unwrap();
    let mut debugger = Debugger::of_job(job, 1 << 20).unwrap();
    for line in String::from_utf8_lossy(bytes).lines().filter(|line| !is_out_of_bounds(line)) {
        tenrill_fuzz::contained(|| match commands::parse(words::split_command(line)?.0)? {
            Ok(Command::Exit) | Err(_) => Ok(String::new()),
            Ok(command) => debugger.obey(command),
        });
    }
});
