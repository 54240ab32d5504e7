//! The text form of op definitions.
//!
//! ```text
//! op        = Name { ";" ( "in" argument | "out" argument | "attr" attribute | "deprecated" version | flag ) }
//! argument  = name ":" ( types | "Ref(" types ")" )
//! types     = [ length-attribute "*" ] ( dtype | attribute-name )
//! attribute = name ":" ( kind | "list(" kind ")" ) [ ">=" minimum ] [ "=" default ]
//! kind      = "string" | "int" | ... | type-group | "{" quoted strings, or dtypes and type-groups "}"
//! ```
//!
//! Arguments and attributes are spelt as in TensorFlow's `REGISTER_OP`; a default is protobuf text.

use super::{AttrKind, AttrValue, Signature};
use crate::error::{Error, Result};
use crate::proto::op_def::{ArgDef, AttrDef};
use crate::proto::{self, OpDef, OpDeprecation};
use crate::tensor::{DType, PartialShape};

const REAL_TYPES: &str = "float double int32 uint8 int16 int8 int64 bfloat16 uint16 half uint32 uint64";
const QUANTIZED_TYPES: &str = "qint8 quint8 qint32 qint16 quint16";
const NUMBER_TYPES: &str = "float double int32 uint8 int16 int8 complex64 int64 qint8 quint8 qint32 bfloat16 qint16 \
                            quint16 uint16 complex128 half uint32 uint64";

/// Reads a definition. [`super::Signature::new`] then says whether it is valid.
pub fn parse_op(text: &str) -> Result<OpDef> {
    let (name, clauses) = text.split_at(text.find(';').unwrap_or(text.len()));
    let mut def = OpDef { name: name.trim().to_owned(), ..OpDef::default() };
    let mut scanner = Scanner(clauses);
    while scanner.eat(";") {
        match scanner.word()? {
            "in" => scanner.clause(&mut def, Clause::Input)?,
            "out" => scanner.clause(&mut def, Clause::Output)?,
            "attr" => scanner.clause(&mut def, Clause::Attribute)?,
            "deprecated" => {
                def.deprecation =
                    Some(OpDeprecation { version: scanner.parsed("a version")?, explanation: String::new() })
            }
            "is_commutative" => def.is_commutative = true,
            "is_aggregate" => def.is_aggregate = true,
            "is_stateful" => def.is_stateful = true,
            "allows_uninitialized_input" => def.allows_uninitialized_input = true,
            "is_distributed_communication" => def.is_distributed_communication = true,
            other => return Err(invalid!("'{other}' does not start a clause of an op definition")),
        }
    }
    if !scanner.0.trim().is_empty() {
        return Err(scanner.expected("';' or the end"));
    }
    Ok(with_type_lists(def))
}

#[derive(Clone, Copy)]
pub enum Clause {
    Input,
    Output,
    Attribute,
}

/// Adds the one argument or attribute that `text` spells. [`finish`] comes after the last.
pub fn add_clause(def: &mut OpDef, clause: Clause, text: &str) -> Result<()> {
    let mut scanner = Scanner(text);
    let read = scanner
        .clause(def, clause)
        .and_then(|()| if scanner.0.trim().is_empty() { Ok(()) } else { Err(scanner.expected("the end")) });
    read.map_err(|error| error.within(format_args!("in {text:?}")))
}

/// Reads values for a signature's attributes, spelt as defaults are: `strides = [1, 2, 2, 1], padding = 'SAME'`.
pub fn parse_attrs<'a>(signature: &Signature, text: &'a str) -> Result<Vec<(&'a str, AttrValue)>> {
    let (mut scanner, mut attrs) = (Scanner(text), Vec::new());
    while !scanner.0.trim().is_empty() {
        if !attrs.is_empty() {
            scanner.expect(",")?;
        }
        let name = scanner.word()?;
        let attribute =
            signature.attribute(name).ok_or_else(|| invalid!("there is no attribute '{name}' in {signature}"))?;
        scanner.expect("=")?;
        attrs.push((name, scanner.value(attribute.kind, attribute.is_list)?));
    }
    Ok(attrs)
}

/// Ends a definition that came clause by clause. As in TensorFlow, a list argument has at least one tensor unless
/// its attribute says otherwise.
pub fn finish(def: OpDef) -> OpDef {
    let mut def = with_type_lists(def);
    for attr in def.attr.iter_mut().filter(|attr| !attr.has_minimum) {
        if def
            .input_arg
            .iter()
            .chain(&def.output_arg)
            .any(|list| [&list.number_attr, &list.type_list_attr].contains(&&attr.name))
        {
            (attr.has_minimum, attr.minimum) = (true, 1);
        }
    }
    def
}

/// Only once the attributes are known can an argument's be told to be a list of types.
fn with_type_lists(mut def: OpDef) -> OpDef {
    for argument in def.input_arg.iter_mut().chain(&mut def.output_arg) {
        if def.attr.iter().any(|attr| attr.name == argument.type_attr && attr.r#type == "list(type)") {
            argument.type_list_attr = std::mem::take(&mut argument.type_attr);
        }
    }
    def
}

/// The text that is still to be read.
struct Scanner<'a>(&'a str);

impl<'a> Scanner<'a> {
    fn clause(&mut self, def: &mut OpDef, clause: Clause) -> Result<()> {
        match clause {
            Clause::Input => self.argument().map(|input| def.input_arg.push(input)),
            Clause::Output => self.argument().map(|output| def.output_arg.push(output)),
            Clause::Attribute => self.attribute().map(|attribute| def.attr.push(attribute)),
        }
    }

    fn expected(&self, what: &str) -> Error {
        invalid!("expected {what} at '{}'", self.0.trim_start().chars().take(30).collect::<String>())
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.0.trim_start().strip_prefix(symbol).map(|rest| self.0 = rest).is_some()
    }

    fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("'{symbol}'"))) }
    }

    /// A name or a number.
    fn word(&mut self) -> Result<&'a str> {
        let text = self.0.trim_start();
        let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"_.+-".contains(c)).unwrap_or(text.len());
        if end == 0 {
            return Err(self.expected("a name or a number"));
        }
        self.0 = &text[end..];
        Ok(&text[..end])
    }

    fn parsed<T: std::str::FromStr>(&mut self, what: &str) -> Result<T> {
        let word = self.word()?;
        word.parse().map_err(|_| invalid!("expected {what} at '{word}'"))
    }

    /// Items with commas between them, up to `close`.
    fn list(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        while !self.eat(close) {
            item(self)?;
            if !self.eat(",") {
                return self.expect(close);
            }
        }
        Ok(())
    }

    fn argument(&mut self) -> Result<ArgDef> {
        let mut def = ArgDef { name: self.word()?.to_owned(), ..ArgDef::default() };
        self.expect(":")?;
        def.is_ref = self.eat("Ref(");
        let mut types = self.word()?;
        if self.eat("*") {
            def.number_attr = std::mem::replace(&mut types, self.word()?).to_owned();
        }
        match DType::from_name(types) {
            Some(dtype) => def.r#type = dtype.0,
            None => def.type_attr = types.to_owned(),
        }
        if def.is_ref {
            self.expect(")")?;
        }
        Ok(def)
    }

    fn attribute(&mut self) -> Result<AttrDef> {
        let mut def = AttrDef { name: self.word()?.to_owned(), ..AttrDef::default() };
        self.expect(":")?;
        let is_list = self.eat("list(");
        let (kind, allowed) = self.kind()?;
        def.r#type = if is_list { format!("list({})", kind.name()) } else { kind.name().to_owned() };
        def.allowed_values = allowed.map(|allowed| AttrValue::List(allowed).to_proto()).transpose()?;
        if is_list {
            self.expect(")")?;
        }
        if self.eat(">=") {
            (def.has_minimum, def.minimum) = (true, self.parsed("a minimum")?);
        }
        if self.eat("=") {
            def.default_value = Some(self.value(kind, is_list)?.to_proto()?);
        }
        Ok(def)
    }

    /// A kind, and the values that it is limited to.
    fn kind(&mut self) -> Result<(AttrKind, Option<Vec<AttrValue>>)> {
        let mut allowed = Vec::new();
        if self.eat("{") {
            self.list("}", |scanner| {
                match scanner.0.trim_start().starts_with(['"', '\'']) {
                    true => allowed.push(scanner.literal(AttrKind::String)?),
                    false => allowed.extend(dtypes_named(scanner.word()?)?),
                }
                Ok(())
            })?;
        } else {
            let word = self.word()?;
            match AttrKind::parse(word) {
                Some((kind, _)) => return Ok((kind, None)),
                None if word.ends_with("type") => allowed = dtypes_named(word)?,
                None => return Err(invalid!("'{word}' is not an attribute type")),
            }
        }
        let kind =
            allowed.first().and_then(AttrValue::kind).ok_or_else(|| invalid!("a set of allowed values is empty"))?;
        Ok((kind, Some(allowed)))
    }

    fn value(&mut self, kind: AttrKind, is_list: bool) -> Result<AttrValue> {
        if !is_list {
            return self.literal(kind);
        }
        let mut items = Vec::new();
        self.expect("[")?;
        self.list("]", |scanner| scanner.literal(kind).map(|item| items.push(item)))?;
        Ok(AttrValue::List(items))
    }

    fn literal(&mut self, kind: AttrKind) -> Result<AttrValue> {
        Ok(match kind {
            AttrKind::Int => AttrValue::Int(self.parsed("an integer")?),
            AttrKind::Float => AttrValue::Float(self.parsed("a number")?),
            AttrKind::Bool => AttrValue::Bool(self.parsed("true or false")?),
            AttrKind::Type => {
                let word = self.word()?;
                let dtype = word.strip_prefix("DT_").and_then(|name| DType::from_name(&name.to_lowercase()));
                dtype.ok_or_else(|| invalid!("expected a dtype such as DT_FLOAT at '{word}'"))?.into()
            }
            AttrKind::String | AttrKind::Shape | AttrKind::Tensor | AttrKind::Func => match (kind, self.enclosed()?) {
                // The commonest defaults do without the text parser, which takes a millisecond to start.
                (AttrKind::String, text) if !text.starts_with('{') && !text.contains('\\') => {
                    text[1..text.len() - 1].into()
                }
                (AttrKind::Shape, "{unknown_rank: true}") => PartialShape::UNKNOWN.into(),
                (AttrKind::Shape, "{}") => PartialShape::SCALAR.into(),
                (_, text) => {
                    let field = if kind == AttrKind::String { "s" } else { kind.name() };
                    AttrValue::from_proto(proto::text::parse(&format!("{field}: {text}"))?)?
                }
            },
        })
    }

    /// A quoted string or a message in braces, with its delimiters.
    fn enclosed(&mut self) -> Result<&'a str> {
        let text = self.0.trim_start();
        let (mut depth, mut quote, mut escaped) = (0, None, false);
        for (index, byte) in text.bytes().enumerate() {
            match (quote, byte) {
                (Some(_), _) if escaped => escaped = false,
                (Some(_), b'\\') => escaped = true,
                (Some(open), _) if byte == open => quote = None,
                (None, b'"' | b'\'') => quote = Some(byte),
                (None, b'{') => depth += 1,
                (None, _) if depth == 0 => break,
                (None, b'}') => depth -= 1,
                _ => {}
            }
            if depth == 0 && quote.is_none() {
                self.0 = &text[index + 1..];
                return Ok(&text[..=index]);
            }
        }
        Err(self.expected("a quoted string or a message in braces"))
    }
}

/// One dtype, or the members of a group.
fn dtypes_named(name: &str) -> Result<Vec<AttrValue>> {
    let members = match name {
        "numbertype" | "numerictype" => NUMBER_TYPES,
        "realnumbertype" | "realnumerictype" => REAL_TYPES,
        "quantizedtype" => QUANTIZED_TYPES,
        single => single,
    };
    let dtype = |name| DType::from_name(name).map(AttrValue::Type).ok_or_else(|| invalid!("'{name}' is not a dtype"));
    members.split_whitespace().map(dtype).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::op::summarize;

    #[test]
    fn attributes() {
        let cases = [
            ("N : int>=-2=3", "N:int,default=3,min=-2"),
            ("f: list(float) = [1e-3, -inf,]", "f:list(float),default=[0.001, -inf]"),
            (r#"s: string = 'a;\'}\n'"#, r#"s:string,default="a;\'}\n""#),
            (
                "T: {quantizedtype, bool} = DT_BOOL",
                "T:type,default=DT_BOOL,allowed=[DT_QINT8, DT_QUINT8, DT_QINT32, DT_QINT16, DT_QUINT16, DT_BOOL]",
            ),
            ("p: list(shape) = [{}, { dim { size: 2 } }]", "p:list(shape),default=[[], [2]]"),
            ("t: tensor = { dtype: DT_INT32 int_val: 5 }", "t:tensor,default=Tensor<type: int32 shape: []>"),
            ("g: func = { name: 'f' }", "g:func,default=f[]"),
        ];
        for (spec, expected) in cases {
            let def = parse_op(&format!("A; attr {spec}")).unwrap();
            assert_eq!(summarize(&def), format!("Op<name=A; signature= -> ; attr={expected}>"));
        }
    }

    #[test]
    fn mistakes_are_named() {
        let cases = [
            ("A; in x float", "expected ':'"),
            ("A; in x: Ref(float", "expected ')'"),
            ("A; attr a: integer", "'integer' is not an attribute type"),
            ("A; attr a: {}", "is empty"),
            ("A; attr a: {flaot}", "'flaot' is not a dtype"),
            ("A; attr a: int = 1.5", "expected an integer"),
            ("A; attr a: string = 'open", "expected a quoted string"),
            ("A; attr a: int 3", "expected ';' or the end"),
            ("A; is_fast", "does not start a clause"),
        ];
        for (spec, expected) in cases {
            let error = parse_op(spec).unwrap_err();
            assert!(error.message().contains(expected), "{spec}: {error}");
        }
    }
}
