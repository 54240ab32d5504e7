//! What to feed a model and what to ask of it, from the command line.

use std::collections::HashSet;
use std::path::Path;

use tenrill::error::{Code, Error, Result, joined};
use tenrill::graph::{Graph, NodeId, Port};
use tenrill::op::Fact;
use tenrill::saved_model::Signature;
use tenrill::session::{Request, RunOptions, Session};
use tenrill::tensor::Tensor;

use crate::model::{self, Model, likely_ends, with_advice};
use crate::stored::Stored;
use crate::values::{self, Source};

/// What every command that takes a model says of it.
pub const MODEL_HELP: &str = "A SavedModel's folder, a binary or text GraphDef, or a MetaGraph beside its checkpoint";

#[derive(clap::Args)]
#[group(id = "job")]
pub struct Arguments {
    /// KEY is a signature's key or a tensor's name. VALUE is JSON; a .npy, .npz, .csv, .json, .png or .jpg file; or
    /// @FILE for raw bytes. A file may come without a KEY if it names its inputs, or the model has only one
    #[arg(long = "input", short, value_name = "KEY=VALUE")]
    inputs: Vec<String>,
    /// The signature to run [default: serving_default]
    #[arg(long, short, value_name = "KEY")]
    signature: Option<String>,
    /// An output's key, or any tensor's name [default: the signature's outputs, or a graph's likely ones]
    #[arg(long = "fetch", short, value_name = "KEY")]
    fetches: Vec<String>,
    /// A node to run for its effect, such as a training step
    #[arg(long = "target", value_name = "NODE")]
    targets: Vec<String>,
    #[command(flatten)]
    reading: values::Options,
    #[command(flatten)]
    loading: model::Arguments,
}

/// A tensor, under the name by which the user knows it.
#[derive(Clone)]
pub struct End {
    pub key: String,
    pub port: Port,
    pub fact: Fact,
}

impl End {
    fn new(graph: &Graph, key: &str, port: Port) -> Result<Self> {
        Ok(Self { key: key.into(), port, fact: graph.fact(port)?.without_value().dereferenced() })
    }

    /// The one of `known` that has this key, or else the tensor that has this name.
    fn find(graph: &Graph, known: &[Self], side: &str, key: &str) -> Result<Self> {
        if let Some(end) = known.iter().find(|end| end.key == key) {
            return Ok(end.clone());
        }
        let keys = joined(known.iter().map(|end| &end.key), ", ");
        let port =
            graph.port(key).map_err(|error| error.within(format_args!("'{key}' is not among the {side} ({keys})")))?;
        Self::new(graph, key, port)
    }
}

pub fn full_name(graph: &Graph, port: Port) -> String {
    format!("{}:{}", graph.node(port.node).name, port.index)
}

/// The inputs and outputs of the signature called `key`; with no key, those of the obvious one, or the likely ones.
pub fn ends(graph: &Graph, signatures: &[Signature], key: Option<&str>) -> Result<[Vec<End>; 2]> {
    let signature = match (key, signatures) {
        (None, []) => {
            let named = |ports: Vec<Port>| {
                ports.into_iter().map(|port| End::new(graph, &full_name(graph, port), port)).collect::<Result<_>>()
            };
            let [inputs, outputs] = likely_ends(graph).map(named);
            return Ok([inputs?, outputs?]);
        }
        (None, [only]) => only,
        (None, _) => Signature::find(signatures, "serving_default")
            .map_err(|error| error.within("choose one with --signature"))?,
        (Some(key), _) => Signature::find(signatures, key)?,
    };
    let keyed = |side: &tenrill::saved_model::Keyed| {
        side.iter().map(|(key, port)| End::new(graph, key, *port)).collect::<Result<_>>()
    };
    Ok([keyed(&signature.inputs)?, keyed(&signature.outputs)?])
}

pub struct Job {
    pub model: Model,
    pub inputs: Vec<End>,
    pub values: Vec<Tensor>,
    /// The inputs that the model offers, that the outputs need, and that were given no value.
    pub unfed: Vec<End>,
    pub outputs: Vec<End>,
    pub targets: Vec<NodeId>,
}

impl Job {
    pub fn new(path: &Path, arguments: &Arguments) -> Result<Self> {
        let model = Model::load(&Stored::read(path)?, &arguments.loading)?;
        let graph = model.session.graph().read();
        let is_by_name =
            arguments.signature.is_none() && !(arguments.fetches.is_empty() && arguments.targets.is_empty());
        let [offered, mut outputs] = ends(&graph, &model.signatures, arguments.signature.as_deref())
            .or_else(|error| if is_by_name { ends(&graph, &[], None) } else { Err(error) })?;
        if !arguments.fetches.is_empty() || !arguments.targets.is_empty() {
            outputs = arguments
                .fetches
                .iter()
                .map(|key| End::find(&graph, &outputs, "outputs", key))
                .collect::<Result<_>>()?;
        }
        let targets = arguments.targets.iter().map(|name| model.node(name)).collect::<Result<Vec<_>>>()?;
        require!(!outputs.is_empty() || !targets.is_empty(), "the model has no obvious output; name one with --fetch")?;

        let mut feeds = Vec::new();
        for input in &arguments.inputs {
            feeds.extend(read_input(&graph, &offered, input, &arguments.reading)?);
        }
        let mut fed = HashSet::new();
        feeds.iter().try_for_each(|(end, _)| require!(fed.insert(end.port), "input '{}' is given twice", end.key))?;
        let roots = outputs.iter().map(|end| end.port).chain(targets.iter().copied().map(Port::control));
        let needed = graph.ancestors(roots, |port| fed.contains(&port));
        let is_missing = |end: &&End| !fed.contains(&end.port) && needed.binary_search(&end.port.node).is_ok();
        let mut unfed = Vec::from_iter(offered.iter().filter(is_missing).cloned());
        let has_these_ends = |signature: &&Signature| {
            signature.inputs.iter().map(|input| input.1).eq(offered.iter().map(|end| end.port))
        };
        if let Some(signature) = model.signatures.iter().find(has_these_ends) {
            for (key, value) in signature.defaults(|_| true)? {
                feeds.extend(unfed.extract_if(.., |end| end.key == key).map(|end| (end, value.clone())));
            }
        }
        unfed.retain(|end| graph.node(end.port.node).op.name() != "PlaceholderWithDefault");
        drop(graph);
        let (inputs, values) = feeds.into_iter().unzip();
        Ok(Self { model, inputs, values, unfed, outputs, targets })
    }

    /// An input that was given several times the rows that it takes.
    pub fn with_several_batches(&self) -> Option<(&End, &Tensor)> {
        self.inputs.iter().zip(&self.values).find(|(end, value)| !end.fact.shape.agrees(&value.shape().into()))
    }

    /// For the commands that make one run of their inputs.
    pub fn of_one_batch(self) -> Result<Self> {
        let refusal = self.with_several_batches().map(|(End { key, fact, .. }, value)| {
            invalid!("input '{key}' takes one batch of shape {}, not {:?}", fact.shape, value.shape())
        });
        refusal.map_or(Ok(self), Err)
    }

    pub fn run(&self, values: &[Tensor], options: &RunOptions) -> Result<Vec<Tensor>> {
        self.run_in(&self.model.session, values, options)
    }

    /// `session` must share the model's graph.
    pub fn run_in(&self, session: &Session, values: &[Tensor], options: &RunOptions) -> Result<Vec<Tensor>> {
        let [feeds, wanted] = [&self.inputs, &self.outputs].map(|ends| Vec::from_iter(ends.iter().map(|end| end.port)));
        let request = Request { feeds: &feeds, fetches: &wanted, targets: &self.targets };
        session.fetch_even_feeds(request, &Vec::from_iter(values), options).map_err(|error| self.explain(error))
    }

    fn explain(&self, error: Error) -> Error {
        if self.unfed.is_empty() || error.code() != Code::InvalidArgument || !error.message().contains("(Placeholder") {
            return with_advice(error);
        }
        let described = self.unfed.iter().map(|end| format!("{} ({} {})", end.key, end.fact.dtype, end.fact.shape));
        invalid!("there is no --input for {}", joined(described, ", "))
    }
}

/// The feeds that one `--input` gives.
fn read_input(graph: &Graph, offered: &[End], argument: &str, options: &values::Options) -> Result<Vec<(End, Tensor)>> {
    let is_value = Path::new(argument).exists() || argument.starts_with(['{', '[', '"', '@']);
    let (key, text) =
        argument.split_once('=').filter(|_| !is_value).map_or((None, argument), |(key, text)| (Some(key), text));
    let ends = key.map(|key| End::find(graph, offered, "inputs", key)).transpose()?;
    let source = Source::open(text, options)?;
    let names = source.names();
    let is_named = |end: &&End| names.iter().any(|name| values::names_input(name, &end.key));
    let mut ends = ends.map_or_else(|| offered.iter().filter(is_named).cloned().collect(), |end| vec![end]);
    if ends.is_empty() {
        let keys = joined(offered.iter().map(|end| &end.key), ", ");
        require!(offered.len() == 1, "say which input {text:.60} is for, as KEY=VALUE; the keys are: {keys}")?;
        ends.push(offered[0].clone());
    }
    let feed = |end: End| {
        let value = source.value(&end.key, &end.fact);
        value.map_err(|error| error.within(format_args!("input '{}'", end.key))).map(|value| (end, value))
    };
    ends.into_iter().map(feed).collect()
}
