//! Attribute values, and a node's set of them.

use std::fmt;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use compact_str::CompactString;

use crate::error::{Result, joined};
use crate::proto::attr_value::{ListValue, Value};
use crate::proto::{self, TensorProto};
use crate::tensor::{DType, Dims, PartialShape, Tensor};

/// The type of an attribute, or of the items of a list attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttrKind {
    String,
    Int,
    Float,
    Bool,
    Type,
    Shape,
    Tensor,
    Func,
}

impl AttrKind {
    const NAMES: [(Self, &str); 8] = [
        (Self::String, "string"),
        (Self::Int, "int"),
        (Self::Float, "float"),
        (Self::Bool, "bool"),
        (Self::Type, "type"),
        (Self::Shape, "shape"),
        (Self::Tensor, "tensor"),
        (Self::Func, "func"),
    ];

    /// Reads `int` or `list(int)`, and says whether it was a list.
    pub fn parse(text: &str) -> Option<(Self, bool)> {
        let item = text.strip_prefix("list(").and_then(|rest| rest.strip_suffix(')'));
        Self::NAMES.iter().find(|entry| entry.1 == item.unwrap_or(text)).map(|entry| (entry.0, item.is_some()))
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum AttrValue {
    #[default]
    Unset,
    String(Bytes),
    Int(i64),
    Float(f32),
    Bool(bool),
    Type(DType),
    Shape(Box<PartialShape>),
    Tensor(Arc<TensorAttr>),
    Func(Arc<FunctionRef>),
    /// Stands for the named attribute of the enclosing function.
    Placeholder(Box<str>),
    List(Vec<AttrValue>),
}

/// A function's name, and the values for its own attributes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FunctionRef {
    pub name: String,
    pub attrs: Attrs,
}

/// A constant. One that lists its values is expanded on first use, as a few bytes can spell gigabytes.
#[derive(Debug)]
pub struct TensorAttr {
    encoded: Option<TensorProto>,
    decoded: OnceLock<Tensor>,
}

impl TensorAttr {
    fn from_proto(proto: TensorProto) -> Self {
        // An error here comes again when the value is needed.
        match (!proto.tensor_content.is_empty()).then(|| Tensor::from_proto(&proto)) {
            Some(Ok(tensor)) => tensor.into(),
            _ => Self { encoded: Some(proto), decoded: OnceLock::new() },
        }
    }

    pub fn to_proto(&self) -> Result<TensorProto> {
        self.encoded.clone().map_or_else(|| self.value()?.to_proto(), Ok)
    }

    pub fn value(&self) -> Result<&Tensor> {
        match (self.decoded.get(), &self.encoded) {
            (None, Some(proto)) => Tensor::from_proto(proto).map(|tensor| self.decoded.get_or_init(|| tensor)),
            (decoded, _) => Ok(decoded.expect("a constant is encoded or decoded")),
        }
    }

    pub fn dtype_and_shape(&self) -> Result<(DType, Dims)> {
        match &self.encoded {
            Some(proto) => Ok((DType(proto.dtype), Tensor::proto_shape(proto)?)),
            None => self.value().map(|tensor| (tensor.dtype(), tensor.shape().into())),
        }
    }
}

impl From<Tensor> for TensorAttr {
    fn from(tensor: Tensor) -> Self {
        Self { encoded: None, decoded: tensor.into() }
    }
}

impl PartialEq for TensorAttr {
    fn eq(&self, other: &Self) -> bool {
        self.encoded == other.encoded && (self.encoded.is_some() || self.decoded == other.decoded)
    }
}

impl AttrValue {
    /// The kind of a single value.
    pub fn kind(&self) -> Option<AttrKind> {
        Some(match self {
            Self::String(_) => AttrKind::String,
            Self::Int(_) => AttrKind::Int,
            Self::Float(_) => AttrKind::Float,
            Self::Bool(_) => AttrKind::Bool,
            Self::Type(_) => AttrKind::Type,
            Self::Shape(_) => AttrKind::Shape,
            Self::Tensor(_) => AttrKind::Tensor,
            Self::Func(_) => AttrKind::Func,
            Self::Unset | Self::Placeholder(_) | Self::List(_) => return None,
        })
    }

    /// The value's type, for messages.
    pub fn type_name(&self) -> String {
        match self {
            Self::List(items) if items.is_empty() => "an empty list".into(),
            Self::List(items) => format!("list({})", items[0].type_name()),
            Self::Placeholder(_) => "a placeholder".into(),
            single => single.kind().map_or("no value", AttrKind::name).into(),
        }
    }

    /// The items of a list, or else the value alone.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            Self::Unset => &[],
            single => std::slice::from_ref(single),
        }
    }

    pub fn from_proto(proto: proto::AttrValue) -> Result<Self> {
        proto.value.map_or(Ok(Self::Unset), Self::from_value)
    }

    fn from_value(value: Value) -> Result<Self> {
        Ok(match value {
            Value::S(text) => Self::String(text),
            Value::I(value) => Self::Int(value),
            Value::F(value) => Self::Float(value),
            Value::B(value) => Self::Bool(value),
            Value::Type(dtype) => Self::Type(DType(dtype)),
            Value::Shape(shape) => PartialShape::from_proto(&shape)?.into(),
            Value::Tensor(tensor) => Self::Tensor(Arc::new(TensorAttr::from_proto(*tensor))),
            Value::Placeholder(name) => Self::Placeholder(name.into()),
            Value::Func(function) => {
                let attrs = Attrs::from_protos(function.attr.into_iter().map(|entry| (entry.key, entry.value)))?;
                Self::Func(Arc::new(FunctionRef { name: function.name, attrs }))
            }
            Value::List(list) => {
                let ListValue { s, i, f, b, r#type, shape, tensor, func } = *list;
                let items = (s.into_iter().map(Value::S))
                    .chain(i.into_iter().map(Value::I))
                    .chain(f.into_iter().map(Value::F))
                    .chain(b.into_iter().map(Value::B))
                    .chain(r#type.into_iter().map(Value::Type))
                    .chain(shape.into_iter().map(Value::Shape))
                    .chain(tensor.into_iter().map(Box::new).map(Value::Tensor))
                    .chain(func.into_iter().map(Value::Func));
                Self::List(items.map(Self::from_value).collect::<Result<_>>()?)
            }
        })
    }

    pub fn to_proto(&self) -> Result<proto::AttrValue> {
        let value = match self {
            Self::Unset => return Ok(proto::AttrValue::default()),
            Self::String(text) => Value::S(text.clone()),
            Self::Int(value) => Value::I(*value),
            Self::Float(value) => Value::F(*value),
            Self::Bool(value) => Value::B(*value),
            Self::Type(dtype) => Value::Type(dtype.0),
            Self::Shape(shape) => Value::Shape(shape.to_proto()),
            Self::Tensor(tensor) => Value::Tensor(Box::new(tensor.to_proto()?)),
            Self::Placeholder(name) => Value::Placeholder(name.to_string()),
            Self::Func(function) => {
                let attr = function.attrs.to_protos(|key, value| proto::name_attr_list::AttrEntry { key, value })?;
                Value::Func(proto::NameAttrList { name: function.name.clone(), attr })
            }
            Self::List(items) => {
                let mut list = Box::<ListValue>::default();
                for item in items {
                    match item.to_proto()?.value {
                        Some(Value::S(text)) => list.s.push(text),
                        Some(Value::I(value)) => list.i.push(value),
                        Some(Value::F(value)) => list.f.push(value),
                        Some(Value::B(value)) => list.b.push(value),
                        Some(Value::Type(dtype)) => list.r#type.push(dtype),
                        Some(Value::Shape(shape)) => list.shape.push(shape),
                        Some(Value::Tensor(tensor)) => list.tensor.push(*tensor),
                        Some(Value::Func(function)) => list.func.push(function),
                        _ => return Err(invalid!("a list cannot hold {}", item.type_name())),
                    }
                }
                Value::List(list)
            }
        };
        Ok(proto::AttrValue { value: Some(value) })
    }

    /// Replaces placeholders, at any depth, by the values in `bindings`.
    pub fn substitute(&mut self, bindings: &Attrs) -> Result<()> {
        match self {
            Self::Placeholder(name) => *self = bindings.value(name)?.clone(),
            Self::List(items) => items.iter_mut().try_for_each(|item| item.substitute(bindings))?,
            Self::Func(function) => Arc::make_mut(function).attrs.substitute(bindings)?,
            _ => {}
        }
        Ok(())
    }
}

impl fmt::Display for AttrValue {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unset => formatter.write_str("<unset>"),
            Self::String(text) => write!(formatter, "\"{}\"", text.escape_ascii()),
            Self::Int(value) => write!(formatter, "{value}"),
            Self::Float(value) => write!(formatter, "{value}"),
            Self::Bool(value) => write!(formatter, "{value}"),
            Self::Type(dtype) => formatter.write_str(&dtype.enum_name()),
            Self::Shape(shape) => write!(formatter, "{shape}"),
            Self::Tensor(tensor) => match tensor.dtype_and_shape() {
                Ok((dtype, shape)) => write!(formatter, "Tensor<type: {dtype} shape: {}>", PartialShape::from(&*shape)),
                Err(_) => formatter.write_str("Tensor<invalid>"),
            },
            Self::Func(function) => {
                let attrs = function.attrs.iter().map(|(name, value)| format!("{name}={value}"));
                write!(formatter, "{}[{}]", function.name, joined(attrs, ", "))
            }
            Self::Placeholder(name) => write!(formatter, "${name}"),
            Self::List(items) => write!(formatter, "[{}]", joined(items, ", ")),
        }
    }
}

/// A Rust type that an attribute can be read as.
pub trait FromAttr<'a>: Sized {
    fn from_attr(value: &'a AttrValue) -> Option<Self>;
}

macro_rules! conversions {
    ($($type:ty: $pattern:pat => $read:expr $(, |$source:ident: $owned:ty| $write:expr)?;)*) => {$(
        impl<'a> FromAttr<'a> for $type {
            fn from_attr(value: &'a AttrValue) -> Option<Self> {
                if let $pattern = value { $read } else { None }
            }
        }

        $(impl From<$owned> for AttrValue {
            fn from($source: $owned) -> Self {
                $write
            }
        })?
    )*};
}

conversions! {
    &'a [u8]: AttrValue::String(text) => Some(text), |text: &[u8]| Self::String(Bytes::copy_from_slice(text));
    &'a str: AttrValue::String(text) => str::from_utf8(text).ok(), |text: &str| text.as_bytes().into();
    i64: AttrValue::Int(value) => Some(*value), |value: i64| Self::Int(value);
    i32: AttrValue::Int(value) => i32::try_from(*value).ok();
    usize: AttrValue::Int(value) => usize::try_from(*value).ok();
    f32: AttrValue::Float(value) => Some(*value), |value: f32| Self::Float(value);
    bool: AttrValue::Bool(value) => Some(*value), |value: bool| Self::Bool(value);
    DType: AttrValue::Type(dtype) => Some(*dtype), |dtype: DType| Self::Type(dtype);
    &'a PartialShape: AttrValue::Shape(shape) => Some(shape), |shape: PartialShape| Self::Shape(Box::new(shape));
    &'a TensorAttr: AttrValue::Tensor(tensor) => Some(tensor), |tensor: Tensor| Self::Tensor(Arc::new(tensor.into()));
    &'a FunctionRef: AttrValue::Func(function) => Some(function), |function: FunctionRef| Self::Func(Arc::new(function));
}

impl<'a, T: FromAttr<'a>> FromAttr<'a> for Vec<T> {
    fn from_attr(value: &'a AttrValue) -> Option<Self> {
        matches!(value, AttrValue::List(_) | AttrValue::Unset)
            .then(|| value.items().iter().map(T::from_attr).collect())?
    }
}

impl<T: Into<AttrValue>> FromIterator<T> for AttrValue {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

/// Attributes, sorted by name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attrs(Vec<(CompactString, AttrValue)>);

impl Attrs {
    /// Where a name comes twice, the last value wins, as in any protobuf map.
    pub fn from_protos(entries: impl Iterator<Item = (String, Option<proto::AttrValue>)>) -> Result<Self> {
        let convert = |(name, value): (String, Option<proto::AttrValue>)| -> Result<_> {
            let value = AttrValue::from_proto(value.unwrap_or_default());
            Ok((name.as_str().into(), value.map_err(|error| error.within(format_args!("attribute '{name}'")))?))
        };
        let mut sorted: Vec<(CompactString, _)> = Vec::with_capacity(entries.size_hint().0);
        for entry in entries {
            sorted.push(convert(entry)?);
        }
        sorted.reverse();
        sorted.sort_by(|a, b| a.0.cmp(&b.0));
        sorted.dedup_by(|a, b| a.0 == b.0);
        Ok(Self(sorted))
    }

    /// Those of a `Const`.
    pub fn of_constant(value: Tensor) -> Self {
        Self(vec![("dtype".into(), value.dtype().into()), ("value".into(), value.into())])
    }

    pub fn to_protos<E>(&self, entry: impl Fn(String, Option<proto::AttrValue>) -> E) -> Result<Vec<E>> {
        self.iter().map(|(name, value)| Ok(entry(name.to_owned(), Some(value.to_proto()?)))).collect()
    }

    fn position(&self, name: &str) -> Result<usize, usize> {
        // Names are a few bytes long, so a plain loop beats the call that `str::cmp` makes.
        self.0.binary_search_by(|entry| entry.0.bytes().cmp(name.bytes()))
    }

    pub fn set(&mut self, name: &str, value: impl Into<AttrValue>) {
        match self.position(name) {
            Ok(index) => self.0[index].1 = value.into(),
            Err(index) => {
                // Most nodes have one or two attributes, and graphs have many nodes.
                if self.0.len() < 4 {
                    self.0.reserve_exact(1);
                }
                self.0.insert(index, (name.into(), value.into()));
            }
        }
    }

    pub fn remove(&mut self, name: &str) -> Option<AttrValue> {
        self.position(name).ok().map(|index| self.0.remove(index).1)
    }

    pub fn find(&self, name: &str) -> Option<&AttrValue> {
        self.position(name).ok().map(|index| &self.0[index].1)
    }

    pub fn value(&self, name: &str) -> Result<&AttrValue> {
        self.find(name).ok_or_else(|| invalid!("attribute '{name}' is not set"))
    }

    /// The attribute as a `T`. A `usize` refuses negative numbers.
    pub fn get<'a, T: FromAttr<'a>>(&'a self, name: &str) -> Result<T> {
        let value = self.value(name)?;
        T::from_attr(value).ok_or_else(|| invalid!("attribute '{name}' has the wrong type or range: {value}"))
    }

    /// As [`Self::get`], for an attribute that some versions of an op lack.
    pub fn get_or<'a, T: FromAttr<'a>>(&'a self, name: &str, absent: T) -> Result<T> {
        if self.find(name).is_some() { self.get(name) } else { Ok(absent) }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &AttrValue)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut AttrValue> {
        self.0.iter_mut().map(|entry| &mut entry.1)
    }

    pub fn substitute(&mut self, bindings: &Self) -> Result<()> {
        self.values_mut().try_for_each(|value| value.substitute(bindings))
    }
}
