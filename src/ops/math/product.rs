//! What the kernels of matrix products share: packed constant weights, and the fused epilogue.

use std::sync::Arc;

use crate::compute::epilogue::Epilogue;
use crate::compute::gemm::Packed;
use crate::compute::matmul::Product;
use crate::error::Result;
use crate::op::Setup;
use crate::resource::Prepared;
use crate::tensor::Tensor;

pub struct Multiplier {
    /// The constant right operand, and the sizes and strides that it was packed with.
    packed: Option<(Arc<Prepared<Packed>>, [usize; 4])>,
    epilogue: Option<Epilogue>,
}

fn right_layout(product: &Product) -> [usize; 4] {
    [product.depth, product.columns, product.b[0], product.b[1]]
}

impl Multiplier {
    /// `weights` is the right operand if it is one constant matrix, with a product that reads it.
    pub fn new(setup: &Setup, weights: Option<(&Tensor, Product)>) -> Result<Self> {
        let pack = |(weights, product): (&Tensor, Product)| {
            let pack =
                || with_dtype!(weights.dtype(), T in [floats] => Packed::new(product.right(weights.values::<T>(), 0)));
            setup
                .resources
                .prepared(weights, &right_layout(&product), pack)
                .map(|packed| (packed, right_layout(&product)))
        };
        let packed = weights.filter(|weights| weights.0.dtype().is_float()).map(pack).transpose()?;
        Ok(Self { packed, epilogue: setup.take_epilogue() })
    }

    /// `residual` is the node's extra input, if it has one.
    pub fn multiply(
        &self,
        product: &Product,
        operands: [&Tensor; 2],
        shape: &[usize],
        residual: Option<&Tensor>,
    ) -> Result<Tensor> {
        let packed =
            self.packed.as_ref().filter(|packed| packed.1 == right_layout(product)).map(|packed| &packed.0.value);
        let mut output = Tensor::blank(operands[0].dtype(), shape)?;
        product.run(operands, packed, self.epilogue.as_ref().map(|epilogue| (epilogue, residual)), &mut output)?;
        Ok(output)
    }
}
