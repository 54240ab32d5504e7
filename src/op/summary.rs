//! An op definition on one line, for messages and `TNR_OpSummary`.

use std::fmt;

use super::{AttrValue, Signature};
use crate::error::joined;
use crate::proto::op_def::{ArgDef, AttrDef};
use crate::proto::{self, OpDef};
use crate::tensor::DType;

/// Works on invalid definitions too, as it is part of their errors.
pub fn summarize(def: &OpDef) -> String {
    let [inputs, outputs] = [&def.input_arg, &def.output_arg].map(|side| joined(side.iter().map(argument), ", "));
    let flags = [
        ("is_commutative", def.is_commutative),
        ("is_aggregate", def.is_aggregate),
        ("is_stateful", def.is_stateful),
        ("allows_uninitialized_input", def.allows_uninitialized_input),
    ];
    let parts = [format!("name={}", def.name), format!("signature={inputs} -> {outputs}")]
        .into_iter()
        .chain(def.attr.iter().map(attribute))
        .chain(flags.iter().filter(|flag| flag.1).map(|(name, _)| format!("{name}=true")));
    format!("Op<{}>", joined(parts, "; "))
}

fn argument(def: &ArgDef) -> String {
    let mut types = match DType(def.r#type) {
        DType::INVALID => format!("{}{}", def.type_attr, def.type_list_attr),
        dtype => dtype.to_string(),
    };
    if !def.number_attr.is_empty() {
        types = format!("{}*{types}", def.number_attr);
    }
    if def.is_ref { format!("{}:Ref({types})", def.name) } else { format!("{}:{types}", def.name) }
}

fn attribute(def: &AttrDef) -> String {
    let spell = |value: &proto::AttrValue| {
        AttrValue::from_proto(value.clone()).map_or("<invalid>".into(), |value| value.to_string())
    };
    let parts = [
        Some(format!("attr={}:{}", def.name, def.r#type)),
        def.default_value.as_ref().map(|value| format!("default={}", spell(value))),
        def.has_minimum.then(|| format!("min={}", def.minimum)),
        def.allowed_values.as_ref().map(|values| format!("allowed={}", spell(values))),
    ];
    joined(parts.into_iter().flatten(), ",")
}

impl fmt::Display for Signature {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&summarize(&self.def))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::op::spec::parse_op;

    #[test]
    fn every_part_has_its_place() {
        let cases = [
            ("NoOp", "Op<name=NoOp; signature= -> >"),
            (
                "Sum; in inputs: N * T; out sum: T; attr N: int >= 1; attr T: {float, int32}; is_commutative; is_aggregate",
                "Op<name=Sum; signature=inputs:N*T -> sum:T; attr=N:int,min=1; attr=T:type,allowed=[DT_FLOAT, DT_INT32]; \
                 is_commutative=true; is_aggregate=true>",
            ),
            (
                "Set; in to: Ref(N * float); in from: L; attr s: {'a'} = 'a'; attr n: list(int) >= 1 = [1, 2]; \
                 attr p: shape = {dim {size: -1}}; allows_uninitialized_input; is_stateful",
                "Op<name=Set; signature=to:Ref(N*float), from:L -> ; attr=s:string,default=\"a\",allowed=[\"a\"]; \
                 attr=n:list(int),default=[1, 2],min=1; attr=p:shape,default=[?]; is_stateful=true; \
                 allows_uninitialized_input=true>",
            ),
        ];
        for (spec, expected) in cases {
            assert_eq!(summarize(&parse_op(spec).unwrap()), expected);
        }
    }
}
