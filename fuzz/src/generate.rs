//! Arbitrary values, and graphs of one op made from its signature alone.

use fastrand::Rng;
use tenrill::error::Result;
use tenrill::op::{AttrKind, AttrValue, Attribute, Attrs, Signature};
use tenrill::proto::node_def::AttrEntry;
use tenrill::proto::{GraphDef, Message, NodeDef, VersionDef};
use tenrill::tensor::{DType, PartialShape, TString, Tensor};

use crate::graphs::FEED;

pub fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

/// Mostly small, and otherwise at the edge of some range.
pub fn integer(random: &mut Rng) -> i64 {
    let edge = 1i64.wrapping_shl(pick(random, &[7, 8, 15, 16, 20, 24, 30, 31, 32, 40, 61, 62, 63]));
    match random.u8(..8) {
        0 => edge,
        1 => edge.wrapping_sub(1),
        2 => edge.wrapping_neg(),
        3 => random.i64(-4..70),
        _ => random.i64(-1..5),
    }
}

pub fn real(random: &mut Rng) -> f64 {
    let special = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, -0.0, 1e-40, 1e-8, 1e30, -1e30, 1e300, 0.5];
    if random.bool() { pick(random, &special) } else { integer(random) as f64 }
}

pub fn dtype(random: &mut Rng) -> DType {
    DType(random.i32(1..24))
}

pub fn shape(random: &mut Rng) -> Vec<usize> {
    let size = random.usize(1..4);
    (0..pick(random, &[0, 0, 1, 1, 1, 2, 2, 3, 4, 4, 5])).map(|_| pick(random, &[size, size, size, 0, 1, 2])).collect()
}

/// The bytes of one plain element.
pub fn element(random: &mut Rng, dtype: DType) -> Vec<u8> {
    match dtype {
        DType::F32 | DType::COMPLEX64 => (real(random) as f32).to_le_bytes().repeat(dtype.size() / 4),
        DType::F64 | DType::COMPLEX128 => real(random).to_le_bytes().repeat(dtype.size() / 8),
        DType::BOOL => vec![random.u8(..2)],
        _ if dtype.is_half() => random.u16(..).to_le_bytes().into(),
        _ => integer(random).to_le_bytes()[..dtype.size()].into(),
    }
}

pub fn tensor(random: &mut Rng, dtype: DType, shape: &[usize]) -> Result<Tensor> {
    let mut tensor = Tensor::zeros(dtype, shape)?;
    if dtype == DType::STRING {
        tensor.values_mut().fill_with(|| TString::new(pick(random, &["", "a", "1.5", "a b,c", "é\u{10ffff}"])));
    } else if dtype.is_plain() {
        let values = [(); 3].map(|()| element(random, dtype));
        tensor.bytes_mut().chunks_mut(dtype.size()).for_each(|place| place.copy_from_slice(&values[random.usize(..3)]));
    }
    Ok(tensor)
}

/// A value for an attribute, or for one item of it.
pub fn item(random: &mut Rng, attribute: &Attribute) -> Result<AttrValue> {
    if let Some(allowed) = &attribute.allowed {
        return Ok(pick(random, allowed.items()));
    }
    Ok(match attribute.kind {
        AttrKind::String => pick(random, &["", "a", "utf-8", "ab,bc->ac", "%s", "SAME", "NCHW"]).into(),
        AttrKind::Int => integer(random).into(),
        AttrKind::Float => (real(random) as f32).into(),
        AttrKind::Bool => random.bool().into(),
        AttrKind::Type => dtype(random).into(),
        AttrKind::Shape => {
            let sizes = Vec::from_iter(shape(random).iter().map(|_| integer(random).max(-1)));
            PartialShape::from_sizes(&sizes)?.into()
        }
        AttrKind::Tensor => {
            let (dtype, shape) = (dtype(random), shape(random));
            tensor(random, dtype, &shape)?.into()
        }
        AttrKind::Func => AttrValue::Unset,
    })
}

pub fn set_attr(node: &mut NodeDef, name: &str, value: &AttrValue) -> Result<()> {
    node.attr.retain(|entry| entry.key != name);
    node.attr.push(AttrEntry { key: name.into(), value: Some(value.to_proto()?) });
    Ok(())
}

/// A constant, or a placeholder that carries its feed, and knows its shape or does not.
pub fn source(random: &mut Rng, name: String, value: Tensor) -> Result<NodeDef> {
    let (op, key) = pick(random, &[("Const", "value"), ("Placeholder", FEED)]);
    let mut node = NodeDef { name, op: op.into(), ..NodeDef::default() };
    set_attr(&mut node, "dtype", &value.dtype().into())?;
    if key == FEED && random.bool() {
        set_attr(&mut node, "shape", &PartialShape::from(value.shape()).into())?;
    }
    set_attr(&mut node, key, &value.into()).map(|()| node)
}

/// An encoded graph of one node of this op, with arbitrary attributes and inputs.
pub fn single_node(random: &mut Rng, signature: &Signature) -> Result<Vec<u8>> {
    let (mut node, mut attrs) = (NodeDef { name: "node".into(), ..NodeDef::default() }, Attrs::default());
    node.op = signature.name().into();
    for attribute in &signature.attributes {
        let is_count = || {
            signature.inputs.iter().chain(&signature.outputs).any(|port| port.count.as_ref() == Some(&attribute.name))
        };
        let least = attribute.minimum.unwrap_or(0).max(0);
        let value = match &attribute.default {
            Some(default) if random.u8(..4) > 0 => default.clone(),
            _ if is_count() => (least + random.i64(0..3)).into(),
            _ if attribute.is_list => {
                let length = least + random.i64(0..5);
                AttrValue::List((0..length).map(|_| item(random, attribute)).collect::<Result<_>>()?)
            }
            _ => item(random, attribute)?,
        };
        set_attr(&mut node, &attribute.name, &value)?;
        attrs.set(&attribute.name, value);
    }
    let (mut nodes, common) = (Vec::new(), shape(random));
    for dtype in tenrill::op::Argument::dtypes(&signature.inputs, &attrs)? {
        let (name, shape) =
            (format!("input{}", nodes.len()), if random.bool() { common.clone() } else { shape(random) });
        let value = tensor(random, dtype.base(), &shape)?;
        node.input.push(name.clone());
        nodes.push(source(random, name, value)?);
    }
    nodes.push(node);
    let versions = Some(VersionDef { producer: 2000, ..VersionDef::default() });
    Ok(GraphDef { node: nodes, versions, ..GraphDef::default() }.encode_to_vec())
}
