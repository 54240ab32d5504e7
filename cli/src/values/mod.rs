//! Tensors from the command line and from files, and back.

mod csv;
pub mod fit;
mod image;
pub mod json;
pub mod npy;
pub mod pretty;
mod text;

use std::path::{Path, PathBuf};

use tenrill::error::{Result, joined};
use tenrill::files;
use tenrill::op::Fact;
use tenrill::tensor::{DType, TString, Tensor};

#[derive(clap::Args, Clone, Copy, Default)]
#[group(id = "reading")]
pub struct Options {
    /// Whether a CSV file's first row holds names, where that is not plain to see
    #[arg(long, value_name = "yes|no", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    header: Option<bool>,
    /// Resize images to the input's height and width
    #[arg(long)]
    resize: bool,
    /// What black and white become in an input of floats [default: 0,255]
    #[arg(long, value_name = "LOW,HIGH", value_parser = image::parse_range, allow_hyphen_values = true)]
    pixel_range: Option<[f32; 2]>,
}

/// What a VALUE holds, before it is known what dtype and shape it should have.
pub struct Source {
    contents: Contents,
    file: Option<PathBuf>,
    options: Options,
}

enum Contents {
    Bytes(Vec<u8>),
    Image(Vec<u8>),
    Json(serde_json::Value),
    Table(csv::Table),
    Arrays(Vec<(String, Tensor)>),
}

impl Source {
    pub fn open(text: &str, options: &Options) -> Result<Self> {
        let raw = text.strip_prefix('@');
        let path = Path::new(raw.unwrap_or(text));
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let decode: fn(Vec<u8>, &Options) -> Result<Contents> = match extension.as_str() {
            _ if raw.is_some() => |bytes, _| Ok(Contents::Bytes(bytes)),
            "npy" => |bytes, _| Ok(Contents::Arrays(vec![(String::new(), npy::read(&bytes[..], bytes.len() as u64)?)])),
            "npz" => |bytes, _| npy::read_archive(&bytes).map(Contents::Arrays),
            "csv" | "tsv" => {
                |bytes, options| csv::Table::parse(&text::decode(&bytes), options.header).map(Contents::Table)
            }
            "json" | "jsonl" | "ndjson" => |bytes, _| json::parse(&text::decode(&bytes)).map(Contents::Json),
            "png" | "jpg" | "jpeg" | "gif" | "bmp" => |bytes, _| Ok(Contents::Image(bytes)),
            _ => {
                let explain = |error| {
                    invalid!(
                        "'{text:.60}' is not a .npy, .npz, .csv, .json, .png or .jpg file, nor @FILE, and is {error}; text needs quotes, as in '\"text\"'"
                    )
                };
                return Ok(Self {
                    contents: Contents::Json(json::parse(text).map_err(explain)?),
                    file: None,
                    options: *options,
                });
            }
        };
        let contents = decode(files::read(path)?, options).map_err(|error| error.within(path.display()))?;
        Ok(Self { contents, file: Some(path.into()), options: *options })
    }

    /// The names under which it holds several values.
    pub fn names(&self) -> Vec<String> {
        match &self.contents {
            Contents::Bytes(_) | Contents::Image(_) => Vec::new(),
            Contents::Json(value) => json::names(value),
            Contents::Table(table) => table.names(),
            Contents::Arrays(arrays) => arrays.iter().map(|array| array.0.clone()).collect(),
        }
    }

    /// The value under `name`, or else the only one, for an input of which `wanted` is known. It may have several
    /// times the rows that the input takes.
    pub fn value(&self, name: &str, wanted: &Fact) -> Result<Tensor> {
        let value = match &self.contents {
            Contents::Bytes(bytes) | Contents::Image(bytes) if wanted.dtype == DType::STRING => {
                Tensor::scalar(TString::new(bytes))
            }
            Contents::Bytes(bytes) => raw_numbers(bytes, wanted),
            Contents::Image(bytes) => image::decode(bytes, wanted, &self.options),
            Contents::Json(value) => json::tensor(value, name, wanted.dtype),
            Contents::Table(table) => table.tensor(name, wanted),
            Contents::Arrays(arrays) => choose(arrays, name).cloned(),
        };
        let fitted = value.and_then(|value| fit::shape(fit::dtype(&value, wanted.dtype)?, &wanted.shape));
        self.file.iter().fold(fitted, |fitted, file| fitted.map_err(|error| error.within(file.display())))
    }
}

/// Whether a name in a file means the input `key`.
pub fn names_input(name: &str, key: &str) -> bool {
    name.trim().trim_end_matches(":0").eq_ignore_ascii_case(key.trim_end_matches(":0"))
}

fn choose<'a, T>(named: &'a [(String, T)], name: &str) -> Result<&'a T> {
    let found = named.iter().find(|entry| entry.0 == name).or(named.iter().find(|entry| names_input(&entry.0, name)));
    let names = || joined(named.iter().map(|entry| &entry.0), ", ");
    let chosen = found.or(named.first().filter(|_| named.len() == 1));
    chosen.map(|entry| &entry.1).ok_or_else(|| invalid!("it has no value named '{name}', only: {}", names()))
}

/// The elements as they lie in memory.
fn raw_numbers(bytes: &[u8], wanted: &Fact) -> Result<Tensor> {
    let (dtype, length) = (wanted.dtype, bytes.len());
    require!(
        dtype.is_plain() && length.is_multiple_of(dtype.size()),
        "{length} bytes are no whole number of {dtype} elements"
    )?;
    fit::flat(Tensor::vector(bytes)?.bitcast(dtype, &[length / dtype.size()])?, &wanted.shape)
}
