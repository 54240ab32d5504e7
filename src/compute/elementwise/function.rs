//! Scalar functions, compiled into vectorised loops over blocks.

use std::slice::{from_raw_parts, from_raw_parts_mut};

use crate::compute::simd::{Fma, Simd};
use crate::error::Result;
use crate::tensor::{DType, Element};

/// Where each argument's block starts. Unused entries are arbitrary.
pub(super) type Arguments = [*const u8; 3];
type Body = dyn Fn(&Arguments, *mut u8, usize) -> Result<()> + Send + Sync;

/// A function of one to three elements, with its types erased.
///
/// A closure must be small or `#[inline(always)]`, and free of calls and branches, if its loop is to vectorise.
pub struct Function {
    body: Box<Body>,
    parameters: Vec<fn(DType) -> bool>,
    result: DType,
    pub(super) cost: usize,
}

impl Function {
    fn new<R: Element>(parameters: &[fn(DType) -> bool], body: Box<Body>) -> Self {
        assert!(R::DTYPE.is_plain(), "blocks are overwritten without being dropped");
        Self { body, parameters: parameters.to_vec(), result: R::DTYPE, cost: 1 }
    }

    pub fn unary<A: Element + Copy, R: Element>(function: impl Fn(A) -> R + Send + Sync + 'static) -> Self {
        Self::curve(
            #[inline(always)]
            move |_, a| function(a),
        )
        .costing(1)
    }

    /// A unary function of many steps that uses multiply-adds, such as those of [`crate::compute::math`].
    pub fn curve<A: Element + Copy, R: Element>(function: impl Fn(Fma, A) -> R + Send + Sync + 'static) -> Self {
        #[inline(always)]
        fn map<S: Simd, A: Copy, R>(_: S, a: &[A], out: &mut [R], function: &impl Fn(Fma, A) -> R) {
            for index in 0..out.len().min(a.len()) {
                out[index] = function(S::FMA, a[index]);
            }
        }
        Self::on_block(move |a, out| vectorized!(simd => map(simd, a, out, &function))).costing(6)
    }

    /// A unary function that writes its own loop.
    pub fn on_block<A: Element, R: Element>(function: impl Fn(&[A], &mut [R]) + Send + Sync + 'static) -> Self {
        let body = move |arguments: &Arguments, out: *mut u8, len| {
            // SAFETY: `call` has this contract.
            unsafe { function(from_raw_parts(arguments[0].cast(), len), from_raw_parts_mut(out.cast(), len)) };
            Ok(())
        };
        Self::new::<R>(&[A::views], Box::new(body))
    }

    pub fn binary<A: Element + Copy, B: Element + Copy, R: Element>(
        function: impl Fn(A, B) -> R + Send + Sync + 'static,
    ) -> Self {
        #[inline(always)]
        fn zip<A: Copy, B: Copy, R>(a: &[A], b: &[B], out: &mut [R], function: &impl Fn(A, B) -> R) {
            for index in 0..out.len().min(a.len()).min(b.len()) {
                out[index] = function(a[index], b[index]);
            }
        }
        Self::on_blocks(move |a, b, out| {
            vectorized!(_ => zip(a, b, out, &function));
            Ok(())
        })
    }

    /// A binary function that writes its own loop: one that can fail, or that reads strings.
    pub fn on_blocks<A: Element, B: Element, R: Element>(
        function: impl Fn(&[A], &[B], &mut [R]) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let body = move |&[a, b, _]: &Arguments, out: *mut u8, len| {
            // SAFETY: `call` has this contract.
            unsafe {
                function(
                    from_raw_parts(a.cast(), len),
                    from_raw_parts(b.cast(), len),
                    from_raw_parts_mut(out.cast(), len),
                )
            }
        };
        Self::new::<R>(&[A::views, B::views], Box::new(body))
    }

    pub fn ternary<A: Element + Copy, B: Element + Copy, R: Element>(
        function: impl Fn(A, B, B) -> R + Send + Sync + 'static,
    ) -> Self {
        #[inline(always)]
        fn zip<A: Copy, B: Copy, R>(a: &[A], b: &[B], c: &[B], out: &mut [R], function: &impl Fn(A, B, B) -> R) {
            for index in 0..out.len().min(a.len()).min(b.len()).min(c.len()) {
                out[index] = function(a[index], b[index], c[index]);
            }
        }
        Self::on_three_blocks(move |a, b, c, out| vectorized!(_ => zip(a, b, c, out, &function)))
    }

    /// A ternary function that writes its own loop.
    pub fn on_three_blocks<A: Element, B: Element, R: Element>(
        function: impl Fn(&[A], &[B], &[B], &mut [R]) + Send + Sync + 'static,
    ) -> Self {
        let body = move |&[a, b, c]: &Arguments, out: *mut u8, len| {
            // SAFETY: `call` has this contract.
            let (a, [b, c], out) = unsafe {
                (
                    from_raw_parts(a.cast(), len),
                    [b, c].map(|x| from_raw_parts(x.cast(), len)),
                    from_raw_parts_mut(out.cast(), len),
                )
            };
            function(a, b, c, out);
            Ok(())
        };
        Self::new::<R>(&[A::views, B::views, B::views], Box::new(body))
    }

    /// States the work for one element, where an addition is 1. It decides when threads pay.
    pub fn costing(self, cost: usize) -> Self {
        Self { cost, ..self }
    }

    /// Gives the result another dtype of the same size, for functions that only move bits. Not for making bools
    /// out of other dtypes.
    pub fn yielding(self, result: DType) -> Self {
        assert_eq!(result.storage(), self.result.storage());
        Self { result, ..self }
    }

    pub(super) fn result(&self) -> DType {
        self.result
    }

    pub(super) fn accepts(&self, dtypes: impl ExactSizeIterator<Item = DType>) -> bool {
        dtypes.len() == self.parameters.len() && dtypes.zip(&self.parameters).all(|(dtype, views)| views(dtype))
    }

    /// # Safety
    /// Each argument must point at `len` elements of an accepted dtype, and `out` at room for `len` results that
    /// overlaps none of them.
    #[inline]
    pub(super) unsafe fn call(&self, arguments: &Arguments, out: *mut u8, len: usize) -> Result<()> {
        (self.body)(arguments, out, len)
    }
}
