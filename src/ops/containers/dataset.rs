//! Datasets of tensors that are in memory, and iterators over them.

use parking_lot::Mutex;

use super::items::row_shape;
use super::optional::value_shapes;
use super::variant::{object, unwrap};
use crate::error::Result;
use crate::op::{Inputs, Kernel, Op, Setup, kernel};
use crate::ops::shapes::{scalar, unknown};
use crate::resource;
use crate::tensor::{DType, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("TensorDataset", scalar, |setup| dataset(setup, false)),
    Op::new("TensorSliceDataset", scalar, |setup| dataset(setup, true)),
    Op::new("Iterator", scalar, iterator),
    Op::new("IteratorV2", scalar, iterator),
    Op::new("MakeIterator", unknown, |_| kernel(restart)),
    Op::new("IteratorGetNext", value_shapes, next),
    Op::new("IteratorGetNextSync", value_shapes, next),
];

/// The dtype and the shape of each tensor of an element.
#[derive(Clone, Debug)]
struct Form(Vec<(DType, PartialShape)>);

impl Form {
    /// `dtypes` names the attribute that goes with `output_shapes`.
    fn declared(setup: &Setup, dtypes: &str) -> Result<Self> {
        let (dtypes, shapes) = (setup.attr::<Vec<DType>>(dtypes)?, setup.attr::<Vec<&PartialShape>>("output_shapes")?);
        require!(dtypes.len() == shapes.len(), "there are {} shapes for {} dtypes", shapes.len(), dtypes.len())?;
        Ok(Self(dtypes.into_iter().zip(shapes.into_iter().cloned()).collect()))
    }

    fn admit(&self, other: &Self) -> Result<()> {
        let fits =
            self.0.len() == other.0.len() && self.0.iter().zip(&other.0).all(|(a, b)| a.0 == b.0 && a.1.agrees(&b.1));
        require!(fits, "the elements are {:?}, not {:?}", other.0, self.0)
    }
}

#[derive(Clone)]
struct Dataset {
    tensors: Vec<Tensor>,
    /// Whether an element is a row of each tensor, and not all of it.
    is_sliced: bool,
    length: usize,
    form: Form,
}

fn dataset(setup: &Setup, is_sliced: bool) -> Result<Kernel> {
    let declared = Form::declared(setup, "Toutput_types")?;
    kernel(move |inputs| {
        let tensors = inputs.iter().cloned().map(Tensor::into_retained).collect::<Result<Vec<_>>>()?;
        let element = |tensor: &Tensor| {
            Ok((tensor.dtype(), if is_sliced { row_shape(&tensor.shape().into())? } else { tensor.shape().into() }))
        };
        let form = Form(tensors.iter().map(element).collect::<Result<_>>()?);
        let length = if is_sliced { tensors[0].shape()[0] } else { 1 };
        require!(
            !is_sliced || tensors.iter().all(|tensor| tensor.shape()[0] == length),
            "{tensors:?} differ in their numbers of rows"
        )?;
        declared.admit(&form)?;
        Tensor::scalar(object(Dataset { tensors, is_sliced, length, form }))
    })
}

struct Cursor {
    form: Form,
    /// The dataset, and how many of its elements have been given.
    progress: Mutex<Option<(Dataset, usize)>>,
}

fn iterator(setup: &Setup) -> Result<Kernel> {
    let form = Form::declared(setup, "output_types")?;
    setup.handle_kernel(move |_| Ok(Cursor { form: form.clone(), progress: Mutex::default() }))
}

fn restart(inputs: &mut Inputs) -> Result<()> {
    let (dataset, cursor): (&Dataset, &Cursor) =
        (unwrap(&inputs[0], "dataset")?, resource::lookup(&inputs[1], "dataset's iterator")?);
    cursor.form.admit(&dataset.form).map(|()| *cursor.progress.lock() = Some((dataset.clone(), 0)))
}

fn next(setup: &Setup) -> Result<Kernel> {
    let declared = Form::declared(setup, "output_types")?;
    kernel(move |inputs| {
        let mut progress = resource::lookup::<Cursor>(&inputs[0], "dataset's iterator")?.progress.lock();
        let unstarted =
            || error!(FailedPrecondition, "the iterator has not been initialized; run its MakeIterator first");
        let (dataset, given) = progress.as_mut().ok_or_else(unstarted)?;
        if *given == dataset.length {
            return Err(error!(OutOfRange, "End of sequence"));
        }
        declared.admit(&dataset.form)?;
        let element = |tensor: &Tensor| match dataset.is_sliced {
            true => tensor.window(*given * (tensor.len() / dataset.length), &tensor.shape()[1..]),
            false => tensor.clone(),
        };
        let tensors = Vec::from_iter(dataset.tensors.iter().map(element));
        *given += 1;
        Ok(tensors)
    })
}
