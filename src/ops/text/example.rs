//! The ops that parse `Example` and `SequenceExample` records. They differ only in where their arguments are.

use std::ops::Range;

use foldhash::HashMap;

use super::features::Column;
use super::wire::for_entries;
use crate::error::Result;
use crate::op::{Inference, Inputs, Kernel, NodeView, Op, Setup, kernel};
use crate::pool;
use crate::tensor::{DType, Dim, PartialShape, TString, Tensor};

pub const OPS: &[Op] = &Op::using_scratch([
    Op::new("ParseExample", parse_shape, parse),
    Op::new("ParseExampleV2", parse_shape, parse),
    Op::new("ParseSingleExample", parse_shape, parse),
    Op::new("ParseSequenceExample", parse_shape, parse),
    Op::new("ParseSequenceExampleV2", parse_shape, parse),
    Op::new("ParseSingleSequenceExample", parse_shape, parse),
]);

/// Where a list of names is.
struct Names {
    fixed: Vec<TString>,
    inputs: Range<usize>,
}

impl Names {
    fn in_attributes(node: &NodeView, attributes: &[&str]) -> Result<Self> {
        let lists = attributes.iter().map(|name| node.attr::<Vec<&[u8]>>(name)).collect::<Result<Vec<_>>>()?;
        Ok(Self { fixed: lists.into_iter().flatten().map(TString::new).collect(), inputs: 0..0 })
    }

    fn in_inputs(inputs: Range<usize>) -> Self {
        Self { fixed: Vec::new(), inputs }
    }

    fn read<'a>(&'a self, inputs: &'a Inputs) -> Vec<&'a [u8]> {
        self.fixed
            .iter()
            .chain(self.inputs.clone().flat_map(|input| inputs[input].values()))
            .map(|name| &**name)
            .collect()
    }
}

/// The features to take from one map of each record: first the sparse, then the dense, then the ragged ones.
struct Section {
    names: Names,
    sparse: Vec<DType>,
    dense: Vec<(DType, PartialShape)>,
    /// The dtypes of the values and of the splits.
    ragged: Vec<(DType, DType)>,
    is_list: bool,
}

impl Section {
    /// `prefix` starts the names of the attributes.
    fn of(node: &NodeView, prefix: &str, names: Names) -> Result<Self> {
        let dtypes = |name: &str| node.attr_or::<Vec<DType>>(name, Vec::new());
        let (dense, count, ragged) = match prefix {
            "" => ("Tdense", "num_sparse", "ragged_value_types"),
            "context_" => ("Tcontext_dense", "Ncontext_sparse", "context_ragged_value_types"),
            _ => ("feature_list_dense_types", "Nfeature_list_sparse", "feature_list_ragged_value_types"),
        };
        let (sparse, dense, ragged) = (dtypes(&format!("{prefix}sparse_types"))?, dtypes(dense)?, dtypes(ragged)?);
        let (shapes, splits) = (
            node.attr::<Vec<&PartialShape>>(&format!("{prefix}dense_shapes"))?,
            dtypes(&format!("{prefix}ragged_split_types"))?,
        );
        let is_list = prefix == "feature_list_";
        let lengths = [
            (node.attr(count).or_else(|_| node.attr("Nsparse"))?, sparse.len()),
            (if is_list { node.attr("Nfeature_list_dense")? } else { dense.len() }, dense.len()),
            (shapes.len(), dense.len()),
            (splits.len(), ragged.len()),
        ];
        require!(lengths.iter().all(|(a, b)| a == b), "the {prefix}attributes disagree on the number of features")?;
        require!(shapes.iter().all(|shape| shape.rank().is_some()), "each of {prefix}dense_shapes needs a rank")?;
        let dense = dense.into_iter().zip(shapes.into_iter().cloned()).collect();
        Ok(Self { names, sparse, dense, ragged: ragged.into_iter().zip(splits).collect(), is_list })
    }

    fn shapes(&self, batch: &PartialShape, has_lengths: bool, shapes: &mut Vec<PartialShape>) {
        let steps = PartialShape::of_rank(usize::from(self.is_list));
        let rank = Dim::from(batch.concat(&steps).rank()) + 1usize;
        let (vector, splits) = (PartialShape::of_rank(1), PartialShape::from([batch.element_count() + 1usize]));
        let mut repeat = |count: usize, shape: PartialShape| shapes.extend(std::iter::repeat_n(shape, count));
        repeat(self.sparse.len(), [Dim::UNKNOWN, rank].into());
        repeat(self.sparse.len(), vector.clone());
        repeat(self.sparse.len(), [rank].into());
        self.dense.iter().for_each(|(_, shape)| repeat(1, batch.concat(&steps).concat(shape)));
        repeat(if self.is_list && has_lengths { self.dense.len() } else { 0 }, batch.clone());
        repeat(self.ragged.len(), vector.clone());
        repeat(self.ragged.len(), splits);
        repeat(if self.is_list { self.ragged.len() } else { 0 }, vector);
    }

    /// The column of each name. Where a record has a name twice, the later counts.
    fn columns(&self, records: &Tensor, names: &[&[u8]]) -> Result<Vec<Column>> {
        let dtypes: Vec<DType> = self
            .sparse
            .iter()
            .chain(self.dense.iter().map(|dense| &dense.0))
            .chain(self.ragged.iter().map(|ragged| &ragged.0))
            .copied()
            .collect();
        require!(names.len() == dtypes.len(), "there are {} keys for {} features", names.len(), dtypes.len())?;
        let (texts, slots) =
            (records.values::<TString>(), names.iter().copied().zip(0..).collect::<HashMap<_, usize>>());
        let (width, work) = (names.len().max(1), 4 * texts.iter().map(|text| text.len()).sum::<usize>());
        let mut found = vec![None; texts.len() * width];
        pool::try_rows(&mut found, width, work / texts.len().max(1), |first, found| {
            (first..).zip(found.chunks_exact_mut(width)).try_for_each(|(example, found)| {
                let keep = |name, message| slots.get(name).into_iter().for_each(|&slot| found[slot] = Some(message));
                for_entries(&texts[example], 1 + u64::from(self.is_list), keep)
                    .map_err(|error| error.within(format_args!("example {example}")))
            })
        })?;
        let mut columns: Vec<Option<Column>> = names.iter().map(|_| None).collect();
        pool::try_rows(&mut columns, 1, work / width, |first, columns| {
            (first..).zip(columns).try_for_each(|(index, column)| {
                let own = found.iter().copied().skip(slots[names[index]]).step_by(width);
                about(names[index], Column::read(own, dtypes[index], self.is_list, records.shape()))
                    .map(|read| *column = Some(read))
            })
        })?;
        Ok(columns.into_iter().flatten().collect())
    }

    fn parse(&self, parser: &Parser, inputs: &Inputs, outputs: &mut Vec<Tensor>) -> Result<()> {
        let names = self.names.read(inputs);
        let columns = self.columns(&inputs[0], &names)?;
        let (sparse, rest) = columns.split_at(self.sparse.len());
        let (dense, ragged) = rest.split_at(self.dense.len());
        let layouts = sparse.iter().map(Column::sparse).collect::<Result<Vec<_>>>()?;
        outputs.extend(layouts.iter().map(|layout| layout[0].clone()));
        outputs.extend(sparse.iter().map(|column| column.values.clone()));
        outputs.extend(layouts.into_iter().map(|[_, shape]| shape));
        let mut lengths = Vec::new();
        for (index, ((column, (_, shape)), name)) in
            dense.iter().zip(&self.dense).zip(&names[sparse.len()..]).enumerate()
        {
            if self.is_list {
                let [values, steps] =
                    about(name, column.dense_steps(shape, parser.may_be_missing(inputs, index, name)))?;
                outputs.push(values);
                lengths.extend(parser.has_lengths().then_some(steps));
            } else {
                outputs.push(about(name, column.dense(shape, &inputs[parser.first_default + index]))?);
            }
        }
        outputs.extend(lengths.into_iter().chain(ragged.iter().map(|column| column.values.clone())));
        for splits in [Column::step_splits, Column::row_splits].into_iter().skip(usize::from(!self.is_list)) {
            for (column, &(_, dtype)) in ragged.iter().zip(&self.ragged) {
                outputs.push(splits(column, dtype)?);
            }
        }
        Ok(())
    }
}

fn about<T>(name: &[u8], result: Result<T>) -> Result<T> {
    result.map_err(|error| error.within(format_args!("feature '{}'", name.escape_ascii())))
}

struct Parser {
    sections: Vec<Section>,
    /// The rank of the records, unless both a scalar and a vector will do.
    rank: Option<usize>,
    first_default: usize,
    /// The feature lists that an example may lack, unless an input flags them.
    optional: Option<Names>,
}

impl Parser {
    /// The input of `ParseSequenceExampleV2` that flags the lists that an example may lack.
    const FLAGS: usize = 8;

    fn of(node: &NodeView) -> Result<Self> {
        let count = |names: [&str; 2]| {
            Ok::<usize, crate::error::Error>(node.attr::<usize>(names[0])? + node.attr::<usize>(names[1])?)
        };
        let (names, rank, first_default, optional) = match node.op {
            "ParseExample" => {
                let end = 2 + count(["Nsparse", "Ndense"])?;
                (vec![Names::in_inputs(2..end)], Some(1), end, None)
            }
            "ParseExampleV2" => (vec![Names::in_inputs(2..5)], None, 5, None),
            "ParseSingleExample" => {
                (vec![Names::in_attributes(node, &["sparse_keys", "dense_keys"])?], Some(0), 1, None)
            }
            "ParseSequenceExample" => {
                let context = Names::in_attributes(node, &["context_sparse_keys", "context_dense_keys"])?;
                let lists = Names::in_attributes(node, &["feature_list_sparse_keys", "feature_list_dense_keys"])?;
                (
                    vec![context, lists],
                    Some(1),
                    2,
                    Some(Names::in_attributes(node, &["feature_list_dense_missing_assumed_empty"])?),
                )
            }
            "ParseSequenceExampleV2" => {
                (vec![Names::in_inputs(2..5), Names::in_inputs(5..8)], None, Self::FLAGS + 1, None)
            }
            _ => {
                let middle = 2 + count(["Ncontext_sparse", "Ncontext_dense"])?;
                let end = middle + count(["Nfeature_list_sparse", "Nfeature_list_dense"])?;
                (
                    vec![Names::in_inputs(2..middle), Names::in_inputs(middle..end)],
                    Some(0),
                    end,
                    Some(Names::in_inputs(1..2)),
                )
            }
        };
        let prefixes: &[&str] = if names.len() == 1 { &[""] } else { &["context_", "feature_list_"] };
        let sections = names.into_iter().zip(prefixes).map(|(names, prefix)| Section::of(node, prefix, names));
        Ok(Self { sections: sections.collect::<Result<_>>()?, rank, first_default, optional })
    }

    fn has_lengths(&self) -> bool {
        self.rank != Some(0)
    }

    fn may_be_missing(&self, inputs: &Inputs, index: usize, name: &[u8]) -> bool {
        match &self.optional {
            Some(names) => names.read(inputs).contains(&name),
            None => inputs[Self::FLAGS].values().get(index) == Some(&true),
        }
    }

    fn batch_shape(&self, records: &PartialShape) -> Result<PartialShape> {
        records.with_rank_at_most(1, "the records")?.merge(&PartialShape::of_rank(self.rank))
    }
}

fn parse_shape(node: &mut Inference) -> Result<()> {
    let (parser, mut shapes) = (Parser::of(node)?, Vec::new());
    let batch = parser.batch_shape(node.shape(0))?;
    parser.sections.iter().for_each(|section| section.shapes(&batch, parser.has_lengths(), &mut shapes));
    node.outputs.iter_mut().zip(shapes).for_each(|(output, shape)| output.shape = shape);
    Ok(())
}

fn parse(setup: &Setup) -> Result<Kernel> {
    let parser = Parser::of(setup)?;
    kernel(move |inputs| {
        let mut outputs = Vec::new();
        parser.batch_shape(&inputs[0].shape().into())?;
        parser.sections.iter().try_for_each(|section| section.parse(&parser, inputs, &mut outputs)).map(|()| outputs)
    })
}
