//! The commands that tie nodes to the lines that made them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use tenrill::error::{Result, joined};
use tenrill::files;
use tenrill::graph::{Graph, Node};

use super::commands::{Pattern, allows};
use super::profile::costs;
use super::record::Record;
use crate::terminal::{grouped, printable, table, time};

/// A model names its own source files, which may be anything.
const MOST_BYTES: u64 = 16 << 20;

/// The file and the line that made a node.
pub fn place(node: &Node) -> Option<(&str, usize)> {
    let (file, line) = node.source.as_deref()?.rsplit_once(':')?;
    Some((file, line.parse().ok()?))
}

fn read_lines(path: &Path) -> Result<Vec<String>> {
    let about = path.metadata().map_err(files::at(path))?;
    require!(about.is_file() && about.len() <= MOST_BYTES, "{} is not a source file", path.display())?;
    Ok(encoding_rs::UTF_8
        .decode(&files::read(path)?)
        .0
        .lines()
        .map(|line| printable(line.replace('\t', "    ")))
        .collect())
}

fn numbered(number: usize, line: &str) -> String {
    format!("{number:>5}  {line}").trim_end().to_owned() + "\n"
}

/// A line and those around it; nothing if the file cannot be read.
pub fn excerpt(path: &Path, line: usize, around: usize) -> String {
    let lines = (1usize..).zip(read_lines(path).unwrap_or_default());
    lines.filter(|(number, _)| number.abs_diff(line) <= around).map(|(number, line)| numbered(number, &line)).collect()
}

#[derive(clap::Args)]
#[command(rename_all = "snake_case")]
pub struct List {
    /// List only these files
    #[arg(short, long, value_name = "REGEX")]
    path_filter: Option<Pattern>,
    /// Count only these nodes
    #[arg(short, long, value_name = "REGEX")]
    node_name_filter: Option<Pattern>,
}

impl List {
    pub fn run(&self, graph: &Graph, record: &Record) -> String {
        let (costs, mut files) = (costs(record), BTreeMap::<&str, (usize, Duration)>::new());
        for node in graph.nodes().iter().filter(|node| allows(&self.node_name_filter, &node.name)) {
            let Some((file, _)) = place(node).filter(|place| allows(&self.path_filter, place.0)) else { continue };
            let (nodes, total) = files.entry(file).or_default();
            (*nodes, *total) = (*nodes + 1, *total + costs.get(&*node.name).map_or(Duration::ZERO, |cost| cost.time));
        }
        if files.is_empty() {
            return "No such node says where it was made. Those that Tenrill's bindings make do.\n".into();
        }
        let rows = files.into_iter().map(|(file, (nodes, total))| [grouped(nodes), time(total), file.into()]);
        table(2, ">><", [["nodes", "time", "file"].map(String::from)].into_iter().chain(rows))
    }
}

#[derive(clap::Args)]
#[command(rename_all = "snake_case")]
pub struct Print {
    /// A file that list_source lists, the end of its path, or where it lies now
    #[arg(value_name = "SOURCE")]
    file: String,
    /// Label the lines with the tensors that were computed, and not with nodes
    #[arg(short, long)]
    tensors: bool,
    /// The most labels on a line
    #[arg(short, long, value_name = "COUNT", default_value_t = 10)]
    max_elements_per_line: usize,
    /// The first line to print
    #[arg(short = 'b', long, value_name = "LINE", default_value_t = 1)]
    line_begin: usize,
}

impl Print {
    pub fn run(&self, graph: &Graph, record: &Record, folder: &Path) -> Result<String> {
        let (given, known) =
            (Path::new(&self.file), BTreeSet::from_iter(graph.nodes().iter().filter_map(place).map(|place| place.0)));
        let matching = |holds: &dyn Fn(&Path) -> bool| {
            Some(Vec::from_iter(known.iter().filter(|file| holds(file.as_ref())))).filter(|files| !files.is_empty())
        };
        let found = matching(&|file| file == given)
            .or(matching(&|file| file.ends_with(given)))
            .or(matching(&|file| file.file_name() == given.file_name()));
        let Some(&[&file]) = found.as_deref() else {
            return Err(invalid!(
                "'{}' is not one of the files that made the nodes: [{}]",
                self.file,
                joined(known, ", ")
            ));
        };
        let (costs, mut labels) = (costs(record), BTreeMap::<usize, Vec<String>>::new());
        let line_of = |node: &Node| place(node).filter(|place| place.0 == file).map(|place| place.1);
        if self.tensors {
            let mut seen = BTreeSet::new();
            for entry in record.require_begun()?.tensors().rev().filter(|entry| seen.insert(entry.name())) {
                let Some(line) = graph.find(&entry.about.node).and_then(|id| line_of(graph.node(id))) else { continue };
                let note = if entry.about.has_inf_or_nan { ", inf or nan" } else { "" };
                labels.entry(line).or_default().push(format!("{} ({}{note})", entry.name(), entry.kind()));
            }
            labels.values_mut().for_each(|labels| labels.reverse());
        } else {
            for (node, line) in graph.nodes().iter().filter_map(|node| Some((node, line_of(node)?))) {
                let took = costs.get(&*node.name).map(|cost| format!(", {}", time(cost.time))).unwrap_or_default();
                labels.entry(line).or_default().push(format!("{} ({}{took})", node.name, node.op.name()));
            }
        }
        let (mut text, lines) =
            (String::new(), read_lines(&if given.is_file() { given.into() } else { folder.join(file) })?);
        for (number, line) in (1..).zip(lines).skip(self.line_begin.saturating_sub(1)) {
            let all = labels.remove(&number).unwrap_or_default();
            let more = all
                .len()
                .checked_sub(self.max_elements_per_line)
                .filter(|&more| more > 0)
                .map(|more| format!("and {more} more"));
            text += &numbered(number, &line);
            text.extend(
                all.into_iter()
                    .take(self.max_elements_per_line)
                    .chain(more)
                    .map(|label| format!("         | {}\n", printable(label))),
            );
        }
        Ok(text)
    }
}
