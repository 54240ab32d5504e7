//! Arithmetic on a run's tensors, computed by Tenrill's own ops.
//!
//! ```text
//! expression = operand { operator operand }
//! operand    = { "-" | "~" } primary { "[" slice "]" }
//! primary    = "`" tensor [ "[" number "]" ] "`" | number | JSON array | op "(" expressions ")" | "(" expression ")"
//! ```

use serde_json::Value as Json;
use tenrill::error::{Error, Result, suggestions};
use tenrill::op::OpType;
use tenrill::tensor::{DType, Tensor};

use super::record::Record;
use super::slice::slice;
use crate::compute::{cast, compute};
use crate::values::json;

const MOST_DEPTH: usize = 100;
const SIGN: u8 = 6;

/// Each symbol, its op, and how tightly it binds. A symbol comes before those that it starts with.
const OPERATORS: [(&str, &str, u8); 16] = [
    ("**", "Pow", 7),
    ("//", "FloorDiv", 5),
    ("*", "Mul", 5),
    ("/", "RealDiv", 5),
    ("%", "FloorMod", 5),
    ("@", "BatchMatMulV2", 5),
    ("+", "AddV2", 4),
    ("-", "Sub", 4),
    ("<=", "LessEqual", 3),
    (">=", "GreaterEqual", 3),
    ("==", "Equal", 3),
    ("!=", "NotEqual", 3),
    ("<", "Less", 3),
    (">", "Greater", 3),
    ("&", "LogicalAnd", 2),
    ("|", "LogicalOr", 1),
];

pub fn evaluate(text: &str, record: &Record) -> Result<Tensor> {
    let mut parser = Parser { rest: text, record, depth: 0 };
    let value = parser.expression(0)?;
    if parser.rest.trim().is_empty() { value.tensor(None) } else { Err(parser.expected("an operator")) }
}

enum Operand {
    Tensor(Tensor),
    /// It takes the dtype of the tensors beside it.
    Literal(Json),
}

impl Operand {
    fn dtype(&self) -> Option<DType> {
        if let Self::Tensor(tensor) = self { Some(tensor.dtype()) } else { None }
    }

    fn tensor(&self, dtype: Option<DType>) -> Result<Tensor> {
        match (self, dtype) {
            (Self::Tensor(tensor), _) => Ok(tensor.clone()),
            (Self::Literal(literal), Some(dtype)) => json::tensor(literal, "", dtype),
            (Self::Literal(literal), None) => {
                let is_whole = !literal.to_string().contains(['.', 'e', '"']);
                self.tensor(Some(DType::I64))
                    .ok()
                    .filter(|_| is_whole)
                    .map_or_else(|| self.tensor(Some(DType::F64)), Ok)
            }
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
    record: &'a Record,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn expected(&self, what: &str) -> Error {
        invalid!("syntax error: expected {what} at '{:.20}'", self.rest.trim())
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.rest.trim_start().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    /// The text before `end`, which is eaten too.
    fn until(&mut self, end: char) -> Result<&'a str> {
        let (text, rest) = self.rest.split_once(end).ok_or_else(|| self.expected(&format!("a closing {end}")))?;
        self.rest = rest;
        Ok(text)
    }

    /// Reads the operators that bind at least as tightly as `least`.
    fn expression(&mut self, least: u8) -> Result<Operand> {
        require!(self.depth < MOST_DEPTH, "the expression nests more than {MOST_DEPTH} deep")?;
        self.depth += 1;
        let mut left = self.operand()?;
        while let Some(&(symbol, op, binding)) =
            OPERATORS.iter().find(|operator| self.rest.trim_start().starts_with(operator.0))
            && binding >= least
        {
            self.eat(symbol);
            left = call(op, vec![left, self.expression(if op == "Pow" { SIGN } else { binding + 1 })?])?;
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Result<Operand> {
        if self.eat("~") {
            return call("LogicalNot", vec![self.expression(SIGN)?]);
        }
        if self.eat("-") {
            return match self.expression(SIGN)? {
                Operand::Literal(Json::Number(number)) if !number.to_string().starts_with('-') => {
                    json::parse(&format!("-{number}")).map(Operand::Literal)
                }
                other => call("Neg", vec![other]),
            };
        }
        let mut value = self.primary()?;
        while self.eat("[") {
            value = Operand::Tensor(slice(&value.tensor(None)?, self.until(']')?)?);
        }
        Ok(value)
    }

    fn primary(&mut self) -> Result<Operand> {
        if self.eat("`") {
            let name = self.until('`')?;
            let numbered = name
                .strip_suffix(']')
                .and_then(|rest| rest.split_once('['))
                .and_then(|(name, number)| Some((name, number.parse().ok()?)));
            let (name, number) = numbered.map_or((name, None), |(name, number)| (name, Some(number)));
            return self.record.value_of(name, number)?.entry.value().map(Operand::Tensor);
        }
        if self.eat("(") {
            let inner = self.expression(0)?;
            return if self.eat(")") { Ok(inner) } else { Err(self.expected("a closing )")) };
        }
        let text = self.rest.trim_start();
        if text.starts_with('[') {
            let mut values = serde_json::Deserializer::from_str(text).into_iter();
            let array = values.next().and_then(Result::ok).ok_or_else(|| self.expected("an array of numbers"))?;
            self.rest = &text[values.byte_offset()..];
            return Ok(Operand::Literal(array));
        }
        let is_number = text.starts_with(|first: char| first.is_ascii_digit() || first == '.');
        let is_exponent_sign =
            |at: usize, letter| is_number && matches!(letter, '+' | '-') && text[..at].ends_with(['e', 'E']);
        let end = text.char_indices().find(|&(at, letter)| {
            !(letter.is_alphanumeric() || matches!(letter, '.' | '_') || is_exponent_sign(at, letter))
        });
        let (word, rest) = text.split_at(end.map_or(text.len(), |end| end.0));
        let name = word.trim_start_matches("np.").trim_start_matches("tf.");
        if let Some(arguments) = rest.strip_prefix('(').filter(|_| !word.is_empty()) {
            self.rest = arguments;
            return call(name, self.arguments()?);
        }
        let number = name.parse::<f64>().map_err(|_| self.expected("a `tensor` in backticks, a number or a call"))?;
        self.rest = rest;
        let inexact = || if number.is_finite() { number.into() } else { name.into() };
        Ok(Operand::Literal(name.parse::<i64>().map_or_else(|_| inexact(), Json::from)))
    }

    fn arguments(&mut self) -> Result<Vec<Operand>> {
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() && !self.eat(",") {
                return Err(self.expected("a comma or a closing )"));
            }
            self.eat("axis=");
            arguments.push(self.expression(0)?);
        }
        Ok(arguments)
    }
}

/// An op by its name in any style: `IsNan`, `is_nan` or `isnan`.
fn find_op(name: &str) -> Result<&'static OpType> {
    let plain = |name: &str| name.trim_start_matches("reduce_").replace('_', "").to_lowercase();
    let (wanted, runnable) = (plain(if name == "where" { "SelectV2" } else { name }), || {
        tenrill::ops::registry().implementations().map(|op| op.name)
    });
    let found = runnable().find(|op| plain(op) == wanted);
    let found = found.ok_or_else(|| error!(NotFound, "there is no op '{name}'{}", suggestions(name, runnable())))?;
    tenrill::ops::registry().get(found).map(|op| &**op)
}

/// Applies an op, or casts to the dtype of that name.
fn call(name: &str, operands: Vec<Operand>) -> Result<Operand> {
    if let (Some(dtype), [value]) = (DType::from_name(name), &operands[..]) {
        return cast(&value.tensor(None)?, dtype).map(Operand::Tensor);
    }
    let op = find_op(name)?;
    let type_of = |index: usize| op.signature.inputs.get(index).map(|input| input.attributes().last());
    let dtype_beside = |index: usize| {
        (0..operands.len()).filter(|&other| type_of(other) == type_of(index)).find_map(|other| operands[other].dtype())
    };
    // A literal that does not fit its neighbours, such as 0.5 among integers, keeps its own dtype.
    let typed =
        |(index, operand): (usize, &Operand)| operand.tensor(dtype_beside(index)).or_else(|_| operand.tensor(None));
    let mut inputs = operands.iter().enumerate().map(typed).collect::<Result<Vec<_>>>()?;

    let alike = Vec::from_iter((0..inputs.len()).filter(|&index| type_of(index) == type_of(0)));
    if let Some(dtype) = common_dtype(op, &Vec::from_iter(alike.iter().map(|&index| inputs[index].dtype()))) {
        alike.into_iter().try_for_each(|index| cast(&inputs[index], dtype).map(|cast| inputs[index] = cast))?;
    }
    if let ([value], [_, second]) = (&inputs[..], &op.signature.inputs[..]) {
        let (axes, value) = (0..value.rank() as i32, value.clone());
        inputs = match second.name.as_str() {
            "reduction_indices" => vec![value, Tensor::vector(&Vec::from_iter(axes))?],
            "perm" => vec![value, Tensor::vector(&Vec::from_iter(axes.rev()))?],
            "dimension" => vec![value.window(0, &[value.len()]), Tensor::scalar(0)?],
            _ => vec![value],
        };
    }
    compute(op.name(), &Vec::from_iter(&inputs), &[]).map(Operand::Tensor)
}

/// What the operands that must be alike are cast to, if anything. As in NumPy, integers are summed in 64 bits, and
/// become floats when they meet another dtype, or an op that is not for integers.
fn common_dtype(op: &OpType, dtypes: &[DType]) -> Option<DType> {
    let (&first, typed_by) = (dtypes.first()?, op.signature.inputs.first()?.attributes().last());
    let is_allowed = typed_by
        .and_then(|name| op.signature.attribute(name))
        .is_none_or(|attribute| attribute.check(&first.into()).is_ok());
    match op.name() {
        _ if dtypes.iter().any(|&dtype| dtype != first) => Some(DType::F64),
        _ if !first.is_integer() && first != DType::BOOL => None,
        "Sum" | "Prod" | "Cumsum" => Some(DType::I64),
        name => (matches!(name, "RealDiv" | "Mean") || !is_allowed).then_some(DType::F64),
    }
}
