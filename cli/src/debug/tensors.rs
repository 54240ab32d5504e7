//! The commands that list and print a run's values.

use std::path::PathBuf;

use tenrill::error::{Result, joined};
use tenrill::tensor::Tensor;

use super::commands::{Filter, Pattern, allows, excludes};
use super::record::{Entry, Kept, Record};
use super::{expression, slice::slice};
use crate::terminal::{bytes, counted, grouped, printable, table, time};
use crate::values::{npy, pretty};

#[derive(clap::Args)]
#[command(rename_all = "snake_case")]
pub struct List {
    /// List only the tensors that pass this filter
    #[arg(short = 'f', long, value_name = "FILTER")]
    tensor_filter: Option<Filter>,
    /// Nodes that the filter ignores; also -fenn
    #[arg(long, value_name = "REGEX", requires = "tensor_filter")]
    filter_exclude_node_names: Option<Pattern>,
    /// List only the tensors of these nodes
    #[arg(short, long, value_name = "REGEX")]
    node_name_filter: Option<Pattern>,
    /// List only the tensors of these ops
    #[arg(short = 't', long, value_name = "REGEX")]
    op_type_filter: Option<Pattern>,
    #[arg(short, long, value_name = "KEY", default_value = "timestamp")]
    sort_by: Order,
    /// List the greatest first
    #[arg(short, long)]
    reverse: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
enum Order {
    Timestamp,
    DumpSize,
    OpType,
    TensorName,
}

impl List {
    pub fn run(&self, record: &Record) -> Result<String> {
        let is_listed = |Entry { about, .. }: &&Entry| {
            let passes = about.has_inf_or_nan && !excludes(&self.filter_exclude_node_names, &about.node);
            (self.tensor_filter.is_none() || passes)
                && allows(&self.node_name_filter, &about.node)
                && allows(&self.op_type_filter, &about.op)
        };
        let mut entries = Vec::from_iter(record.require_begun()?.tensors().filter(is_listed));
        match self.sort_by {
            Order::Timestamp => {}
            Order::DumpSize => entries.sort_by_key(|entry| entry.size()),
            Order::OpType => entries.sort_by_key(|entry| &entry.about.op),
            Order::TensorName => entries.sort_by_key(|entry| (&entry.about.node, entry.about.output)),
        }
        if self.reverse {
            entries.reverse();
        }
        let forgotten = if record.forgotten > 0 {
            format!(", after {} that did not fit in --memory", grouped(record.forgotten))
        } else {
            String::new()
        };
        Ok(format!("{}{forgotten}:\n{}", counted(entries.len(), "tensor"), rows(&entries)))
    }
}

pub fn rows(entries: &[&Entry]) -> String {
    let row = |entry: &&Entry| {
        let notes = [(entry.about.has_inf_or_nan, "inf or nan"), (matches!(entry.kept, Kept::Dropped), "dropped")];
        let notes = joined(notes.iter().filter(|note| note.0).map(|note| note.1), ", ");
        [
            time(entry.start + entry.time()),
            bytes(entry.size()),
            entry.about.op.clone(),
            entry.name(),
            entry.kind(),
            notes,
        ]
    };
    let titles = ["at", "size", "op", "tensor", "dtype, shape", ""].map(String::from);
    table(2, ">><<<<", [titles].into_iter().filter(|_| !entries.is_empty()).chain(entries.iter().map(row)))
}

/// How to show a value.
#[derive(clap::Args)]
#[command(rename_all = "snake_case")]
struct Showing {
    /// Print every element
    #[arg(short, long)]
    all: bool,
    /// Add counts by sign, statistics and a histogram
    #[arg(short = 's', long)]
    numeric_summary: bool,
    /// Mark the elements in these ranges, such as 0,1e-8 or [[-inf,-1],[1,inf]]
    #[arg(short, long, allow_hyphen_values = true, value_parser = parse_ranges)]
    ranges: Option<Ranges>,
    /// Write the value to a .npy file
    #[arg(short, long, value_name = "FILE")]
    write_path: Option<PathBuf>,
}

#[derive(Clone)]
struct Ranges(Vec<[f64; 2]>);

fn parse_ranges(text: &str) -> Result<Ranges, &'static str> {
    let bounds =
        text.split(',').map(|bound| bound.trim_matches(['[', ']', ' ']).parse().ok()).collect::<Option<Vec<f64>>>();
    match bounds.as_deref().map(<[_]>::as_chunks) {
        Some((pairs, [])) => Ok(Ranges(pairs.to_vec())),
        _ => Err("it must be pairs of numbers, such as 0,1 or [[-inf,-1],[1,inf]]"),
    }
}

impl Showing {
    fn show(&self, title: &str, value: &Tensor) -> Result<String> {
        let mut text = format!("{}: {}\n", printable(title), pretty::kind(value));
        if self.numeric_summary {
            text += &pretty::summary(value)?;
        }
        let numbers =
            self.ranges.as_ref().map(|ranges| pretty::numbers(value).map(|numbers| (ranges, numbers))).transpose()?;
        let is_marked = |index: usize| {
            numbers.as_ref().is_some_and(|(ranges, all)| {
                ranges.0.iter().any(|&[low, high]| (low..=high).contains(&all.values()[index]))
            })
        };
        if numbers.is_some() {
            let marked = (0..value.len()).filter(|&index| is_marked(index)).count();
            text += &format!("  {} of {} in range, marked *\n", grouped(marked), counted(value.len(), "element"));
        }
        text += &pretty::elements(value, self.all, &is_marked);
        if let Some(path) = &self.write_path {
            npy::Destination::new(path, 1)?.write(&[("value", value)])?;
            text += &format!("Wrote the value to {}.\n", printable(path.display()));
        }
        Ok(text)
    }
}

#[derive(clap::Args)]
pub struct Print {
    /// A name or a signature's key, perhaps with a slice: dense/Relu:0[0, 2:5]
    #[arg(value_name = "TENSOR")]
    tensor: String,
    /// Which of its values, from 0, if a loop computed several [default: the last]
    #[arg(short, long)]
    number: Option<usize>,
    #[command(flatten)]
    showing: Showing,
}

impl Print {
    fn name_and_slice(&self) -> (&str, Option<&str>) {
        let parts = self.tensor.strip_suffix(']').and_then(|rest| rest.split_once('['));
        parts.map_or((&self.tensor, None), |(name, slice)| (name, Some(slice)))
    }

    fn show(&self, name: &str, note: &str, value: &Tensor) -> Result<String> {
        match self.name_and_slice().1 {
            Some(part) => self.showing.show(&format!("{name}[{part}]{note}"), &slice(value, part)?),
            None => self.showing.show(&format!("{name}{note}"), value),
        }
    }

    pub fn tensor(&self, record: &Record) -> Result<String> {
        let found = record.value_of(self.name_and_slice().0, self.number)?;
        let note = if found.count > 1 {
            format!(" (value {} of 0 to {})", found.number, found.count - 1)
        } else {
            String::new()
        };
        self.show(&found.entry.name(), &note, &found.entry.value()?)
    }

    /// `given` has each feed's value by its place, unless only the record knows it.
    pub fn feed(&self, record: &Record, given: &dyn Fn(usize) -> Option<Tensor>) -> Result<String> {
        let (name, feeds) = (self.name_and_slice().0, &record.request.feeds);
        let place =
            feeds.iter().position(|feed| [&feed.key, &feed.name, feed.name.trim_end_matches(":0")].contains(&name));
        let keys = || joined(feeds.iter().map(|feed| &feed.key), ", ");
        let place = place.ok_or_else(|| error!(NotFound, "'{name}' is not fed; the feeds are: [{}]", keys()))?;
        let value = given(place).map_or_else(|| record.value_of(&feeds[place].name, Some(0))?.entry.value(), Ok)?;
        self.show(&feeds[place].key, "", &value)
    }
}

#[derive(clap::Args)]
pub struct Eval {
    /// Tensors in backticks, numbers, slices, NumPy's operators, and any op as a function
    #[arg(value_name = "EXPRESSION", required = true)]
    expression: Vec<String>,
    #[command(flatten)]
    showing: Showing,
}

impl Eval {
    pub fn run(&self, record: &Record) -> Result<String> {
        let text = joined(self.expression.iter().map(|word| word.trim()), " ");
        self.showing.show(&text, &expression::evaluate(&text, record)?)
    }
}
