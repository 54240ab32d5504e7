//! The debugger's state, and the commands that change it.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use parking_lot::Mutex;
use tenrill::error::{Result, joined};
use tenrill::graph::{Graph, Port};
use tenrill::op::Fact;
use tenrill::tensor::{DType, PartialShape, Tensor};

use super::commands::Command;
use super::completion::Names;
use super::dumped::Dumped;
use super::live::{self, BreakArguments, Outcome, RunArguments, Runs, Shared, State};
use super::record::{Named, Record, Request, Status};
use super::{expression, nodes, source};
use crate::inline::inline;
use crate::job::{End, Job, full_name};
use crate::terminal::{counted, printable, table, time};
use crate::values::{self, Source, pretty};

enum Subject {
    Model { job: Arc<Job>, stopped: Option<Runs> },
    Dump(Dumped),
}

pub struct Debugger {
    subject: Subject,
    state: Shared,
    /// What the run needs, with its calls inlined; or why there is no graph.
    graph: Result<Graph>,
    /// What the nodes' sources are relative to.
    folder: PathBuf,
    names: Option<Rc<Names>>,
}

/// The part of `graph` that `request` needs.
fn needed(graph: &Graph, request: &Request) -> Result<Graph> {
    let ports = |ends: &[Named]| ends.iter().map(|end| graph.port(&end.name)).collect::<Result<Vec<_>>>();
    let targets =
        request.targets.iter().map(|name| graph.require(name).map(Port::control)).collect::<Result<Vec<_>>>()?;
    inline(graph, ports(&request.fetches)?.into_iter().chain(targets), &ports(&request.feeds)?)
}

impl Debugger {
    pub fn of_job(job: Job, budget: usize) -> Result<Self> {
        let whole = job.model.session.graph().read();
        let named = |ends: &[End]| {
            ends.iter().map(|end| Named { key: end.key.clone(), name: full_name(&whole, end.port) }).collect()
        };
        let targets = job.targets.iter().map(|&id| whole.node(id).name.to_string()).collect();
        let request = Request { feeds: named(&job.inputs), fetches: named(&job.outputs), targets };
        let graph = needed(&whole, &request);
        drop(whole);
        Ok(Self::new(Subject::Model { job: job.into(), stopped: None }, graph, Record::new(0, request, budget)))
    }

    pub fn of_dump(path: &Path, budget: usize) -> Result<Self> {
        let (dumped, graph) = (Dumped::open(path)?, Err(invalid!("no run is open; start with `run`")));
        Ok(Self::new(Subject::Dump(dumped), graph, Record::new(0, Request::default(), budget)))
    }

    fn new(subject: Subject, graph: Result<Graph>, record: Record) -> Self {
        let (breakpoints, injections) = Default::default();
        let state = State { record, breakpoints, injections, breaks_on_nan: false, steps: None };
        Self { subject, state: Arc::new(Mutex::new(state)), graph, folder: PathBuf::new(), names: None }
    }

    fn graph(&self) -> Result<&Graph> {
        self.graph.as_ref().map_err(Clone::clone)
    }

    /// For completion.
    pub fn names(&mut self) -> Rc<Names> {
        let (state, graph) = (self.state.lock(), self.graph.as_ref().ok());
        let gather = || {
            let (mut names, record) = (Names::default(), &state.record);
            for node in graph.iter().flat_map(|graph| graph.nodes()) {
                names.nodes.insert(node.name.to_string());
                names.tensors.extend((0..node.outputs.len()).map(|index| format!("{}:{index}", node.name)));
                names.sources.extend(source::place(node).map(|place| place.0.to_owned()));
            }
            names.tensors.extend(record.tensors().filter(|_| graph.is_none()).map(|entry| entry.name()));
            names.feeds.extend(record.request.feeds.iter().map(|feed| feed.key.clone()));
            Rc::new(names)
        };
        self.names.get_or_insert_with(gather).clone()
    }

    /// Returns the text to show.
    pub fn obey(&mut self, command: Command) -> Result<String> {
        match command {
            Command::Run(arguments) => self.run(arguments),
            Command::Step { count } => self.go_on(Some(count)),
            Command::Continue => self.go_on(None),
            Command::Break(arguments) => self.set_breakpoint(&arguments),
            Command::Inject { tensor, value } => self.inject(&tensor, &value.join(" ")),
            Command::RunInfo => Ok(self.run_info()),
            query => self.answer(query, &self.state.lock().record),
        }
    }

    fn answer(&self, query: Command, record: &Record) -> Result<String> {
        match query {
            Command::PrintFeed(print) => print.feed(record, &|index| match &self.subject {
                Subject::Model { job, .. } => Some(job.values[index].clone()),
                Subject::Dump(_) => None,
            }),
            Command::ListTensors(list) => list.run(record),
            Command::PrintTensor(print) => print.tensor(record),
            Command::Eval(eval) => eval.run(record),
            Command::NodeInfo(info) => info.run(self.graph()?, record, &self.folder),
            Command::ListInputs(tree) => tree.run(self.graph()?, record, nodes::Direction::Inputs),
            Command::ListOutputs(tree) => tree.run(self.graph()?, record, nodes::Direction::Outputs),
            Command::Math(math) => math.run(self.graph()?, record),
            Command::ListProfile(list) => list.run(record, self.graph.as_ref().ok()),
            Command::ListSource(list) => Ok(list.run(self.graph()?, record)),
            Command::PrintSource(print) => print.run(self.graph()?, record, &self.folder),
            _ => unreachable!("the other commands change the state"),
        }
    }

    fn live(&mut self) -> Result<(&Arc<Job>, &mut Option<Runs>)> {
        match &mut self.subject {
            Subject::Model { job, stopped } => Ok((job, stopped)),
            Subject::Dump(_) => {
                Err(invalid!("a recorded run cannot be stopped or changed; debug the model itself for that"))
            }
        }
    }

    fn run(&mut self, arguments: RunArguments) -> Result<String> {
        if let Subject::Dump(dumped) = &self.subject {
            let record = dumped.advance(&self.state.lock().record, &arguments)?;
            let run = &dumped.runs[record.number - 1];
            let graph = run.graph.as_ref().ok_or_else(|| invalid!("eager ops have no graph"));
            self.graph = graph.and_then(|graph| needed(&graph.graph()?, &record.request));
            (self.folder, self.names) = (run.working_directory.to_path_buf(), None);
            self.state.lock().record = record;
            return Ok(self.status());
        }
        require!(arguments.number.is_none(), "--number is for the runs of a dump")?;
        let (state, (job, stopped)) = (self.state.clone(), self.live()?);
        stopped.take().into_iter().for_each(Runs::abandon);
        let outcome = Runs::start(job, &state, arguments)?;
        self.report(outcome)
    }

    /// With nothing stopped, a step starts a run.
    fn go_on(&mut self, steps: Option<u32>) -> Result<String> {
        let (state, (job, stopped)) = (self.state.clone(), self.live()?);
        require!(stopped.is_some() || steps.is_some(), "no run is stopped; start one with `run` or `step`")?;
        state.lock().steps = steps;
        let outcome = stopped
            .take()
            .map_or_else(|| Runs::start(job, &state, RunArguments::default()), |runs| runs.resume(&state))?;
        self.report(outcome)
    }

    fn report(&mut self, outcome: Outcome) -> Result<String> {
        let (status, (job, stopped)) = (self.status(), self.live()?);
        let mut fetched = Vec::new();
        match outcome {
            Outcome::Finished(values) => fetched = values,
            Outcome::Stopped(runs) => *stopped = Some(runs),
        }
        let shown = job.outputs.iter().zip(&fetched).map(|(end, value)| pretty::titled(&end.key, value, false));
        Ok(status + &String::from_iter(shown))
    }

    /// One line.
    fn status(&self) -> String {
        let record = &self.state.lock().record;
        let of = if let Subject::Dump(dumped) = &self.subject {
            format!(" of {}", dumped.runs.len())
        } else {
            String::new()
        };
        let (run, tensors) =
            (format!("Run {}{of}", record.number), counted(record.tensors().count() + record.forgotten, "tensor"));
        let line = match (&record.status, record.entries.back()) {
            (Status::Stopped(reason), Some(last)) if last.about.output.is_some() => {
                format!("{run} stopped at {} ({}, {}): {reason}.", last.name(), last.about.op, last.kind())
            }
            (Status::Stopped(reason), Some(last)) => {
                format!("{run} stopped at {} ({}): {reason}.", last.name(), last.about.op)
            }
            (Status::Finished, None) => format!("{run} finished."),
            (Status::Finished, _) => format!("{run} computed {tensors} in {}.", time(record.time)),
            (Status::Failed(error), _) => format!("{run} failed after {tensors}: {error}"),
            (Status::CutShort, _) => format!("{run} was recorded only as far as {tensors}."),
            _ => "Nothing has run yet.".into(),
        };
        printable(line) + "\n"
    }

    fn run_info(&self) -> String {
        let mut text = self.status();
        if let Subject::Dump(Dumped { runs, is_cut }) = &self.subject {
            let cut = if *is_cut { ", and reached its limit of size" } else { "" };
            text += &format!("The dump has {}{cut}.\n", counted(runs.len(), "run"));
        }
        let Request { feeds, fetches, targets } = &self.state.lock().record.request;
        let row = |role: &str, end: &Named| {
            [role.into(), end.key.clone(), if end.key == end.name { String::new() } else { end.name.clone() }]
        };
        let ends = feeds.iter().map(|end| row("feed", end)).chain(fetches.iter().map(|end| row("fetch", end)));
        text + &table(2, "<<<", ends.chain(targets.iter().map(|name| ["target".into(), name.clone(), String::new()])))
    }

    fn set_breakpoint(&mut self, BreakArguments { node, delete }: &BreakArguments) -> Result<String> {
        self.live()?;
        let mut state = self.state.lock();
        match node.as_deref() {
            None if *delete => (state.breakpoints, state.breaks_on_nan) = Default::default(),
            None => {}
            Some("nan" | "NaN" | "has_inf_or_nan") => state.breaks_on_nan = !delete,
            Some(name) => {
                let graph = self.graph()?;
                let node = graph.node(nodes::find_node(graph, &state.record, name)?).name.to_string();
                match delete {
                    true => require!(state.breakpoints.remove(&node), "there is no breakpoint at '{node}'")?,
                    false => _ = state.breakpoints.insert(node),
                }
            }
        }
        let all =
            state.breakpoints.iter().map(printable).chain(state.breaks_on_nan.then(|| "any infinity or NaN".into()));
        Ok(Some(joined(all, ", "))
            .filter(|all| !all.is_empty())
            .map_or("There are no breakpoints.\n".into(), |all| format!("Runs stop at: {all}\n")))
    }

    fn inject(&mut self, name: &str, text: &str) -> Result<String> {
        self.live()?;
        let (shared, graph) = (self.state.clone(), self.graph()?);
        let mut state = shared.lock();
        let port = nodes::find_tensor(graph, &state.record, name)?;
        let (node, dtype) = (graph.node(port.node).name.to_string(), graph.fact(port)?.dtype);
        let (name, is_value) = (printable(full_name(graph, port)), dtype.is_plain() || dtype == DType::STRING);
        require!(is_value, "{name} is a {dtype}; inject into the tensor that reads it")?;
        let value = read_value(text, dtype, &state.record)?;
        let last =
            state.record.entries.back().filter(|last| last.about.node == node && last.about.output == Some(port.index));
        match self.live()?.1.as_mut().zip(last) {
            Some((runs, last)) => {
                let value = live::replacement(&value, &last.value()?)?;
                state.record.replace_last(&value)?;
                runs.replacement = Some(value);
                Ok(format!("The run will go on with the new value of {name}.\n"))
            }
            None => {
                state.injections.insert((node, port.index), value);
                Ok(format!("{name} will be replaced when it is next computed.\n"))
            }
        }
    }
}

fn read_value(text: &str, dtype: DType, record: &Record) -> Result<Tensor> {
    if dtype == DType::STRING && !text.starts_with(['[', '`', '@']) && !Path::new(text).is_file() {
        return Tensor::scalar(tenrill::tensor::TString::new(text));
    }
    match Source::open(text, &values::Options::default()) {
        Ok(source) => source.value("", &Fact::new(dtype, PartialShape::UNKNOWN)),
        Err(error) if Path::new(text).is_file() => Err(error),
        Err(_) => values::fit::dtype(&expression::evaluate(text, record)?, dtype),
    }
}
