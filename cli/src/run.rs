//! `tenrill run`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use tenrill::error::Result;

use crate::batches;
use crate::job::{self, Job, MODEL_HELP};
use crate::terminal::{self, printable};
use crate::values::{json, npy, pretty};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(help = MODEL_HELP)]
    model: PathBuf,
    /// Print the outputs as one JSON object
    #[arg(long)]
    json: bool,
    /// Print every element of large outputs
    #[arg(long, short)]
    all: bool,
    /// Write the outputs to a .npz file, or the only one to a .npy file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Run this many rows at a time [default: 256, unless a sample shows that rows depend on each other]
    #[arg(long, value_name = "ROWS")]
    batch: Option<NonZeroUsize>,
    #[command(flatten)]
    job: job::Arguments,
}

pub fn main(arguments: &Arguments) -> Result<()> {
    let start = || Job::new(&arguments.model, &arguments.job);
    let job = start()?;
    let keys = Vec::from_iter(job.outputs.iter().map(|end| end.key.clone()));
    let file = arguments.output.as_deref().map(|path| npy::Destination::new(path, keys.len())).transpose()?;
    let values = batches::run(job, arguments.batch, start)?;
    let outputs = Vec::from_iter(keys.iter().map(String::as_str).zip(&values));
    file.as_ref().map_or(Ok(()), |file| file.write(&outputs))?;
    if arguments.json {
        return terminal::stream(|out| json::write(out, &outputs));
    }
    let describe = |(key, value): &(&str, &tenrill::tensor::Tensor)| match &arguments.output {
        Some(path) => {
            format!("{}: {}, written to {}\n", printable(key), pretty::kind(value), printable(path.display()))
        }
        None => pretty::titled(key, value, arguments.all),
    };
    terminal::print(&String::from_iter(outputs.iter().map(describe)))
}
