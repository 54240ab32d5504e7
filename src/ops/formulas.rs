//! Table entries for element-wise ops that are one function of their inputs.
//!
//! Each macro gives a [`crate::op::FormulaFn`]. The list is as for `with_dtype!`, and `T` is the first input's type.

/// `unary!([floats], |x| x + x)`.
macro_rules! unary {
    ($types:tt, $function:expr) => {
        formula!($types, crate::compute::elementwise::Function::unary::<T, _>($function))
    };
}

/// `binary!([reals], |a, b| a < b)`.
macro_rules! binary {
    ($types:tt, $function:expr) => {
        formula!($types, crate::compute::elementwise::Function::binary::<T, T, _>($function))
    };
}

/// `curve!([floats], math::exp)`, for a function of an [`crate::compute::simd::Fma`] and a value.
macro_rules! curve {
    ($types:tt, $function:expr) => {
        formula!(
            $types,
            crate::compute::elementwise::Function::curve::<T, _>(
                #[inline(always)]
                |fma, x| $function(fma, x)
            )
        )
    };
}

/// `surface!([floats], trigonometry::atan2)`: as `curve!`, for a function of two values.
macro_rules! surface {
    ($types:tt, $function:expr) => {
        formula!($types, crate::compute::elementwise::Function::on_blocks::<T, T, T>(|a, b, out| {
            vectorized!(simd => for index in 0..out.len().min(a.len()).min(b.len()) {
                out[index] = $function(crate::compute::simd::Fma::of(simd), a[index], b[index]);
            });
            Ok(())
        }).costing(12))
    };
}

/// `formula!([floats], function)`, for any [`crate::compute::elementwise::Function`] of all the inputs.
macro_rules! formula {
    ($types:tt, $function:expr) => {
        |_, formula, inputs| with_dtype!(inputs[0].dtype, T in $types => Ok(formula.apply($function, inputs)))
    };
}

/// `either!(a, b)`: the first of some formulas that supports the dtype.
macro_rules! either {
    ($($formula:expr),+) => {
        |node, formula, inputs| {
            let choices: &[crate::op::FormulaFn] = &[$($formula),+];
            let mut results = choices.iter().map(|choice| choice(node, formula, inputs));
            results.find(Result::is_ok).unwrap_or_else(|| Err(inputs[0].dtype.unsupported()))
        }
    };
}
