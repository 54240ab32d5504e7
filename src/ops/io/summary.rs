//! Summaries for TensorBoard: as encoded strings, and written to event files.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use bytes::Bytes;
use parking_lot::Mutex;

use crate::error::Result;
use crate::events::EventFile;
use crate::op::{Inputs, Kernel, Op, Setup, kernel};
use crate::ops::math::cast;
use crate::ops::shapes::{scalar, scalar_integer, unknown};
use crate::proto::event::What;
use crate::proto::summary::Value;
use crate::proto::{Message, Summary};
use crate::resource;
use crate::tensor::{DType, TString, Tensor};

pub const OPS: &[Op] = &[
    Op::new("ScalarSummary", scalar, |_| kernel(scalar_summary)).stopping_gradients(),
    Op::new("TensorSummary", scalar, tensor_summary).stopping_gradients(),
    Op::new("SummaryWriter", scalar, handle),
    Op::new("CreateSummaryFileWriter", unknown, |_| kernel(open)),
    Op::new("WriteScalarSummary", unknown, |_| kernel(write_scalar)),
    Op::new("WriteSummary", unknown, |_| kernel(write_tensor)),
    Op::new("FlushSummaryWriter", unknown, |_| kernel(|inputs| with_writer(inputs, Writer::flush))),
    Op::new("CloseSummaryWriter", unknown, |_| kernel(close)),
];

fn text<'a>(tensor: &'a Tensor, what: &str) -> Result<Cow<'a, str>> {
    tensor.to_scalar::<TString>(what).map(|text| String::from_utf8_lossy(text))
}

fn simple(tag: impl Into<String>, number: f32) -> Value {
    Value { tag: tag.into(), simple_value: Some(number), ..Value::default() }
}

fn whole(tensor: &Tensor) -> Result<Value> {
    Ok(Value { tensor: Some(tensor.to_proto()?), ..Value::default() })
}

fn encoded(values: Vec<Value>) -> Result<Tensor> {
    Tensor::scalar(TString::new(Summary { value: values }.encode_to_vec()))
}

fn scalar_summary(inputs: &mut Inputs) -> Result<Tensor> {
    let (tags, numbers) = (&inputs[0], cast(&inputs[1], DType::F32)?);
    require!(tags.shape() == numbers.shape(), "the tags {tags:?} and the values {:?} differ in shape", inputs[1])?;
    let pairs = tags.values::<TString>().iter().zip(numbers.values());
    encoded(pairs.map(|(tag, &number)| simple(String::from_utf8_lossy(tag), number)).collect())
}

fn tensor_summary(setup: &Setup) -> Result<Kernel> {
    let name = setup.name.to_owned();
    kernel(move |inputs| encoded(vec![Value { node_name: name.clone(), ..whole(&inputs[0])? }]))
}

/// An event file that is flushed when too many events wait, or when one comes after too long.
struct Writer {
    file: EventFile,
    most_waiting: usize,
    interval: Duration,
    waiting: usize,
    flushed: Instant,
}

/// Empty until the file is made, and after it is closed.
type Slot = Mutex<Option<Writer>>;

impl Writer {
    fn write(&mut self, step: i64, value: Value) -> Result<()> {
        self.file.write(step, What::Summary(Summary { value: vec![value] }))?;
        self.waiting += 1;
        if self.waiting > self.most_waiting || self.flushed.elapsed() > self.interval { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        (self.waiting, self.flushed) = (0, Instant::now());
        self.file.flush()
    }
}

fn handle(setup: &Setup) -> Result<Kernel> {
    setup.handle_kernel(|_| Ok(Slot::default()))
}

fn slot<'a>(inputs: &'a Inputs) -> Result<&'a Slot> {
    resource::lookup(&inputs[0], "summary writer")
}

fn with_writer(inputs: &Inputs, action: impl FnOnce(&mut Writer) -> Result<()>) -> Result<()> {
    action(slot(inputs)?.lock().as_mut().ok_or_else(|| error!(NotFound, "the summary writer has no open file"))?)
}

/// A writer that is open already stays as it is.
fn open(inputs: &mut Inputs) -> Result<()> {
    let folder = inputs.run.files.writable(inputs[1].to_scalar::<TString>("the folder")?)?;
    let (most_waiting, millis) =
        (scalar_integer(&inputs[2], "max_queue")?, scalar_integer(&inputs[3], "flush_millis")?);
    let mut slot = slot(inputs)?.lock();
    if slot.is_none() {
        let (file, interval) = (
            EventFile::create(&folder, &text(&inputs[4], "the suffix")?)?,
            Duration::from_millis(millis.max(0) as u64),
        );
        *slot = Some(Writer {
            file,
            most_waiting: most_waiting.max(0) as usize,
            interval,
            waiting: 0,
            flushed: Instant::now(),
        });
    }
    Ok(())
}

fn write_scalar(inputs: &mut Inputs) -> Result<()> {
    let value = simple(text(&inputs[2], "the tag")?, *cast(&inputs[3], DType::F32)?.to_scalar("the value")?);
    with_writer(inputs, |writer| writer.write(scalar_integer(&inputs[1], "the step")?, value))
}

fn write_tensor(inputs: &mut Inputs) -> Result<()> {
    let metadata = Bytes::copy_from_slice(inputs[4].to_scalar::<TString>("the metadata")?);
    let value = Value { tag: text(&inputs[3], "the tag")?.into(), metadata, ..whole(&inputs[2])? };
    with_writer(inputs, |writer| writer.write(scalar_integer(&inputs[1], "the step")?, value))
}

fn close(inputs: &mut Inputs) -> Result<()> {
    with_writer(inputs, Writer::flush)?;
    *slot(inputs)?.lock() = None;
    Ok(())
}
