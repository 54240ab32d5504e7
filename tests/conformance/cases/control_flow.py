import contextlib

import numpy as np
import tensorflow as tf
from suite import graph, hide, normal, op, some

v1, raw, function = tf.compat.v1, tf.raw_ops, tf.function(autograph=False)


@contextlib.contextmanager
def generation(number):
    """TensorFlow 1 builds Switch and Merge, and TensorFlow 2 builds functions."""
    (v1.disable_control_flow_v2 if number == 1 else v1.enable_control_flow_v2)()
    try:
        yield
    finally:
        v1.enable_control_flow_v2()


def both(label, build, *inputs, **options):
    for number in (1, 2):
        graph(f"{label}_v{number}", generation(number)(build), *inputs, **options)


def with_gradient(build):
    def built(x, *others):
        y = build(x, *others)
        return y, tf.gradients(y, x)

    return built


def branch(x, flag):
    return tf.cond(flag, lambda: x * 2 + 1, lambda: tf.tanh(x))


def nested_branches(x, flag):
    return tf.cond(flag, lambda: tf.cond(x[0] > 0, lambda: x + 1, lambda: x - 1), lambda: tf.constant([7.0, 8.0]))


def repeat(x, count):
    return tf.while_loop(lambda i, y: i < count, lambda i, y: (i + 1, tf.tanh(y * x)), (0, x))[1]


def nested_loops(x, count):
    def body(i, y):
        inner = tf.while_loop(lambda j, z: j < i, lambda j, z: (j + 1, z * 0.5 + x), (0, y))[1]
        return i + 1, tf.cond(i % 2 > 0, lambda: inner, lambda: -inner)

    return tf.while_loop(lambda i, y: i < count, body, (0, x))[1]


def case_op(index, x):
    """`tf.switch_case` picks StatelessCase wherever it can."""
    branches = [tf.function(body).get_concrete_function(x) for body in (lambda x: x * x, lambda x: -x)]
    for branch in branches:
        branch.add_to_graph(v1.get_default_graph())
    return raw.Case(branch_index=index, input=[x], Tout=[x.dtype], branches=branches)


def growing(x):
    invariants = (tf.TensorShape([]), tf.TensorShape([None]))
    grown = tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, tf.concat([y, y], 0)), (0, x), invariants)[1]
    return grown, tf.shape(grown)


def counted(count, resource):
    total = v1.get_variable("total", initializer=0, use_resource=resource)

    def body(i):
        with tf.control_dependencies([v1.assign_add(total, i)]):
            return i + 1

    with tf.control_dependencies([tf.while_loop(lambda i: i < count, body, [0], parallel_iterations=1)[0]]):
        return total.read_value() + 0


def guarded_effect(flag):
    calls = v1.get_variable("calls", initializer=0, use_resource=True)
    with tf.control_dependencies([tf.cond(flag, lambda: calls.assign_add(1), lambda: tf.constant(0))]):
        return calls.read_value()


for flag in (False, True):
    both("branch", with_gradient(branch), normal(3), flag)
    both("nested_branches", nested_branches, normal(2), flag)
    both("known_branch", lambda x, flag=flag: branch(x, v1.placeholder_with_default(flag, [])), normal(3))
    both("loop_in_branch", lambda x, f: tf.cond(f, lambda: repeat(x, 3), lambda: x), normal(3), flag)
    both("guarded_effect", guarded_effect, flag, runs=3)
    both("guarded_error", lambda x, f: tf.cond(f, lambda: tf.gather(x, hide(9)), lambda: x[0]), normal(3), flag)
    for side in (0, 1):
        graph("switch_side", lambda x, f, side=side: raw.Switch(data=x, pred=f)[side] + 1, normal(2), flag)
    graph("merge_index", lambda x, f: raw.Merge(inputs=raw.Switch(data=x, pred=f)), normal(2), flag)
for count in (0, 1, 5):
    both("loop", with_gradient(repeat), normal(3), count)
    both("nested_loops", with_gradient(nested_loops), normal(3), count, tolerance=1e-4)
    both("counted", lambda count: counted(count, True), count)
    graph("counted_reference", generation(1)(lambda count: counted(count, False)), count)
both("growing", growing, normal(2))
both("swap", lambda a, b: tf.while_loop(lambda i, *_: i < 3, lambda i, a, b: (i + 1, b, a), (0, a, b)), 1.0, 2.0)
both("map", with_gradient(lambda x: tf.map_fn(lambda row: row * row[0], x)), normal(4, 3))
both("scan", with_gradient(lambda x: tf.scan(lambda total, row: total * 0.5 + row, x)), normal(4, 3))
both("long_loop", repeat, normal(3), 500, timed=True)
for index in (-1, 0, 1, 2, 9):
    graph("case", lambda x, i: tf.switch_case(i, [lambda: x, lambda: -x, lambda: x * x]), normal(2), index)
    graph("case_state", lambda i: tf.switch_case(i, [lambda: tf.random.uniform([], seed=1), lambda: 2.0]), index)
    graph("case_op", case_op, index, normal(2))
graph("call", with_gradient(function(lambda x: function(tf.tanh)(x) * x)), normal(3))
graph("stateful_call", lambda: function(v1.Variable(1.0, use_resource=True).assign_add)(2.0), runs=3)
graph("trigger", lambda x: raw.ControlTrigger(), normal(1))
graph("fake", lambda: tf.size(hide(raw.FakeParam(dtype=tf.float32, shape=[2, 3]))))


def references(flag):
    variable = raw.VariableV2(shape=[], dtype=tf.float32)
    with tf.control_dependencies([raw.Assign(ref=variable, value=1.0)]):
        sides = raw.RefSwitch(data=raw.RefIdentity(input=variable), pred=flag)
    return raw.AssignAdd(ref=raw.RefMerge(inputs=list(sides)).output, value=2.0) + 0


def reference_loop():
    variable = raw.VariableV2(shape=[], dtype=tf.int32)
    with tf.control_dependencies([raw.Assign(ref=variable, value=0)]):
        entered = raw.RefEnter(data=variable, frame_name="loop")
    one, five = (raw.Enter(data=n, frame_name="loop", is_constant=True) for n in (1, 5))
    merged = raw.RefMerge(inputs=[entered, entered]).output
    done, again = raw.RefSwitch(data=merged, pred=raw.LoopCond(input=raw.Less(x=merged, y=five)))
    merged.op._update_input(1, raw.RefNextIteration(data=raw.AssignAdd(ref=again, value=one)))
    return raw.RefExit(data=done) + 0


graph("references", references, True)
graph("reference_loop", reference_loop)
for value in [0, 3, 0.0, "", "a", True, some(np.int32, 0), np.zeros(2)]:
    op("ToBool", value)
for names in (["GPU", "CPU"], ["GPU"]):
    op("DeviceIndex", device_names=names)


def sees_write_in_branch(flag):
    v = v1.get_variable("v", initializer=1.0, use_resource=False)

    def after_write():
        with tf.control_dependencies([v1.assign_add(v, 1.0)]):
            return v * 10

    return tf.cond(flag, after_write, lambda: 0.0)


def sees_write_in_loop():
    v = v1.get_variable("v", initializer=0, use_resource=False)

    def body(i):
        with tf.control_dependencies([v1.assign_add(v, 1)]):
            return i + 1

    return tf.while_loop(lambda i: tf.minimum(v, i) + v < 9, body, [0], parallel_iterations=1)


def triggered(x, flag):
    with tf.control_dependencies([tf.identity(raw.Switch(data=x, pred=flag)[1])]):
        trigger = raw.ControlTrigger()
    with tf.control_dependencies([trigger]):
        return x + 1


def dequeue_in_branch(flag):
    queue = tf.queue.FIFOQueue(1, [tf.float32], [[]])
    return tf.cond(flag, queue.dequeue, lambda: 0.0), queue.enqueue(3.0)


def written_in_branch(x):
    def body(i, rows):
        return i + 1, tf.cond(i % 2 > 0, lambda: rows.write(i, x), lambda: rows)

    return tf.while_loop(lambda i, _: i < 6, body, (0, tf.TensorArray(tf.float32, 6, element_shape=[2])))[1].stack()


graph("sees_write_in_branch", generation(1)(sees_write_in_branch), True)
graph("sees_write_in_loop", generation(1)(sees_write_in_loop))
graph("triggered", triggered, normal(2), False)
both("dequeue_in_branch", dequeue_in_branch, True)
graph("written_in_branch", written_in_branch, normal(2))
graph("many_cases", lambda step: v1.train.piecewise_constant(step, list(range(60)), list(range(61))), 57)
