//! Saves and restores a session's variables and mutable tables, through ops added to a copy of its graph.

use std::path::Path;

use crate::checkpoint::Reader;
use crate::error::Result;
use crate::graph::{Graph, Name, NodeId, Port, Writer};
use crate::op::symbolic::Sketch;
use crate::op::{AttrValue, Expr};
use crate::session::{Request, RunOptions, Session, SharedGraph};
use crate::tensor::{DType, PartialShape, TString, Tensor};
use crate::training::{GraphVariable, Purpose};

/// Something that a checkpoint holds, under its node's name.
#[derive(Clone)]
pub enum State {
    Variable(GraphVariable),
    /// With the dtypes of its keys and values.
    Table(Port, [DType; 2]),
}

impl State {
    pub fn node(&self) -> NodeId {
        match self {
            Self::Variable(variable) => variable.port.node,
            Self::Table(port, _) => port.node,
        }
    }

    pub fn has_purpose(&self, purpose: Purpose) -> bool {
        matches!(self, Self::Variable(variable) if variable.purpose == purpose)
    }

    /// The name and dtype of each of its tensors.
    fn entries(&self, graph: &Graph) -> Vec<(String, DType)> {
        let name: &Name = &graph.node(self.node()).name;
        match self {
            Self::Variable(variable) => vec![(name.to_string(), variable.dtype)],
            Self::Table(_, [keys, values]) => {
                vec![(format!("{name}-keys"), *keys), (format!("{name}-values"), *values)]
            }
        }
    }
}

/// The ops that a `SaverDef` names.
pub struct Saver {
    pub filename: Port,
    pub save: Port,
    pub restore: NodeId,
    /// For each state, what reads it and what restores it.
    pub accessors: Vec<(Port, NodeId)>,
}

/// A copy of a session's graph, to add ops to, that runs on the session's state.
pub struct Workbench {
    pub graph: SharedGraph,
    session: Session,
    /// Each piece of state, and whether it has a value.
    pub state: Vec<(State, bool)>,
}

impl Workbench {
    pub fn new(original: &Session) -> Result<Self> {
        let mut graph = original.graph().read().duplicate()?;
        let (variables, mut state) = (Vec::from_iter(GraphVariable::all(&graph)), Vec::new());
        for (node, id) in graph.nodes().iter().zip(0..).filter(|(node, _)| is_mutable_table(node.op.name())) {
            let dtypes = [node.attrs.get("key_dtype")?, node.attrs.get("value_dtype")?];
            state.push((State::Table(Port { node: id, index: 0 }, dtypes), true));
        }
        let mut writer = Writer::new(&mut graph, "save_check".into());
        let checks = variables
            .iter()
            .map(|variable| writer.value(|sketch| variable.is_initialized(sketch)))
            .collect::<Result<Vec<_>>>()?;
        let graph = SharedGraph::new(graph.into());
        let (session, request) =
            (original.sharing_state(graph.clone()), Request { feeds: &[], fetches: &checks, targets: &[] });
        let flags = if checks.is_empty() { Vec::new() } else { session.fetch(request, &[], &RunOptions::default())? };
        state.extend(
            variables
                .into_iter()
                .zip(flags)
                .map(|(variable, flag)| (State::Variable(variable), flag.values::<bool>()[0])),
        );
        Ok(Self { graph, session, state })
    }

    /// The state that `is_wanted`, and has a value. It is an error if state that `is_needed` has none.
    pub fn saveable(
        &self,
        is_wanted: impl Fn(&State) -> bool,
        is_needed: impl Fn(&State) -> bool,
    ) -> Result<Vec<State>> {
        if let Some((missing, _)) = self.state.iter().find(|(state, has_value)| !has_value && is_needed(state)) {
            let name = self.graph.read().node(missing.node()).name.clone();
            return Err(error!(FailedPrecondition, "variable '{name}' is uninitialized, and so cannot be saved"));
        }
        Ok(self
            .state
            .iter()
            .filter(|(state, has_value)| *has_value && is_wanted(state))
            .map(|entry| entry.0.clone())
            .collect())
    }

    /// The ops for `state`, which must not be empty. They add `suffix` to the prefix that they are fed.
    pub fn add_saver(&self, state: &[State], suffix: &str) -> Result<Saver> {
        let mut graph = self.graph.write();
        let (names, dtypes): (Vec<_>, Vec<_>) = state.iter().flat_map(|state| state.entries(&graph)).unzip();
        let text = |text: &str| Tensor::scalar(TString::new(text.as_bytes()));
        let lists = [
            Tensor::collect(&[names.len()], names.iter().map(|name| TString::new(name.as_bytes())))?,
            Tensor::zeros(DType::STRING, &[names.len()])?,
        ];
        let (default, suffix, scope) = (text("model")?, text(suffix)?, graph.unused_scope("save"));
        let mut writer = Writer::new(&mut graph, scope);
        let filename = writer.value(|sketch| sketch.literal(default))?;
        let path = writer.value(|sketch| sketch.op("StringJoin", (sketch.symbol(filename.into()), suffix)))?;

        let reads = state.iter().map(|state| writer.value(|sketch| read(sketch, state))).collect::<Result<Vec<_>>>()?;
        let [names, slices] = lists.map(|list| writer.value(|sketch| sketch.literal(list)));
        let place = [path, names?, slices?];
        let saved = writer.effect(|sketch| {
            let values = reads.iter().zip(state).flat_map(|(&read, state)| outputs(sketch, read.node, 0, state));
            sketch.op("SaveV2", (place.map(|port| sketch.symbol(port.into())), Vec::from_iter(values)))
        })?;
        let restored = writer.value(|sketch| {
            sketch
                .op("RestoreV2", place.map(|port| sketch.symbol(port.into())))
                .with("dtypes", AttrValue::from_iter(dtypes))
        })?;
        let (mut accessors, mut first) = (Vec::new(), 0);
        for (state, read) in state.iter().zip(reads) {
            accessors.push((read, writer.effect(|sketch| write(state, outputs(sketch, restored.node, first, state)))?));
            first += 1 + u32::from(matches!(state, State::Table(..)));
        }
        let restore = writer.group("restore_all", accessors.iter().map(|accessor| accessor.1).collect())?;
        writer.awaited = vec![saved];
        let save = writer.value(|sketch| sketch.symbol(filename.into()).op("Identity", ()))?;
        Ok(Saver { filename, save, restore, accessors })
    }

    /// Runs a saver's `target` on the checkpoint at `prefix`.
    pub fn run(&self, filename: Port, prefix: &Path, target: NodeId) -> Result<()> {
        let request = Request { feeds: &[filename], fetches: &[], targets: &[target] };
        self.session.run(request, &[&super::path_tensor(prefix)?], &RunOptions::default(), drop)
    }
}

fn is_mutable_table(op: &str) -> bool {
    op.starts_with("Mutable") && op.contains("HashTable")
}

/// The tensors of `state` among a node's outputs, from `first` on.
fn outputs<'s>(sketch: &'s Sketch<'s>, node: NodeId, first: u32, state: &State) -> Vec<Expr<'s>> {
    let last = first + u32::from(matches!(state, State::Table(..)));
    (first..=last).map(|index| sketch.symbol(Port { node, index }.into())).collect()
}

fn table_op<'s>(table: Expr<'s>, [for_handle, for_reference]: [&'static str; 2], others: Vec<Expr<'s>>) -> Expr<'s> {
    table.op(if table.dtype() == DType::RESOURCE { for_handle } else { for_reference }, others)
}

fn read<'s>(sketch: &'s Sketch<'s>, state: &State) -> Expr<'s> {
    match state {
        State::Variable(variable) => variable.read(sketch),
        State::Table(table, [keys, values]) => {
            let export =
                table_op(sketch.symbol((*table).into()), ["LookupTableExportV2", "LookupTableExport"], Vec::new());
            export.with("Tkeys", *keys).with("Tvalues", *values)
        }
    }
}

fn write<'s>(state: &State, values: Vec<Expr<'s>>) -> Expr<'s> {
    match state {
        State::Variable(variable) if variable.is_resource => variable.assign(values[0]),
        State::Variable(variable) => variable.assign(values[0]).with("validate_shape", false),
        State::Table(table, _) => {
            table_op(values[0].sketch.symbol((*table).into()), ["LookupTableImportV2", "LookupTableImport"], values)
        }
    }
}

/// Writes all of a session's state that has a value. The checkpoint at `prefix`, if any, is replaced as a whole.
pub fn save_checkpoint(session: &Session, prefix: &Path) -> Result<()> {
    let bench = Workbench::new(session)?;
    let state = bench.saveable(|_| true, |state| state.has_purpose(Purpose::Trainable))?;
    if state.is_empty() {
        return Err(error!(FailedPrecondition, "the session has no variable with a value, and no mutable table"));
    }
    let saver = bench.add_saver(&state, "")?;
    bench.run(saver.filename, prefix, saver.save.node)
}

fn check_table(graph: &Graph, table: Port, state: &State, reader: &Reader) -> Result<()> {
    let (node, sizes) = (graph.node(table.node), reader.describe(state.entries(graph)[1].0.as_bytes())?.1);
    let row = node.attrs.get_or("value_shape", &PartialShape::UNKNOWN)?;
    // A dense table saves its buckets, in a form of its own.
    let fits = node.op.name().contains("Dense") || row.agrees(&sizes.get(1..).unwrap_or_default().into());
    require!(fits, "table '{}' holds values of shape {row}, but they were saved as {sizes:?}", node.name)
}

/// Restores by node name, and changes nothing unless everything fits. A checkpoint with other names is left to
/// `own_saver`: the filename and the restore op that a model was loaded with.
pub fn restore_checkpoint(session: &Session, prefix: &Path, own_saver: Option<(Port, NodeId)>) -> Result<()> {
    let (bench, reader) = (Workbench::new(session)?, Reader::open(prefix)?);
    let (mut found, mut missing, mut lacks_own) = (Vec::new(), None, false);
    for (state, has_value) in &bench.state {
        let (name, dtype) = state.entries(&bench.graph.read()).swap_remove(0);
        let is_optional =
            state.has_purpose(Purpose::OptimizerState) || (state.has_purpose(Purpose::Fixed) && !has_value);
        match (reader.describe(name.as_bytes()), state) {
            (Ok((saved, sizes)), State::Variable(variable))
                if saved != dtype || !variable.shape.agrees(&sizes[..].into()) =>
            {
                let (shape, path) = (&variable.shape, prefix.display());
                return Err(invalid!("variable '{name}' is {dtype} {shape}, but {path} has it as {saved} {sizes:?}"));
            }
            (Ok(_), State::Table(table, _)) => {
                check_table(&bench.graph.read(), *table, state, &reader).map(|()| found.push(state.clone()))?
            }
            (Ok(_), _) => found.push(state.clone()),
            (Err(_), _) if is_optional => {}
            (Err(error), _) => {
                // The model's saver knows only the variables that came before it.
                lacks_own |= own_saver.is_some_and(|saver| state.node() < saver.1);
                missing.get_or_insert(error);
            }
        }
    }
    let (filename, restore) = match (missing, own_saver.filter(|_| lacks_own)) {
        (Some(error), Some((filename, restore))) => {
            return bench
                .run(filename, prefix, restore)
                .map_err(|own| own.within(format_args!("{error}; and with the model's own saver")));
        }
        (Some(error), None) => return Err(error),
        (None, _) if found.is_empty() => {
            return Err(error!(NotFound, "{} holds none of the session's variables", prefix.display()));
        }
        (None, _) => bench.add_saver(&found, "").map(|saver| (saver.filename, saver.restore))?,
    };
    bench.run(filename, prefix, restore)
}
