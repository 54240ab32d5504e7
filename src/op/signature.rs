//! A valid op definition, in the form that nodes are checked against.

use std::ops::Range;

use smallvec::SmallVec;

use super::{AttrKind, AttrValue, Attrs};
use crate::error::{Result, joined};
use crate::proto::OpDef;
use crate::tensor::DType;

/// The most inputs, and the most outputs, of one node.
const MOST_PORTS: usize = 1 << 18;

pub type DTypes = SmallVec<DType, 4>;

/// Made by [`Signature::new`], which validates the definition.
#[derive(Debug)]
pub struct Signature {
    pub def: OpDef,
    pub inputs: Vec<Argument>,
    pub outputs: Vec<Argument>,
    pub attributes: Vec<Attribute>,
}

#[derive(Debug)]
pub struct Argument {
    pub name: String,
    pub types: Types,
    /// The attribute that counts the tensors, if this is a list of one dtype.
    pub count: Option<String>,
    pub is_ref: bool,
}

#[derive(Debug)]
pub enum Types {
    Fixed(DType),
    /// The named `type` attribute.
    Attr(String),
    /// The named `list(type)` attribute, which gives one tensor for each item.
    ListAttr(String),
}

#[derive(Debug)]
pub struct Attribute {
    pub name: String,
    pub kind: AttrKind,
    pub is_list: bool,
    /// Of an int's value, or of a list's length.
    pub minimum: Option<i64>,
    pub allowed: Option<AttrValue>,
    pub default: Option<AttrValue>,
}

impl Attribute {
    /// Checks that `value` is a `kind`, or a list of them.
    pub(super) fn check_type(value: &AttrValue, kind: AttrKind, is_list: bool) -> Result<()> {
        // An empty list may come with nothing set at all.
        let listed = matches!(value, AttrValue::List(_) | AttrValue::Unset);
        if let Some(wrong) =
            value.items().iter().find(|item| item.kind() != Some(kind)).or((listed != is_list).then_some(value))
        {
            let expected = if is_list { format!("list({})", kind.name()) } else { kind.name().into() };
            let found = if listed && is_list { format!("list({})", wrong.type_name()) } else { value.type_name() };
            return Err(invalid!("expected {expected}, but got {found}"));
        }
        value.items().iter().try_for_each(|item| match *item {
            AttrValue::Type(dtype) if dtype.is_ref() => Err(invalid!("{dtype} is a reference type")),
            AttrValue::Type(dtype) => require!(dtype.storage().is_some(), "{} is not a valid dtype", dtype.0),
            _ => Ok(()),
        })
    }

    /// Checks a value's type, its minimum, and that it is among those allowed.
    pub fn check(&self, value: &AttrValue) -> Result<()> {
        self.check_rules(value).map_err(|error| error.within(format_args!("attribute '{}'", self.name)))
    }

    fn check_rules(&self, value: &AttrValue) -> Result<()> {
        Self::check_type(value, self.kind, self.is_list)?;
        match (self.minimum, value) {
            (None, _) => {}
            (Some(least), AttrValue::Int(value)) => {
                require!(*value >= least, "value {value} is below the minimum {least}")?
            }
            (Some(least), list) => {
                let length = list.items().len();
                require!(length as i64 >= least, "length {length} is below the minimum {least}")?;
            }
        }
        let Some(allowed) = self.allowed.as_ref().map(AttrValue::items) else { return Ok(()) };
        let spell =
            |item: &AttrValue| if let AttrValue::Type(dtype) = item { dtype.to_string() } else { item.to_string() };
        let is_allowed = |item: &AttrValue| match item {
            AttrValue::Type(dtype) => {
                allowed.iter().any(|choice| matches!(choice, AttrValue::Type(other) if other == dtype))
            }
            text => allowed.contains(text),
        };
        value.items().iter().try_for_each(|item| {
            let choices = || joined(allowed.iter().map(spell), ", ");
            require!(is_allowed(item), "{} is not among the allowed values: {}", spell(item), choices())
        })
    }
}

impl Argument {
    pub fn is_list(&self) -> bool {
        self.count.is_some() || matches!(self.types, Types::ListAttr(_))
    }

    /// The attributes that give the argument's length and dtypes.
    pub fn attributes(&self) -> impl Iterator<Item = &String> {
        let types = match &self.types {
            Types::Attr(name) | Types::ListAttr(name) => Some(name),
            Types::Fixed(_) => None,
        };
        self.count.iter().chain(types)
    }

    /// How many tensors the argument stands for.
    pub fn length(&self, attrs: &Attrs) -> Result<usize> {
        match (&self.count, &self.types) {
            (Some(count), _) => attrs.get(count),
            (None, Types::ListAttr(name)) => Ok(attrs.value(name)?.items().len()),
            _ => Ok(1),
        }
    }

    /// The dtype of each tensor of `arguments`, in order.
    pub fn dtypes(arguments: &[Self], attrs: &Attrs) -> Result<DTypes> {
        let mut dtypes = DTypes::new();
        for argument in arguments {
            let (start, length) = (dtypes.len(), argument.length(attrs)?);
            require!(length <= MOST_PORTS - start, "'{}' stands for more than {MOST_PORTS} tensors", argument.name)?;
            match &argument.types {
                Types::Fixed(dtype) => dtypes.resize(start + length, *dtype),
                Types::Attr(name) => dtypes.resize(start + length, attrs.get(name)?),
                Types::ListAttr(name) => dtypes.extend(attrs.get::<Vec<DType>>(name)?),
            }
            if argument.is_ref {
                dtypes[start..].iter_mut().for_each(|dtype| *dtype = dtype.to_ref());
            }
        }
        Ok(dtypes)
    }

    /// Each argument, and its tensors' numbers. `attrs` must have passed [`Signature::complete`].
    pub fn ranges<'a>(arguments: &'a [Self], attrs: &'a Attrs) -> impl Iterator<Item = (&'a Self, Range<usize>)> {
        arguments.iter().scan(0, |next, argument| {
            let start = *next;
            *next += argument.length(attrs).ok()?;
            Some((argument, start..*next))
        })
    }

    /// The numbers of the tensors of the argument called `name`.
    pub fn range(arguments: &[Self], attrs: &Attrs, name: &str) -> Result<Range<usize>> {
        let found = Self::ranges(arguments, attrs).find(|(argument, _)| argument.name == name);
        let names = || joined(arguments.iter().map(|argument| &argument.name), ", ");
        found.map(|found| found.1).ok_or_else(|| invalid!("there is no argument '{name}', only: {}", names()))
    }
}

impl Signature {
    pub fn name(&self) -> &str {
        &self.def.name
    }

    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    /// Whether the inputs give an attribute its value.
    pub fn is_implied(&self, attribute: &str) -> bool {
        self.inputs.iter().flat_map(Argument::attributes).any(|name| name == attribute)
    }

    /// Sets the type and length attributes that the tensors given for `argument` imply.
    pub fn infer_attrs(
        &self,
        argument: &Argument,
        dtypes: impl ExactSizeIterator<Item = DType>,
        attrs: &mut Attrs,
    ) -> Result<()> {
        let mut imply = |name: &str, value: AttrValue| {
            match attrs.find(name) {
                None => attrs.set(name, value),
                Some(set) => require!(
                    *set == value,
                    "input '{}' makes attribute '{name}' {value}, but it is {set}",
                    argument.name
                )?,
            }
            Ok(())
        };
        if let Some(count) = &argument.count {
            imply(count, AttrValue::Int(dtypes.len() as i64))?;
        }
        let mut dtypes = dtypes.map(DType::base);
        match &argument.types {
            Types::Fixed(_) => Ok(()),
            Types::Attr(name) => dtypes.try_for_each(|dtype| imply(name, dtype.into())),
            Types::ListAttr(name) => imply(name, dtypes.collect()),
        }
    }

    /// Fills in defaults and checks every declared attribute. Others are kept, and have no effect.
    pub fn complete(&self, attrs: &mut Attrs) -> Result<()> {
        for attribute in &self.attributes {
            match (attrs.find(&attribute.name), &attribute.default) {
                (Some(AttrValue::Placeholder(_)), _) => {}
                (Some(value), _) => attribute.check(value)?,
                (None, Some(default)) => attrs.set(&attribute.name, default.clone()),
                (None, None) => {
                    return Err(invalid!("attribute '{}' is not set, and has no default, in {self}", attribute.name));
                }
            }
        }
        Ok(())
    }

    /// Checks the dtype of input `index`. A reference may stand for a value, but not the reverse.
    pub fn check_input(&self, attrs: &Attrs, index: usize, expected: DType, given: DType) -> Result<()> {
        if given == expected || given.base() == expected {
            return Ok(());
        }
        let argument = Argument::ranges(&self.inputs, attrs).find(|(_, range)| range.contains(&index));
        let name = argument.map_or("", |(argument, _)| &argument.name);
        Err(invalid!("input {index} ('{name}') must be {expected}, but is {given}"))
    }
}
