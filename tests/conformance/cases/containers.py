import numpy as np
import tensorflow as tf
from suite import graph, hide, normal, some, steps

raw, F32 = tf.raw_ops, tf.float32


def listed(x, shape=-1):
    return raw.TensorListFromTensor(tensor=x, element_shape=shape)


def stacked(items, shape=-1, dtype=F32, **attrs):
    return raw.TensorListStack(input_handle=items, element_shape=shape, element_dtype=dtype, **attrs)


def reserved(count, shape=-1):
    return raw.TensorListReserve(element_shape=shape, num_elements=count, element_dtype=F32)


def empty(shape=-1, most=-1):
    return raw.EmptyTensorList(element_shape=shape, max_num_elements=most, element_dtype=F32)


def item(items, index, shape=-1, dtype=F32):
    return raw.TensorListGetItem(input_handle=items, index=index, element_shape=shape, element_dtype=dtype)


def put(items, index, value, **attrs):
    return raw.TensorListSetItem(input_handle=items, index=index, item=value, **attrs)


def pushed(items, value):
    return raw.TensorListPushBack(input_handle=items, tensor=value)


def popped(items):
    rest, last = raw.TensorListPopBack(input_handle=items, element_shape=-1, element_dtype=F32)
    return raw.TensorListLength(input_handle=rest), last


def joined(items, shape=-1, lengths=()):
    lengths = tf.constant(lengths, tf.int64)
    return raw.TensorListConcatV2(input_handle=items, element_shape=shape, leading_dims=lengths, element_dtype=F32)


def scattered(x, indices, count):
    return stacked(raw.TensorListScatterV2(tensor=x, indices=indices, element_shape=[2], num_elements=count))


def in_pieces(x, lengths):
    return raw.TensorListSplit(tensor=x, element_shape=[-1, 2], lengths=tf.constant(lengths, tf.int64))


LISTS = {
    "round_trip": lambda x: stacked(listed(x)),
    "wrong_count": lambda x: stacked(listed(x), num_elements=2),
    "wrong_dtype": lambda x: stacked(hide(listed(x)), dtype=tf.int32),
    "wrong_shape": lambda x: stacked(listed(hide(x), [3])),
    "element_shape": lambda x: [
        raw.TensorListElementShape(input_handle=empty(shape), shape_type=tf.int64) for shape in (-1, [2, -1])
    ],
    "get": lambda x: item(listed(x), 1),
    "get_past_end": lambda x: item(listed(x), hide(3)),
    "get_unwritten": lambda x: [item(reserved(2, [3]), 1), item(put(reserved(2), 0, x), 1)],
    "get_shapeless": lambda x: item(reserved(hide(2)), 1),
    "set_leaves_original": lambda x: (lambda a: [stacked(put(a, 1, -x[0])), stacked(a)])(listed(x)),
    "set_past_end": lambda x: stacked(put(listed(x), 5, x[0])),
    "set_grows": lambda x: stacked(put(listed(x), 5, x[0], resize_if_index_out_of_bounds=True)),
    "set_misfit": lambda x: stacked(put(reserved(1, [5]), 0, hide(x))),
    "push_pop": lambda x: popped(pushed(pushed(empty(), x), x[0])),
    "push_full": lambda x: stacked(pushed(pushed(empty(most=1), x), x)),
    "pop_empty": lambda x: popped(empty(most=hide(3))),
    "stack_ragged": lambda x: stacked(pushed(pushed(empty(), x), x[0])),
    "stack_nothing": lambda x: stacked(empty([2, 3])),
    "resize": lambda x: [stacked(raw.TensorListResize(input_handle=listed(x), size=size)) for size in (1, 5)],
    "gather": lambda x: raw.TensorListGather(
        input_handle=listed(x), indices=[2, 0, 2], element_shape=-1, element_dtype=F32
    ),
    "scatter": lambda x: [scattered(x, [4, 0, 1], count) for count in (-1, 7)],
    "scatter_past_end": lambda x: scattered(x, [4, 0, 1], 3),
    "scatter_v1": lambda x: stacked(raw.TensorListScatter(tensor=x, indices=[1, 3, 0], element_shape=[2])),
    "scatter_into": lambda x: stacked(
        raw.TensorListScatterIntoExistingList(input_handle=listed(x), tensor=-x, indices=[1, 4, 3])
    ),
    "split_concat": lambda x: [item(in_pieces(x, [1, 0, 2]), 2), joined(in_pieces(x, [1, 0, 2]))],
    "split_short": lambda x: joined(in_pieces(x, [1, 1])),
    "concat_v1": lambda x: raw.TensorListConcat(input_handle=listed(x), element_dtype=F32),
    "concat_unwritten": lambda x: [joined(put(reserved(2), 1, x)), joined(reserved(2), [-1, 2], [1, 3])],
    "concat_lists": lambda x: stacked(
        raw.TensorListConcatLists(input_a=listed(x), input_b=listed(-x), element_dtype=F32)
    ),
    "push_batch": lambda x: stacked(raw.TensorListPushBackBatch(input_handles=tf.stack([empty()] * 3), tensor=x)[1]),
    "add_and_zero": lambda x: [
        stacked(tf.add_n([listed(x), put(reserved(3), 1, x[0])])),
        stacked(raw.ZerosLike(x=listed(x))),
    ],
}
for label, build in LISTS.items():
    graph(f"list_{label}", build, normal(3, 2))
for dtype in (np.int64, bool, bytes, np.complex128):
    graph("list_dtype", lambda x: stacked(listed(x), dtype=x.dtype), some(dtype, 3, 2))
graph("list_large", lambda x: stacked(listed(x)), normal(500, 500), timed=True)


class Array:
    def __init__(self, size=3, **attrs):
        self.handle, self.flow = raw.TensorArrayV3(size=size, dtype=F32, **attrs)

    def call(self, name, **arguments):
        return getattr(raw, f"TensorArray{name}")(handle=self.handle, flow_in=self.flow, **arguments)

    def then(self, name, **arguments):
        self.flow = self.call(name, **arguments)
        return self

    def write(self, index, value):
        return self.then("WriteV3", index=index, value=value)

    def read(self, index):
        value = self.call("ReadV3", index=index, dtype=F32)
        with tf.control_dependencies([value]):
            self.flow = tf.identity(self.flow)
        return value

    def gradient(self, name="GradV3", **arguments):
        self.handle, self.flow = self.call(name, source="g", **arguments)
        return self


def closed(x):
    array = Array().write(0, x)
    with tf.control_dependencies([array.read(0)]):
        return raw.TensorArrayCloseV3(handle=array.handle)


ARRAYS = {
    "write_read": lambda x: Array().write(1, x).read(1),
    "read_twice": lambda x: (lambda a: [a.read(1), a.read(1)])(Array().write(1, x)),
    "kept": lambda x: (lambda a: [a.read(1), a.read(1)])(Array(clear_after_read=False).write(1, x)),
    "write_twice": lambda x: Array().write(1, x).write(1, x).read(1),
    "past_end": lambda x: Array().write(3, x).flow,
    "grows": lambda x: Array(dynamic_size=True).write(5, x).call("SizeV3"),
    "unwritten": lambda x: [Array(element_shape=[2]).read(0), Array(identical_element_shapes=True).write(1, x).read(0)],
    "shapeless": lambda x: Array().read(0),
    "scatter_gather": lambda x: (
        Array().then("ScatterV3", indices=[2, 0, 1], value=x).call("GatherV3", indices=[1, 2], dtype=F32)
    ),
    "gather_nothing": lambda x: Array(0).call("GatherV3", indices=tf.zeros([0], tf.int32), dtype=F32),
    "split_concat": lambda x: Array().then("SplitV3", value=x, lengths=[1, 0, 2]).call("ConcatV3", dtype=F32),
    "gradient": lambda x: (lambda a: [a.read(0), a.read(1)])(
        Array().write(0, x).write(1, x[0]).gradient().write(0, x).write(0, x)
    ),
    "gradient_shape": lambda x: Array().write(0, x).gradient("GradWithShape", shape_to_prepend=[4]).read(0),
    "closed": closed,
}
for label, build in ARRAYS.items():
    graph(f"array_{label}", build, normal(3, 2))


def in_order(*makers):
    made = []
    for make in makers:
        with tf.control_dependencies(made[-1:]):
            made.append(make())
    return made


def stack(x, actions, most=-1):
    handle = raw.StackV2(max_size=most, elem_type=F32)
    choices = {
        "+": lambda: raw.StackPushV2(handle=handle, elem=x),
        "-": lambda: raw.StackPopV2(handle=handle, elem_type=F32),
        "x": lambda: raw.StackCloseV2(handle=handle),
    }
    return in_order(*(choices[action] for action in actions))


for actions, most in [("++--x", -1), ("+--", -1), ("++--", 1)]:
    graph("stack", lambda x, actions=actions, most=most: stack(x, actions, most), normal(2))


def queue(capacity=9, shapes=([2], [])):
    return tf.queue.FIFOQueue(capacity, [F32, tf.string], shapes=shapes)


def queue_life(x):
    q = queue()
    return steps(
        q.enqueue_many([x, ["a", "b", "c"]]), q.enqueue([x[0], "d"]), q.size(), q.dequeue(), q.dequeue_many(2),
        q.dequeue_many(0), q.close(), q.enqueue([x[0], "e"]), q.dequeue(), q.dequeue(), q.size(),
    )  # fmt: skip


def queue_drained(x):
    q = queue()
    return steps(q.enqueue_many([x, ["a", "b", "c"]]), q.close(), q.size(), q.dequeue_many(3), q.size())


def queue_in_one_run(x):
    q = queue(1)
    taken = q.dequeue_many(3)
    puts = in_order(*(lambda row=row: q.enqueue([x[row], "a"]) for row in range(3)))
    return taken[0] * 2, puts


graph("queue_life", queue_life, normal(3, 2))
graph("queue_drained", queue_drained, normal(3, 2))
graph("queue_in_one_run", queue_in_one_run, normal(3, 2))
graph("queue_misfit", lambda x: queue().enqueue([hide(x), "a"]), normal(3))
graph("queue_shapeless", lambda x: (lambda q: steps(q.enqueue([x, "a"]), q.dequeue()))(queue(shapes=None)), normal(3))


def optional_value(optional, shape):
    return raw.OptionalGetValue(optional=optional, output_types=[F32], output_shapes=[shape])


graph("optional", lambda x: optional_value(raw.OptionalFromValue(components=[x]), [None]), normal(2))
graph("optional_misfit", lambda x: optional_value(raw.OptionalFromValue(components=[x]), [3]), normal(2))
graph("optional_missing", lambda: optional_value(raw.OptionalNone(), []))
graph("optional_has", lambda: raw.OptionalHasValue(optional=raw.OptionalNone()))


def ragged_sum(x):
    rows = raw.RaggedTensorToVariant(rt_nested_splits=[[0, 1, 3]], rt_dense_values=x, batched_input=False)
    total = tf.add_n([rows, rows, raw.ZerosLike(x=rows)])
    ranks = {"input_ragged_rank": 1, "output_ragged_rank": 1}
    return raw.RaggedTensorFromVariant(encoded_ragged=total, Tvalues=F32, **ranks)


graph("ragged_sum", ragged_sum, normal(3))


def queue_overfilled(x):
    q = queue(2)
    return steps([q.enqueue_many([x, ["a", "b", "c"]]), q.dequeue()], q.size(), q.dequeue_many(2))


graph("queue_overfilled", queue_overfilled, normal(3, 2))
