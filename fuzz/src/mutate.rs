//! Changes that keep a graph nearly valid, so that it gets past the decoder and into the kernels.

use fastrand::Rng;
use tenrill::error::Result;
use tenrill::op::{AttrValue, Attrs, TensorAttr};
use tenrill::proto::{self, FunctionDef, GraphDef, Message, MetaGraphDef, NodeDef, SavedModel};
use tenrill::tensor::{DType, TString, Tensor};

use crate::contained;
use crate::generate::{self, pick};
use crate::graphs::FEED;

pub fn mutate_bytes(bytes: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    let (at, from) = (random.usize(..=bytes.len()), random.usize(..=bytes.len()));
    let [place, piece] = [at, from].map(|start| start..bytes.len().min(start + random.usize(1..9)));
    let (place, new) = match random.u8(..6) {
        0 => (at..bytes.len(), Vec::new()),
        1 => (place, Vec::new()),
        2 => (at..at, bytes[piece].to_vec()),
        3 => (place, generate::integer(random).to_string().into()),
        4 => (place.clone(), generate::integer(random).to_le_bytes()[..place.len()].into()),
        _ => (at..bytes.len().min(at + 1), vec![random.u8(..)]),
    };
    bytes.splice(place, new);
    bytes
}

pub fn mutate_saved_model(bytes: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let mut model: SavedModel = proto::decode("", bytes).ok()?;
    let mut meta: MetaGraphDef = proto::decode("", model.meta_graphs.pop()?).ok()?;
    meta.graph_def = mutate_graph(&meta.graph_def, random)?.into();
    model.meta_graphs.push(meta.encode_to_vec().into());
    Some(model.encode_to_vec())
}

/// Changes the nodes of an encoded GraphDef, or those of one of its functions.
pub fn mutate_graph(bytes: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let mut graph: GraphDef = proto::decode("", bytes).ok()?;
    let functions = graph.library.as_mut().map_or(&mut [][..], |library| &mut library.function);
    match random.choice(functions).filter(|_| random.bool()) {
        Some(encoded) => {
            let mut function: FunctionDef = proto::decode("", encoded.clone()).ok()?;
            mutate_nodes(&mut function.node_def, random);
            *encoded = function.encode_to_vec().into();
        }
        None => mutate_nodes(&mut graph.node, random),
    }
    Some(graph.encode_to_vec())
}

fn mutate_nodes(nodes: &mut [NodeDef], random: &mut Rng) {
    for _ in 0..if nodes.is_empty() { 0 } else { random.u8(1..3) } {
        let index = random.usize(..nodes.len());
        contained(|| match (random.u8(..12), value_of(&nodes[index])) {
            (0..3, Some(value)) => replace_size(nodes, &value, random),
            (3, Some(value)) => replace_dtype(nodes, value.dtype(), random),
            (_, Some(value)) => set_value(&mut nodes[index], mutate_tensor(&value, random)?, random),
            (0, None) => {
                let inputs = Vec::from_iter(nodes.iter().flat_map(|node| node.input.clone()));
                random.choice(&mut nodes[index].input).into_iter().for_each(|input| *input = pick(random, &inputs));
                Ok(())
            }
            (_, None) => mutate_attr(&mut nodes[index], random),
        });
    }
}

fn attrs_of(node: &NodeDef) -> Result<Attrs> {
    Attrs::from_protos(node.attr.iter().map(|entry| (entry.key.clone(), entry.value.clone())))
}

/// The value of a constant, or the feed of a placeholder.
fn value_of(node: &NodeDef) -> Option<Tensor> {
    contained(|| attrs_of(node)?.get::<&TensorAttr>(if node.op == "Const" { "value" } else { FEED })?.value().cloned())
}

fn set_value(node: &mut NodeDef, value: Tensor, random: &mut Rng) -> Result<()> {
    // Larger ones would not fit the fuzzer's inputs.
    if value.byte_len() <= 32 << 10 {
        *node = NodeDef { input: node.input.clone(), ..generate::source(random, node.name.clone(), value)? };
    }
    Ok(())
}

/// The tensor's elements, cut short or repeated.
fn resized(value: &Tensor, shape: &[usize]) -> Result<Tensor> {
    let mut tensor = Tensor::zeros(value.dtype(), shape)?;
    if value.dtype().is_plain() {
        tensor.bytes_mut().iter_mut().zip(value.bytes().iter().cycle()).for_each(|(new, old)| *new = *old);
    } else if value.dtype() == DType::STRING {
        let texts = value.values::<TString>().iter().cycle();
        tensor.values_mut::<TString>().iter_mut().zip(texts).for_each(|(new, old)| new.clone_from(old));
    }
    Ok(tensor)
}

fn any_size(random: &mut Rng) -> usize {
    if random.bool() { random.usize(..3) } else { generate::integer(random).unsigned_abs() as usize }
}

fn mutate_tensor(value: &Tensor, random: &mut Rng) -> Result<Tensor> {
    let (mut shape, dtype) = (value.shape().to_vec(), value.dtype());
    let axis = random.usize(..=shape.len());
    match random.u8(..if dtype.is_float() { 5 } else { 12 }) {
        0 => shape.insert(axis, any_size(random)),
        1 if axis < shape.len() => _ = shape.remove(axis),
        2 if axis < shape.len() => shape[axis] = any_size(random),
        3 => return generate::tensor(random, dtype, &shape),
        _ => {}
    }
    let mut changed = resized(value, &shape)?;
    if shape == value.shape() && !changed.is_empty() {
        let at = random.usize(..changed.len());
        if dtype == DType::STRING {
            let text = &mut changed.values_mut::<TString>()[at];
            *text = TString::new(mutate_bytes(text, random));
        } else if dtype.is_plain() {
            changed.bytes_mut()[at * dtype.size()..][..dtype.size()].copy_from_slice(&generate::element(random, dtype));
        }
    }
    Ok(changed)
}

/// Changes one of `example`'s sizes wherever it stands, so that shapes which agreed still do.
fn replace_size(nodes: &mut [NodeDef], example: &Tensor, random: &mut Rng) -> Result<()> {
    let (old, new) = (random.choice(example.shape()).copied(), any_size(random));
    for node in nodes {
        let Some(value) = value_of(node) else { continue };
        let shape = Vec::from_iter(value.shape().iter().map(|&size| if Some(size) == old { new } else { size }));
        if shape != value.shape() {
            set_value(node, resized(&value, &shape)?, random)?;
        }
    }
    Ok(())
}

fn replace_dtype(nodes: &mut [NodeDef], old: DType, random: &mut Rng) -> Result<()> {
    let new = if old == DType::I32 && random.bool() { DType::I64 } else { generate::dtype(random) };
    for node in nodes {
        if let Some(value) = value_of(node).filter(|value| value.dtype() == old) {
            let same = value.to_integers().and_then(|numbers| Tensor::from_integers(new, value.shape(), numbers));
            set_value(node, same.or_else(|_| generate::tensor(random, new, value.shape()))?, random)?;
        }
        for (name, _) in attrs_of(node)?.iter().filter(|attr| *attr.1 == AttrValue::Type(old)) {
            generate::set_attr(node, name, &new.into())?;
        }
    }
    Ok(())
}

fn mutate_attr(node: &mut NodeDef, random: &mut Rng) -> Result<()> {
    let op = tenrill::ops::registry().get(&node.op)?;
    let free = Vec::from_iter(op.signature.attributes.iter().filter(|attr| !op.signature.is_implied(&attr.name)));
    let Some(attribute) = random.choice(free) else { return Ok(()) };
    let old = attrs_of(node)?.iter().find(|attr| attr.0 == attribute.name).map(|attr| attr.1.clone());
    let item = generate::item(random, attribute)?;
    let new = match old.or_else(|| attribute.default.clone()) {
        Some(AttrValue::String(text)) if attribute.allowed.is_none() => {
            AttrValue::String(mutate_bytes(&text, random).into())
        }
        Some(AttrValue::List(mut items)) => {
            let at = random.usize(..=items.len());
            let (removed, added) = pick(random, &[(1, 1), (1, 1), (1, 1), (0, 1), (1, 0)]);
            items.splice(at..items.len().min(at + removed), std::iter::repeat_n(item, added));
            AttrValue::List(items)
        }
        _ => item,
    };
    generate::set_attr(node, &attribute.name, &new)
}
