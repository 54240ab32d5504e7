"""Ops that pick and place slices by index."""

from gradient_suite import by, case, const, integers, normal, np, op, tf

op("Gather", normal(4, 2), np.int32([3, 0, 3]))
for indices in [np.int32(2), np.int64([[1, 1], [0, 2]]), np.int32([])]:
    for axis in [0, 1, -1]:
        op("GatherV2", normal(3, 3, 4), indices, const(axis), order=2 if indices.size else 1)
op("GatherV2", normal(3, 2), np.int32([2, 2]), const(-2))
op("GatherV2", normal(3, 2), np.int32([2, 2]), np.int64(0))
op("GatherV2", normal(2, 4, 3), integers(0, 4, 2, 5), const(1), batch_dims=1)
op("GatherV2", normal(2, 3, 4, 2), integers(0, 4, 2, 2, 2), const(2), batch_dims=1)
op("GatherV2", normal(2, 3, 4), integers(0, 4, 2, 3, 2), const(-1), batch_dims=2)
case("negative_batch_dims", lambda x: tf.gather(x, [[1, 1], [0, 2]], axis=1, batch_dims=-1), normal(2, 3))
case("rows_and_dense", lambda x: tf.gather(x, [1, 1]) * tf.gather(x, [0, 1]) + tf.reduce_sum(x, 0), normal(3, 2))

op("DynamicPartition", normal(2, 3, 2), np.int32([[0, 2, 2], [0, 0, 2]]), num_partitions=3)
op("DynamicPartition", normal(3), np.int32(1), num_partitions=2)
op(
    "DynamicStitch",
    [np.int32([[0, 2], [2, 3]]), np.int32(0), np.int32([1])],
    [normal(2, 2, 3), normal(3), normal(1, 3)],
)
op("ParallelDynamicStitch", [np.int32([2, 0]), np.int32([1])], [normal(2), normal(1)])


def from_variable(read):
    def build(x):
        variable = tf.Variable(TABLE)
        return by(tf.square(read(variable)) * x, variable)

    return build


TABLE = normal(4, 3)
case("ReadVariableOp", from_variable(lambda table: table + 1), normal())
case("ResourceGather", from_variable(lambda table: tf.gather(table, [[3, 0], [3, 3]])), normal())

for indices in [[[2], [0], [2]], [[[1]], [[1]]], [[0, 1], [2, 1], [0, 1]]]:
    op("GatherNd", normal(3, 2, 2), np.int64(indices))
for indices in [[1], [1, 0]]:
    op("GatherNd", normal(3, 2, 2), np.int64(indices), python=False)
op("GatherNd", normal(3, 2), np.int32([[0, 1], [5, 0]]), bad_indices_policy="IGNORE", order=1)
op("ScatterNd", np.int32([[2], [0], [2]]), normal(3, 2), const([4, 2]))
op("TensorScatterUpdate", normal(3, 2), np.int32([[2, 1], [0, 0]]), normal(2))
for name in ["TensorScatterAdd", "TensorScatterSub", "TensorScatterMin", "TensorScatterMax", "ScatterNdNonAliasingAdd"]:
    op(name, normal(4, 2), np.int64([[2], [0], [2]]), normal(3, 2))
for name in ["TensorScatterMin", "TensorScatterMax"]:
    op(name, np.float64([1, 2, 3]), np.int32([[0], [0], [1], [2]]), np.float64([1, 1, 5, 0]), smooth=False)

op("TopKV2", normal(2, 3, 5), const(2))
op("TopKV2", np.float64([1, 3, 3, 3]), const(2), smooth=False)
op("NthElement", normal(2, 5), const(1), reverse=True)
op("NthElement", np.float64([1, 3, 3, 4]), const(1), smooth=False)
for indices in [[[3], [3]], [[3, 1], [0, 2]]]:
    case("ResourceGatherNd", from_variable(lambda table, at=indices: table.gather_nd(at)), normal())
