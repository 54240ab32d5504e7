//! TensorFlow 1's tensor arrays: resources that last one run. A `flow` value only puts their ops in order.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::{Mutex, MutexGuard};

use super::items::{self, Item, count_in, row_shape};
use super::tensor_array_gradients as gradients;
use super::variant::sum;
use crate::error::Result;
use crate::memory::ensure_room;
use crate::op::{Fact, Inference, Inputs, Kernel, Op, Setup, kernel};
use crate::ops::shapes::{scalar, unknown};
use crate::resource;
use crate::tensor::{DType, Dim, Object, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("TensorArrayV3", create_shape, create).stopping_gradients(),
    Op::new("TensorArrayGradV3", gradient_shape, gradient).stopping_gradients(),
    Op::new("TensorArrayGradWithShape", gradient_shape, gradient).stopping_gradients(),
    Op::new("TensorArraySizeV3", scalar, |_| kernel(|inputs| Tensor::scalar(open(&inputs[0])?.items.len() as i32))),
    Op::new("TensorArrayReadV3", |node| node.set(0, item_shape(node)), read).gradient(gradients::read),
    Op::new("TensorArrayGatherV3", gather_shape, gather).gradient(gradients::gather),
    Op::new("TensorArrayConcatV3", |node| node.set(1, PartialShape::of_rank(1)), concat).gradient(gradients::concat),
    Op::new("TensorArrayWriteV3", |node| item_shape(node).merge(node.shape(2)).and(scalar(node)), |_| kernel(write))
        .gradient(gradients::write),
    Op::new("TensorArrayScatterV3", scalar, |_| kernel(scatter)).gradient(gradients::scatter),
    Op::new("TensorArraySplitV3", scalar, |_| kernel(split)).gradient(gradients::split),
    Op::new("TensorArrayCloseV3", unknown, |_| kernel(|inputs| open(&inputs[0]).map(|mut array| array.close()))),
];

#[derive(Default)]
struct Array {
    dtype: DType,
    shape: PartialShape,
    items: Vec<Item>,
    /// For each item that has been read, its shape.
    read_shapes: HashMap<usize, PartialShape>,
    may_grow: bool,
    clears_on_read: bool,
    has_one_shape: bool,
    /// A gradient's array sums what is written to one place.
    sums_writes: bool,
    is_closed: bool,
    gradients: HashMap<Vec<u8>, Tensor>,
    /// What a gradient's array knows of the shapes of unwritten items.
    zero_shapes: Vec<PartialShape>,
}

fn open(handle: &Tensor) -> Result<MutexGuard<'_, Array>> {
    let array = resource::lookup::<Mutex<Array>>(handle, "tensor array")?.lock();
    if array.is_closed { Err(error!(NotFound, "the tensor array is closed")) } else { Ok(array) }
}

impl Array {
    /// TensorFlow's handles to arrays have two elements.
    fn into_handle(self) -> Result<Tensor> {
        let mut handle = Tensor::blank(DType::RESOURCE, &[2])?;
        handle.values_mut().fill(Object::new(Arc::new(Mutex::new(self))));
        Ok(handle)
    }

    fn close(&mut self) {
        *self = Self { is_closed: true, ..Self::default() };
    }

    fn check_dtype(&self, dtype: DType) -> Result<()> {
        require!(self.dtype == dtype, "the tensor array holds {}, not {dtype}", self.dtype)
    }

    fn read(&mut self, index: i32) -> Result<Tensor> {
        let found = usize::try_from(index).ok().filter(|&index| index < self.items.len());
        let index =
            found.ok_or_else(|| invalid!("there is no item {index} in a tensor array of {}", self.items.len()))?;
        let is_cleared = self.clears_on_read && self.read_shapes.contains_key(&index);
        require!(!is_cleared, "item {index} was cleared when it was first read; set clear_after_read to false")?;
        let item = match if self.clears_on_read { self.items[index].take() } else { self.items[index].clone() } {
            Some(item) => item,
            None => {
                let shape =
                    self.zero_shapes.get(index).and_then(PartialShape::to_dims).or_else(|| self.shape.to_dims());
                Tensor::zeros(
                    self.dtype,
                    &shape.ok_or_else(|| invalid!("item {index} was never written, and its shape is unknown"))?,
                )?
            }
        };
        self.read_shapes.insert(index, item.shape().into());
        Ok(item)
    }

    fn write(&mut self, index: i32, item: Tensor) -> Result<()> {
        self.check_dtype(item.dtype())?;
        let found = usize::try_from(index).ok().filter(|&index| index < self.items.len() || self.may_grow);
        let index = found.ok_or_else(|| {
            invalid!("there is no item {index} in a tensor array of {} that cannot grow", self.items.len())
        })?;
        let shape = self.shape.merge(&item.shape().into())?;
        require!(!self.read_shapes.contains_key(&index), "item {index} cannot be written once it has been read")?;
        if self.has_one_shape {
            self.shape = shape;
        }
        if index >= self.items.len() {
            items::resize(&mut self.items, index + 1)?;
        }
        self.items[index] = Some(match &self.items[index] {
            None => item.into_retained()?,
            Some(earlier) if self.sums_writes => sum(earlier, &item)?,
            Some(_) => return Err(invalid!("item {index} cannot be written twice")),
        });
        Ok(())
    }

    /// An array for the gradients of this one's items, whose shapes gain `leading` axes.
    fn for_gradients(&mut self, leading: &PartialShape) -> Result<Tensor> {
        self.may_grow = false;
        ensure_room(self.items.len() * (size_of::<PartialShape>() + size_of::<Item>()))?;
        let shape_of = |(index, item): (usize, &Item)| {
            let known = item.as_ref().map(|item| item.shape().into()).or_else(|| self.read_shapes.get(&index).cloned());
            leading.concat(&known.unwrap_or_default())
        };
        let (zero_shapes, items) =
            (self.items.iter().enumerate().map(shape_of).collect(), vec![None; self.items.len()]);
        let (dtype, shape) = (self.dtype, leading.concat(&self.shape));
        Self { dtype, shape, items, zero_shapes, clears_on_read: true, sums_writes: true, ..Self::default() }
            .into_handle()
    }
}

fn handle_and_flow(node: &mut Inference, item: Option<Fact>) -> Result<()> {
    node.outputs[0].contents = item.map(|item| [item].into());
    node.set(0, [2usize])?;
    node.set(1, PartialShape::SCALAR)
}

fn create_shape(node: &mut Inference) -> Result<()> {
    node.shape(0).with_rank::<0>("the size")?;
    handle_and_flow(node, Some(Fact::new(node.attr("dtype")?, node.attr::<&PartialShape>("element_shape")?.clone())))
}

fn gradient_shape(node: &mut Inference) -> Result<()> {
    let leading = if node.inputs.len() > 2 { node.shape_in(2, "shape_to_prepend")? } else { PartialShape::SCALAR };
    let item = node.inputs[0].contents.as_deref().and_then(<[Fact]>::first);
    handle_and_flow(node, item.map(|item| Fact::new(item.dtype, leading.concat(&item.shape))))
}

fn item_shape(node: &Inference) -> PartialShape {
    node.inputs[0].contents.as_deref().and_then(<[Fact]>::first).map(|item| item.shape.clone()).unwrap_or_default()
}

fn gather_shape(node: &mut Inference) -> Result<()> {
    let count: [Dim; 1] = node.shape(1).with_rank("the indices")?;
    node.set(0, PartialShape::from(count).concat(&item_shape(node).merge(node.attr("element_shape")?)?))
}

fn create(setup: &Setup) -> Result<Kernel> {
    let (dtype, shape) = (setup.attr("dtype")?, setup.attr::<&PartialShape>("element_shape")?.clone());
    let (may_grow, clears_on_read) = (setup.attr("dynamic_size")?, setup.attr("clear_after_read")?);
    let has_one_shape = setup.attr("identical_element_shapes")?;
    kernel(move |inputs| {
        let mut array =
            Array { dtype, shape: shape.clone(), may_grow, clears_on_read, has_one_shape, ..Array::default() };
        items::resize(&mut array.items, count_in(&inputs[0], "the size")?)?;
        Ok([array.into_handle()?, Tensor::scalar(0f32)?])
    })
}

fn gradient(setup: &Setup) -> Result<Kernel> {
    let source = setup.attr::<&[u8]>("source")?.to_vec();
    kernel(move |inputs| {
        let mut array = open(&inputs[0])?;
        if !array.gradients.contains_key(&source) {
            let leading = inputs.get(2).map(|sizes| sizes.to_dims("shape_to_prepend")).transpose()?.unwrap_or_default();
            let handle = array.for_gradients(&leading.as_slice().into())?;
            array.gradients.insert(source.clone(), handle);
        }
        Ok([array.gradients[&source].clone(), inputs[1].clone()])
    })
}

fn read(setup: &Setup) -> Result<Kernel> {
    let dtype = setup.output_dtypes[0];
    kernel(move |inputs| {
        let mut array = open(&inputs[0])?;
        array.check_dtype(dtype)?;
        array.read(*inputs[1].to_scalar("the index")?)
    })
}

fn gather(setup: &Setup) -> Result<Kernel> {
    let (dtype, declared) = (setup.output_dtypes[0], setup.attr::<&PartialShape>("element_shape")?.clone());
    kernel(move |inputs| {
        let mut array = open(&inputs[0])?;
        array.check_dtype(dtype)?;
        inputs[1].dims::<1>("the indices")?;
        array.shape = array.shape.merge(&declared)?;
        if inputs[1].is_empty() && array.shape.to_dims().is_none() {
            return Err(error!(Unimplemented, "cannot stack no items whose shape is known only as {}", array.shape));
        }
        let picked = inputs[1].values().iter().map(|&index| array.read(index)).collect::<Result<Vec<_>>>()?;
        items::stack(&picked.iter().map(Some).collect::<Vec<_>>(), dtype, &array.shape)
    })
}

fn concat(setup: &Setup) -> Result<Kernel> {
    let (dtype, row) = (setup.output_dtypes[0], setup.attr::<&PartialShape>("element_shape_except0")?.clone());
    kernel(move |inputs| {
        let mut array = open(&inputs[0])?;
        array.check_dtype(dtype)?;
        let all = (0..array.items.len() as i32).map(|index| array.read(index)).collect::<Result<Vec<_>>>()?;
        items::concat(&all, dtype, &row)
    })
}

fn write(inputs: &mut Inputs) -> Result<Tensor> {
    open(&inputs[0])?.write(*inputs[1].to_scalar("the index")?, inputs[2].clone())?;
    Ok(inputs.take(3))
}

fn scatter(inputs: &mut Inputs) -> Result<Tensor> {
    let (rows, indices, mut array) = (items::unstack(&inputs[2])?, &inputs[1], open(&inputs[0])?);
    require!(indices.shape() == [rows.len()], "{:?} needs an index for each row, not {indices:?}", inputs[2])?;
    if array.has_one_shape {
        array.shape = array.shape.merge(&row_shape(&inputs[2].shape().into())?)?;
    }
    indices.values().iter().zip(rows).try_for_each(|(&index, row)| array.write(index, row))?;
    Ok(inputs[3].clone())
}

fn split(inputs: &mut Inputs) -> Result<Tensor> {
    let (parts, mut array) = (items::split(&inputs[1], &inputs[2])?, open(&inputs[0])?);
    let (count, size) = (parts.len(), array.items.len());
    require!(
        count == size || (array.may_grow && count > size),
        "{count} lengths cannot fill a tensor array of {size}"
    )?;
    (0..).zip(parts).try_for_each(|(index, part)| array.write(index, part))?;
    Ok(inputs[3].clone())
}
