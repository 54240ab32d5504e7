//! The time that each of the user's nodes took, running by itself.

use std::collections::HashMap;
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::RangeBounds;
use std::time::Duration;

use tenrill::error::Result;
use tenrill::graph::Graph;

use super::commands::{Pattern, allows};
use super::record::Record;
use super::source;
use crate::terminal::{self, counted, grouped, share, table};

#[derive(clap::Args)]
#[command(rename_all = "snake_case")]
pub struct List {
    /// List only these nodes
    #[arg(short, long, value_name = "REGEX")]
    node_name_filter: Option<Pattern>,
    /// List only the nodes of these ops
    #[arg(short = 't', long, value_name = "REGEX")]
    op_type_filter: Option<Pattern>,
    /// List only the nodes that were made in these files
    #[arg(short, long, value_name = "REGEX")]
    file_path_filter: Option<Pattern>,
    /// List only the nodes that were made at this line or after
    #[arg(long, value_name = "LINE")]
    min_lineno: Option<usize>,
    /// List only the nodes that were made before this line
    #[arg(long, value_name = "LINE")]
    max_lineno: Option<usize>,
    /// List only the nodes that took this long, such as >100us, <=2ms or [1ms, 1s]
    #[arg(short, long, visible_short_alias = 'o', visible_alias = "op_time", value_name = "TIMES", value_parser = parse_times)]
    execution_time: Option<Times>,
    #[arg(short, long, value_name = "KEY", default_value = "start_time")]
    sort_by: Order,
    /// List the greatest first
    #[arg(short, long)]
    reverse: bool,
    /// [default: what suits each time]
    #[arg(long, value_name = "UNIT", value_parser = UNITS.map(|unit| unit.0))]
    time_unit: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
enum Order {
    Node,
    OpType,
    #[value(alias = "op_time")]
    ExecTime,
    StartTime,
    Line,
}

const UNITS: [(&str, f64); 3] = [("us", 1e-6), ("ms", 1e-3), ("s", 1.0)];

/// In seconds.
type Times = (Bound<f64>, Bound<f64>);

fn parse_times(text: &str) -> Result<Times, &'static str> {
    let seconds = |time: &str| {
        let (number, unit) =
            UNITS.iter().find_map(|unit| Some((time.trim().strip_suffix(unit.0)?, unit.1))).unwrap_or((time, 1e-6));
        number.trim().parse::<f64>().ok().map(|number| number * unit)
    };
    let (sign, rest) = text.split_at(text.find(|letter| !"<>=[".contains(letter)).unwrap_or(0));
    let times = || match sign {
        ">" => Some((Excluded(seconds(rest)?), Unbounded)),
        ">=" => Some((Included(seconds(rest)?), Unbounded)),
        "<" => Some((Unbounded, Excluded(seconds(rest)?))),
        "<=" => Some((Unbounded, Included(seconds(rest)?))),
        "[" => rest
            .strip_suffix(']')?
            .split_once(',')
            .and_then(|(low, high)| Some((Included(seconds(low)?), Included(seconds(high)?)))),
        _ => None,
    };
    times().ok_or("it must be like >100us, <=2ms or [1ms, 1s]")
}

pub struct Cost<'a> {
    pub op: &'a str,
    pub start: Duration,
    pub time: Duration,
    pub calls: usize,
}

/// By node.
pub fn costs(record: &Record) -> HashMap<&str, Cost<'_>> {
    let (mut costs, mut previous) = (HashMap::new(), None);
    for entry in &record.entries {
        let (node, output) = (entry.about.node.as_str(), entry.about.output);
        let cost = costs.entry(node).or_insert(Cost {
            op: &entry.about.op,
            start: entry.start,
            time: Duration::ZERO,
            calls: 0,
        });
        let is_further_output = previous.is_some_and(|(last, its_output)| last == node && its_output < output);
        (cost.time, cost.calls) = (cost.time + entry.time(), cost.calls + usize::from(!is_further_output));
        previous = Some((node, output));
    }
    costs
}

impl List {
    pub fn run(&self, record: &Record, graph: Option<&Graph>) -> Result<String> {
        let place = |node: &str| graph.and_then(|graph| source::place(graph.node(graph.find(node)?)));
        let is_listed = |(node, cost): &(&str, Cost)| {
            let (file, line) = place(node).unwrap_or_default();
            allows(&self.node_name_filter, node)
                && allows(&self.op_type_filter, cost.op)
                && allows(&self.file_path_filter, file)
                && (self.min_lineno.unwrap_or(0)..self.max_lineno.unwrap_or(usize::MAX)).contains(&line)
                && self.execution_time.is_none_or(|times| times.contains(&cost.time.as_secs_f64()))
        };
        let mut costs = Vec::from_iter(costs(record.require_begun()?).into_iter().filter(is_listed));
        costs.sort_by_key(|(node, cost)| (cost.start, *node));
        match self.sort_by {
            Order::Node => costs.sort_by_key(|entry| entry.0),
            Order::OpType => costs.sort_by_key(|entry| entry.1.op),
            Order::ExecTime => costs.sort_by_key(|entry| entry.1.time),
            Order::StartTime => {}
            Order::Line => costs.sort_by_key(|entry| place(entry.0)),
        }
        if self.reverse {
            costs.reverse();
        }
        let unit = UNITS.iter().find(|unit| Some(unit.0) == self.time_unit.as_deref());
        let time = |time: Duration| {
            unit.map_or_else(
                || terminal::time(time),
                |(name, seconds)| format!("{:.3} {name}", time.as_secs_f64() / seconds),
            )
        };
        let row = |(node, cost): &(&str, Cost)| {
            let made_at = place(node).map(|(file, line)| format!("{file}:{line}")).unwrap_or_default();
            [
                time(cost.time),
                share(cost.time, record.time),
                grouped(cost.calls),
                cost.op.into(),
                (*node).into(),
                made_at,
            ]
        };
        let (titles, total) = (
            ["time", "share", "calls", "op", "node", "made at"].map(String::from),
            costs.iter().map(|entry| entry.1.time).sum(),
        );
        let rows = table(2, ">>><<<", [titles].into_iter().chain(costs.iter().map(row)));
        Ok(format!("{} took {}, unfused:\n{rows}", counted(costs.len(), "node"), time(total)))
    }
}
