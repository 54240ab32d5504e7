//! The rules that an op definition must follow.

use foldhash::HashSet;

use super::{Argument, AttrKind, AttrValue, Attribute, Signature, Types, summarize};
use crate::error::Result;
use crate::proto::OpDef;
use crate::proto::op_def::{ArgDef, AttrDef};
use crate::tensor::DType;

impl Signature {
    /// Validates an op's definition. The error ends with the definition's summary.
    pub fn new(def: OpDef) -> Result<Self> {
        require!(
            is_op_name(&def.name),
            "'{}' is not a valid op name: each part between '>' is ASCII letters, digits and '_', and starts with a \
             capital, unless the name starts with '_'; in {}",
            def.name.escape_debug(),
            summarize(&def)
        )?;
        Self::of_function(def)
    }

    /// As [`Self::new`], but for a function, whose name is free.
    pub fn of_function(def: OpDef) -> Result<Self> {
        let mut signature = Self { def, inputs: Vec::new(), outputs: Vec::new(), attributes: Vec::new() };
        match signature.read_def() {
            Ok(()) => Ok(signature),
            Err(error) => Err(invalid!("{error}; in {signature}")),
        }
    }

    fn read_def(&mut self) -> Result<()> {
        let def = &self.def;
        let arguments = def.input_arg.iter().chain(&def.output_arg).map(|argument| &argument.name);
        let mut seen = HashSet::default();
        for name in def.attr.iter().map(|attr| &attr.name).chain(arguments) {
            require!(seen.insert(name), "the name '{name}' is used twice among attributes, inputs and outputs")?;
        }
        self.attributes = def.attr.iter().map(read_attribute).collect::<Result<_>>()?;
        let read = |side: &str, argument: &ArgDef| {
            read_argument(argument, self).map_err(|error| error.within(format_args!("{side} '{}'", argument.name)))
        };
        let inputs = def.input_arg.iter().map(|argument| read("input", argument)).collect::<Result<_>>()?;
        let outputs = def.output_arg.iter().map(|argument| read("output", argument)).collect::<Result<_>>()?;
        (self.inputs, self.outputs) = (inputs, outputs);
        Ok(())
    }
}

fn is_op_name(name: &str) -> bool {
    let is_word = |part: &str| part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if name.starts_with('_') {
        return name.split('>').all(is_word);
    }
    name.split('>').all(|part| part.starts_with(|first: char| first.is_ascii_uppercase()) && is_word(part))
}

fn read_attribute(def: &AttrDef) -> Result<Attribute> {
    let name = &def.name;
    require!(DType::from_name(name).is_none(), "attribute '{name}' is named like a dtype")?;
    let (kind, is_list) = AttrKind::parse(&def.r#type).ok_or_else(|| {
        let kinds = "string, int, float, bool, type, shape, tensor, func, or a list(...) of one";
        invalid!("attribute '{name}' has the unknown type '{}': expected {kinds}", def.r#type)
    })?;
    let minimum = def.minimum;
    if def.has_minimum {
        require!(is_list || kind == AttrKind::Int, "attribute '{name}' has a minimum, but is not an int or a list")?;
        require!(!is_list || minimum >= 0, "attribute '{name}' is a list with the negative minimum {minimum}")?;
    } else {
        require!(minimum == 0, "attribute '{name}' has the minimum {minimum}, but has_minimum is not set")?;
    }
    let allowed = def.allowed_values.clone().map(AttrValue::from_proto).transpose()?;
    if let Some(allowed) = &allowed {
        let restrictable = matches!(kind, AttrKind::Type | AttrKind::String);
        require!(restrictable, "attribute '{name}' has allowed values, but only types and strings can")?;
        let checked = Attribute::check_type(allowed, kind, true);
        checked.map_err(|error| error.within(format_args!("the allowed values of attribute '{name}'")))?;
    }
    let default = def.default_value.clone().map(AttrValue::from_proto).transpose()?;
    let attribute =
        Attribute { name: name.clone(), kind, is_list, minimum: def.has_minimum.then_some(minimum), allowed, default };
    if let Some(default) = &attribute.default {
        attribute.check(default).map_err(|error| invalid!("the default of {error}"))?;
    }
    Ok(attribute)
}

fn read_argument(def: &ArgDef, signature: &Signature) -> Result<Argument> {
    let attribute = |name: &str, expected: &str| {
        let attribute = signature.attribute(name).ok_or_else(|| invalid!("there is no attribute '{name}'"))?;
        let matches = AttrKind::parse(expected) == Some((attribute.kind, attribute.is_list));
        require!(matches, "attribute '{name}' must have type {expected}").map(|()| attribute)
    };
    let dtype = DType(def.r#type);
    let types = match (dtype, def.type_attr.as_str(), def.type_list_attr.as_str()) {
        (DType::INVALID, "", "") => return Err(invalid!("it has no type, type attribute or type-list attribute")),
        (_, "", "") => {
            require!(!dtype.is_ref(), "{dtype} is a reference type: use {} and set is_ref", dtype.base())?;
            require!(dtype.storage().is_some(), "{} is not a valid dtype", dtype.0)?;
            Types::Fixed(dtype)
        }
        (DType::INVALID, name, "") => Types::Attr(attribute(name, "type")?.name.clone()),
        (DType::INVALID, "", name) => Types::ListAttr(attribute(name, "list(type)")?.name.clone()),
        _ => return Err(invalid!("it must have exactly one of a type, a type attribute and a type-list attribute")),
    };
    let count = Some(def.number_attr.clone()).filter(|name| !name.is_empty());
    if let Some(name) = &count {
        let bounded = attribute(name, "int")?.minimum.is_some_and(|least| least >= 0);
        require!(bounded, "its length, attribute '{name}', must have a minimum of at least 0")?;
        require!(!matches!(types, Types::ListAttr(_)), "a length attribute cannot go with a type list")?;
    }
    Ok(Argument { name: def.name.clone(), types, count, is_ref: def.is_ref })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Code;
    use crate::op::spec;
    use crate::proto::text;

    /// Each case is an input and the words that its error must hold; none if it is valid.
    fn check<T>(cases: &[(&str, &str)], attempt: impl Fn(&str) -> Result<T>) {
        for &(input, expected) in cases {
            match attempt(input) {
                Ok(_) => assert_eq!(expected, "", "accepted {input}"),
                Err(error) => {
                    assert!(!expected.is_empty() && error.message().contains(expected), "{input}: {error}");
                    assert_eq!(error.code(), Code::InvalidArgument);
                }
            }
        }
    }

    fn definition(fields: &str) -> Result<Signature> {
        Signature::new(text::parse(&format!("name: 'Test' {fields}")).unwrap())
    }

    #[test]
    fn names() {
        let valid = ["A", "MatMul", "Foo_Bar", "Conv2D", "Addons>GatherTree", "A>B>C", "_", "_internal", "_Send"];
        let invalid =
            ["", "matMul", "7up", "Foo-Bar", "Foo Bar", "Foo>", ">Foo", "Foo>bar", "A>>B", "Über", "Café", "_é"];
        let cases = valid.map(|name| (name, "")).into_iter().chain(invalid.map(|name| (name, "not a valid op name")));
        check(&cases.collect::<Vec<_>>(), |name| Signature::new(OpDef { name: name.into(), ..OpDef::default() }));
    }

    #[test]
    fn repeated_names() {
        let cases = [
            ("attr {name: 'a' type: 'int'} attr {name: 'a' type: 'bool'}", "'a' is used twice"),
            ("attr {name: 'a' type: 'int'} input_arg {name: 'a' type: DT_BOOL}", "'a' is used twice"),
            ("attr {name: 'a' type: 'int'} output_arg {name: 'a' type: DT_BOOL}", "'a' is used twice"),
            ("input_arg {name: 'a' type: DT_BOOL} input_arg {name: 'a' type: DT_BOOL}", "'a' is used twice"),
            ("input_arg {name: 'a' type: DT_BOOL} output_arg {name: 'a' type: DT_BOOL}", "'a' is used twice"),
            ("input_arg {name: 'a' type: DT_BOOL} output_arg {name: 'A' type: DT_BOOL}", ""),
        ];
        check(&cases, definition);
    }

    #[test]
    fn attribute_names_and_types() {
        let named = [
            ("float", "named like a dtype"),
            ("float32", "named like a dtype"),
            ("int32_ref", "named like"),
            ("T", ""),
        ];
        check(&named, |name| definition(&format!("attr {{name: '{name}' type: 'int'}}")));
        let typed = |kind: &str| definition(&format!("attr {{name: 'a' type: '{kind}'}}"));
        for kind in ["string", "int", "float", "bool", "type", "shape", "tensor", "func"] {
            check(&[(kind, ""), (&format!("list({kind})"), "")], typed);
        }
        let unknown = ["", "int32", "list", "list()", "list(int", "list(int))", "list(list(int))", "int ", "List(int)"];
        check(&unknown.map(|kind| (kind, "unknown type")), typed);
    }

    #[test]
    fn minimums_allowed_values_and_defaults() {
        let cases = [
            ("type: 'int' has_minimum: true minimum: -5", ""),
            ("type: 'list(shape)' has_minimum: true", ""),
            ("type: 'float' has_minimum: true", "not an int or a list"),
            ("type: 'list(int)' has_minimum: true minimum: -1", "negative minimum -1"),
            ("type: 'int' minimum: 3", "has_minimum is not set"),
            ("type: 'type' allowed_values {list {type: DT_BOOL}}", ""),
            ("type: 'list(string)' allowed_values {list {s: 'x'}}", ""),
            ("type: 'type' allowed_values {list {s: 'x'}}", "expected list(type), but got list(string)"),
            ("type: 'string' allowed_values {s: 'x'}", "expected list(string), but got string"),
            ("type: 'type' allowed_values {list {type: DT_BOOL_REF}}", "reference type"),
            ("type: 'int' allowed_values {list {i: 1}}", "only types and strings"),
            ("type: 'list(int)' default_value {list {}}", ""),
            ("type: 'list(int)' default_value {}", ""),
            ("type: 'int' default_value {}", "expected int, but got no value"),
            ("type: 'int' default_value {s: 'x'}", "the default of attribute 'a': expected int, but got string"),
            ("type: 'int' has_minimum: true minimum: 2 default_value {i: 1}", "value 1 is below the minimum 2"),
            ("type: 'string' allowed_values {list {s: 'x'}} default_value {s: 'y'}", "not among the allowed"),
        ];
        check(&cases, |fields| definition(&format!("attr {{name: 'a' {fields}}}")));
    }

    #[test]
    fn arguments() {
        let attrs = "attr {name: 'T' type: 'type'} attr {name: 'L' type: 'list(type)'} attr {name: 'Free' type: 'int'}
            attr {name: 'N' type: 'int' has_minimum: true} attr {name: 'Low' type: 'int' has_minimum: true minimum: -1}";
        let cases = [
            ("type: DT_FLOAT", ""),
            ("type_attr: 'T' is_ref: true", ""),
            ("type_list_attr: 'L'", ""),
            ("type: DT_FLOAT number_attr: 'N'", ""),
            ("type_attr: 'T' number_attr: 'N'", ""),
            ("", "has no type"),
            ("number_attr: 'N'", "has no type"),
            ("type: DT_FLOAT type_attr: 'T'", "exactly one"),
            ("type: DT_FLOAT type_list_attr: 'L'", "exactly one"),
            ("type_attr: 'T' type_list_attr: 'L'", "exactly one"),
            ("type_attr: 'U'", "no attribute 'U'"),
            ("type_list_attr: 'U'", "no attribute 'U'"),
            ("type: DT_FLOAT number_attr: 'U'", "no attribute 'U'"),
            ("type_attr: 'L'", "'L' must have type type"),
            ("type_list_attr: 'T'", "'T' must have type list(type)"),
            ("type: DT_FLOAT number_attr: 'T'", "'T' must have type int"),
            ("type: DT_FLOAT number_attr: 'Free'", "minimum of at least 0"),
            ("type: DT_FLOAT number_attr: 'Low'", "minimum of at least 0"),
            ("type_list_attr: 'L' number_attr: 'N'", "cannot go with a type list"),
            ("type: DT_FLOAT_REF", "set is_ref"),
        ];
        for side in ["input_arg", "output_arg"] {
            check(&cases, |fields| definition(&format!("{attrs} {side} {{name: 'x' {fields}}}")));
        }
    }

    #[test]
    fn values() {
        let cases = [
            ("int => i: -1", ""),
            ("int => f: 1", "expected int, but got float"),
            ("int => list {i: 1}", "expected int, but got list(int)"),
            ("list(int) => i: 1", "expected list(int), but got int"),
            ("list(int) => list {i: 1 s: 'x'}", "expected list(int), but got list(string)"),
            ("type => type: DT_INVALID", "not a valid dtype"),
            ("list(type) => list {type: DT_INT32_REF}", "reference type"),
            ("int >= 2 => i: 2", ""),
            ("int >= 2 => i: 1", "value 1 is below the minimum 2"),
            ("list(float) >= 2 => list {f: [1, 2]}", ""),
            ("list(float) >= 2 => list {f: 1}", "length 1 is below the minimum 2"),
            ("{float, int32} => type: DT_INT32", ""),
            ("{float, int32} => type: DT_BOOL", "bool is not among the allowed values: float, int32"),
            ("list({float, int32}) => list {type: [DT_FLOAT, DT_HALF]}", "half is not among the allowed values"),
            ("{'SAME', 'VALID'} => s: 'SAME'", ""),
            ("{'SAME', 'VALID'} => s: 'same'", r#""same" is not among the allowed values: "SAME", "VALID""#),
        ];
        check(&cases, |case| {
            let (declared, value) = case.split_once(" => ").unwrap();
            let signature = Signature::new(spec::parse_op(&format!("Test; attr a: {declared}")).unwrap()).unwrap();
            signature.attributes[0].check(&AttrValue::from_proto(text::parse(value).unwrap())?)
        });
    }
}
