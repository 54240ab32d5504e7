//! The formula behind a tensor, such as `sin(x * 2.0) + b`.

use super::{Graph, Node, Port};
use crate::error::{Result, joined};
use crate::op::TensorAttr;
use crate::tensor::{Tensor, element_count};

/// A graph that shares its values has a formula of exponential length, so past this many ops it shows names.
const MOST_OPS: usize = 10_000;
const MOST_DEPTH: usize = 128;
/// A constant of more elements shows as its name.
const MOST_ELEMENTS: usize = 16;

/// How tightly an expression holds together.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Logic,
    Comparison,
    Sum,
    Product,
    Sign,
    Power,
    Atom,
}

fn operator(op: &str) -> Option<(&'static str, Binding)> {
    Some(match op {
        "LogicalAnd" => ("&&", Binding::Logic),
        "LogicalOr" => ("||", Binding::Logic),
        "Equal" => ("==", Binding::Comparison),
        "NotEqual" => ("!=", Binding::Comparison),
        "Less" => ("<", Binding::Comparison),
        "LessEqual" => ("<=", Binding::Comparison),
        "Greater" => (">", Binding::Comparison),
        "GreaterEqual" => (">=", Binding::Comparison),
        "Add" | "AddV2" | "BiasAdd" => ("+", Binding::Sum),
        "Sub" => ("-", Binding::Sum),
        "Mul" => ("*", Binding::Product),
        "Div" | "RealDiv" => ("/", Binding::Product),
        "FloorMod" => ("%", Binding::Product),
        "Pow" => ("**", Binding::Power),
        _ => return None,
    })
}

impl Graph {
    /// With `names_only`, constants show as their names. So do the tensors that are `depth` ops back.
    pub fn formula(&self, port: Port, names_only: bool, depth: usize) -> Result<String> {
        self.fact(port)?;
        Ok(Speller { graph: self, names_only, ops_left: MOST_OPS }.spell(port, depth.min(MOST_DEPTH)).0)
    }
}

struct Speller<'a> {
    graph: &'a Graph,
    names_only: bool,
    ops_left: usize,
}

impl Speller<'_> {
    /// Looks past the ops that only pass a value on.
    fn origin(&self, mut port: Port) -> Port {
        for _ in 0..MOST_DEPTH {
            let node = self.graph.node(port.node);
            match (node.op.name(), node.inputs.get(port.index as usize)) {
                ("Identity" | "IdentityN" | "ReadVariableOp", Some(&input)) => port = input,
                _ => break,
            }
        }
        port
    }

    fn spell(&mut self, named: Port, depth: usize) -> (String, Binding) {
        let port = self.origin(named);
        let node = self.graph.node(port.node);
        let op = node.op.name();
        if let Some(value) = small_constant(node).filter(|_| !self.names_only) {
            let text = value.to_string();
            let binding = if text.starts_with('-') { Binding::Sign } else { Binding::Atom };
            return (text, binding);
        }
        // A `Merge` may close a loop.
        if depth == 0 || self.ops_left == 0 || node.inputs.is_empty() || op == "Merge" {
            return (self.graph.tensor_name(port).to_string(), Binding::Atom);
        }
        self.ops_left -= 1;
        let mut operand =
            |input: usize, holds: &dyn Fn(Binding) -> bool| match self.spell(node.inputs[input], depth - 1) {
                (text, binding) if holds(binding) => text,
                (text, _) => format!("({text})"),
            };
        match (op, operator(op)) {
            ("Neg", _) => (format!("-{}", operand(0, &|inner| inner > Binding::Sign)), Binding::Sign),
            (_, Some((symbol, outer))) => {
                let chains = matches!(outer, Binding::Sum | Binding::Product);
                let left = operand(0, &|inner| inner > outer || (chains && inner == outer));
                (format!("{left} {symbol} {}", operand(1, &|inner| inner > outer)), outer)
            }
            _ => (self.call(node, port.index, depth), Binding::Atom),
        }
    }

    /// The attributes shown are those that the op defines, and that differ from their defaults.
    fn call(&mut self, node: &Node, output: u32, depth: usize) -> String {
        let mut arguments = Vec::from_iter(node.inputs.iter().map(|&input| self.spell(input, depth - 1).0));
        let signature = &node.op.signature;
        for attribute in signature.attributes.iter().filter(|attribute| !signature.is_implied(&attribute.name)) {
            let value = node.attrs.find(&attribute.name).filter(|&value| Some(value) != attribute.default.as_ref());
            arguments.extend(value.map(|value| format!("{}: {value}", attribute.name)));
        }
        let selector = if node.outputs.len() > 1 { format!("[{output}]") } else { String::new() };
        format!("{}({}){selector}", snake_case(node.op.name()), joined(arguments, ", "))
    }
}

fn small_constant(node: &Node) -> Option<&Tensor> {
    let constant: &TensorAttr = node.attrs.get("value").ok().filter(|_| node.op.name() == "Const")?;
    (element_count(&constant.dtype_and_shape().ok()?.1).ok()? <= MOST_ELEMENTS).then(|| constant.value().ok())?
}

fn snake_case(op: &str) -> String {
    let (mut words, mut follows_small) = (String::new(), false);
    for letter in op.chars() {
        words.extend((follows_small && letter.is_ascii_uppercase()).then_some('_'));
        words.push(letter.to_ascii_lowercase());
        follows_small = letter.is_ascii_lowercase();
    }
    words
}
