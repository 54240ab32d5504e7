//! The `tenrill` program. Each `console` block of the guides and of `tests/cli` is run, and must print what it shows.
//! `TENRILL_UPDATE=1` rewrites the blocks that differ.

#![cfg(unix)]

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use regex::Regex;
use rexpect::session::{PtySession, spawn_command};
use tempfile::TempDir;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const PROGRAM: &str = env!("CARGO_BIN_EXE_tenrill");

/// A shell in a scratch folder that looks like the checkout, with the program on its path.
fn shell(folder: &Path, script: &str) -> Command {
    let path = format!("{}:{}", Path::new(PROGRAM).parent().unwrap().display(), env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    shell.args(["-c", script]).current_dir(folder).env("PATH", path).env("HOME", folder).env("TERM", "xterm");
    shell
}

fn scratch() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    ["tests", "bindings"]
        .iter()
        .for_each(|name| symlink(Path::new(ROOT).join(name), folder.path().join(name)).unwrap());
    folder
}

/// Lines without times, the sizes of processes, the spaces that align them, and the order of nodes ranked by time.
fn steady(text: &str) -> Vec<String> {
    let varying = Regex::new(r"[0-9.]+( (us|ms|s)(?-u:\b)|%)|Peak memory:.*").unwrap();
    let squeezed = Regex::new(" +").unwrap().replace_all(&varying.replace_all(text, "#"), " ").into_owned();
    let mut lines: Vec<String> = squeezed.split('\n').map(|line| line.trim_start().into()).collect();
    if let Some(heading) = lines.iter().position(|line| line.ends_with("(with what was fused into it)")) {
        lines[heading + 1..].sort();
    }
    lines
}

/// A `$ ` line starts a command, and `> ` lines go on with it. A command that fails ends with `[its status]`.
fn check_transcript(file: &str) {
    let (path, folder) = (Path::new(ROOT).join(file), scratch());
    let (old, mut count) = (fs::read_to_string(&path).unwrap(), 0);
    let exchange = Regex::new(r"(?m)^\$ (.*\n(?:> .*\n)*)((?:(?:[^$`\n].*|`[^`\n].*)?\n)*)").unwrap();
    let new = exchange.replace_all(&old, |found: &regex::Captures| {
        let script = format!("exec 2>&1\n{}", found[1].replace("\n> ", "\n"));
        let output = shell(folder.path(), &script).output().unwrap();
        let status =
            if output.status.success() { String::new() } else { format!("[{}]\n", output.status.code().unwrap()) };
        let printed = String::from_utf8(output.stdout).unwrap() + &status;
        count += 1;
        format!("$ {}{}", &found[1], if steady(&printed) == steady(&found[2]) { &found[2] } else { &printed })
    });
    assert!(count > 0, "{file} has no commands");
    if env::var_os("TENRILL_UPDATE").is_some() {
        return fs::write(path, &*new).unwrap();
    }
    let difference = old.lines().zip(new.lines()).enumerate().find(|(_, (old, new))| old != new);
    assert!(old == new, "{file} differs, first at {difference:#?}");
}

macro_rules! transcripts {
    ($($name:ident: $file:literal,)*) => {$(
        #[test]
        fn $name() {
            check_transcript($file);
        }
    )*};
}

transcripts! {
    the_program_guide: "docs/cli.md",
    the_debugger_guide: "docs/debugger.md",
    models: "tests/cli/models.md",
    inputs: "tests/cli/inputs.md",
    tables: "tests/cli/tables.md",
    safety: "tests/cli/safety.md",
    debugger: "tests/cli/debugger.md",
}

fn in_terminal(folder: &TempDir, arguments: &str) -> PtySession {
    spawn_command(shell(folder.path(), &format!("exec tenrill {arguments}")), Some(30_000)).unwrap()
}

fn type_keys(terminal: &mut PtySession, keys: &str, answer: &str) {
    terminal.exp_string("tenrill> ").unwrap();
    terminal.send(keys).unwrap();
    terminal.flush().unwrap();
    terminal.exp_string(answer).unwrap_or_else(|error| panic!("after {keys:?}: {error}"));
}

#[test]
fn no_jumble_of_commands_ends_the_debugger() {
    let (folder, commands) = (scratch(), include_str!("../../fuzz/commands.txt").replace('/', ""));
    let (words, mut random) = (Vec::from_iter(commands.split_whitespace()), fastrand::Rng::with_seed(0));
    let jumble = |line: &str| {
        let mut own = Vec::from_iter(line.split(' '));
        let place = random.usize(1..=own.len());
        own.splice(place..own.len().min(place + random.usize(..2)), random.choice(words.iter().copied()));
        own.join(" ") + "\n"
    };
    let script: String = commands.lines().cycle().take(2000).map(jumble).collect();
    fs::write(folder.path().join("script"), format!("run\n{script}eval 6 * 7000\n")).unwrap();
    let start = "tenrill debug tests/models/classifier -s score -i 'features=[[1, 0]]' -i 'labels=[[1, 0]]' <script";
    let output = shell(folder.path(), start).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).trim_end().ends_with("42000"), "{:?}", output.status);
}

#[test]
fn tab_completes_in_context() {
    let folder = scratch();
    let mut terminal = in_terminal(&folder, "debug tests/models/classifier -i 'features=[1,0]' --title Welcome");
    terminal.exp_string("Welcome").unwrap();
    type_keys(&mut terminal, "run --till\t has\t\r", "Run 1 computed");
    type_keys(&mut terminal, "print_t\t Cl\tlo\t\r", "Classifier.predict/logits:0: float [1,2]");
    type_keys(&mut terminal, "ni Cl\tch\t\r", "Node Classifier.predict/chances (Softmax)");
    type_keys(&mut terminal, "pf f\t\r", "features: float [1,2]");
    type_keys(&mut terminal, "eval 3 * `fe\t\r", "[[3.0, 0.0]]");
    type_keys(&mut terminal, "lt -s du\t\r", " tensors:");
    type_keys(&mut terminal, "ps te\t\r", "class Classifier");
    type_keys(&mut terminal, "list_\t\t", "list_outputs");
    terminal.send("\x15quit\r").and_then(|_| terminal.flush()).unwrap();
    terminal.exp_eof().unwrap();
}

#[test]
fn lines_are_edited_as_in_emacs_and_remembered() {
    let folder = scratch();
    let mut terminal = in_terminal(&folder, "debug tests/cli/models/loop.pbtxt -i x=1");
    type_keys(&mut terminal, "40 + 9\x02\x0b2\x01eval \r", "\n42");
    type_keys(&mut terminal, "nonsense\r", "there is no command 'nonsense'");
    type_keys(&mut terminal, "\x04", "");
    terminal.exp_eof().unwrap();
    type_keys(&mut in_terminal(&folder, "debug tests/cli/models/loop.pbtxt -i x=1"), "\x10\x10\r", "\n42");
}

#[test]
fn control_c_stops_a_run_and_not_the_program() {
    let folder = scratch();
    let mut terminal = in_terminal(&folder, "debug tests/cli/models/loop.pbtxt -i x=0 --memory 1");
    type_keys(&mut terminal, "run\r", "\n");
    // One that comes before the run has begun does nothing, and one at the prompt drops what is typed with it.
    for _ in 0..5 {
        terminal.send_control('c').unwrap();
        std::thread::sleep(std::time::Duration::from_millis(300));
    }
    terminal.exp_string("run 1 failed: it was interrupted").unwrap();
    type_keys(&mut terminal, "inject x 3\r", "will be replaced");
    type_keys(&mut terminal, "run\r", "12.0");
}

#[test]
fn batches_have_a_progress_bar_on_a_terminal() {
    let folder = scratch();
    fs::write(folder.path().join("rows.csv"), "1,2\n".repeat(3)).unwrap();
    in_terminal(&folder, "run tests/cli/models/echo.pbtxt -i x=rows.csv -f negated --batch 1")
        .exp_string("/3 rows")
        .unwrap();
}
