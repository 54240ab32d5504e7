//! Tensors laid out for reading.

use tenrill::error::Result;
use tenrill::tensor::{DType, PartialShape, Tensor};

use crate::compute::cast;
use crate::terminal::{grouped, printable, table};

/// A tensor of more elements shows only the ends of its axes.
const MOST_SHOWN: usize = 200;
const EDGE: usize = 3;
const LINE: usize = 100;
const BINS: usize = 10;
const BAR: usize = 40;

/// `float [2,3]`.
pub fn kind(value: &Tensor) -> String {
    format!("{} {}", value.dtype(), PartialShape::from(value.shape()))
}

/// A line of title, and the elements.
pub fn titled(name: &str, value: &Tensor, shows_all: bool) -> String {
    format!("{}: {}\n{}", printable(name), kind(value), elements(value, shows_all, &|_| false))
}

/// Nested rows, with a `*` before each element whose index `is_marked`.
pub fn elements(value: &Tensor, shows_all: bool, is_marked: &dyn Fn(usize) -> bool) -> String {
    if value.is_empty() {
        return "[]\n".into();
    }
    let edge = if shows_all || value.len() <= MOST_SHOWN { usize::MAX } else { EDGE };
    let mut layout = Layout { value, edge, is_marked, width: 0, text: String::new() };
    // The first pass finds the width that aligns the second.
    for _ in 0..2 {
        layout.text.clear();
        layout.write(0, value.shape());
    }
    layout.text + "\n"
}

struct Layout<'a> {
    value: &'a Tensor,
    edge: usize,
    is_marked: &'a dyn Fn(usize) -> bool,
    width: usize,
    text: String,
}

impl Layout<'_> {
    fn write(&mut self, start: usize, shape: &[usize]) {
        let Some((&count, inner)) = shape.split_first() else {
            let element = format!("{}{}", if (self.is_marked)(start) { "*" } else { "" }, self.value.element(start));
            self.width = self.width.max(if self.value.dtype() == DType::STRING { 0 } else { element.len() });
            return self.text += &format!("{element:>0$}", self.width);
        };
        let (head, indent) = (count.min(self.edge), self.value.rank() - inner.len());
        let tail = count.saturating_sub(self.edge).max(head);
        let entries = (0..head).map(Some).chain((tail > head).then_some(None)).chain((tail..count).map(Some));
        let a_line = (LINE.saturating_sub(indent) / (self.width + 2)).max(2 * EDGE + 1);
        self.text.push('[');
        for (place, entry) in entries.enumerate() {
            match (place, inner.len()) {
                (0, _) => {}
                (_, 0) if place % a_line != 0 => self.text += ", ",
                (_, rank) => self.text += &format!(",{}{:indent$}", "\n".repeat(rank.clamp(1, 2)), ""),
            }
            match entry {
                Some(entry) => self.write(start + entry * inner.iter().product::<usize>(), inner),
                None => self.text += "...",
            }
        }
        self.text.push(']');
    }
}

/// The elements of a tensor of real numbers or bools.
pub fn numbers(value: &Tensor) -> Result<Tensor> {
    let dtype = value.dtype();
    require!(dtype.is_float() || dtype.is_integer() || dtype == DType::BOOL, "a {dtype} tensor holds no real numbers")?;
    cast(value, DType::F64)
}

/// Counts by sign, and the statistics and a histogram of the finite elements.
pub fn summary(value: &Tensor) -> Result<String> {
    let numbers = numbers(value)?;
    let all = numbers.values::<f64>();
    type Holds = fn(f64) -> bool;
    let classes: [(&str, Holds); 7] = [
        ("nan", f64::is_nan),
        ("-inf", |x| x == f64::NEG_INFINITY),
        ("-", |x| x < 0.0 && x.is_finite()),
        ("0", |x| x == 0.0),
        ("+", |x| x > 0.0 && x.is_finite()),
        ("+inf", |x| x == f64::INFINITY),
        ("total", |_| true),
    ];
    let counts = classes.map(|(_, holds)| grouped(all.iter().filter(|&&x| holds(x)).count()));
    let mut text = table(2, ">>>>>>>", [classes.map(|class| class.0.into()), counts]);
    let finite = || all.iter().copied().filter(|x| x.is_finite());
    let (Some(least), Some(most)) = (finite().reduce(f64::min), finite().reduce(f64::max)) else { return Ok(text) };
    let count = finite().count() as f64;
    let mean = finite().map(|x| x / count).sum::<f64>();
    let deviation = finite().map(|x| (x - mean).powi(2) / count).sum::<f64>().sqrt();
    text +=
        &table(2, ">>>>", [["min", "max", "mean", "std"].map(String::from), [least, most, mean, deviation].map(brief)]);

    let bins = if least == most { 1 } else { BINS };
    let (step, mut counts) = (most / bins as f64 - least / bins as f64, vec![0; bins]);
    finite().for_each(|x| counts[((x / step - least / step) as usize).min(bins - 1)] += 1);
    let tallest = counts.iter().copied().max().unwrap_or(1);
    let row = |(bin, &count): (usize, &usize)| {
        let [from, to] = [bin, bin + 1].map(|edge| brief(least + step * edge as f64));
        [from, "to".into(), to, grouped(count), "#".repeat((count * BAR).div_ceil(tallest))]
    };
    Ok(text + &table(2, "><>><", counts.iter().enumerate().map(row)))
}

/// Rounded to five significant digits.
fn brief(number: f64) -> String {
    format!("{:?}", format!("{number:.4e}").parse().unwrap_or(number))
}
