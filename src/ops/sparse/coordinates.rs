//! A sparse tensor as ops take it: indices, values and a dense shape.

use crate::compute::grid::strides_of;
use crate::compute::rows::{Strays, offsets, take};
use crate::error::Result;
use crate::op::{Inference, Inputs, NodeView};
use crate::tensor::{DType, Dim, Dims, PartialShape, Tensor, element_count};

/// An int64 matrix that has the index of an entry in each row.
#[derive(Clone, Copy)]
pub struct Indices<'a> {
    flat: &'a [i64],
    pub count: usize,
    pub rank: usize,
}

impl<'a> Indices<'a> {
    pub fn new(indices: &'a Tensor) -> Result<Self> {
        let [count, rank] = indices.dims("the indices")?;
        Ok(Self { flat: indices.values(), count, rank })
    }

    /// The indices of a positive `rank` that lie one after another in `flat`.
    pub fn from_flat(flat: &'a [i64], rank: usize) -> Self {
        Self { flat, count: flat.len() / rank, rank }
    }

    #[inline]
    pub fn get(self, entry: usize) -> &'a [i64] {
        &self.flat[entry * self.rank..][..self.rank]
    }

    pub fn iter(self) -> impl Iterator<Item = &'a [i64]> + Clone {
        (0..self.count).map(move |entry| self.get(entry))
    }

    /// The entries in row-major order. Equal ones keep their order.
    pub fn sorted(self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.count).collect();
        order.sort_by_key(|&entry| self.get(entry));
        order
    }

    /// Each entry's offset under `strides`, in a tensor of `shape` that it must lie in.
    pub fn offsets(self, shape: &[usize], strides: &[usize]) -> Result<Vec<usize>> {
        self.check_rank(shape)?;
        offsets(self.flat, self.count, [shape, strides], Strays::Fail)
    }

    fn check_rank(self, shape: &[usize]) -> Result<()> {
        require!(self.rank == shape.len(), "indices of length {} do not fit shape {shape:?}", self.rank)
    }

    pub fn check_bounds(self, shape: &[usize]) -> Result<()> {
        self.check_rank(shape)?;
        let is_outside = |index: &&[i64]| index.iter().zip(shape).any(|(&at, &size)| at as u64 >= size as u64);
        self.iter()
            .find(is_outside)
            .map_or(Ok(()), |index| Err(invalid!("index {index:?} does not lie in shape {shape:?}")))
    }

    /// Fails unless the entries are in row-major order, without repeats.
    pub fn check_order(self) -> Result<()> {
        self.iter().zip(self.iter().skip(1)).try_for_each(|(earlier, later)| {
            require!(
                earlier < later,
                "index {later:?} follows {earlier:?}; indices must ascend, as after SparseReorder"
            )
        })
    }
}

/// The three parts, checked to fit each other. The indices may still be out of order or out of bounds.
pub struct Sparse<'a> {
    pub indices: Indices<'a>,
    pub values: &'a Tensor,
    /// It may have more elements than a dense tensor could.
    pub shape: Dims,
}

impl<'a> Sparse<'a> {
    pub fn new(indices: &'a Tensor, values: &'a Tensor, shape: &Tensor) -> Result<Self> {
        let indices = Indices::new(indices)?;
        let Indices { count, rank, .. } = indices;
        require!(
            values.shape() == [count],
            "{count} indices need values of shape [{count}], not {:?}",
            values.shape()
        )?;
        require!(shape.shape() == [rank], "indices of length {rank} need a shape of that length, not {shape:?}")?;
        Ok(Self { indices, values, shape: shape.to_dims("the dense shape")? })
    }

    /// The one whose parts are three inputs from `first` on.
    pub fn at(inputs: &'a Inputs, first: usize) -> Result<Self> {
        Self::new(&inputs[first], &inputs[first + 1], &inputs[first + 2])
    }

    pub fn entries(&self) -> impl Iterator<Item = &'a [i64]> + Clone + use<'a> {
        self.indices.iter()
    }

    pub fn check_bounds(&self) -> Result<()> {
        self.indices.check_bounds(&self.shape)
    }

    /// Each entry's offset in the dense form.
    pub fn offsets(&self) -> Result<Vec<usize>> {
        element_count(&self.shape)?;
        self.indices.offsets(&self.shape, &strides_of(&self.shape))
    }

    /// The indices and values of some entries, as seen from `origin`.
    pub fn select(&self, entries: &[usize], origin: &[i64]) -> Result<[Tensor; 2]> {
        let moved = entries
            .iter()
            .flat_map(|&entry| self.indices.get(entry).iter().zip(origin).map(|(at, origin)| at - origin));
        Ok([
            Tensor::collect(&[entries.len(), self.indices.rank], moved)?,
            take(self.values, entries, &[entries.len()])?,
        ])
    }
}

pub fn shape_tensor(shape: &[usize]) -> Result<Tensor> {
    Tensor::from_integers(DType::I64, &[shape.len()], shape.iter().map(|&size| size as i64))
}

/// The number of entries and the rank of the sparse tensor whose parts are these inputs.
pub fn static_sizes(node: &NodeView, [indices, values, shape]: [usize; 3]) -> Result<[Dim; 2]> {
    let [count, rank] = node.shape(indices).with_rank("the indices")?;
    let ([values], [sizes]) =
        (node.shape(values).with_rank("the values")?, node.shape(shape).with_rank("the dense shape")?);
    Ok([
        count.merge(values, "the numbers of indices and of values")?,
        rank.merge(sizes, "the lengths of an index and of the shape")?,
    ])
}

/// What is known of the dense shape that an input spells. It may have more elements than a tensor could.
pub fn static_dense_shape(node: &NodeView, input: usize) -> Result<PartialShape> {
    let [rank] = node.shape(input).with_rank("the dense shape")?;
    let known =
        |sizes: Vec<Option<i64>>| sizes.into_iter().map(|size| size.map_or(Dim::UNKNOWN, Dim::from_i64)).collect();
    Ok(node.inputs[input].integers().map_or(PartialShape::of_rank(rank), known))
}

/// Sets the shapes of outputs that are indices, values and perhaps a dense shape.
pub fn set_sparse(node: &mut Inference, [count, rank]: [Dim; 2]) -> Result<()> {
    node.set(0, [count, rank])?;
    node.set(1, [count])?;
    if node.outputs.len() == 3 { node.set(2, [rank]) } else { Ok(()) }
}
