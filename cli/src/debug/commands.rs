//! The debugger's commands. Parsing, help and completion all come from these definitions.

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use regex::Regex;
use tenrill::error::{Result, suggestions};

use super::{live, nodes, profile, source, tensors};

/// A trailing `> FILE` also writes a command's output there. `help COMMAND` lists its flags.
#[derive(Parser)]
#[command(
    name = "",
    bin_name = "",
    no_binary_name = true,
    rename_all = "snake_case",
    help_template = "{subcommands}\n\n{about}"
)]
pub enum Command {
    /// Run the model, or open the next recorded run
    #[command(visible_alias = "r")]
    Run(live::RunArguments),
    /// Show the feeds, the fetches and the state of the run
    #[command(visible_alias = "ri")]
    RunInfo,
    /// Print a value that is fed
    #[command(visible_alias = "pf")]
    PrintFeed(tensors::Print),
    /// List the tensors that the run has computed
    #[command(visible_alias = "lt")]
    ListTensors(tensors::List),
    /// Print a tensor, or a slice of it
    #[command(visible_alias = "pt")]
    PrintTensor(tensors::Print),
    /// Describe a node
    #[command(visible_alias = "ni")]
    NodeInfo(nodes::Info),
    /// Show what a node reads
    #[command(visible_alias = "li")]
    ListInputs(nodes::Tree),
    /// Show what reads a node
    #[command(visible_alias = "lo")]
    ListOutputs(nodes::Tree),
    /// List the time that each node took
    #[command(visible_alias = "lp")]
    ListProfile(profile::List),
    /// List the source files that made the nodes
    #[command(visible_alias = "ls")]
    ListSource(source::List),
    /// Print a source file, with the nodes that each line made
    #[command(visible_alias = "ps")]
    PrintSource(source::Print),
    /// Compute with tensors, as in: eval sum(`a:0` * 2, 0) - `b`[0]
    #[command(visible_alias = "ev")]
    Eval(tensors::Eval),
    /// Stop after a node, or at any infinity or NaN; alone, list the breakpoints
    #[command(visible_alias = "b")]
    Break(live::BreakArguments),
    /// Compute the next tensor, and stop
    #[command(visible_alias = "s")]
    Step {
        /// How many tensors to compute
        #[arg(default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
        count: u32,
    },
    /// Go on from a stop
    #[command(visible_alias = "c")]
    Continue,
    /// Replace a tensor: now, if the run has stopped at it, or else when it is next computed
    Inject {
        #[arg(value_name = "TENSOR")]
        tensor: String,
        /// A file, as for --input, or an expression, as for eval. It is broadcast to the tensor's shape
        #[arg(value_name = "EXPRESSION", required = true, allow_hyphen_values = true)]
        value: Vec<String>,
    },
    /// Print the formula behind a tensor
    Math(nodes::Math),
    /// Leave the debugger
    #[command(visible_alias = "quit")]
    Exit,
}

#[derive(Clone, Copy, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Filter {
    HasInfOrNan,
}

/// A regular expression that, as in `tfdbg`, must match from the start.
#[derive(Clone)]
pub struct Pattern(Regex);

impl std::str::FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let last_line =
            |error: regex::Error| error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
        regex::RegexBuilder::new(text).unicode(false).build().or_else(|_| Regex::new(text)).map(Self).map_err(last_line)
    }
}

/// Whether there is no pattern, or it matches.
pub fn allows(pattern: &Option<Pattern>, text: &str) -> bool {
    pattern.as_ref().is_none_or(|pattern| pattern.0.find(text).is_some_and(|found| found.start() == 0))
}

/// Whether there is a pattern, and it matches.
pub fn excludes(pattern: &Option<Pattern>, text: &str) -> bool {
    pattern.is_some() && allows(pattern, text)
}

/// With the `help` command and flags, which clap adds.
pub fn definition() -> clap::Command {
    let mut root = Command::command();
    root.build();
    root
}

/// A command, or else text to show, such as help.
pub fn parse(mut words: Vec<String>) -> Result<Result<Command, String>> {
    let Some(name) = words.first() else { return Ok(Err(String::new())) };
    let root = definition();
    let names = root.get_subcommands().map(clap::Command::get_name);
    require!(
        root.find_subcommand(name).is_some(),
        "there is no command '{name}'{}",
        Some(suggestions(name, names)).filter(|near| !near.is_empty()).unwrap_or("; see `help`".into())
    )?;
    words.iter_mut().filter(|word| *word == "-fenn").for_each(|word| *word = "--filter_exclude_node_names".into());
    if matches!(&*words[0], "eval" | "ev") {
        // A minus sign is no flag. A space in front tells the parser so.
        let is_sign = |word: &&mut String| {
            word.strip_prefix('-').is_some_and(|rest| {
                !(rest.starts_with('-') || (rest.len() == 1 && rest.starts_with(char::is_alphabetic)))
            })
        };
        words.iter_mut().filter(is_sign).for_each(|word| word.insert(0, ' '));
    }
    match Command::try_parse_from(&words) {
        Ok(command) => Ok(Ok(command)),
        Err(help) if help.kind() == ErrorKind::DisplayHelp => Ok(Err(help.to_string())),
        Err(error) => Err(invalid!("{}: {}", words[0], crate::terminal::first_paragraph(&error))),
    }
}
