//! An op described one call at a time, and then run.

use std::ffi::CStr;
use std::sync::Arc;

use super::{Context, Placement, Value, Values};
use crate::error::{Code, Error, Result};
use crate::exec::CPU;
use crate::op::{Argument, AttrValue, Attrs, FunctionRef, OpType, Signature, Types};

pub struct Operation {
    pub context: Arc<Context>,
    pub op: Arc<OpType>,
    attrs: Attrs,
    inputs: Values,
    /// The argument that the next input is for. `None` once a list has come tensor by tensor, as its end is unknown.
    next_argument: Option<usize>,
    placement: Placement,
    mistake: Option<Error>,
}

impl Operation {
    #[inline]
    pub fn new(context: Arc<Context>, name: &str) -> Result<Self> {
        Ok(Self {
            op: context.op_type(name)?,
            context,
            attrs: Attrs::default(),
            inputs: Values::new(),
            next_argument: Some(0),
            placement: Placement::ANYWHERE,
            mistake: None,
        })
    }

    /// Makes [`Self::execute`] fail. The first mistake is the one reported.
    pub fn fail(&mut self, mistake: Error) {
        self.mistake.get_or_insert(mistake);
    }

    pub fn device(&self) -> &CStr {
        &self.placement.name
    }

    pub fn set_device(&mut self, name: &str) -> Result<()> {
        Placement::parse(name).map(|placement| self.placement = placement)
    }

    pub fn inputs(&self) -> &[Value] {
        &self.inputs
    }

    /// As in TensorFlow, an attribute keeps its first value, even one that an input implied, and one that the op does
    /// not have is ignored. Names that start with `_` are free for any op.
    pub fn set_attr(&mut self, name: &str, value: AttrValue) {
        if name.starts_with('_') || self.op.signature.attribute(name).is_some() {
            set_once(&mut self.attrs, name, value);
        }
    }

    /// This op and its attributes, as the value of another op's attribute.
    pub fn to_function_ref(&self) -> FunctionRef {
        FunctionRef { name: self.op.name().to_owned(), attrs: self.attrs.clone() }
    }

    #[inline]
    pub fn add_input(&mut self, input: Value) {
        let argument = self.next_argument.and_then(|next| self.op.signature.inputs.get(next));
        let argument = argument.filter(|argument| !argument.is_list());
        if let Some(Argument { types: Types::Attr(name), .. }) = argument {
            set_once(&mut self.attrs, name, input.dtype().into());
        }
        self.next_argument = argument.and(self.next_argument).map(|next| next + 1);
        self.inputs.push(input);
    }

    pub fn add_input_list(&mut self, inputs: Values) -> Result<()> {
        let signature = &self.op.signature;
        if let Some(argument) = self.next_argument.and_then(|next| signature.inputs.get(next)) {
            require!(argument.is_list(), "input '{}' takes a single tensor: {signature}", argument.name)?;
            if let Some(count) = &argument.count {
                set_once(&mut self.attrs, count, AttrValue::Int(inputs.len() as i64));
            }
            let mut dtypes = inputs.iter().map(|input| input.dtype());
            match &argument.types {
                Types::Attr(name) => {
                    dtypes.next().into_iter().for_each(|it| set_once(&mut self.attrs, name, it.into()))
                }
                Types::ListAttr(name) => set_once(&mut self.attrs, name, dtypes.collect()),
                Types::Fixed(_) => {}
            }
        }
        self.next_argument = self.next_argument.map(|next| next + 1);
        self.inputs.extend(inputs);
        Ok(())
    }

    /// How many tensors the argument `name` stands for, among those that `side` picks.
    pub fn argument_length(&self, side: fn(&Signature) -> &[Argument], name: &str) -> Result<usize> {
        let (signature, mut attrs) = (&self.op.signature, self.attrs.clone());
        let argument = side(signature).iter().find(|argument| argument.name == name);
        let argument = argument.ok_or_else(|| invalid!("there is no argument '{name}' on that side of {signature}"))?;
        for attribute in &signature.attributes {
            attribute.default.iter().for_each(|default| set_once(&mut attrs, &attribute.name, default.clone()));
        }
        argument.length(&attrs).map_err(|error| error.with_code(Code::NotFound))
    }

    /// Runs the op, unless it has more outputs than `room`. Success drops the inputs and keeps the attributes.
    #[inline]
    pub fn execute(&mut self, room: usize) -> Result<Values> {
        self.mistake.clone().map_or(Ok(()), Err)?;
        let (name, can_run) = (self.op.name(), self.placement.exists || self.context.options.allows_soft_placement);
        require!(can_run, "op {name} asks for the device {:?}, but there is only '{CPU}'", self.device())?;
        let prepared = self.context.prepare(&self.op, &self.attrs, &self.inputs)?;
        let count = prepared.output_count;
        require!(count <= room, "op {name} has {count} outputs, but there is room for {room}")?;
        let outputs = self.context.run(&prepared, &self.inputs)?;
        self.inputs.clear();
        (self.next_argument, self.placement) = (Some(0), Placement::CPU);
        Ok(outputs)
    }
}

#[inline]
fn set_once(attrs: &mut Attrs, name: &str, value: AttrValue) {
    if attrs.find(name).is_none() {
        attrs.set(name, value);
    }
}
