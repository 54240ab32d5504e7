import itertools

import numpy as np
from suite import integers, normal, op, uniform


def recurrent(time, steps, batch, features, cells, **attrs):
    weights = normal(features + cells, 4 * cells) / np.float32(np.sqrt(features + cells))
    rest = [normal(batch, cells), normal(batch, cells), weights, *normal(3, cells), normal(4 * cells)]
    x = normal(time, batch, features)
    op("LSTMBlockCell", x[0], *rest, **attrs)
    op("LSTMBlockCell", x[0], *rest, cell_clip=0.3, forget_bias=0.5, **attrs)
    for version in ["", "V2"]:
        op(f"BlockLSTM{version}", np.int64(time), x, *rest, **attrs)
        op(f"BlockLSTMGrad{version}", np.int64(steps), x, *rest, *uniform(0, 1, 9, time, batch, cells), **attrs)
    attrs.pop("use_peephole")
    gates, candidate = weights[:, : 2 * cells], weights[:, -cells:]
    op("GRUBlockCell", x[0], rest[0], gates, candidate, normal(2 * cells), normal(cells), **attrs)


recurrent(3, 3, 2, 4, 5, use_peephole=False)
recurrent(4, 2, 3, 2, 19, use_peephole=True)
recurrent(20, 20, 16, 64, 128, use_peephole=False, timed=True)
op("LSTMBlockCell", normal(2, 3), normal(2, 4), normal(2, 4), normal(6, 16), *normal(3, 4), normal(16))
op("GRUBlockCell", normal(2, 3), normal(2, 4), normal(7, 8), normal(7, 4), normal(7), normal(4))


def loss(logits, rows, lengths, **attrs):
    places = np.int64([[row, step] for row, labels in enumerate(rows) for step in range(len(labels))]).reshape(-1, 2)
    op("CTCLoss", logits, places, np.int32([label for labels in rows for label in labels]), lengths, **attrs)


for collapse, merge in itertools.product([False, True], [True, False]):
    flags = {"preprocess_collapse_repeated": collapse, "ctc_merge_repeated": merge}
    loss(normal(7, 3, 4), [[0, 1], [2, 2, 1], [1]], [7, 6, 3], **flags)
for rows in [[[0, 1, 2, 0], [1]], [[1, 1, 1], [1]], [[0, 3], [1]], [[3, 0], [1]], [[-1], [1]], [[], [1]]]:
    for ignore in [False, True]:
        loss(normal(3, 2, 4, dtype=np.float64), rows, [3, 2], ignore_longer_outputs_than_inputs=ignore)
loss(normal(3, 2, 4), [[0], [1]], [4, 2])
loss(normal(3, 2, 4), [[0], [1]], [0, 2])
loss(normal(60, 16, 30), integers(0, 29, 16, 12), [60] * 16, tolerance=1e-4, timed=True)
for merge, dtype in itertools.product([False, True], [np.float32, np.float64]):
    op("CTCGreedyDecoder", normal(9, 3, 4, dtype=dtype), [9, 0, 5], merge_repeated=merge)
    op("CTCBeamSearchDecoder", normal(9, 3, 4, dtype=dtype), [9, 3, 5], beam_width=5, top_paths=2, merge_repeated=merge)
op("CTCGreedyDecoder", normal(9, 2, 4), [9, 5], blank_index=1)
op("CTCGreedyDecoder", normal(9, 2, 4), [10, 5])
op("CTCBeamSearchDecoder", normal(4, 2, 3), [4, 0], beam_width=3, top_paths=1)
op("CTCBeamSearchDecoder", normal(4, 2, 3), [4, 4], beam_width=2, top_paths=3)
op("CTCGreedyDecoder", normal(200, 16, 80), [200] * 16, timed=True)
op("CTCBeamSearchDecoder", normal(50, 4, 30) * 3, [50] * 4, beam_width=20, top_paths=1, timed=True)
