//! Tables, as people and spreadsheets save them. What could be read in two ways is an error.

use csv::{ReaderBuilder, StringRecord};
use tenrill::error::Result;
use tenrill::op::Fact;
use tenrill::tensor::{DType, Tensor};

use super::text::set_element;
use super::{fit, names_input};

/// How other programs write a value that is missing.
const MISSING: [&str; 8] = ["", "na", "n/a", "#n/a", "null", "none", "-", "?"];

/// A line number, and the cells.
type Row = (usize, StringRecord);

pub struct Table {
    /// Those that hold something.
    rows: Vec<Row>,
    delimiter: u8,
    has_header: Option<bool>,
}

impl Table {
    pub fn parse(text: &str, has_header: Option<bool>) -> Result<Self> {
        let text = &text.replace("\r\n", "\n").replace('\r', "\n");
        // Excel may state the delimiter in a line of its own.
        let stated = text.lines().next().and_then(|line| line.trim_matches('"').strip_prefix("sep=")?.bytes().next());
        let delimiter = stated.unwrap_or_else(|| guess_delimiter(text));
        let mut reader =
            ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
        let mut rows = Vec::new();
        for record in reader.records().skip(usize::from(stated.is_some())) {
            let record = record.map_err(|error| invalid!("{error}"))?;
            let position = record.position().expect("a record that was read has a position");
            // The position is that of any empty lines before the record.
            let skipped = text.as_bytes()[position.byte() as usize..].iter().take_while(|&&byte| byte == b'\n').count();
            // Rows of bare delimiters are a spreadsheet's spacing, but `""` is the empty value of a single column.
            if filled(&record) > 0 || record.iter().eq([""]) {
                rows.push((position.line() as usize + skipped, record));
            }
        }
        require!(!rows.is_empty(), "it has no rows").map(|()| Self { rows, delimiter, has_header })
    }

    pub fn names(&self) -> Vec<String> {
        let header = self.table()[0].1.iter().filter(|_| self.has_header != Some(false));
        header.map(|cell| cell.trim().to_owned()).collect()
    }

    /// The rows after any titles, which are text, and narrower than the table.
    fn table(&self) -> &[Row] {
        let width = self.rows.iter().map(|row| filled(&row.1)).max().unwrap_or(0);
        let is_title = |(_, row): &&Row| {
            row.iter().filter(|cell| !cell.trim().is_empty()).count() == 1 && filled(row) < width && is_text(row)
        };
        &self.rows[self.rows.iter().take_while(is_title).count()..]
    }

    /// The row of names, and the rows after it.
    fn split(&self, name: &str, dtype: DType) -> Result<(Option<&StringRecord>, &[Row])> {
        let ((line, first), rest) = self.table().split_first().expect("the widest row is no title");
        // pandas numbers the columns that have no names, after a blank one for its index.
        let is_whole = |row: &Row| row.1.iter().all(|cell| cell.trim().parse::<i64>().is_ok());
        let mut labels = first.iter().skip(usize::from(first[0].is_empty())).zip(0..);
        let counts_columns =
            first.len() > 1 && labels.all(|(label, column)| label == column.to_string()) && !rest.iter().all(is_whole);
        let has_header = match self.has_header {
            Some(has_header) => has_header,
            None if first.iter().any(|cell| names_input(cell, name)) || (counts_columns && first[0].is_empty()) => true,
            None if counts_columns || (dtype == DType::STRING && self.rows.len() > 1) => {
                return Err(invalid!(
                    "line {line} may be a header or a row; say which with --header yes or --header no"
                ));
            }
            None => dtype != DType::STRING && is_text(first),
        };
        require!(!has_header || !rest.is_empty(), "it has a header, and no rows")?;
        Ok(match has_header {
            true => (Some(first), rest),
            false if self.has_header.is_some() => (None, &self.rows),
            false => (None, self.table()),
        })
    }

    /// The column that is called `name`, or else all of them.
    pub fn tensor(&self, name: &str, wanted: &Fact) -> Result<Tensor> {
        let (header, rows) = self.split(name, wanted.dtype)?;
        let width = filled(&rows[0].1).max(header.map_or(1, filled));
        let named =
            Vec::from_iter((0..width).filter(|&column| {
                header.and_then(|names| names.get(column)).is_some_and(|cell| names_input(cell, name))
            }));
        require!(named.len() < 2, "two columns are called '{name}'")?;
        let is_blank =
            |column: usize| rows.iter().all(|row| row.1.get(column).is_none_or(|cell| cell.trim().is_empty()));
        let has_no_name =
            |column: usize| header.is_none_or(|names| names.get(column).is_some_and(|cell| cell.trim().is_empty()));
        // Margins are blank, and an index has no name.
        let is_margin = |&column: &usize| {
            has_no_name(column) && (is_blank(column) || (column == 0 && header.is_some())) && width > 1
        };
        let takes_one = wanted.shape.dims().is_none_or(|sizes| sizes.iter().skip(1).all(|size| size.agrees(1usize)));
        let columns = if named.is_empty() || !takes_one {
            Vec::from_iter((0..width).filter(|column| !is_margin(column)))
        } else {
            named
        };

        let uses_decimal_comma = wanted.dtype != DType::STRING && self.uses_decimal_comma(rows, &columns)?;
        let mut tensor = Tensor::blank(wanted.dtype, &[rows.len(), columns.len()])?;
        for (row, (line, record)) in rows.iter().enumerate() {
            require!(
                filled(record) <= width,
                "line {line} has {} columns, but those before it have {width}",
                filled(record)
            )?;
            for (place, &column) in columns.iter().enumerate() {
                let (cell, index) = (record.get(column), row * columns.len() + place);
                let read = match cell.filter(|cell| wanted.dtype == DType::STRING || !is_missing(cell)) {
                    Some(cell) if uses_decimal_comma => set_element(&mut tensor, index, &cell.replace(',', ".")),
                    Some(cell) => set_element(&mut tensor, index, cell),
                    None => Err(invalid!("the value is missing")),
                };
                read.map_err(|error| error.within(format_args!("line {line}, column {}", column + 1)))?;
            }
        }
        fit::rows(tensor, &wanted.shape)
    }

    fn uses_decimal_comma(&self, rows: &[Row], columns: &[usize]) -> Result<bool> {
        let cells = || {
            rows.iter()
                .flat_map(|(line, row)| columns.iter().filter_map(move |&column| Some((line, row.get(column)?.trim()))))
        };
        let is_numeric = |cell: &&str| cell.replace([',', '.'], "").parse::<f64>().is_ok();
        let with = |mark: char| cells().filter(move |cell| cell.1.contains(mark) && is_numeric(&cell.1));
        let may_group = |(_, cell): (_, &str), mark: char| {
            let (high, low) = cell.trim_start_matches(['-', '+']).split_once(mark).unwrap_or_default();
            (1..=3).contains(&high.len()) && !high.starts_with('0') && low.split(mark).all(|group| group.len() == 3)
        };
        // Semicolons go with decimal commas, and other delimiters with decimal points.
        let foreign = if self.delimiter == b';' { '.' } else { ',' };
        let is_mixed = with(',').next().is_some() && with('.').next().is_some();
        match with(foreign).next().filter(|_| is_mixed || with(foreign).all(|cell| may_group(cell, foreign))) {
            Some((line, cell)) => Err(invalid!(
                "line {line}: the '{foreign}' in {cell} may mark thousands or decimals; save the numbers without thousands marks, with commas between columns"
            )),
            None => Ok(with(',').next().is_some()),
        }
    }
}

/// The columns up to the last that is not blank.
fn filled(row: &StringRecord) -> usize {
    row.iter().enumerate().filter(|cell| !cell.1.trim().is_empty()).last().map_or(0, |cell| cell.0 + 1)
}

/// Whether a row holds only words. One that has anything like a number is data, even if that is hard to read.
fn is_text(row: &StringRecord) -> bool {
    let is_numeric = |cell: &str| {
        let word = cell.trim().trim_start_matches(|sign: char| !sign.is_alphanumeric()).to_lowercase();
        word.starts_with(|first: char| first.is_ascii_digit())
            || word.parse::<f64>().is_ok()
            || word == "true"
            || word == "false"
    };
    !row.iter().any(is_numeric) && !row.iter().all(is_missing)
}

fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|missing| cell.trim().eq_ignore_ascii_case(missing))
}

/// A tab, a semicolon or a bar if most of the first lines have one outside quotes, and otherwise a comma.
fn guess_delimiter(text: &str) -> u8 {
    let unquoted =
        String::from_iter(text.split('"').step_by(2).flat_map(|part| part.chars().chain(['"'])).take(1 << 16));
    let lines = Vec::from_iter(unquoted.lines().filter(|line| !line.trim_matches([' ', '"']).is_empty()));
    let is_common = |&mark: &u8| 2 * lines.iter().filter(|line| line.contains(char::from(mark))).count() > lines.len();
    b"\t;|".iter().copied().find(is_common).unwrap_or(b',')
}
