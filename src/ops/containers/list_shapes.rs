//! Shape functions of tensor lists. A list's fact holds the dtype and the shape of its items.

use super::items::row_shape;
use crate::error::Result;
use crate::op::{Fact, Inference};
use crate::ops::shapes::passed_on;
use crate::tensor::{DType, Dim, PartialShape};

/// Makes the first output a list whose items have `shape`.
fn list_of(node: &mut Inference, shape: PartialShape) -> Result<()> {
    node.outputs[0].contents = Some([Fact::new(node.attr("element_dtype")?, shape)].into());
    node.set(0, PartialShape::SCALAR)
}

/// The items' shape of the list at `input`, whose dtype must be the node's.
fn items(node: &Inference, input: usize) -> Result<PartialShape> {
    let (Some([item]), dtype) = (node.inputs[input].contents.as_deref(), node.attr::<DType>("element_dtype")?) else {
        return Ok(PartialShape::UNKNOWN);
    };
    require!(item.dtype == dtype, "the list holds {}, not {dtype}", item.dtype).map(|()| item.shape.clone())
}

/// The items' shape, from the list and from the `element_shape` at `input`.
fn items_with(node: &Inference, input: usize) -> Result<PartialShape> {
    items(node, 0)?.merge(&node.shape_in(input, "element_shape")?)
}

/// A new list, whose `element_shape` is input `SHAPE`.
pub fn created<const SHAPE: usize>(node: &mut Inference) -> Result<()> {
    list_of(node, node.shape_in(SHAPE, "element_shape")?)
}

pub fn from_tensor(node: &mut Inference) -> Result<()> {
    list_of(node, node.shape_in(1, "element_shape")?.merge(&row_shape(node.shape(0))?)?)
}

pub fn split(node: &mut Inference) -> Result<()> {
    let item = PartialShape::of_rank(1).concat(&row_shape(node.shape(0))?);
    node.shape(2).with_rank::<1>("the lengths")?;
    list_of(node, node.shape_in(1, "element_shape")?.merge(&item)?)
}

/// The list, once the item at input `ITEM` is in it.
pub fn with_item<const ITEM: usize>(node: &mut Inference) -> Result<()> {
    let shape = items(node, 0)?;
    shape.merge(node.shape(ITEM))?;
    list_of(node, shape)
}

pub fn with_rows(node: &mut Inference) -> Result<()> {
    node.shape(2).with_rank::<1>("the indices")?;
    let shape = items(node, 0)?;
    shape.merge(&row_shape(node.shape(1))?)?;
    list_of(node, shape)
}

pub fn push_back_batch(node: &mut Inference) -> Result<()> {
    let [count] = node.shape(0).with_rank("the lists")?;
    let count =
        count.merge(node.shape(1).with_rank_at_least(1, "the tensor")?.dim(0), "the numbers of lists and of rows")?;
    list_of(node, items(node, 0)?)?;
    node.set(0, [count])
}

pub fn concat_lists(node: &mut Inference) -> Result<()> {
    list_of(node, items(node, 0)?.merge(&items(node, 1)?)?)?;
    node.set(0, node.shape(0).merge(node.shape(1))?)
}

pub fn resized(node: &mut Inference) -> Result<()> {
    node.shape(1).with_rank::<0>("the size")?;
    passed_on(node)?;
    node.set(0, PartialShape::SCALAR)
}

pub fn element_shape(node: &mut Inference) -> Result<()> {
    let rank = node.inputs[0].contents.as_deref().and_then(|items| items.first()?.shape.rank());
    rank.map_or(Ok(()), |rank| node.set(0, [rank]))
}

pub fn get_item(node: &mut Inference) -> Result<()> {
    node.set(0, items_with(node, 2)?)
}

pub fn pop_back(node: &mut Inference) -> Result<()> {
    list_of(node, items(node, 0)?)?;
    node.set(1, items(node, 0)?)
}

pub fn stack(node: &mut Inference) -> Result<()> {
    node.shape(0).with_rank::<0>("the list")?;
    node.set(0, PartialShape::from([Dim::from_i64(node.attr("num_elements")?)]).concat(&items_with(node, 1)?))
}

pub fn gather(node: &mut Inference) -> Result<()> {
    node.set(0, PartialShape::from(node.shape(1).with_rank::<1>("the indices")?).concat(&items_with(node, 2)?))
}

pub fn concat(node: &mut Inference) -> Result<()> {
    let shape = if node.inputs.len() > 1 {
        items_with(node, 1)?
    } else {
        items(node, 0)?.merge(node.attr("element_shape")?)?
    };
    node.set(0, PartialShape::of_rank(1).concat(&row_shape(&shape)?))?;
    node.set(1, PartialShape::of_rank(1))
}
