//! A node described one call at a time. Mistakes are kept until it is finished.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use super::{Draft, Graph, Name, NodeId, Port, at_node};
use crate::error::{Code, Error, Result};
use crate::op::{Argument, AttrValue, Attrs, spec};

/// The attribute that lists the nodes to share a device with, each as `loc:@name`.
pub(super) const COLOCATION: &str = "_class";
pub(super) const COLOCATION_PREFIX: &str = "loc:@";

pub struct Description {
    op: compact_str::CompactString,
    name: Name,
    /// Whether a name that is taken gets a suffix, or is a mistake.
    may_rename: bool,
    source: Option<Name>,
    device: Option<Name>,
    attrs: Attrs,
    inputs: SmallVec<Port, 2>,
    /// For each argument so far, its length if it came as a list.
    arguments: SmallVec<Option<u32>, 4>,
    control_inputs: Vec<NodeId>,
    colocations: BTreeSet<Vec<u8>>,
    mistake: Option<Error>,
}

impl Description {
    pub fn new(op: &str, name: &str, source: Option<Name>) -> Self {
        Self {
            op: op.into(),
            name: name.into(),
            may_rename: false,
            source,
            device: None,
            attrs: Attrs::default(),
            inputs: SmallVec::new(),
            arguments: SmallVec::new(),
            control_inputs: Vec::new(),
            colocations: BTreeSet::new(),
            mistake: None,
        }
    }

    /// A node in this thread's name scope, under a unique name like `name`, or like its op's if that is empty.
    pub fn in_scope(graph: &mut Graph, op: &str, name: &str, source: Option<Name>) -> Self {
        Self { may_rename: true, ..Self::new(op, &graph.scoped_name(name, op), source) }
    }

    /// Makes [`Self::finish`] fail. The first mistake is the one reported.
    pub fn fail(&mut self, mistake: Error) {
        self.mistake.get_or_insert(mistake);
    }

    pub fn set_device(&mut self, device: &str) {
        self.device = (!device.is_empty()).then(|| device.into());
    }

    pub fn add_input(&mut self, port: Port) {
        self.inputs.push(port);
        self.arguments.push(None);
    }

    pub fn add_input_list(&mut self, ports: &[Port]) {
        self.inputs.extend(ports);
        self.arguments.push(Some(ports.len() as u32));
    }

    /// Gives all the arguments. Those that are lists share equally what the others leave.
    pub fn add_all_inputs(&mut self, graph: &Graph, mut ports: &[Port]) -> Result<()> {
        let op = graph.op_type(&self.op)?;
        let (signature, given) = (&op.signature, ports.len());
        let lists = Vec::from_iter(signature.inputs.iter().filter(|argument| argument.is_list()));
        let length = |list: &Argument| list.attributes().next().cloned();
        let are_alike = lists.windows(2).all(|pair| length(pair[0]) == length(pair[1]));
        require!(are_alike, "its lists of inputs may differ in length, so each must be given by itself: {signature}")?;
        let singles = signature.inputs.len() - lists.len();
        let share = given.saturating_sub(singles).checked_div(lists.len()).unwrap_or(0);
        require!(singles + share * lists.len() == given, "it cannot take {given} inputs: {signature}")?;
        for argument in &signature.inputs {
            match argument.is_list() {
                true => self.add_input_list(ports.split_off(..share).expect("the inputs were counted")),
                false => self.add_input(*ports.split_off_first().expect("the inputs were counted")),
            }
        }
        Ok(())
    }

    pub fn add_control_input(&mut self, node: NodeId) {
        self.control_inputs.push(node);
    }

    pub fn colocate_with(&mut self, node: &str) {
        self.colocations.insert([COLOCATION_PREFIX, node].concat().into_bytes());
    }

    /// Setting an attribute again to another value is a mistake, except that colocations are replaced.
    pub fn set_attr(&mut self, name: &str, value: AttrValue) {
        match self.attrs.find(name) {
            _ if name == COLOCATION => match <Vec<&[u8]> as crate::op::FromAttr>::from_attr(&value) {
                Some(groups) => self.colocations = groups.into_iter().map(Vec::from).collect(),
                None => self.fail(invalid!("attribute '{COLOCATION}' must be a list of strings")),
            },
            Some(earlier) if *earlier != value => {
                self.fail(invalid!("attribute '{name}' was set to {earlier}, and then to {value}"))
            }
            _ => self.attrs.set(name, value),
        }
    }

    /// See [`spec::parse_attrs`].
    pub fn set_attrs_from_text(&mut self, graph: &Graph, text: &str) -> Result<()> {
        let attrs = spec::parse_attrs(&graph.op_type(&self.op)?.signature, text)?;
        attrs.into_iter().for_each(|(name, value)| self.set_attr(name, value));
        Ok(())
    }

    /// Infers type and length attributes from the inputs, and adds the node.
    pub fn finish(mut self, graph: &mut Graph) -> Result<NodeId> {
        if self.may_rename {
            self.name = graph.unique_name(self.name.to_string()).as_str().into();
        }
        let op = self.infer_attrs(graph).map_err(|error| at_node(error, &self.name, &self.op, self.source.as_ref()))?;
        let Self { name, source, device, mut attrs, inputs, control_inputs, colocations, .. } = self;
        if !colocations.is_empty() {
            attrs.set(COLOCATION, colocations.iter().map(Vec::as_slice).collect::<AttrValue>());
        }
        graph.add(Draft { name, op, device, attrs, inputs, control_inputs, source, annotations: None })
    }

    fn infer_attrs(&mut self, graph: &Graph) -> Result<std::sync::Arc<crate::op::OpType>> {
        if let Some(mistake) = self.mistake.take() {
            return Err(mistake);
        }
        let op = graph.op_type(&self.op).map_err(|error| error.with_code(Code::InvalidArgument))?;
        let (signature, mut rest) = (&op.signature, self.inputs.as_slice());
        let (given, expected) = (self.arguments.len(), signature.inputs.len());
        require!(given == expected, "it was given {given} inputs or input lists, but takes {expected}: {signature}")?;
        for (argument, length) in signature.inputs.iter().zip(&self.arguments) {
            let wanted = if argument.is_list() { "a list of tensors" } else { "a single tensor" };
            require!(length.is_some() == argument.is_list(), "input '{}' takes {wanted}: {signature}", argument.name)?;
            let ports = rest.split_off(..length.unwrap_or(1) as usize).expect("each argument added its ports");
            let dtype = |&port| {
                graph.fact(port).map(|fact| fact.dtype).map_err(|error| invalid!("input '{}': {error}", argument.name))
            };
            let mut dtypes = crate::op::DTypes::new();
            ports.iter().try_for_each(|port| dtype(port).map(|dtype| dtypes.push(dtype)))?;
            signature.infer_attrs(argument, dtypes.into_iter(), &mut self.attrs)?;
        }
        Ok(op)
    }
}
