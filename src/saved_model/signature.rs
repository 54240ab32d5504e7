//! A SavedModel's named ways in: for each, the graph's outputs behind its input and output keys.

use super::export::tensor_name;
use crate::error::{Result, joined};
use crate::graph::{Graph, Name, Port};
use crate::proto::signature_def::{InputsEntry, OutputsEntry};
use crate::proto::{MetaGraphDef, SignatureDef, TensorInfo};
use crate::session::{Request, RunOptions, Session};
use crate::tensor::Tensor;

/// Tensors by key, in sorted order.
pub type Keyed = Vec<(Name, Port)>;

pub struct Signature {
    pub key: Name,
    pub inputs: Keyed,
    pub outputs: Keyed,
    pub(super) def: SignatureDef,
}

impl Signature {
    /// Sorted by key. Those that TensorFlow keeps for itself, which start with `__`, are left out.
    pub fn all(meta: &MetaGraphDef, graph: &Graph) -> Vec<Self> {
        let resolved = |tensors: Vec<(String, TensorInfo)>| {
            tensors
                .into_iter()
                .filter_map(|(key, info)| Some((key.as_str().into(), graph.port(&info.name).ok()?)))
                .collect()
        };
        let signature = |(key, def): (&str, &SignatureDef)| {
            let [inputs, outputs] = tensors(def).map(resolved);
            Self { key: key.into(), inputs, outputs, def: def.clone() }
        };
        definitions(meta).into_iter().map(signature).collect()
    }

    pub fn new(graph: &Graph, key: &str, mut inputs: Keyed, mut outputs: Keyed) -> Result<Self> {
        require!(
            !key.is_empty() && !key.starts_with("__"),
            "a signature's key must not be empty or start with '__', as '{key}' does"
        )?;
        require!(!outputs.is_empty(), "signature '{key}' has no outputs")?;
        let describe = |tensors: &mut Keyed| -> Result<Vec<_>> {
            tensors.sort_by(|a, b| str::cmp(&a.0, &b.0));
            tensors
                .windows(2)
                .try_for_each(|pair| require!(pair[0].0 != pair[1].0, "signature '{key}' has '{}' twice", pair[0].0))?;
            tensors.iter().map(|(key, port)| Ok((key.to_string(), Some(tensor_info(graph, *port)?)))).collect()
        };
        let def = SignatureDef {
            inputs: describe(&mut inputs)?.into_iter().map(|(key, value)| InputsEntry { key, value }).collect(),
            outputs: describe(&mut outputs)?.into_iter().map(|(key, value)| OutputsEntry { key, value }).collect(),
            method_name: "tensorflow/serving/predict".into(),
            defaults: Vec::new(),
        };
        let signature = Self { key: key.into(), inputs, outputs, def };
        signature.check_complete(graph).map(|()| signature)
    }

    /// Refuses a signature that could never run.
    fn check_complete(&self, graph: &Graph) -> Result<()> {
        let is_input = |port: Port| self.inputs.iter().any(|input| input.1.node == port.node);
        let needed = graph.ancestors(self.outputs.iter().map(|output| output.1), is_input);
        let unfed = needed.into_iter().map(|id| graph.node(id)).find(|node| node.op.name() == "Placeholder");
        unfed.map_or(Ok(()), |node| {
            Err(invalid!("signature '{}' needs the placeholder '{}' among its inputs", self.key, node.name))
        })
    }

    pub fn find<'a>(signatures: &'a [Self], key: &str) -> Result<&'a Self> {
        let keys = || joined(signatures.iter().map(|signature| &signature.key), ", ");
        let found = signatures.iter().find(|signature| *signature.key == *key);
        found.ok_or_else(|| error!(NotFound, "there is no signature '{key}'; the model has: [{}]", keys()))
    }

    fn port(&self, tensors: &Keyed, side: &str, key: &str) -> Result<Port> {
        let keys = || joined(tensors.iter().map(|tensor| &tensor.0), ", ");
        let found = tensors.iter().find(|tensor| *tensor.0 == *key).map(|tensor| tensor.1);
        found.ok_or_else(|| invalid!("signature '{}' has no {side} '{key}', only: [{}]", self.key, keys()))
    }

    /// The values that the signature has for the inputs that are missing.
    pub fn defaults(&self, is_missing: impl Fn(&str) -> bool) -> Result<Vec<(&str, Tensor)>> {
        let wanted = self.def.defaults.iter().filter(|entry| is_missing(&entry.key));
        wanted
            .filter_map(|entry| Some(Tensor::from_proto(entry.value.as_ref()?).map(|value| (&*entry.key, value))))
            .collect()
    }

    /// Computes the outputs that `wanted` names. An input that is not given takes the signature's default, if any.
    pub fn run(&self, session: &Session, given: &[(&str, &Tensor)], wanted: &[&str]) -> Result<Vec<Tensor>> {
        let is_missing = |key: &str| given.iter().all(|input| input.0 != key);
        let defaults = self.defaults(is_missing)?;
        let inputs = given.iter().copied().chain(defaults.iter().map(|(key, value)| (*key, value)));
        let feed = |(key, value)| Ok((self.port(&self.inputs, "input", key)?, value));
        let (feeds, values): (Vec<_>, Vec<_>) = inputs.map(feed).collect::<Result<_>>()?;
        let ports = wanted.iter().map(|key| self.port(&self.outputs, "output", key)).collect::<Result<Vec<_>>>()?;
        let request = Request { feeds: &feeds, fetches: &ports, targets: &[] };
        session.fetch_even_feeds(request, &values, &RunOptions::recorded()).map_err(|error| {
            let unfed =
                Vec::from_iter(self.inputs.iter().filter(|input| !feeds.contains(&input.1)).map(|input| &input.0));
            if unfed.is_empty() {
                error
            } else {
                error.within(format_args!("with no value for [{}]", joined(unfed, ", ")))
            }
        })
    }
}

/// What the graph knows of an output.
pub fn tensor_info(graph: &Graph, port: Port) -> Result<TensorInfo> {
    let fact = graph.fact(port)?;
    let (name, tensor_shape) = (tensor_name(graph, port), Some(fact.shape.to_proto()));
    Ok(TensorInfo { name, dtype: fact.dtype.base().0, tensor_shape, ..TensorInfo::default() })
}

/// The public signatures, sorted by key.
pub fn definitions(meta: &MetaGraphDef) -> Vec<(&str, &SignatureDef)> {
    let public = meta.signature_def.iter().filter(|entry| !entry.key.starts_with("__"));
    let mut definitions: Vec<_> = public.filter_map(|entry| Some((&*entry.key, entry.value.as_ref()?))).collect();
    definitions.sort_by_key(|definition| definition.0);
    definitions
}

/// The inputs and the outputs, each sorted by key. A sparse or composite tensor gives one for each of its parts.
pub fn tensors(def: &SignatureDef) -> [Vec<(String, TensorInfo)>; 2] {
    let inputs = Vec::from_iter(def.inputs.iter().map(|input| (&input.key, &input.value)));
    [inputs, def.outputs.iter().map(|output| (&output.key, &output.value)).collect()].map(|entries| {
        let mut tensors = Vec::new();
        entries
            .into_iter()
            .for_each(|(key, info)| info.iter().for_each(|info| flatten(key.clone(), info, &mut tensors)));
        tensors.sort_by(|a, b| a.0.cmp(&b.0));
        tensors
    })
}

fn flatten(key: String, info: &TensorInfo, tensors: &mut Vec<(String, TensorInfo)>) {
    match (&info.coo_sparse, &info.composite_tensor) {
        (Some(sparse), _) => {
            let parts = [
                ("indices", &sparse.indices_tensor_name),
                ("values", &sparse.values_tensor_name),
                ("dense_shape", &sparse.dense_shape_tensor_name),
            ];
            tensors.extend(parts.map(|(part, name)| {
                (format!("{key}/{part}"), TensorInfo { name: name.clone(), ..TensorInfo::default() })
            }));
        }
        (_, Some(composite)) => {
            composite
                .components
                .iter()
                .enumerate()
                .for_each(|(index, part)| flatten(format!("{key}/{index}"), part, tensors));
        }
        _ => tensors.push((key, info.clone())),
    }
}
