//! NumPy's .npy and .npz files.

use std::io::{self, Cursor, Read, Write};
use std::path::Path;

use npyz::{Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};
use tenrill::compute::copy::transpose;
use tenrill::error::Result;
use tenrill::files::NewFile;
use tenrill::tensor::{DType, TString, Tensor, element_count};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::compute::cast;

/// `size` is that of the whole file.
pub fn read(mut file: impl Read, size: u64) -> Result<Tensor> {
    let header = NpyHeader::from_reader(&mut file).map_err(|error| invalid!("not a valid .npy file: {error}"))?;
    let npyz::DType::Plain(kind) = header.dtype() else { return Err(invalid!("it holds records; save a plain array")) };
    require!(!kind.uses_pickled_array(), "it holds Python objects; save it with a dtype, such as array.astype(str)")?;
    let mut shape = Vec::from_iter(header.shape().iter().map(|&size| size as usize));
    let (count, width) = (element_count(&shape)?, kind.num_bytes().unwrap_or(usize::MAX));
    require!(
        count.saturating_mul(width.max(1)) as u64 <= size,
        "it is cut short: shape {shape:?} needs more than {size} bytes"
    )?;
    let mut bytes = Tensor::blank(DType::U8, &[count * width])?;
    file.read_exact(bytes.bytes_mut()).map_err(|error| invalid!("it is cut short or damaged: {error}"))?;
    if kind.endianness() == Endianness::Big {
        let unit = match kind.type_char() {
            TypeChar::UnicodeStr => 4,
            TypeChar::Complex => width / 2,
            _ => width,
        };
        bytes.bytes_mut().chunks_mut(unit.max(1)).for_each(<[u8]>::reverse);
    }
    let is_reversed = header.order() == Order::Fortran;
    if is_reversed {
        shape.reverse();
    }
    let items = (0..count).map(|index| &bytes.bytes()[index * width..][..width]);
    let family = match kind.type_char() {
        TypeChar::Bool => Err(Tensor::collect(&shape, items.map(|item| item != [0]))),
        TypeChar::ByteStr => Err(Tensor::collect(&shape, items.map(unpadded))),
        TypeChar::UnicodeStr => Err(Tensor::collect(&shape, items.map(|item| unpadded(from_utf32(item).as_bytes())))),
        TypeChar::Int => Ok("int"),
        TypeChar::Uint => Ok("uint"),
        TypeChar::Float => Ok("float"),
        TypeChar::Complex => Ok("complex"),
        _ => Ok("other"),
    };
    let tensor = match family.map(|family| DType::from_name(&format!("{family}{}", 8 * width))) {
        Ok(dtype) => {
            bytes.bitcast(dtype.ok_or_else(|| invalid!("its dtype, {kind}, is not one of TensorFlow's"))?, &shape)?
        }
        Err(converted) => converted?,
    };
    if is_reversed { transpose(&tensor, &Vec::from_iter((0..shape.len()).rev())) } else { Ok(tensor) }
}

fn unpadded(item: &[u8]) -> TString {
    TString::new(&item[..item.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)])
}

fn from_utf32(item: &[u8]) -> String {
    item.as_chunks().0.iter().map(|&code| char::from_u32(u32::from_le_bytes(code)).unwrap_or('\u{fffd}')).collect()
}

pub fn read_archive(bytes: &[u8]) -> Result<Vec<(String, Tensor)>> {
    let damaged = |error| invalid!("not a valid .npz file: {error}");
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let entry = |index| {
        let mut file = archive.by_index(index).map_err(damaged)?;
        let (name, size) = (String::from_utf8_lossy(file.name_raw()).trim_end_matches(".npy").to_owned(), file.size());
        // The checksum is verified at the end of the entry.
        let array = read(&mut file, size).and_then(|array| Ok(io::copy(&mut file, &mut io::sink()).map(|_| array)?));
        Ok((name.clone(), array.map_err(|error| error.within(format_args!("array '{name}'")))?))
    };
    (0..ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?.len()).map(entry).collect()
}

/// A file that can hold the tensors that are to come.
pub struct Destination<'a> {
    path: &'a Path,
    is_archive: bool,
}

impl<'a> Destination<'a> {
    pub fn new(path: &'a Path, tensors: usize) -> Result<Self> {
        let has = |extension: &str| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension));
        require!(has("npy") || has("npz"), "{} must end in .npy or .npz", path.display())?;
        require!(
            has("npz") || tensors == 1,
            "a .npy file holds one tensor, not {tensors}; write a .npz, or --fetch one"
        )?;
        Ok(Self { path, is_archive: has("npz") })
    }

    pub fn write(&self, named: &[(&str, &Tensor)]) -> Result<()> {
        let fill = |file: &mut dyn Write| {
            if !self.is_archive {
                return write(file, named[0].1);
            }
            let (mut archive, options) = (ZipWriter::new_stream(file), SimpleFileOptions::default());
            for (name, value) in named {
                // A key from a model must not lead out of the folder that the archive is unpacked in.
                let name = name.trim_start_matches(['/', '\\']).replace("..", "__");
                archive.start_file(
                    format!("{name}.npy"),
                    options.compression_method(CompressionMethod::Stored).large_file(true),
                )?;
                write(&mut archive, value)?;
            }
            Ok(archive.finish().map(drop)?)
        };
        NewFile::write(self.path, fill)?.commit()
    }
}

/// NumPy has no bfloat16, so that becomes float32.
fn write(file: &mut dyn Write, value: &Tensor) -> io::Result<()> {
    let value =
        &if value.dtype() == DType::BF16 { cast(value, DType::F32).map_err(io::Error::other)? } else { value.clone() };
    let strings: &[TString] = if value.dtype() == DType::STRING { value.values() } else { &[] };
    let (dtype, longest) = (value.dtype(), strings.iter().map(|text| text.len()).fold(1, usize::max));
    let kind = match dtype {
        DType::STRING => format!("|S{longest}"),
        DType::BOOL => "|b1".into(),
        _ if dtype.is_float() => format!("<f{}", dtype.size()),
        _ if dtype.is_complex() => format!("<c{}", dtype.size()),
        _ if dtype.is_integer() => format!("<{}{}", &dtype.to_string()[..1], dtype.size()),
        _ => return Err(io::Error::other(format!("NumPy has no dtype for {dtype}"))),
    };
    let (kind, shape) =
        (kind.parse().map_err(io::Error::other)?, Vec::from_iter(value.shape().iter().map(|&size| size as u64)));
    let file = WriteOptions::new_header_only()
        .dtype(npyz::DType::Plain(kind))
        .shape(&shape)
        .writer(file)
        .write_header_only()?;
    for text in strings {
        file.write_all(text)?;
        io::copy(&mut io::repeat(0).take((longest - text.len()) as u64), file)?;
    }
    file.write_all(if dtype.is_plain() { value.bytes() } else { &[] })
}
