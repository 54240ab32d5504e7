//! Fills a table from the lines of a text file.

use super::table::Table;
use crate::error::Result;
use crate::files;
use crate::op::{Inference, Kernel, Op, Setup, kernel};
use crate::ops::text::number::parse_fields;
use crate::tensor::{DType, TString, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("InitializeTableFromTextFile", file_shape, from_text_file),
    Op::new("InitializeTableFromTextFileV2", file_shape, from_text_file),
]);

/// The column numbers that stand for no column.
const LINE_NUMBER: i64 = -1;
const WHOLE_LINE: i64 = -2;

fn file_shape(node: &mut Inference) -> Result<()> {
    node.shape(1).with_rank::<0>("the file name").map(drop)
}

fn column(lines: &[&[u8]], index: i64, delimiter: u8, offset: i64, dtype: DType) -> Result<Tensor> {
    if index == LINE_NUMBER {
        require!(dtype == DType::I64, "line numbers need a table of int64, not of {dtype}")?;
        return Tensor::collect(&[lines.len()], (0..).map(|number: i64| number.wrapping_add(offset)));
    }
    let fields = lines.iter().enumerate().map(|(number, &line)| {
        let field =
            if index == WHOLE_LINE { Some(line) } else { line.split(|&byte| byte == delimiter).nth(index as usize) };
        field.ok_or_else(|| invalid!("line {} has no column {index}", number + 1))
    });
    parse_fields(dtype, &[lines.len()], &fields.collect::<Result<Vec<_>>>()?)
}

fn from_text_file(setup: &Setup) -> Result<Kernel> {
    let (columns, offset) = ([setup.attr("key_index")?, setup.attr("value_index")?], setup.attr("offset")?);
    let wanted = usize::try_from(setup.attr::<i64>("vocab_size")?).ok();
    let &[delimiter] = setup.attr::<&[u8]>("delimiter")? else {
        return Err(invalid!("the delimiter must be one byte"));
    };
    kernel(move |inputs| {
        let (table, name) = (Table::of(&inputs[0])?, inputs[1].to_scalar::<TString>("the file name")?);
        require!(!name.is_empty(), "the file name must not be empty")?;
        if table.is_filled()? {
            return Ok(());
        }
        let path = inputs.run.files.readable(name)?;
        let mut text = files::read(&path)?;
        text.retain(|&byte| byte != b'\r');
        let fill = || {
            let lines = text.strip_suffix(b"\n").unwrap_or(&text).split(|&byte| byte == b'\n');
            let lines: Vec<&[u8]> = lines.take(wanted.unwrap_or(usize::MAX)).collect();
            if let Some(number) = lines.iter().position(|line| line.is_empty()) {
                return Err(invalid!("line {} is empty", number + 1));
            }
            require!(
                wanted.is_none_or(|wanted| wanted == lines.len()),
                "vocab_size exceeds the {} lines",
                lines.len()
            )?;
            let [keys, values] =
                [0, 1].map(|side| column(&lines, columns[side], delimiter, offset, table.dtypes[side]));
            table.import(&keys?, &values?)
        };
        fill().map_err(|error| error.within(path.display()))
    })
}
