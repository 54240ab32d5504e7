//! Log lines. The library is silent unless `TENRILL_LOG` is set or a listener asks for them.

use std::fmt::Arguments;
use std::io::Write;
use std::sync::{LazyLock, OnceLock};

type Listener = Box<dyn Fn(&str) + Send + Sync>;

static LISTENERS: boxcar::Vec<Listener> = boxcar::Vec::new();
static PRINTER: OnceLock<fn(&[u8])> = OnceLock::new();
static TO_STANDARD_ERROR: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("TENRILL_LOG").is_some_and(|value| !value.is_empty() && value != "0"));

pub fn listen(listener: impl Fn(&str) + Send + Sync + 'static) {
    LISTENERS.push(Box::new(listener));
}

/// From now on, what a model's ops print goes to `printer`.
pub fn capture_prints(printer: fn(&[u8])) {
    _ = PRINTER.set(printer);
}

/// Writes what one of a model's ops prints. A closed stream is no reason to fail the run.
pub fn print(mut stream: impl Write, text: &[u8]) {
    match PRINTER.get() {
        Some(printer) => printer(text),
        None => _ = stream.write_all(text).and_then(|()| stream.flush()),
    }
}

/// Passes `text` to the listeners alone. False if there are none.
pub fn tell_listeners(text: &str) -> bool {
    LISTENERS.iter().for_each(|(_, listener)| listener(text));
    !LISTENERS.is_empty()
}

pub fn write(line: Arguments) {
    if !*TO_STANDARD_ERROR && LISTENERS.is_empty() {
        return;
    }
    let line = line.to_string();
    tell_listeners(&line);
    if *TO_STANDARD_ERROR {
        // Names come from models, so control characters must not reach the terminal.
        let printable = line.replace(char::is_control, "\u{fffd}");
        // There is nowhere to report a closed standard error.
        let _ = writeln!(std::io::stderr(), "tenrill: {printable}");
    }
}
