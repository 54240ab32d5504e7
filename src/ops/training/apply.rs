//! What every optimizer op does around its rule: checks, locks, and the walk over all rows or some.

use half::slice::HalfFloatSliceExt;
use smallvec::SmallVec;

use super::rules::{Rule, Step, Update, check_signs, ordered, unordered};
use crate::compute::rows::positions;
use crate::error::{Code, Result};
use crate::op::{Inference, Inputs, Kernel, NodeView, Setup};
use crate::ops::state::access::{check_dtype, held_dtype, held_shape, writer};
use crate::pool::{self, Shared};
use crate::resource::Variable;
use crate::tensor::{DType, Element, Tensor};

/// Where an op's inputs are. The variables come first, and a sparse op's indices follow the gradient.
struct Layout {
    rule: Rule,
    gradient: usize,
    is_sparse: bool,
    scalars: Vec<usize>,
    option: bool,
}

impl Layout {
    fn of(node: &NodeView) -> Result<Self> {
        let (rule, is_sparse) = (Rule::of(node.op)?, node.op.contains("Sparse"));
        let gradient = match rule {
            Rule::Ftrl | Rule::Momentum | Rule::KerasMomentum => 3,
            _ => node.inputs.len() - 1 - usize::from(is_sparse),
        };
        let scalars = (rule.variables()..gradient).chain(gradient + 1 + usize::from(is_sparse)..node.inputs.len());
        let options = ["use_nesterov", "update_slots", "multiply_linear_by_lr"];
        let option = options.into_iter().any(|name| node.attr(name).unwrap_or(false));
        Ok(Self { rule, gradient, is_sparse, scalars: scalars.collect(), option })
    }
}

pub fn optimizer_shape(node: &mut Inference) -> Result<()> {
    let layout = Layout::of(node)?;
    layout.scalars.iter().try_for_each(|&input| node.shape(input).with_rank::<0>("each hyperparameter").map(drop))?;
    let mut gradient = node.shape(layout.gradient).clone();
    if layout.is_sparse {
        let [count] = node.shape(layout.gradient + 1).with_rank("the indices")?;
        count.merge(gradient.with_rank_at_least(1, "the gradient")?.dim(0), "the numbers of indices and of rows")?;
        gradient =
            gradient.map(|sizes| Ok([crate::tensor::Dim::UNKNOWN].iter().chain(&sizes[1..]).copied().collect()))?;
    }
    node.set_all(
        (0..layout.rule.variables()).try_fold(gradient, |shape, input| shape.merge(&held_shape(node, input)?))?,
    )
}

pub fn optimizer(setup: &Setup) -> Result<Kernel> {
    let (layout, dtype) = (Layout::of(setup)?, held_dtype(setup)?);
    let real = |is_ordered| if is_ordered { ordered::<f32> as Update<f32> } else { unordered::<f32> };
    match dtype {
        DType::F32 | DType::F64 => with_dtype!(dtype, T in [floats] => {
            let update: Update<T> = if layout.rule.is_ordered() { ordered } else { unordered };
            stepper(setup, layout, |value: T| value, check_signs, update)
        }),
        DType::F16 | DType::BF16 => with_dtype!(dtype, T in [halves] => {
            let update = real(layout.rule.is_ordered());
            stepper(setup, layout, T::to_f32, check_signs, move |step, variables, gradient| widened(update, step, variables, gradient))
        }),
        _ if layout.rule.is_ordered() => Err(dtype.unsupported()),
        _ => {
            with_dtype!(dtype, T in [complexes] => stepper(setup, layout, |value: T| value, |_| Ok(()), unordered::<T>))
        }
    }
}

/// Runs an `f32` rule on halves, a block at a time.
fn widened<H>(update: Update<f32>, step: &Step<f32>, variables: &mut [&mut [H]], gradient: &[H])
where
    [H]: HalfFloatSliceExt,
{
    const BLOCK: usize = 256;
    let (mut wide, mut wide_gradient) = ([[0.0; BLOCK]; 4], [0.0; BLOCK]);
    for (block, start) in gradient.chunks(BLOCK).zip((0..).step_by(BLOCK)) {
        let (range, mut wide) = (start..start + block.len(), wide.each_mut().map(|values| &mut values[..block.len()]));
        block.convert_to_f32_slice(&mut wide_gradient[..block.len()]);
        variables.iter().zip(&mut wide).for_each(|(half, wide)| half[range.clone()].convert_to_f32_slice(wide));
        update(step, &mut wide, &wide_gradient[..block.len()]);
        variables.iter_mut().zip(wide).for_each(|(half, wide)| half[range.clone()].convert_from_f32_slice(wide));
    }
}

/// The kernel for variables of `T`, whose rule computes in `W`.
fn stepper<T: Element + Copy, W: Sync + 'static>(
    setup: &Setup,
    layout: Layout,
    widen: fn(T) -> W,
    check: fn(&Step<W>) -> Result<()>,
    update: impl Fn(&Step<W>, &mut [&mut [T]], &[T]) + Send + Sync + 'static,
) -> Result<Kernel> {
    let missing = if setup.output_dtypes.is_empty() { Code::Internal } else { Code::FailedPrecondition };
    writer(setup, move |inputs| {
        let scalar = |&input: &usize| inputs[input].to_scalar::<T>("each hyperparameter").map(|&value| widen(value));
        let scalars = layout.scalars.iter().map(scalar).collect::<Result<SmallVec<W, 6>>>()?;
        let (step, gradient) =
            (Step { rule: layout.rule, scalars: &scalars, option: layout.option }, &inputs[layout.gradient]);
        // As in TensorFlow, dense FTRL takes any signs.
        if layout.is_sparse || layout.rule != Rule::Ftrl {
            check(&step)?;
        }
        with_variables(inputs, layout.rule.variables(), &mut |variables| {
            let rows = rows_to_update(variables, gradient, layout.is_sparse.then(|| &inputs[layout.gradient + 1]))?;
            let (gradient, mut variables) = (
                gradient.values::<T>(),
                variables.iter_mut().map(|value| value.values_mut::<T>()).collect::<SmallVec<_, 4>>(),
            );
            match rows {
                _ if gradient.is_empty() => {}
                Some(rows) => {
                    let width = gradient.len() / rows.len();
                    for (row, gradient) in rows.into_iter().zip(gradient.chunks_exact(width)) {
                        let parts = variables.iter_mut().map(|values| &mut values[row * width..][..width]);
                        update(&step, &mut parts.collect::<SmallVec<_, 4>>(), gradient);
                    }
                }
                None => {
                    let starts: SmallVec<_, 4> =
                        variables.iter_mut().map(|values| Shared(values.as_mut_ptr())).collect();
                    pool::ranges(gradient.len(), 2 * starts.len(), |range| {
                        // SAFETY: each variable is as long as the gradient, and the ranges are disjoint.
                        let part = |start: &Shared<T>| unsafe {
                            std::slice::from_raw_parts_mut(start.get().add(range.start), range.len())
                        };
                        update(
                            &step,
                            &mut starts.iter().map(part).collect::<SmallVec<_, 4>>(),
                            &gradient[range.clone()],
                        );
                    });
                }
            }
            Ok(())
        })
        .map_err(|error| if error.code() == Code::FailedPrecondition { error.with_code(missing) } else { error })
    })
}

/// Checks that the tensors fit each other. Gives a sparse op's rows.
fn rows_to_update(
    variables: &[&mut Tensor],
    gradient: &Tensor,
    indices: Option<&Tensor>,
) -> Result<Option<Vec<usize>>> {
    let first = &variables[0];
    for variable in variables {
        check_dtype(variable, gradient.dtype())?;
        require!(variable.shape() == first.shape(), "the slot {variable:?} must have the shape of {first:?}")?;
    }
    let Some(indices) = indices else {
        return require!(
            gradient.shape() == first.shape(),
            "the gradient {gradient:?} must have the shape of {first:?}"
        )
        .map(|()| None);
    };
    let [count] = indices.dims("the indices")?;
    let (&rows, row) = first.shape().split_first().ok_or_else(|| invalid!("the variable must not be a scalar"))?;
    require!(gradient.shape().split_first() == Some((&count, row)), "{gradient:?} is not {count} rows of {first:?}")?;
    positions(indices, rows, "index").map(Some)
}

type Action<'a> = dyn FnMut(&mut [&mut Tensor]) -> Result<()> + 'a;

/// Calls `action` with the values of the first `count` inputs, all locked. Locks are taken in the order of their
/// addresses, so that no two ops can wait for each other. Of a variable that is given twice, the second is a copy.
fn with_variables(inputs: &Inputs, count: usize, action: &mut Action) -> Result<()> {
    fn lock(waiting: &[(&Variable, usize)], mut held: Vec<(usize, &mut Tensor)>, action: &mut Action) -> Result<()> {
        let Some(&(variable, input)) = waiting.first() else {
            held.sort_unstable_by_key(|entry| entry.0);
            return action(&mut held.into_iter().map(|entry| entry.1).collect::<SmallVec<_, 4>>());
        };
        let (same, rest) = waiting.split_at(waiting.partition_point(|other| std::ptr::eq(other.0, variable)));
        variable.update(|value| {
            let mut copies = same[1..].iter().map(|_| value.deep_copy()).collect::<Result<Vec<_>>>()?;
            let mut held = held;
            held.extend(same[1..].iter().map(|entry| entry.1).zip(&mut copies).chain([(input, value)]));
            lock(rest, held, action)
        })
    }
    let mut variables =
        (0..count).map(|input| Ok((Variable::of(&inputs[input])?, input))).collect::<Result<SmallVec<_, 4>>>()?;
    variables.sort_unstable_by_key(|&(variable, input)| (std::ptr::from_ref(variable), input));
    lock(&variables, Vec::with_capacity(count), action)
}
