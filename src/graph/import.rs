//! Adds a GraphDef's nodes and functions to a graph: all of them, or none.

use std::borrow::Cow;
use std::mem::take;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::description::{COLOCATION, COLOCATION_PREFIX};
use super::name::check_node_name;
use super::{
    Annotations, BYTES_A_NODE, Draft, GRAPH_DEF_VERSION, Graph, NodeId, Port, SOURCE, TensorName, UNCONNECTED, at_node,
    topological_order,
};
use crate::error::{Error, Result, suggestions};
use crate::memory::ensure_growth;
use crate::op::{AttrValue, Attrs, FromAttr};
use crate::proto::{GraphDef, NodeDef, VersionDef};
use crate::tensor::PartialShape;

/// Until this version a scalar shape on a placeholder or a variable meant any shape.
const LAST_VERSION_WITHOUT_UNKNOWN_RANK: i32 = 21;

/// Outputs of the GraphDef are named by node and index, where [`Port::CONTROL`] means the node's control edges.
#[derive(Default)]
pub struct ImportOptions {
    pub prefix: String,
    pub default_device: String,
    pub uniquify_names: bool,
    pub uniquify_prefix: bool,
    pub ignores_colocations: bool,
    /// Outputs to replace by ones that the graph already has.
    pub input_map: std::collections::BTreeMap<(String, u32), Port>,
    pub control_dependencies: Vec<NodeId>,
    pub return_outputs: Vec<(String, u32)>,
    pub return_nodes: Vec<String>,
}

#[derive(Default)]
pub struct Imported {
    pub outputs: Vec<Port>,
    pub nodes: Vec<NodeId>,
    /// Keys of the input map that name nothing in the GraphDef, and that no node used.
    pub unused_mappings: Vec<(String, u32)>,
}

/// How nodes spell their inputs.
#[derive(Clone, Copy)]
pub(super) enum Dialect<'a> {
    /// `node:1`.
    Graph,
    /// `node:argument:1`, or the name of a function's argument. Attributes may refer to these bindings.
    Function(&'a Attrs),
}

impl Graph {
    pub fn import(&mut self, def: GraphDef, options: &ImportOptions) -> Result<Imported> {
        let versions = def.versions.unwrap_or_default();
        let readable =
            versions.min_consumer <= GRAPH_DEF_VERSION && !versions.bad_consumers.contains(&GRAPH_DEF_VERSION);
        require!(readable, "the GraphDef ({versions:?}) needs a newer reader than version {GRAPH_DEF_VERSION}")?;
        require!(versions.producer >= 0, "the GraphDef's version, {}, is negative", versions.producer)?;
        self.transaction(|graph| {
            if let Some(library) = def.library {
                Arc::make_mut(&mut graph.library).extend(library, graph.registry)?;
            }
            let imported = graph.import_nodes(def.node, options, Dialect::Graph, versions.producer)?;
            graph.merge_versions(versions);
            Ok(imported)
        })
    }

    fn merge_versions(&mut self, imported: VersionDef) {
        let own = &mut self.versions;
        own.producer = own.producer.min(imported.producer);
        own.min_consumer = own.min_consumer.max(imported.min_consumer);
        own.bad_consumers.extend(imported.bad_consumers);
        own.bad_consumers.sort_unstable();
        own.bad_consumers.dedup();
    }

    pub(super) fn import_nodes(
        &mut self,
        mut defs: Vec<NodeDef>,
        options: &ImportOptions,
        dialect: Dialect,
        producer: i32,
    ) -> Result<Imported> {
        ensure_growth(self.nodes.len(), defs.len(), 2 * BYTES_A_NODE)?;
        // Attributes move into the graph, while the rest of each definition stays borrowed.
        let mut attrs: Vec<_> = defs.iter_mut().map(|def| take(&mut def.attr)).collect();
        let mut importer = Importer::new(self, &defs, options, dialect, producer)?;
        let sources = defs.iter().map(|def| importer.sources(def).map_err(|error| blame(def, error)));
        let sources = sources.collect::<Result<Vec<_>>>()?;
        let order = topological_order(defs.len(), |node, input| sources[node].get(input).map(Source::must_follow));
        for index in order.map_err(|node| invalid!("node '{}' is part of a cycle", defs[node].name))? {
            let def = &defs[index];
            let attrs = Attrs::from_protos(take(&mut attrs[index]).into_iter().map(|entry| (entry.key, entry.value)));
            let draft = attrs.and_then(|attrs| importer.draft(index, attrs, &sources[index]));
            importer.add(index, draft.map_err(|error| blame(def, error))?)?;
        }
        for (index, sources) in sources.iter().enumerate() {
            for (source, input) in sources.iter().zip(0..) {
                if let Source::BackEdge(node) = *source {
                    let input = Port { node: importer.ids[index], index: input };
                    importer.graph.connect(Port { node: importer.ids[node], index: 0 }, input)?;
                }
            }
        }
        importer.results()
    }
}

fn blame(def: &NodeDef, error: Error) -> Error {
    at_node(error, &def.name, &def.op, None)
}

/// Where an input comes from. Nodes are numbered as in the GraphDef.
enum Source<'a> {
    Existing(Port),
    Imported(usize, u32),
    /// A function body's `argument:index`.
    Selected(usize, &'a str),
    /// The `NextIteration` that closes a loop.
    BackEdge(usize),
}

impl Source<'_> {
    fn must_follow(&self) -> Option<usize> {
        if let Self::Imported(node, _) | Self::Selected(node, _) = *self { Some(node) } else { None }
    }
}

struct Importer<'a> {
    graph: &'a mut Graph,
    defs: &'a [NodeDef],
    options: &'a ImportOptions,
    dialect: Dialect<'a>,
    producer: i32,
    prefix: String,
    index_of: HashMap<&'a str, usize>,
    names: Vec<Cow<'a, str>>,
    ids: Vec<NodeId>,
    input_map: HashMap<TensorName<'a>, Port>,
    used_mappings: HashSet<TensorName<'a>>,
}

impl<'a> Importer<'a> {
    fn new(
        graph: &'a mut Graph,
        defs: &'a [NodeDef],
        options: &'a ImportOptions,
        dialect: Dialect<'a>,
        producer: i32,
    ) -> Result<Self> {
        let mut index_of = HashMap::with_capacity_and_hasher(defs.len(), Default::default());
        for (index, def) in defs.iter().enumerate() {
            require!(index_of.insert(def.name.as_str(), index).is_none(), "two nodes are named '{}'", def.name)?;
            require!(!def.op.is_empty(), "node '{}' names no op", def.name)?;
            if matches!(dialect, Dialect::Graph) {
                check_node_name(&def.name).map_err(|error| blame(def, error))?;
            }
        }
        let mut input_map = HashMap::default();
        for ((node, index), &port) in &options.input_map {
            let name = TensorName { node, index: *index };
            require!(
                (*index == Port::CONTROL) == (port.index == Port::CONTROL),
                "'{name}' is mapped between a control edge and a tensor"
            )?;
            input_map.insert(name, port);
        }
        let (prefix, names) = choose_names(graph, defs, &index_of, options)?;
        graph.nodes.reserve(defs.len());
        graph.by_name.reserve(defs.len());
        let (ids, used_mappings) = (vec![0; defs.len()], HashSet::default());
        Ok(Self { graph, defs, options, dialect, producer, prefix, index_of, names, ids, input_map, used_mappings })
    }

    fn sources(&mut self, def: &'a NodeDef) -> Result<SmallVec<Source<'a>, 2>> {
        let mut data_inputs = def.input.iter().skip_while(|text| !text.starts_with('^'));
        require!(data_inputs.all(|text| text.starts_with('^')), "control inputs must come after data inputs")?;
        def.input.iter().map(|text| self.source(def, text)).collect()
    }

    fn source(&mut self, def: &NodeDef, text: &'a str) -> Result<Source<'a>> {
        let (name, selector) = match (self.dialect, text.split_once(':')) {
            (Dialect::Function(_), Some((node, selector))) => (TensorName { node, index: 0 }, Some(selector)),
            _ => (TensorName::parse(text), None),
        };
        if let Some(&port) = self.input_map.get(&name) {
            self.used_mappings.insert(name);
            return Ok(Source::Existing(port));
        }
        let Some(&node) = self.index_of.get(name.node) else {
            let argument = self.graph.find(name.node).filter(|_| matches!(self.dialect, Dialect::Function(_)));
            let unknown = || {
                invalid!(
                    "its input '{text}' is not in the graph{}",
                    suggestions(name.node, self.index_of.keys().copied())
                )
            };
            return argument.map(|node| Source::Existing(Port { node, index: name.index })).ok_or_else(unknown);
        };
        let closes_loop = matches!(&*def.op, "Merge" | "RefMerge")
            && matches!(&*self.defs[node].op, "NextIteration" | "RefNextIteration");
        Ok(match selector {
            _ if closes_loop && name.index == 0 => Source::BackEdge(node),
            Some(selector) => Source::Selected(node, selector),
            None => Source::Imported(node, name.index),
        })
    }

    fn draft(&self, index: usize, mut attrs: Attrs, sources: &[Source]) -> Result<Draft> {
        let def = &self.defs[index];
        let (mut inputs, mut control_inputs) = (SmallVec::new(), Vec::new());
        let mut connect =
            |port: Port| if port.index == Port::CONTROL { control_inputs.push(port.node) } else { inputs.push(port) };
        for source in sources {
            match *source {
                Source::Existing(port) => connect(port),
                Source::Imported(node, index) => connect(Port { node: self.ids[node], index }),
                Source::Selected(node, selector) => {
                    self.graph.select_outputs(self.ids[node], selector)?.for_each(&mut connect)
                }
                Source::BackEdge(_) => connect(UNCONNECTED),
            }
        }
        // Other nodes inherit the dependencies through their inputs.
        if sources.iter().all(|source| source.must_follow().is_none()) {
            control_inputs.extend(&self.options.control_dependencies);
        }
        self.adapt_attrs(def, &mut attrs)?;
        let device = [&def.device, &self.options.default_device].into_iter().find(|device| !device.is_empty());
        let (debug_info, full_type) = (def.experimental_debug_info.clone(), def.experimental_type.clone());
        let annotations =
            (!debug_info.is_empty() || !full_type.is_empty()).then(|| Box::new(Annotations { debug_info, full_type }));
        let (name, op) = (self.names[index].as_ref().into(), self.graph.op_type(&def.op)?);
        let source = attrs.remove(SOURCE).as_ref().and_then(<&str>::from_attr).map(Into::into);
        Ok(Draft {
            name,
            op,
            device: device.map(|device| device.as_str().into()),
            attrs,
            inputs,
            control_inputs,
            source,
            annotations,
        })
    }

    /// Rewrites the attributes that depend on names, on the enclosing function, or on the GraphDef's age.
    fn adapt_attrs(&self, def: &NodeDef, attrs: &mut Attrs) -> Result<()> {
        if let Dialect::Function(bindings) = self.dialect {
            return attrs.substitute(bindings);
        }
        if let Some(groups) = attrs.find(COLOCATION).and_then(Vec::<&str>::from_attr) {
            let renamed =
                groups.into_iter().map(|group| self.renamed_colocation(group)).collect::<Result<AttrValue>>()?;
            attrs.set(COLOCATION, renamed);
        }
        match def.op.as_str() {
            "Enter" | "RefEnter" => {
                attrs.set("frame_name", [self.prefix.as_bytes(), attrs.get("frame_name")?].concat().as_slice())
            }
            "Placeholder"
                if self.producer <= LAST_VERSION_WITHOUT_UNKNOWN_RANK
                    && attrs.get("shape").ok() == Some(&PartialShape::SCALAR) =>
            {
                attrs.set("shape", PartialShape::UNKNOWN);
            }
            _ => {}
        }
        Ok(())
    }

    fn renamed_colocation(&self, group: &str) -> Result<AttrValue> {
        let Some(node) = group.strip_prefix(COLOCATION_PREFIX) else { return Ok(group.into()) };
        let name = self.index_of.get(node).map(|&index| &*self.names[index]);
        require!(
            name.is_some() || self.options.ignores_colocations,
            "it is to be colocated with '{node}', which is not in the graph"
        )?;
        Ok([COLOCATION_PREFIX, name.unwrap_or(node)].concat().as_str().into())
    }

    fn add(&mut self, index: usize, mut draft: Draft) -> Result<()> {
        let recorded = draft.attrs.remove("_output_shapes");
        // Recorded shapes spare a SavedModel the decoding of functions that may never run.
        let node = self.graph.add_from_version(draft, self.producer, recorded.is_none())?;
        self.ids[index] = node;
        for (shape, index) in recorded.as_ref().and_then(Vec::<&PartialShape>::from_attr).into_iter().flatten().zip(0..)
        {
            // Tools that edit graphs leave stale shapes behind, so one that contradicts inference is dropped.
            _ = self.graph.refine_shape(Port { node, index }, shape);
        }
        Ok(())
    }

    fn results(&self) -> Result<Imported> {
        let node = |name: &str| {
            let missing = || {
                invalid!(
                    "the requested node '{name}' is not in the GraphDef{}",
                    suggestions(name, self.index_of.keys().copied())
                )
            };
            self.index_of.get(name).map(|&index| self.ids[index]).ok_or_else(missing)
        };
        let exists = |port: Port| port.index == Port::CONTROL || self.graph.fact(port).is_ok();
        let output = |(name, index): &(String, u32)| match self.input_map.get(&TensorName { node: name, index: *index })
        {
            Some(&mapped) => Ok(mapped),
            None => {
                let port = Port { node: node(name)?, index: *index };
                require!(exists(port), "the requested output {} of node '{name}' does not exist", index.cast_signed())
                    .map(|()| port)
            }
        };
        let is_unused = |&(name, index): &&(String, u32)| {
            !self.used_mappings.contains(&TensorName { node: name, index: *index })
                && !self
                    .index_of
                    .get(name.as_str())
                    .is_some_and(|&at| exists(Port { node: self.ids[at], index: *index }))
        };
        Ok(Imported {
            outputs: self.options.return_outputs.iter().map(output).collect::<Result<_>>()?,
            nodes: self.options.return_nodes.iter().map(|name| node(name)).collect::<Result<_>>()?,
            unused_mappings: self.options.input_map.keys().filter(is_unused).cloned().collect(),
        })
    }
}

/// The prefix, with its slash, and each node's name in the graph.
fn choose_names<'a>(
    graph: &Graph,
    defs: &'a [NodeDef],
    index_of: &HashMap<&str, usize>,
    options: &ImportOptions,
) -> Result<(String, Vec<Cow<'a, str>>)> {
    // A name is taken by a node, and by a scope that holds nodes.
    fn with_scopes<'n>(names: impl Iterator<Item = &'n str>) -> HashSet<&'n str> {
        names.flat_map(|name| name.match_indices('/').map(|(end, _)| &name[..end]).chain([name])).collect()
    }
    let existing = with_scopes(graph.nodes.iter().map(|node| &*node.name));
    let unique = |name: &str, is_taken: &dyn Fn(&str) -> bool| {
        let mut candidates = (1u64..).map(|suffix| format!("{name}_{suffix}"));
        candidates
            .find(|name| !existing.contains(name.as_str()) && !is_taken(name))
            .expect("there are endless suffixes")
    };
    let mut prefix = options.prefix.strip_suffix('/').unwrap_or(&options.prefix).to_owned();
    if !options.prefix.is_empty() {
        check_node_name(&prefix).map_err(|error| error.within(format_args!("the prefix '{prefix}'")))?;
        if options.uniquify_prefix && existing.contains(prefix.as_str()) {
            prefix = unique(&prefix, &|_| false);
        }
        prefix.push('/');
    }
    let imported = if options.uniquify_names { with_scopes(index_of.keys().copied()) } else { HashSet::default() };
    let name = |def: &'a NodeDef| {
        let name = if prefix.is_empty() {
            Cow::Borrowed(def.name.as_str())
        } else {
            Cow::Owned(format!("{prefix}{}", def.name))
        };
        if !existing.contains(&*name) {
            return Ok(name);
        }
        require!(
            options.uniquify_names,
            "the graph already has a node or a scope named '{name}'; import under another prefix"
        )?;
        Ok(Cow::Owned(unique(&name, &|name| imported.contains(&name[prefix.len()..]))))
    };
    let names = defs.iter().map(name).collect::<Result<_>>()?;
    Ok((prefix, names))
}
