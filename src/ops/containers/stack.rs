//! Stacks, on which TensorFlow 1's loops keep values for their gradients. One lasts a run.

use std::sync::Arc;

use parking_lot::Mutex;

use super::items::make_room;
use crate::error::Result;
use crate::op::{Inputs, Kernel, Op, Setup, kernel};
use crate::ops::shapes::unknown;
use crate::resource;
use crate::tensor::{DType, Tensor};

pub const OPS: &[Op] = &[
    Op::new("StackV2", unknown, create),
    Op::new("StackPushV2", |node| node.set(0, node.shape(1)), |_| kernel(push)),
    Op::new("StackPopV2", unknown, pop),
    Op::new("StackCloseV2", unknown, |_| {
        kernel(|inputs| Stack::of(&inputs[0]).map(|stack| *stack.items.lock() = None))
    }),
];

struct Stack {
    dtype: DType,
    most_items: Option<usize>,
    /// `None` once closed.
    items: Mutex<Option<Vec<Tensor>>>,
}

impl Stack {
    fn of(handle: &Tensor) -> Result<&Self> {
        resource::lookup(handle, "stack")
    }

    fn edit<R>(&self, dtype: DType, change: impl FnOnce(&mut Vec<Tensor>) -> Result<R>) -> Result<R> {
        require!(self.dtype == dtype, "the stack holds {}, not {dtype}", self.dtype)?;
        change(self.items.lock().as_mut().ok_or_else(|| invalid!("the stack is closed"))?)
    }
}

fn create(setup: &Setup) -> Result<Kernel> {
    let dtype = setup.attr("elem_type")?;
    kernel(move |inputs| {
        let most_items = usize::try_from(*inputs[0].to_scalar::<i32>("max_size")?).ok();
        resource::handle(Arc::new(Stack { dtype, most_items, items: Mutex::new(Some(Vec::new())) }))
    })
}

fn push(inputs: &mut Inputs) -> Result<Tensor> {
    let (stack, item) = (Stack::of(&inputs[0])?, inputs[1].clone().into_retained()?);
    stack.edit(item.dtype(), |items| {
        require!(stack.most_items != Some(items.len()), "the stack is full, with {} items", items.len())?;
        make_room(items.len(), 1)?;
        items.push(item.clone());
        Ok(item)
    })
}

fn pop(setup: &Setup) -> Result<Kernel> {
    let dtype = setup.output_dtypes[0];
    kernel(move |inputs| {
        Stack::of(&inputs[0])?.edit(dtype, |items| items.pop().ok_or_else(|| invalid!("the stack is empty")))
    })
}
