//! `tenrill show`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use tenrill::checkpoint::Reader;
use tenrill::error::{Code, Result, joined};
use tenrill::graph::{Graph, Port};
use tenrill::op::{Fact, TensorAttr};
use tenrill::plan::{self, Request, Rewrites};
use tenrill::proto::{self, FunctionDef, GraphDef, MetaGraphDef};
use tenrill::resource::Resources;
use tenrill::saved_model::{self, TensorListing};
use tenrill::tensor::{DType, PartialShape};
use tenrill::training::{GraphVariable, Purpose};

use crate::job::full_name;
use crate::model::likely_ends;
use crate::stored::{Kind, Stored, find_checkpoint, tags};
use crate::terminal::{self, counted, grouped, printable, table};

#[derive(clap::Args)]
pub struct Arguments {
    /// A SavedModel's folder, a binary or text GraphDef, a MetaGraph, or a checkpoint
    model: PathBuf,
    /// List the tensors of the model's checkpoint too
    #[arg(long)]
    variables: bool,
    /// List every tensor of the graph too
    #[arg(long)]
    tensors: bool,
}

pub fn main(arguments: &Arguments) -> Result<()> {
    let stored = match (Stored::read(&arguments.model), find_checkpoint(&arguments.model)) {
        (Ok(stored), _) => stored,
        (Err(_), Ok(Some(checkpoint))) => return terminal::print(&list_checkpoint(&checkpoint)?),
        (Err(error), Err(damage)) => return Err(if error.code() == Code::NotFound { damage } else { error }),
        (Err(error), Ok(None)) => return Err(error),
    };
    let mut text = format!("{:?} {}\n", stored.kind, printable(stored.path.display()));
    for meta in &stored.meta_graphs {
        text += &describe(meta, arguments.tensors)?;
    }
    if arguments.variables || stored.kind == Kind::MetaGraph {
        text += "\n";
        text +=
            &stored.checkpoint()?.map_or(Ok("There is no checkpoint.\n".into()), |found| list_checkpoint(&found))?;
    }
    terminal::print(&text)
}

fn describe(meta: &MetaGraphDef, lists_tensors: bool) -> Result<String> {
    let (imported, mut facts) = (saved_model::import(meta, tenrill::ops::registry()), Vec::new());
    if !tags(meta).is_empty() {
        facts.push(("Tags", tags(meta).join(",")));
    }
    let writer = meta.meta_info_def.as_ref().map(|info| &info.tensorflow_version).filter(|version| !version.is_empty());
    facts.extend(writer.map(|version| ("Saved by", format!("TensorFlow {version}"))));
    match &imported {
        Ok(graph) => {
            let functions = counted(graph.library.functions().count(), "function");
            facts.push(("Graph", format!("{}, {functions}", counted(graph.nodes().len(), "node"))));
            facts.push(("Parameters", parameters(graph)));
        }
        Err(error) => facts.push(("Graph", format!("cannot be loaded: {error}"))),
    }

    let graph = imported.as_ref().ok();
    let signatures = saved_model::list_meta_graph(meta, graph).signatures.into_iter();
    let mut ways =
        Vec::from_iter(signatures.map(|each| (format!("Signature {}", each.key), [each.inputs, each.outputs])));
    if let Some(graph) = graph.filter(|_| ways.is_empty()) {
        let ends = likely_ends(graph).map(|ports| ports.into_iter().map(|port| listing(graph, port)).collect());
        ways.push(("Likely inputs and outputs".into(), ends));
    }
    let obstacles = Vec::from_iter(ways.iter().map(|(_, ends)| obstacle(graph?, ends)));
    facts.push(("Ops", op_support(meta, graph.is_some() && obstacles.iter().all(Option::is_none))?));
    let mut text = "\n".to_owned() + &table(0, "<<", facts.into_iter().map(|(name, fact)| [format!("{name}:"), fact]));
    for ((title, ends), obstacle) in ways.iter().zip(obstacles) {
        text += &format!("\n{}\n{}", printable(title), list_ends(ends));
        text.extend(obstacle.map(|why| format!("  cannot run: {}\n", printable(why))));
    }
    if let Some(graph) = graph.filter(|_| lists_tensors) {
        let rows = graph.nodes().iter().flat_map(|node| {
            let row = |(index, fact): (usize, &Fact)| {
                [
                    format!("{}:{index}", node.name),
                    node.op.name().into(),
                    fact.dtype.to_string(),
                    fact.shape.to_string(),
                ]
            };
            node.outputs.iter().enumerate().map(row)
        });
        text += &format!("\nTensors\n{}", table(2, "<<<<", rows));
    }
    Ok(text)
}

fn listing(graph: &Graph, port: Port) -> TensorListing {
    let (node, key) = (graph.node(port.node), full_name(graph, port));
    let fact = &node.outputs[port.index as usize];
    TensorListing { key, name: node.op.name().into(), dtype: fact.dtype.base(), shape: fact.shape.clone() }
}

fn list_ends(ends: &[Vec<TensorListing>; 2]) -> String {
    let row = |(side, tensor): (&str, &TensorListing)| {
        [side.into(), tensor.key.clone(), tensor.dtype.to_string(), tensor.shape.to_string(), tensor.name.clone()]
    };
    let rows = ["input", "output"]
        .into_iter()
        .zip(ends)
        .flat_map(|(side, tensors)| tensors.iter().map(move |tensor| (side, tensor)));
    table(2, "<<<<<", rows.map(row))
}

/// Plans the run, which finds the ops, and the dtypes of ops, that it needs and that have no kernel.
fn obstacle(graph: &Graph, ends: &[Vec<TensorListing>; 2]) -> Option<String> {
    let port =
        |tensor: &TensorListing| graph.port(if tensor.name.contains(':') { &tensor.name } else { &tensor.key }).ok();
    let [feeds, fetches] = ends.each_ref().map(|tensors| Vec::from_iter(tensors.iter().filter_map(port)));
    let facts =
        feeds.iter().map(|&feed| Some(graph.fact(feed).ok()?.without_value().dereferenced())).collect::<Option<_>>()?;
    let request = Request { feeds: &feeds, fetches: &fetches, targets: &[] };
    let error = plan::compile(graph, request, facts, &Resources::default(), Rewrites::NoFusion).err()?;
    (error.code() == Code::Unimplemented).then(|| error.to_string())
}

/// Counts the floats of the variables, but for optimizers' that are marked as such, and of the constant arrays.
fn parameters(graph: &Graph) -> String {
    let variables = GraphVariable::all(graph).filter(|variable| variable.purpose != Purpose::OptimizerState);
    let constants = graph.nodes().iter().filter(|node| node.op.name() == "Const");
    let constants = constants.filter_map(|node| node.attrs.get::<&TensorAttr>("value").ok()?.dtype_and_shape().ok());
    let constants = constants.filter(|(_, shape)| !shape.is_empty()).map(|(dtype, shape)| (dtype, shape[..].into()));
    let total = |noun: &str, tensors: &mut dyn Iterator<Item = (DType, PartialShape)>| {
        let sizes = Vec::from_iter(
            tensors.filter(|tensor| tensor.0.is_float()).filter_map(|tensor| tensor.1.element_count().get()),
        );
        let sum = sizes.iter().fold(0, |sum, &size| usize::saturating_add(sum, size));
        (sum > 0).then(|| format!("{} in {}", grouped(sum), counted(sizes.len(), noun)))
    };
    let totals = [
        total("variable", &mut variables.map(|variable| (variable.dtype, variable.shape))),
        total("constant", &mut { constants }),
    ];
    Some(joined(totals.into_iter().flatten(), ", ")).filter(|text| !text.is_empty()).unwrap_or("none".into())
}

/// Reads the protobuf itself, as a graph with an unknown op cannot be imported.
fn op_support(meta: &MetaGraphDef, outputs_can_run: bool) -> Result<String> {
    let def: GraphDef = proto::decode("GraphDef", meta.graph_def.clone())?;
    let encoded = def.library.iter().flat_map(|library| library.function.iter().cloned());
    let functions =
        encoded.map(|function| proto::decode("FunctionDef", function)).collect::<Result<Vec<FunctionDef>>>()?;
    let nodes = def.node.iter().chain(functions.iter().flat_map(|function| &function.node_def));
    let mut used = BTreeSet::from_iter(nodes.map(|node| node.op.as_str()));
    functions
        .iter()
        .filter_map(|function| function.signature.as_ref())
        .for_each(|signature| _ = used.remove(&*signature.name));
    let lacks_kernel = |op: &&&str| !tenrill::ops::registry().get(op).is_ok_and(|op| op.op.is_some());
    let (missing, kinds) = (Vec::from_iter(used.iter().filter(lacks_kernel)), counted(used.len(), "kind"));
    Ok(match missing.len() {
        0 => format!("{kinds}, and all can run here"),
        _ if outputs_can_run => {
            format!("{kinds}; the outputs need none of those that cannot run here: {}", joined(missing, ", "))
        }
        count => format!("{kinds}, of which {count} cannot run here: {}", joined(missing, ", ")),
    })
}

fn list_checkpoint(checkpoint: &Reader) -> Result<String> {
    let (mut rows, mut elements) = (Vec::new(), 0usize);
    for name in checkpoint.names() {
        let (dtype, shape) = checkpoint.describe(name)?;
        elements = elements.saturating_add(tenrill::tensor::element_count(&shape)?);
        rows.push([
            String::from_utf8_lossy(name).into(),
            dtype.to_string(),
            PartialShape::from(&shape[..]).to_string(),
        ]);
    }
    let (path, tensors) = (printable(checkpoint.path().display()), counted(rows.len(), "tensor"));
    Ok(format!("Checkpoint {path}: {tensors}, {}\n{}", counted(elements, "element"), table(2, "<<<", rows)))
}
