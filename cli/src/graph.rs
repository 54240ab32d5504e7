//! `tenrill graph`.

use std::path::{Path, PathBuf};

use tenrill::error::Result;
use tenrill::events::EventFile;
use tenrill::files::NewFile;
use tenrill::graph::{Graph, NodeId};
use tenrill::op::AttrValue;
use tenrill::proto::Message;
use tenrill::proto::event::What;
use tenrill::saved_model::{self, Signature};

use crate::dot;
use crate::inline::{inline, inline_all};
use crate::job::{End, MODEL_HELP, ends};
use crate::stored::Stored;
use crate::terminal::{self, counted, printable};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("form").required(true).multiple(true))]
pub struct Arguments {
    #[arg(help = MODEL_HELP)]
    model: PathBuf,
    /// Write an event file for `tensorboard --logdir DIR`
    #[arg(long, value_name = "DIR", group = "form")]
    tensorboard: Option<PathBuf>,
    /// Write a picture in Graphviz's language, to FILE or else to standard output
    #[arg(long, value_name = "FILE", group = "form", num_args = 0..=1)]
    dot: Option<Option<PathBuf>>,
    /// In the picture, draw each name scope below this depth as one box
    #[arg(long, value_name = "SCOPES", requires = "dot")]
    depth: Option<usize>,
    /// Draw what this signature needs [default: serving_default, or else every node]
    #[arg(long, short, value_name = "KEY")]
    signature: Option<String>,
    /// Draw every node, savers and initializers too
    #[arg(long, conflicts_with = "signature")]
    whole: bool,
    /// The tags of the graph to use, if a SavedModel has several
    #[arg(long, value_delimiter = ',')]
    tags: Vec<String>,
}

pub fn main(arguments: &Arguments) -> Result<()> {
    let stored = Stored::read(&arguments.model)?;
    let meta = stored.choose(&arguments.tags)?;
    let graph = saved_model::import(meta, tenrill::ops::registry())?;
    let ports = |side: Vec<End>| Vec::from_iter(side.iter().map(|end| end.port));
    let mut flat =
        match ends(&graph, &Signature::all(meta, &graph), arguments.signature.as_deref()).map(|ends| ends.map(ports)) {
            Err(error) if arguments.signature.is_some() => return Err(error),
            Ok([feeds, fetches]) if !arguments.whole && !fetches.is_empty() => inline(&graph, fetches, &feeds)?,
            _ => inline_all(&graph)?,
        };
    match &arguments.dot {
        Some(Some(path)) if *path != *"-" => {
            NewFile::write(path, |file| dot::write(file, &flat, arguments.depth))?.commit()?
        }
        Some(_) => terminal::stream(|out| dot::write(out, &flat, arguments.depth))?,
        None => {}
    }
    let Some(folder) = &arguments.tensorboard else { return Ok(()) };
    write_events(&mut flat, folder)?;
    let folder = printable(folder.display());
    terminal::relay(
        format!("Wrote {}. To see them: tensorboard --logdir {folder}\n", counted(flat.nodes().len(), "node"))
            .as_bytes(),
    );
    Ok(())
}

fn write_events(graph: &mut Graph, folder: &Path) -> Result<()> {
    // TensorBoard labels the edges from these.
    for id in 0..graph.nodes().len() as NodeId {
        let shapes = AttrValue::from_iter(graph.node(id).outputs.iter().map(|fact| fact.shape.clone()));
        graph.annotate(id, "_output_shapes", shapes);
    }
    let mut events = EventFile::create(folder, "")?;
    events.write(0, What::GraphDef(graph.to_graph_def_without_weights()?.encode_to_vec().into()))?;
    events.flush()
}
