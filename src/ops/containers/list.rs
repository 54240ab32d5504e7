//! Tensor lists: values that TensorFlow 2's loops collect results in. One that nothing shares changes in place.

use std::sync::Arc;

use super::items::{self, Item, count_in, row_shape, settled_shape};
use super::variant::{holding, object, unwrap};
use super::{list_gradients as gradients, list_shapes as shapes};
use crate::error::Result;
use crate::op::{Inputs, Kernel, Op, Outputs, Setup, kernel};
use crate::ops::shapes::scalar;
use crate::tensor::{DType, Object, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("EmptyTensorList", shapes::created::<0>, |setup| typed(setup, empty)),
    Op::new("TensorListReserve", shapes::created::<0>, |setup| typed(setup, reserve)),
    Op::new("TensorListFromTensor", shapes::from_tensor, |setup| typed(setup, from_tensor))
        .gradient(gradients::from_tensor),
    Op::new("TensorListScatter", shapes::created::<2>, |setup| typed(setup, scatter)).gradient(gradients::scatter),
    Op::new("TensorListScatterV2", shapes::created::<2>, |setup| typed(setup, scatter)).gradient(gradients::scatter),
    Op::new("TensorListSplit", shapes::split, |setup| typed(setup, split)).gradient(gradients::split),
    Op::new("TensorListLength", scalar, |_| kernel(|inputs| Tensor::scalar(List::any(&inputs[0])?.items.len() as i32))),
    Op::new("TensorListElementShape", shapes::element_shape, element_shape),
    Op::new("TensorListGetItem", shapes::get_item, |setup| typed(setup, get_item)).gradient(gradients::get_item),
    Op::new("TensorListGather", shapes::gather, |setup| typed(setup, gather)).gradient(gradients::gather),
    Op::new("TensorListStack", shapes::stack, stack).gradient(gradients::stack),
    Op::new("TensorListConcat", shapes::concat, concat).gradient(gradients::concat),
    Op::new("TensorListConcatV2", shapes::concat, concat).gradient(gradients::concat),
    Op::new("TensorListSetItem", shapes::with_item::<2>, set_item).gradient(gradients::set_item),
    Op::new("TensorListPushBack", shapes::with_item::<1>, |setup| typed(setup, push_back))
        .gradient(gradients::push_back),
    Op::new("TensorListPushBackBatch", shapes::push_back_batch, |setup| typed(setup, push_back_batch))
        .stopping_gradients(),
    Op::new("TensorListPopBack", shapes::pop_back, |setup| typed(setup, pop_back)).gradient(gradients::pop_back),
    Op::new("TensorListScatterIntoExistingList", shapes::with_rows, |setup| typed(setup, scatter_into))
        .gradient(gradients::scatter_into),
    Op::new("TensorListResize", shapes::resized, |_| kernel(resize)).gradient(gradients::resize),
    Op::new("TensorListConcatLists", shapes::concat_lists, |setup| typed(setup, concat_lists)).stopping_gradients(),
];

#[derive(Clone)]
pub struct List {
    pub dtype: DType,
    pub shape: PartialShape,
    pub items: Vec<Item>,
    pub most_items: Option<usize>,
}

impl List {
    pub fn new(dtype: DType, shape: PartialShape) -> Self {
        Self { dtype, shape, items: Vec::new(), most_items: None }
    }

    pub fn any(tensor: &Tensor) -> Result<&Self> {
        unwrap(tensor, "list")
    }

    fn of(tensor: &Tensor, dtype: DType) -> Result<&Self> {
        Self::any(tensor)?.holding(dtype)
    }

    fn holding(&self, dtype: DType) -> Result<&Self> {
        require!(self.dtype == dtype, "the list holds {}, not {dtype}", self.dtype).map(|()| self)
    }

    fn into_tensor(self) -> Result<Tensor> {
        Tensor::scalar(object(self))
    }

    /// The list in `tensor` after `change`. It is copied first only if something else holds it.
    fn edit(tensor: Tensor, change: impl FnOnce(&mut Self) -> Result<()>) -> Result<Tensor> {
        let count = Self::any(&tensor)?.items.len();
        let mut tensor = tensor.into_unique()?;
        let slot = &mut tensor.values_mut::<Object>()[0];
        if slot.get_mut::<Self>().is_none() {
            items::make_room(0, count)?;
            *slot = slot.get::<Self>().map_or_else(Object::default, |shared| Object::new(Arc::new(shared.clone())));
        }
        change(slot.get_mut().expect("the list is ours now")).map(|()| tensor)
    }

    fn admit(&self, item: Tensor) -> Result<Item> {
        self.holding(item.dtype())?;
        require!(
            self.shape.agrees(&item.shape().into()),
            "{item:?} does not fit a list of items of shape {}",
            self.shape
        )?;
        item.into_retained().map(Some)
    }

    fn push(&mut self, item: Tensor) -> Result<()> {
        require!(self.most_items != Some(self.items.len()), "the list is full, with {} items", self.items.len())?;
        items::make_room(self.items.len(), 1)?;
        self.items.push(self.admit(item)?);
        Ok(())
    }

    fn item(&self, index: i32) -> Result<Option<&Tensor>> {
        let item = usize::try_from(index).ok().and_then(|index| self.items.get(index));
        item.map(Option::as_ref).ok_or_else(|| invalid!("there is no item {index} in a list of {}", self.items.len()))
    }

    /// What is known of the items' shape, given an op's `element_shape`.
    fn shape_with(&self, element_shape: &Tensor) -> Result<PartialShape> {
        self.shape.merge(&shape_in(element_shape)?)
    }

    /// An item, or the zeros that an unwritten one stands for.
    fn or_zeros(&self, item: Option<&Tensor>, element_shape: &Tensor) -> Result<Tensor> {
        if let Some(item) = item {
            return Ok(item.clone());
        }
        let declared = self.shape_with(element_shape)?;
        let others = self.items.iter().flatten().map(Tensor::shape);
        Tensor::zeros(self.dtype, &declared.to_dims().map_or_else(|| settled_shape(&declared, others), Ok)?)
    }

    /// Puts the rows of `tensor` at `indices`, growing the list as needed.
    fn scatter(&mut self, tensor: &Tensor, indices: &Tensor) -> Result<()> {
        let rows = items::unstack(tensor)?;
        require!(indices.shape() == [rows.len()], "{tensor:?} needs an index for each row, not {indices:?}")?;
        self.holding(tensor.dtype())?;
        for (row, &index) in rows.into_iter().zip(indices.values::<i32>()) {
            let index = usize::try_from(index).map_err(|_| invalid!("index {index} is negative"))?;
            self.set(index, row, true)?;
        }
        Ok(())
    }

    fn set(&mut self, index: usize, item: Tensor, may_grow: bool) -> Result<()> {
        if index >= self.items.len() {
            require!(may_grow, "there is no item {index} in a list of {}", self.items.len())?;
            items::resize(&mut self.items, index + 1)?;
        }
        self.items[index] = self.admit(item)?;
        Ok(())
    }
}

/// An `element_shape`: sizes, of which -1 is unknown, or the scalar -1 for an unknown rank.
fn shape_in(tensor: &Tensor) -> Result<PartialShape> {
    match (tensor.rank(), tensor.to_integers()?.as_slice()) {
        (0, [-1]) => Ok(PartialShape::UNKNOWN),
        (1, sizes) => PartialShape::from_sizes(sizes),
        _ => Err(invalid!("element_shape must be a vector or the scalar -1, not {tensor:?}")),
    }
}

/// The kernel of a function that needs the node's `element_dtype`.
fn typed<R: Outputs + 'static>(setup: &Setup, compute: fn(&mut Inputs, DType) -> Result<R>) -> Result<Kernel> {
    let dtype = setup.attr("element_dtype")?;
    kernel(move |inputs| compute(inputs, dtype))
}

fn empty(inputs: &mut Inputs, dtype: DType) -> Result<Tensor> {
    let most_items = usize::try_from(*inputs[1].to_scalar::<i32>("max_num_elements")?).ok();
    List { most_items, ..List::new(dtype, shape_in(&inputs[0])?) }.into_tensor()
}

fn reserve(inputs: &mut Inputs, dtype: DType) -> Result<Tensor> {
    let mut list = List::new(dtype, shape_in(&inputs[0])?);
    items::resize(&mut list.items, count_in(&inputs[1], "num_elements")?)?;
    list.into_tensor()
}

fn from_items(dtype: DType, element_shape: &Tensor, items: Vec<Tensor>) -> Result<Tensor> {
    let mut list = List::new(dtype, shape_in(element_shape)?);
    items.into_iter().try_for_each(|item| list.push(item))?;
    list.into_tensor()
}

fn from_tensor(inputs: &mut Inputs, dtype: DType) -> Result<Tensor> {
    shape_in(&inputs[1])?.merge(&row_shape(&inputs[0].shape().into())?)?;
    from_items(dtype, &inputs[1], items::unstack(&inputs[0])?)
}

fn split(inputs: &mut Inputs, dtype: DType) -> Result<Tensor> {
    from_items(dtype, &inputs[1], items::split(&inputs[0], &inputs[2])?)
}

fn scatter(inputs: &mut Inputs, dtype: DType) -> Result<Tensor> {
    let mut list = List::new(dtype, shape_in(&inputs[2])?);
    list.scatter(&inputs[0], &inputs[1])?;
    if let Some(count) = inputs.get(3).filter(|count| count.values::<i32>() != [-1]) {
        let count = count_in(count, "num_elements")?;
        require!(list.items.len() <= count, "index {} is past the list's {count} items", list.items.len() - 1)?;
        items::resize(&mut list.items, count)?;
    }
    list.into_tensor()
}

fn element_shape(setup: &Setup) -> Result<Kernel> {
    let dtype = setup.output_dtypes[0];
    kernel(move |inputs| match List::any(&inputs[0])?.shape.dims() {
        Some(sizes) => Tensor::from_integers(dtype, &[sizes.len()], sizes.iter().map(|size| size.to_i64())),
        None => Tensor::from_integers(dtype, &[], [-1]),
    })
}

fn get_item(inputs: &mut Inputs, dtype: DType) -> Result<Tensor> {
    let list = List::of(&inputs[0], dtype)?;
    list.or_zeros(list.item(*inputs[1].to_scalar("the index")?)?, &inputs[2])
}

fn gather(inputs: &mut Inputs, dtype: DType) -> Result<Tensor> {
    let list = List::of(&inputs[0], dtype)?;
    let picked = inputs[1].values().iter().map(|&index| list.item(index)).collect::<Result<Vec<_>>>()?;
    items::stack(&picked, dtype, &list.shape_with(&inputs[2])?)
}

fn stack(setup: &Setup) -> Result<Kernel> {
    let (dtype, expected) = (setup.output_dtypes[0], usize::try_from(setup.attr::<i64>("num_elements")?).ok());
    kernel(move |inputs| {
        let list = List::of(&inputs[0], dtype)?;
        let count = list.items.len();
        require!(
            expected.is_none_or(|expected| expected == count),
            "the list has {count} items, not {}",
            expected.unwrap_or(0)
        )?;
        items::stack(&list.items.iter().map(Option::as_ref).collect::<Vec<_>>(), dtype, &list.shape_with(&inputs[1])?)
    })
}

fn concat(setup: &Setup) -> Result<Kernel> {
    let (dtype, declared) = (setup.output_dtypes[0], setup.attr_or("element_shape", &PartialShape::UNKNOWN)?.clone());
    kernel(move |inputs| {
        let list = List::of(&inputs[0], dtype)?;
        let shape = inputs.get(1).map_or_else(|| list.shape.merge(&declared), |given| list.shape_with(given))?;
        let written = || list.items.iter().flatten();
        let row = written().try_fold(row_shape(&shape)?, |row, item| row.merge(&row_shape(&item.shape().into())?))?;
        // An unwritten item is as long as all the others, or else as `leading_dims` says.
        let common = written().map(|item| item.shape()[0]).reduce(|a, b| if a == b { a } else { usize::MAX });
        let length = |index: usize| {
            let given = inputs.get(2).and_then(|lengths| usize::try_from(*lengths.values::<i64>().get(index)?).ok());
            let known = shape.dim(0).get().or(common.filter(|&length| length != usize::MAX)).or(given);
            known.ok_or_else(|| invalid!("item {index} was never written, and its length is unknown"))
        };
        let zeros = |index| Tensor::zeros(dtype, &[&[length(index)?], &*settled_shape(&row, [])?].concat());
        let items = list.items.iter().enumerate().map(|(index, item)| item.clone().map_or_else(|| zeros(index), Ok));
        items::concat(&items.collect::<Result<Vec<_>>>()?, dtype, &row)
    })
}

fn set_item(setup: &Setup) -> Result<Kernel> {
    let may_grow = setup.attr("resize_if_index_out_of_bounds")?;
    kernel(move |inputs| {
        List::edit(inputs.take(0), |list| list.set(count_in(&inputs[1], "the index")?, inputs.take(2), may_grow))
    })
}

fn push_back(inputs: &mut Inputs, _: DType) -> Result<Tensor> {
    List::edit(inputs.take(0), |list| list.push(inputs.take(1)))
}

fn pop_back(inputs: &mut Inputs, dtype: DType) -> Result<[Tensor; 2]> {
    let list = List::of(&inputs[0], dtype)?;
    let last = list.or_zeros(list.items.last().ok_or_else(|| invalid!("the list is empty"))?.as_ref(), &inputs[1])?;
    let shorten = |list: &mut List| {
        list.items.pop();
        Ok(())
    };
    Ok([List::edit(inputs.take(0), shorten)?, last])
}

fn scatter_into(inputs: &mut Inputs, _: DType) -> Result<Tensor> {
    List::edit(inputs.take(0), |list| list.scatter(&inputs[1], &inputs[2]))
}

fn resize(inputs: &mut Inputs) -> Result<Tensor> {
    List::edit(inputs.take(0), |list| items::resize(&mut list.items, count_in(&inputs[1], "the size")?))
}

/// The list at `index` of a tensor of lists.
fn nth(lists: &Tensor, index: usize, dtype: DType) -> Result<List> {
    List::of(&lists.window(index, &[]), dtype).cloned()
}

fn push_back_batch(inputs: &mut Inputs, dtype: DType) -> Result<Tensor> {
    let (lists, rows) = (&inputs[0], items::unstack(&inputs[1])?);
    require!(lists.shape() == [rows.len()], "{lists:?} is not one list for each row of {:?}", inputs[1])?;
    let push = |(index, row)| nth(lists, index, dtype).and_then(|mut list| list.push(row).map(|()| object(list)));
    holding(lists.shape(), rows.into_iter().enumerate().map(push))
}

fn concat_lists(inputs: &mut Inputs, dtype: DType) -> Result<Tensor> {
    let (a, b) = (&inputs[0], &inputs[1]);
    require!(a.shape() == b.shape(), "cannot pair the lists of {a:?} and {b:?}")?;
    let concat = |index| {
        let (mut first, second) = (nth(a, index, dtype)?, nth(b, index, dtype)?);
        require!(first.shape == second.shape, "the lists' items have the shapes {} and {}", first.shape, second.shape)?;
        first.items.extend(second.items);
        Ok(object(first))
    };
    holding(a.shape(), (0..a.len()).map(concat))
}
