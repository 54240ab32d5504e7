//! Arithmetic and data movement on arrays, vectorised and spread over the pool. Knows nothing of ops or graphs.

#[macro_use]
pub mod simd;

pub mod conv;
pub mod conv_gradient;
pub mod copy;
pub mod depthwise;
pub mod elementwise;
pub mod epilogue;
pub mod gamma;
pub mod gemm;
pub mod grid;
pub mod hash;
pub mod math;
pub mod matmul;
pub mod number;
pub mod pooling;
pub mod reduce;
pub mod rows;
pub mod separable;
pub mod softmax;
pub mod special;
#[cfg(test)]
pub mod testing;
pub mod trigonometry;
pub mod window;
pub mod winograd;
