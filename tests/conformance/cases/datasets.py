"""Datasets, iterators and summaries."""

import numpy as np
import tensorflow as tf
from suite import graph, integers, normal, op, some, steps

raw = tf.raw_ops


def iterate(make_dataset, make_iterator, get_next, shapes, count, starts=True):
    def build(*components):
        form = {"output_types": [component.dtype for component in components], "output_shapes": shapes}
        iterator = make_iterator(shared_name="", container="", **form)
        start = raw.MakeIterator(dataset=make_dataset(components=components, output_shapes=shapes), iterator=iterator)
        element = get_next(iterator=iterator, **form)
        return steps(*[start] * starts, *[element] * count, start, element)

    return build


ROWS = normal(3, 2), some(bytes, 3)
for extra in 0, 2:
    graph("slices", iterate(raw.TensorSliceDataset, raw.IteratorV2, raw.IteratorGetNext, [[2], []], 3 + extra), *ROWS)
    graph("whole", iterate(raw.TensorDataset, raw.Iterator, raw.IteratorGetNextSync, [[3, 2], [3]], 1 + extra), *ROWS)
graph("unstarted", iterate(raw.TensorSliceDataset, raw.IteratorV2, raw.IteratorGetNext, [[2], []], 1, False), *ROWS)
graph("no_rows", iterate(raw.TensorSliceDataset, raw.IteratorV2, raw.IteratorGetNext, [[2]], 1), normal(0, 2))
graph("uneven", iterate(raw.TensorSliceDataset, raw.IteratorV2, raw.IteratorGetNext, [[], []], 0), normal(2), normal(3))

op("ScalarSummary", "loss", np.float32(0.25))
op("ScalarSummary", ["a", "b"], integers(0, 9, 2))
op("ScalarSummary", ["a", "b"], normal(3, dtype=np.float64))
op("TensorSummary", normal(2, 3))
op("TensorSummary", some(bytes, 2))


def write_events(value, while_closed):
    writer = raw.SummaryWriter(shared_name="writer")
    create = raw.CreateSummaryFileWriter(
        writer=writer, logdir="logs", max_queue=10, flush_millis=1000, filename_suffix=".v2"
    )
    scalar = raw.WriteScalarSummary(writer=writer, step=1, tag="loss", value=value[0])
    whole = raw.WriteSummary(writer=writer, step=2, tensor=value, tag="all", summary_metadata="")
    ending = raw.FlushSummaryWriter(writer=writer), raw.CloseSummaryWriter(writer=writer)
    return steps(*[scalar] * while_closed, create, scalar, whole, *ending, *[scalar] * while_closed)


graph("events", lambda value: write_events(value, False), normal(3))
graph("closed_writer", lambda value: write_events(value, True), normal(3))
