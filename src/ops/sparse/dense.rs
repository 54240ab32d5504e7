//! Ops between a sparse tensor and a dense one.

use super::coordinates::{Indices, Sparse, static_dense_shape};
use super::gradients;
use crate::compute::copy::{broadcast_to, transpose};
use crate::compute::elementwise::{Formula, Program};
use crate::compute::grid::broadcast_strides;
use crate::compute::number::Number;
use crate::compute::reduce::accumulate;
use crate::compute::rows::{Fold, Routes, filled, put, take};
use crate::error::Result;
use crate::op::{Inference, Kernel, NodeView, Op, Setup, kernel};
use crate::ops::math::{cast, conjugate};
use crate::ops::registry;
use crate::pool;
use crate::tensor::{DType, Dim, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("SparseToDense", |node| node.set(0, node.shape_in(1, "the dense shape")?), to_dense)
        .gradient(gradients::to_dense),
    Op::new("SparseTensorDenseAdd", |node| node.set(0, node.shape(3)), dense_add)
        .widening_halves(true)
        .gradient(gradients::dense_add),
    Op::new("SparseDenseCwiseAdd", cwise_shape, |setup| cwise(setup, "AddV2"))
        .gradient(|node| gradients::with_dense(node, |grad, _, _| [grad, grad])),
    Op::new("SparseDenseCwiseMul", cwise_shape, |setup| cwise(setup, "Mul"))
        .gradient(|node| gradients::with_dense(node, |grad, a, b| [grad * b, grad * a])),
    Op::new("SparseDenseCwiseDiv", cwise_shape, |setup| cwise(setup, "Div"))
        .gradient(|node| gradients::with_dense(node, |grad, a, b| [grad / b, grad * (-a / b.square())])),
    Op::new("SparseTensorDenseMatMul", matmul_shape, matmul).widening_halves(true).gradient(gradients::matmul),
]);

fn to_dense(setup: &Setup) -> Result<Kernel> {
    let checks_order: bool = setup.attr("validate_indices")?;
    kernel(move |inputs| {
        let (indices, default) = (&inputs[0], &inputs[3]);
        require!(
            indices.rank() <= 2 && default.rank() == 0,
            "{indices:?} must have rank 2 or less, and {default:?} rank 0"
        )?;
        let [count, rank] = [0, 1].map(|axis| indices.shape().get(axis).copied().unwrap_or(1));
        let indices = cast(indices, DType::I64)?.reshaped(&[count, rank])?;
        let values = if inputs[2].rank() == 0 { broadcast_to(&inputs[2], &[count])? } else { inputs[2].clone() };
        let sparse = Sparse::new(&indices, &values, &inputs[1])?;
        let offsets = sparse.offsets()?;
        // Offsets are quicker to compare than indices, which then serve only to word the error.
        if checks_order && !offsets.is_sorted_by(|earlier, later| earlier < later) {
            sparse.indices.check_order()?;
        }
        let mut output = filled(&sparse.shape, default)?;
        put(&mut output, &offsets, &values);
        Ok(output)
    })
}

fn dense_add(setup: &Setup) -> Result<Kernel> {
    let add_rows = Fold::Sum.folder(setup.dtype(1))?;
    kernel(move |inputs| {
        let (indices, dense) = (cast(&inputs[0], DType::I64)?, inputs.take(3));
        let sparse = Sparse::new(&indices, &inputs[1], &inputs[2])?;
        require!(
            *sparse.shape == *dense.shape(),
            "cannot add a sparse tensor of shape {:?} to {dense:?}",
            sparse.shape
        )?;
        let (offsets, mut output) = (sparse.offsets()?, dense.into_unique()?);
        add_rows(&mut output, Routes::to(&offsets, 1), sparse.values);
        Ok(output)
    })
}

/// The program of the element-wise op of this name, for two operands like the node's values, which are input 1.
pub fn pairwise(setup: &Setup, op: &str) -> Result<Program> {
    let definition = registry().implementations().find(|definition| definition.name == op).expect("the op exists");
    let (values, mut formula) = (setup.inputs[1].without_value(), Formula::default());
    let operands = [formula.input(values.dtype), formula.input(values.dtype)];
    let node = NodeView { op, inputs: &[&values, &values], output_dtypes: &[values.dtype], ..**setup };
    let result = definition.extend_formula(&node, &mut formula, &operands)?;
    Ok(Program::new(formula, result))
}

fn cwise_shape(node: &mut Inference) -> Result<()> {
    node.set(0, [node.shape(0).with_rank::<2>("the indices")?[0]])
}

fn cwise(setup: &Setup, op: &str) -> Result<Kernel> {
    let program = pairwise(setup, op)?;
    kernel(move |inputs| {
        let (sparse, dense) = (Sparse::at(inputs, 0)?, &inputs[3]);
        let mut pairs = dense.shape().iter().rev().zip(sparse.shape.iter().rev());
        let fits = !sparse.shape.is_empty()
            && dense.rank() <= sparse.shape.len()
            && pairs.all(|(&own, &size)| own == 1 || own == size);
        require!(fits, "{dense:?} cannot be broadcast to a sparse tensor of shape {:?}", sparse.shape)?;
        let offsets = sparse.indices.offsets(&sparse.shape, &broadcast_strides(dense.shape(), sparse.shape.len()))?;
        program.run([sparse.values, &take(dense, &offsets, &[offsets.len()])?].into_iter())
    })
}

fn adjoints(node: &NodeView) -> Result<[bool; 2]> {
    Ok([node.attr("adjoint_a")?, node.attr("adjoint_b")?])
}

/// The rows and columns of a product.
fn product_sizes(mut sizes: [[Dim; 2]; 2], adjoints: [bool; 2]) -> Result<[Dim; 2]> {
    sizes.iter_mut().zip(adjoints).filter(|operand| operand.1).for_each(|operand| operand.0.reverse());
    let [[rows, depth], [other_depth, columns]] = sizes;
    depth.merge(other_depth, "the inner sizes of a product").map(|_| [rows, columns])
}

fn matmul_shape(node: &mut Inference) -> Result<()> {
    node.shape(0).with_rank::<2>("the indices")?;
    node.shape(1).with_rank::<1>("the values")?;
    let sizes =
        [static_dense_shape(node, 2)?.with_rank("the sparse operand")?, node.shape(3).with_rank("the dense operand")?];
    node.set(0, product_sizes(sizes, adjoints(node)?)?)
}

fn matmul(setup: &Setup) -> Result<Kernel> {
    type Multiply = fn(Indices, &Tensor, usize, &Tensor, &mut Tensor);
    let adjoints = adjoints(setup)?;
    let multiply = with_dtype!(setup.dtype(1), T in [floats, complexes, i32] => Ok(multiply::<T> as Multiply))?;
    kernel(move |inputs| {
        let indices = cast(&inputs[0], DType::I64)?;
        let (sparse, dense) = (Sparse::new(&indices, &inputs[1], &inputs[2])?, &inputs[3]);
        let sparse_sizes = <[usize; 2]>::try_from(&*sparse.shape)
            .map_err(|_| invalid!("shape {:?} is not a matrix's", sparse.shape))?;
        let sizes = product_sizes(
            [sparse_sizes, dense.dims("the dense operand")?].map(|sizes| sizes.map(Dim::from)),
            adjoints,
        )?;
        let mut output = Tensor::zeros(dense.dtype(), &sizes.map(|size| size.to_i64() as usize))?;
        if !output.is_empty() && !dense.is_empty() {
            sparse.check_bounds()?;
            let values = if adjoints[0] { conjugate(sparse.values.clone())? } else { sparse.values.clone() };
            let dense = if adjoints[1] { conjugate(transpose(dense, &[1, 0])?)? } else { dense.clone() };
            multiply(sparse.indices, &values, usize::from(adjoints[0]), &dense, &mut output);
        }
        Ok(output)
    })
}

/// Adds the product to `output`. `row_axis` is the entry of an index that names a row of that.
fn multiply<T: Number>(indices: Indices, values: &Tensor, row_axis: usize, dense: &Tensor, output: &mut Tensor) {
    let ([rows, width], values, dense) =
        ([output.shape()[0], output.shape()[1]], values.values::<T>(), dense.values::<T>());
    // Each task reads all the entries, so there are no more tasks than threads.
    let work = if width < 16 { 0 } else { (indices.count * width).min(pool::threads() * pool::GRAIN) };
    pool::rows(output.values_mut::<T>(), width, work.div_ceil(rows), |first, out| {
        let own = first..first + out.len() / width;
        vectorized!(_ => for (index, &value) in indices.iter().zip(values) {
            let (row, inner) = (index[row_axis] as usize, index[1 - row_axis] as usize);
            if own.contains(&row) {
                let totals = &mut out[(row - first) * width..][..width];
                accumulate(totals, &dense[inner * width..][..width], |total, x| total.plus(value.times(x)));
            }
        });
    });
}
