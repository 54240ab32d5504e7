//! All that the program prints goes through here, so that nothing from a model can drive the terminal.

use std::fmt::{self, Display};
use std::io::{self, BufWriter, Write};
use std::time::Duration;

use tenrill::error::Result;

/// Control characters, and those that reorder or break a line.
pub fn is_unprintable(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escaped(text: &str, keeps: fn(char) -> bool) -> impl Display {
    fmt::from_fn(move |out| {
        text.chars().try_for_each(|letter| match is_unprintable(letter) && !keeps(letter) {
            true => write!(out, "{}", letter.escape_default()),
            false => fmt::Write::write_char(out, letter),
        })
    })
}

/// Text that stays on its line.
pub fn printable(text: impl Display) -> String {
    escaped(&text.to_string(), |_| false).to_string()
}

/// Lines of text, which may hold tabs.
pub fn printable_lines(text: &str) -> impl Display {
    escaped(text, |letter| matches!(letter, '\n' | '\t'))
}

/// Writes what is safe already. A reader that has gone has seen all that it wants, so the program just ends.
pub fn stream(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(0),
        result => result.map_err(|error| tenrill::error::Error::from(error).within("standard output")),
    }
}

pub fn print(text: &str) -> Result<()> {
    stream(|out| write!(out, "{}", printable_lines(text)))
}

/// One line on standard error.
pub fn complain(problem: impl Display) {
    _ = writeln!(io::stderr(), "tenrill: {}", printable(problem));
}

/// What is wrong with a command line, without the usage that follows.
pub fn first_paragraph(error: &clap::Error) -> String {
    let text = error.to_string();
    let lines =
        text.lines().map(str::trim).take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
    Vec::from_iter(lines.filter(|line| !line.is_empty())).join(" ").replacen("error: ", "", 1).replace(" tip:", ";")
}

/// Shows what a model's own ops print, apart from the results.
pub fn relay(text: &[u8]) {
    _ = write!(io::stderr(), "{}", printable_lines(&String::from_utf8_lossy(text)));
}

/// Lines of aligned columns. `alignments` has a `<` or a `>` for each.
pub fn table<const N: usize>(indent: usize, alignments: &str, rows: impl IntoIterator<Item = [String; N]>) -> String {
    /// One very long name does not widen every line.
    const WIDEST: usize = 100;
    let rows = Vec::from_iter(rows.into_iter().map(|row| row.map(printable)));
    let widths = |column: usize| rows.iter().map(move |row| row[column].chars().count());
    let widths: [_; N] = std::array::from_fn(|column| widths(column).max().unwrap_or(0).min(WIDEST));
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).zip(alignments.chars()).map(|((cell, width), alignment)| match alignment {
            '>' => format!("{cell:>width$}  "),
            _ => format!("{cell:<width$}  "),
        });
        format!("{:indent$}{}\n", "", String::from_iter(cells).trim_end())
    };
    rows.iter().map(line).collect()
}

/// `1,234,567`.
pub fn grouped(number: usize) -> String {
    indicatif::HumanCount(number as u64).to_string()
}

/// `1 node`, `2 nodes`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

pub fn bytes(count: usize) -> String {
    indicatif::DecimalBytes(count as u64).to_string()
}

pub fn time(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ 1.0.. => format!("{seconds:.2} s"),
        seconds @ 1e-3.. => format!("{:.2} ms", seconds * 1e3),
        seconds => format!("{:.2} us", seconds * 1e6),
    }
}

pub fn share(part: Duration, whole: Duration) -> String {
    format!("{:.1}%", 100.0 * part.div_duration_f64(whole.max(Duration::from_nanos(1))))
}
