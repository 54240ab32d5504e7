//! First-in, first-out queues. An op that must wait reports that it is not ready, and the executor tries it again.

use std::collections::VecDeque;

use parking_lot::Mutex;

use super::items::{self, count_in};
use crate::error::Result;
use crate::memory::ensure_growth;
use crate::op::{Inference, Inputs, Kernel, Op, RunContext, Setup, kernel};
use crate::ops::shapes::{scalar, unknown};
use crate::resource;
use crate::tensor::{DType, PartialShape, Tensor};

pub const OPS: &[Op] = &[
    Op::new("FIFOQueueV2", scalar, create).session_constant(|_| true),
    Op::new("QueueEnqueueV2", unknown, |_| kernel(enqueue)).blocking(),
    Op::new("QueueEnqueueManyV2", unknown, |_| kernel(enqueue_many)).blocking(),
    Op::new("QueueDequeueV2", unknown, dequeue).blocking(),
    Op::new("QueueDequeueManyV2", dequeue_many_shape, dequeue_many).blocking(),
    Op::new("QueueSizeV2", scalar, |_| kernel(|inputs| Tensor::scalar(Queue::of(&inputs[0])?.size() as i32))),
    Op::new("QueueCloseV2", unknown, |_| {
        kernel(|inputs| Queue::of(&inputs[0]).map(|queue| queue.state.lock().is_closed = true))
    }),
];

type Record = Vec<Tensor>;

#[derive(Debug, PartialEq)]
struct Form {
    dtypes: Vec<DType>,
    /// Empty if the records may have any shapes.
    shapes: Vec<PartialShape>,
    capacity: usize,
}

struct Queue {
    name: String,
    form: Form,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Passes the capacity only by a batch that a reader was waiting for.
    records: VecDeque<Record>,
    /// The largest batch that a reader waits for. The queue grows that far, or the two sides would wait for each other.
    wanted: usize,
    is_closed: bool,
}

impl Queue {
    fn of(handle: &Tensor) -> Result<&Self> {
        resource::lookup(handle, "queue")
    }

    fn size(&self) -> usize {
        self.state.lock().records.len().min(self.form.capacity)
    }

    fn check_dtypes(&self, dtypes: &[DType]) -> Result<()> {
        require!(self.form.dtypes == dtypes, "queue '{}' holds {:?}, not {dtypes:?}", self.name, self.form.dtypes)
    }

    fn put(&self, records: Vec<Record>) -> Result<()> {
        if let Some(record) = records.first() {
            self.check_dtypes(&record.iter().map(Tensor::dtype).collect::<Vec<_>>())?;
            let fits = record.iter().zip(&self.form.shapes).all(|(value, shape)| shape.agrees(&value.shape().into()));
            require!(fits, "queue '{}' holds the shapes {:?}, not {record:?}", self.name, self.form.shapes)?;
        }
        let mut state = self.state.lock();
        if state.is_closed {
            return Err(error!(Cancelled, "queue '{}' is closed", self.name));
        }
        let has_room = records.len() <= self.form.capacity.saturating_sub(state.records.len());
        if !has_room && state.records.len() >= state.wanted {
            return Err(RunContext::not_ready());
        }
        ensure_growth(state.records.len(), records.len(), 2 * size_of::<Record>())?;
        state.records.extend(records);
        Ok(())
    }

    fn take(&self, count: usize) -> Result<Vec<Record>> {
        let mut state = self.state.lock();
        let size = state.records.len();
        if size >= count {
            state.wanted = 0;
            return Ok(state.records.drain(..count).collect());
        }
        if state.is_closed {
            let name = &self.name;
            return Err(error!(
                OutOfRange,
                "queue '{name}' is closed and has insufficient elements (requested {count}, current size {size})"
            ));
        }
        state.wanted = state.wanted.max(count);
        Err(RunContext::not_ready())
    }
}

fn create(setup: &Setup) -> Result<Kernel> {
    let form = || -> Result<Form> {
        let shapes = setup.attr::<Vec<&PartialShape>>("shapes")?.into_iter().cloned().collect();
        let capacity = usize::try_from(setup.attr::<i64>("capacity")?).unwrap_or(usize::MAX);
        Ok(Form { dtypes: setup.attr("component_types")?, shapes, capacity })
    };
    let (queue, form) =
        (setup.shared_resource(|name| Ok(Queue { name, form: form()?, state: Mutex::default() }))?, form()?);
    let is_complete = form.shapes.is_empty() || form.shapes.len() == form.dtypes.len();
    require!(
        is_complete && form.shapes.iter().all(|shape| shape.to_dims().is_some()),
        "each component needs a fully known shape, or none may have one"
    )?;
    require!(queue.form == form, "queue '{}' is {:?}, not {form:?}", queue.name, queue.form)?;
    let handle = resource::handle(queue)?;
    kernel(move |_| Ok(handle.clone()))
}

fn enqueue(inputs: &mut Inputs) -> Result<()> {
    Queue::of(&inputs[0])?.put(vec![inputs.iter().skip(1).cloned().map(Tensor::into_retained).collect::<Result<_>>()?])
}

fn enqueue_many(inputs: &mut Inputs) -> Result<()> {
    let components = inputs.iter().skip(1).map(items::unstack).collect::<Result<Vec<_>>>()?;
    let count = components[0].len();
    require!(components.iter().all(|rows| rows.len() == count), "the components have different numbers of rows")?;
    ensure_growth(0, count, 2 * size_of::<Record>() + components.len() * size_of::<Tensor>())?;
    Queue::of(&inputs[0])?
        .put((0..count).map(|row| components.iter().map(|rows| rows[row].clone()).collect()).collect())
}

fn dequeue(setup: &Setup) -> Result<Kernel> {
    let dtypes = setup.output_dtypes.to_vec();
    kernel(move |inputs| {
        let queue = Queue::of(&inputs[0])?;
        queue.check_dtypes(&dtypes)?;
        Ok(queue.take(1)?.concat())
    })
}

fn dequeue_many_shape(node: &mut Inference) -> Result<()> {
    node.size_in(1, "the number of records").map(drop)
}

fn dequeue_many(setup: &Setup) -> Result<Kernel> {
    let dtypes = setup.output_dtypes.to_vec();
    kernel(move |inputs| {
        let queue = Queue::of(&inputs[0])?;
        queue.check_dtypes(&dtypes)?;
        require!(!queue.form.shapes.is_empty(), "queue '{}' needs shapes to give batches", queue.name)?;
        let records = queue.take(count_in(&inputs[1], "the number of records")?)?;
        let batch = |(index, shape)| {
            items::stack(
                &records.iter().map(|record: &Record| record.get(index)).collect::<Vec<_>>(),
                dtypes[index],
                shape,
            )
        };
        queue.form.shapes.iter().enumerate().map(batch).collect::<Result<Vec<_>>>()
    })
}
