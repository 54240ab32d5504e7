//! What a run has computed, kept within a budget of memory.

use std::collections::VecDeque;
use std::time::Duration;

use tenrill::dump::describe;
use tenrill::error::{Result, suggestions};
use tenrill::graph::TensorName;
use tenrill::proto::dump_record::Value;
use tenrill::tensor::{DType, PartialShape, TString, Tensor};

use super::dumped::Payload;

/// One value of a node's output, or one running of a node that has none.
pub struct Entry {
    pub about: Value,
    /// The time of the nodes before it.
    pub start: Duration,
    pub kept: Kept,
}

pub enum Kept {
    Memory(Tensor),
    File(Payload),
    /// To stay within the budget.
    Dropped,
    /// A resource or a variant, or no output at all.
    Opaque,
}

impl Entry {
    pub fn name(&self) -> String {
        self.about.output.map_or_else(|| self.about.node.clone(), |output| format!("{}:{output}", self.about.node))
    }

    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.about.nanos)
    }

    /// `float [2,3]`.
    pub fn kind(&self) -> String {
        let shape = Vec::from_iter(self.about.shape.iter().map(|&size| size as usize));
        format!("{} {}", DType(self.about.dtype), PartialShape::from(&shape[..]))
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        let elements = self.about.shape.iter().fold(1, |count, &size| usize::saturating_mul(count, size as usize));
        match &self.kept {
            Kept::Memory(value) => size_of_value(value),
            _ => elements.saturating_mul(DType(self.about.dtype).storage().map_or(0, |storage| storage.size())),
        }
    }

    pub fn value(&self) -> Result<Tensor> {
        match &self.kept {
            Kept::Memory(value) => Ok(value.clone()),
            Kept::File(payload) => payload.tensor(),
            Kept::Dropped => Err(error!(
                ResourceExhausted,
                "the value of {} was dropped to stay within --memory; `break` at it, and run again",
                self.name()
            )),
            Kept::Opaque => Err(invalid!("{} is a {}, which cannot be shown", self.name(), DType(self.about.dtype))),
        }
    }

    /// The memory that it takes apart from its value, with the allocator's overhead.
    fn footprint(&self) -> usize {
        2 * size_of::<Self>() + self.about.node.len() + self.about.op.len() + 8 * self.about.shape.len() + 200
    }
}

fn size_of_value(value: &Tensor) -> usize {
    let strings: &[TString] = if value.dtype() == DType::STRING { value.values() } else { &[] };
    value.byte_len() + strings.iter().map(|text| text.len()).sum::<usize>()
}

/// A tensor that a run is fed or asked for.
#[derive(Clone)]
pub struct Named {
    pub key: String,
    pub name: String,
}

#[derive(Clone, Default)]
pub struct Request {
    pub feeds: Vec<Named>,
    pub fetches: Vec<Named>,
    pub targets: Vec<String>,
}

impl Request {
    /// The name of the feed or the fetch that has this key.
    pub fn name_of(&self, key: &str) -> Option<&str> {
        self.feeds.iter().chain(&self.fetches).find(|end| end.key == key).map(|end| end.name.as_str())
    }
}

/// One of a tensor's `count` values.
pub struct Found<'a> {
    pub entry: &'a Entry,
    pub number: usize,
    pub count: usize,
}

#[derive(Clone, Default, PartialEq)]
pub enum Status {
    #[default]
    NotBegun,
    /// At its last entry, for this reason.
    Stopped(String),
    Finished,
    Failed(String),
    /// The dump ends before the run does.
    CutShort,
}

pub struct Record {
    /// From one.
    pub number: usize,
    pub request: Request,
    pub status: Status,
    /// The oldest first.
    pub entries: VecDeque<Entry>,
    /// How many entries were dropped whole.
    pub forgotten: usize,
    pub time: Duration,
    budget: usize,
    entry_bytes: usize,
    value_bytes: usize,
    /// The entries before this one hold no memory for a value.
    first_kept: usize,
}

impl Record {
    pub fn new(number: usize, request: Request, budget: usize) -> Self {
        let (status, entries, time) = Default::default();
        Self {
            number,
            request,
            status,
            entries,
            time,
            budget,
            forgotten: 0,
            entry_bytes: 0,
            value_bytes: 0,
            first_kept: 0,
        }
    }

    /// An empty record for another run of the same request.
    pub fn blank(&self, number: usize) -> Self {
        Self::new(number, self.request.clone(), self.budget)
    }

    /// A copy is kept, as the value may be a part of a larger one, and the run may want to write over it.
    pub fn push_value(&mut self, about: Value, value: Option<&Tensor>) -> Result<()> {
        let kept = match value.filter(|value| value.dtype().is_plain() || value.dtype() == DType::STRING) {
            None => Kept::Opaque,
            Some(value) => {
                let size = size_of_value(value);
                self.make_room(size);
                self.value_bytes += size;
                Kept::Memory(if size > self.budget { value.clone() } else { value.deep_copy()? })
            }
        };
        self.push(about, kept);
        Ok(())
    }

    /// Gives the newest entry another value.
    pub fn replace_last(&mut self, value: &Tensor) -> Result<()> {
        let Some(last) = self.entries.pop_back() else { return Ok(()) };
        self.release(&last);
        (self.time, self.first_kept) = (last.start, self.first_kept.min(self.entries.len()));
        let output = last.about.output.map(|output| (output, value));
        self.push_value(describe(&last.about.node, &last.about.op, output, last.time()), Some(value))
    }

    fn release(&mut self, entry: &Entry) {
        self.entry_bytes -= entry.footprint();
        self.value_bytes -= if let Kept::Memory(value) = &entry.kept { size_of_value(value) } else { 0 };
    }

    /// The entries themselves take at most a quarter of the budget.
    pub fn push(&mut self, about: Value, kept: Kept) {
        let entry = Entry { about, start: self.time, kept };
        self.time = self.time.saturating_add(entry.time());
        self.entry_bytes += entry.footprint();
        while self.entry_bytes > self.budget / 4
            && let Some(oldest) = self.entries.pop_front()
        {
            self.release(&oldest);
            (self.first_kept, self.forgotten) = (self.first_kept.saturating_sub(1), self.forgotten + 1);
        }
        self.entries.push_back(entry);
    }

    fn make_room(&mut self, size: usize) {
        while self.entry_bytes + self.value_bytes + size > self.budget
            && let Some(oldest) = self.entries.get_mut(self.first_kept)
        {
            if let Kept::Memory(value) = &oldest.kept {
                self.value_bytes -= size_of_value(value);
                oldest.kept = Kept::Dropped;
            }
            self.first_kept += 1;
        }
    }

    pub fn tensors(&self) -> impl DoubleEndedIterator<Item = &Entry> + Clone {
        self.entries.iter().filter(|entry| entry.about.output.is_some())
    }

    pub fn require_begun(&self) -> Result<&Self> {
        require!(self.status != Status::NotBegun, "nothing has run yet; start with `run`").map(|()| self)
    }

    /// A value of the tensor that has this name, or else this key; by default its last. A tensor in a loop has many.
    pub fn value_of(&self, name: &str, number: Option<usize>) -> Result<Found<'_>> {
        let named = |name: &str| {
            let TensorName { node, index } = TensorName::parse(name);
            Some(Vec::from_iter(
                self.tensors().filter(|entry| entry.about.node == node && entry.about.output == Some(index)),
            ))
            .filter(|found| !found.is_empty())
        };
        let keyed = || self.request.name_of(name).and_then(named);
        self.require_begun()?;
        let values = named(name).or_else(keyed).ok_or_else(|| {
            let nodes = std::collections::BTreeSet::from_iter(self.tensors().map(|entry| &*entry.about.node));
            error!(NotFound, "the run has not computed a tensor '{name}'{}", suggestions(name, nodes))
        })?;
        let (count, number) = (values.len(), number.unwrap_or(values.len() - 1));
        let entry =
            values.get(number).ok_or_else(|| error!(OutOfRange, "'{name}' has only values 0 to {}", count - 1))?;
        Ok(Found { entry, number, count })
    }
}
