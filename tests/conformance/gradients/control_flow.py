"""Calls, branches and loops of both generations, and the containers that loops use."""

from gradient_suite import by, case, normal, np, tf

v1, raw = tf.compat.v1, tf.raw_ops


def repeat(count, body, *start):
    return tf.while_loop(lambda i, *_: i < count, lambda i, *state: (i + 1, *body(i, *state)), (0, *start))[1:]


def variable(*shape, resource=True):
    return v1.Variable(normal(*shape), use_resource=resource)


def nested_calls(x, w):
    inner = tf.function(lambda v: (tf.tanh(v) * w, tf.exp(v), tf.argmax(v)))
    return tf.function(lambda v: inner(v)[0] * inner(v * v)[1])(x)


def direct_call(x):
    from tensorflow.python.framework.function import Defun

    return Defun(tf.float64, func_name="wave")(lambda v: tf.sin(v) * v)(x)


def declared_gradient(x):
    from tensorflow.python.framework.function import Defun

    tripled = Defun(tf.float64, tf.float64, func_name="tripled")(lambda v, grad: 3 * grad * v)
    return Defun(tf.float64, grad_func=tripled, func_name="sine")(lambda v: tf.sin(v))(x)


def overridden(x):
    with v1.get_default_graph().gradient_override_map({"Round": "Identity"}):
        return tf.round(x) * x


case("shared_shapes", lambda x, y: (x * tf.sigmoid(x + 1) - x, tf.exp(x * y) * x + y), normal(2, 1), normal(3))
case("calls", nested_calls, normal(3), normal(3))
case(
    "call_of_identity",
    lambda x, y: tf.function(lambda a, b: (a, a, tf.stop_gradient(b)))(x, y),
    normal(2),
    normal(2),
    smooth=False,
)
case("direct_call", direct_call, normal(3), order=1)
case("declared_gradient", declared_gradient, normal(3), smooth=False, order=1)
case("overridden", overridden, normal(4), smooth=False)
case("custom_gradient_without_function", tf.nn.silu, normal(4))


def branching(x, y):
    first = tf.cond(tf.reduce_sum(x) > 0, lambda: tf.sin(x) * x * y, lambda: tf.exp(x))
    second = tf.cond(tf.reduce_sum(x) < 0, lambda: tf.cond(tf.reduce_sum(y) > 0, lambda: x * y, lambda: y), lambda: -x)
    return first * second


def product_loop(x, w):
    return repeat(4, lambda _, a, b, unused: (tf.tanh(a * w + b), a * b, tf.cos(unused)), x, x * x, w)[0]


def late_dependence(x):
    """The last variable meets x only in the third iteration."""
    zero = tf.zeros_like(x)
    return repeat(4, lambda _, a, b, c: (tf.sin(a), a * a + b, b * c + b), x, zero, zero)[2]


def nested_loops(x):
    return repeat(3, lambda i, v: (repeat(i, lambda _, u: (tf.sin(u) * x,), v)[0] + 1,), x)


def branch_in_loop(x):
    def inner(i, v):
        return tf.cond(i > 1, lambda: tf.exp(-v * v), lambda: tf.cos(v) * v)

    return repeat(5, lambda i, v: (tf.cond(i % 2 > 0, lambda: tf.sin(v * x) * v, lambda: inner(i, v) + x),), x)


def loop_in_branch(x):
    def looped():
        return repeat(3, lambda _, v: (tf.sin(v) * x,), x)[0]

    return [tf.cond(tf.reduce_sum(x) * sign > 0, looped, lambda: x * x) for sign in (1, -1)]


def growing(x):
    body, shapes = lambda i, v: (i + 1, tf.concat([tf.sin(v), x], 0)), (tf.TensorShape([]), tf.TensorShape(None))
    return tf.while_loop(lambda i, _: i < 3, body, (0, x), shape_invariants=shapes)[1]


def scan(x, w):
    return tf.scan(lambda state, row: tf.tanh(state @ w + row), x, tf.zeros_like(x[0]))


def with_variables(x, resource=True):
    weights, table = variable(3, resource=resource), variable(6, 3, resource=resource)
    (state,) = repeat(3, lambda i, v: (tf.tanh(v * weights + tf.reduce_sum(tf.gather(table, [i, 1]), 0)),), x)
    chosen = [tf.cond(tf.reduce_sum(x) * sign > 0, lambda: tf.gather(table, 5) * x, lambda: x) for sign in (1, -1)]
    return by([state, chosen], weights, table)


def array_ops(x):
    items = tf.TensorArray(x.dtype, 4, clear_after_read=False).scatter([2, 0, 1], x).write(3, x[0] * x[1])
    pieces = tf.TensorArray(x.dtype, 2, infer_shape=False, clear_after_read=False).split(x, [1, 2])
    return items.read(2) * items.read(2), items.gather([3, 0]), items.stack(), pieces.concat(), pieces.read(1)


def loop_in_branch_in_loop(x):
    return repeat(
        3, lambda i, v: (tf.cond(i > 0, lambda: repeat(2, lambda _, u: (tf.sin(u) * v,), v)[0], lambda: v * x),), x
    )


def switched(v):
    low, high = raw.Switch(data=v, pred=tf.reduce_sum(v) > 2)
    return raw.Merge(inputs=[tf.exp(low * low), tf.sin(high) * high / 4])[0]


case(
    "switch_in_loop",
    lambda x: repeat(4, lambda _, v: (tf.reshape(switched(v), [2]),), x),
    normal(2) / 4,
    order=1,
    python=False,
)
case("switch_in_call", tf.function(switched), normal(2) / 4, order=1, python=False)
for legacy in False, True:
    order = 1 if legacy else 2
    for sign in 1, -1:
        case("branches", branching, sign * np.abs(normal(3)), normal(3), legacy=legacy)
    case("loop", product_loop, normal(3), normal(3), legacy=legacy, order=order)
    case("no_iterations", lambda x: repeat(0, lambda _, v: (v * x,), x * x), normal(2), legacy=legacy, order=order)
    case("late_dependence", late_dependence, normal(2) / 2, legacy=legacy, order=order)
    case("nested_loops", nested_loops, normal(3), legacy=legacy, order=order)
    case("branch_in_loop", branch_in_loop, normal(3), legacy=legacy, order=order)
    case("loop_in_branch", loop_in_branch, normal(3), legacy=legacy, order=order)
    case("loop_in_branch_in_loop", loop_in_branch_in_loop, normal(2), legacy=legacy, order=1)
    case("growing", growing, normal(2), legacy=legacy, order=order, python=not legacy)
    case("scan", scan, normal(4, 2, 3), normal(3, 3), legacy=legacy, order=order)
    case(
        "map",
        lambda x: tf.map_fn(lambda row: tf.map_fn(tf.sin, row) * row, x),
        normal(3, 2),
        legacy=legacy,
        order=order,
    )
    case("variables", with_variables, normal(3), legacy=legacy, order=1)
    case("array", array_ops, normal(3, 2), legacy=legacy, order=order)
case("references", lambda x: with_variables(x, resource=False), normal(3), legacy=True, order=1)
case("second_order_of_legacy_loop", product_loop, normal(3), normal(3), legacy=True, python=False)
case("third_order_of_loop", nested_loops, normal(2), order=3, python=False)
case("call_in_loop", lambda x, w: repeat(3, lambda _, v: (nested_calls(tf.tanh(v), w),), x), normal(2), normal(2))
case("loop_in_call", tf.function(scan), normal(3, 1, 2), normal(2, 2))
for index in 0, 1, 2:
    case("case", lambda x, i: tf.switch_case(i, [lambda: x * x, lambda: tf.sin(x), lambda: x * 0]), normal(3), index)


def stateful(x):
    """The branches and the loop read a variable, and so are not the stateless ops."""
    scale = variable()
    chosen = tf.switch_case(tf.rank(x), [lambda: x * scale, lambda: tf.sin(x * scale)])
    return by(tf.function(lambda: repeat(2, lambda _, v: (v * v * scale,), chosen))(), scale)


case("stateful", stateful, normal(3))


def list_ops(x, y):
    kind = {"element_dtype": x.dtype}
    items = raw.TensorListScatter(tensor=x, indices=[2, 0, 1], element_shape=[2])
    items, last = raw.TensorListPopBack(
        input_handle=raw.TensorListPushBack(input_handle=items, tensor=y * y), element_shape=[2], **kind
    )
    items = raw.TensorListScatterIntoExistingList(input_handle=items, tensor=[y], indices=[1])
    stacked = raw.TensorListStack(
        input_handle=raw.TensorListResize(input_handle=items, size=2), element_shape=[2], **kind
    )
    more = raw.TensorListScatterV2(tensor=x, indices=[3, 0, 1], element_shape=[2], num_elements=5)
    joined = raw.TensorListConcat(
        input_handle=raw.TensorListFromTensor(tensor=x, element_shape=[2]), element_shape=[2], **kind
    )[0]
    return last, stacked, joined, raw.TensorListGetItem(input_handle=more, index=3, element_shape=[2], **kind)


def picked_twice(x):
    items = raw.TensorListFromTensor(tensor=x, element_shape=[2])
    return raw.TensorListGather(input_handle=items, indices=[1, 1, 0], element_shape=[2], element_dtype=x.dtype)


def optional(x, y):
    packed = raw.OptionalFromValue(components=[x, x * y])
    return raw.OptionalGetValue(optional=packed, output_types=[x.dtype] * 2, output_shapes=[[2]] * 2)[1]


def reference_flow(x):
    """A reference that goes round a loop, and through a branch."""
    held = variable(2, resource=False)
    count, same = v1.while_loop(lambda i, _: i < 2, lambda i, v: (i + 1, raw.RefIdentity(input=v)), (0, held._ref()))
    taken = raw.RefMerge(inputs=list(raw.RefSwitch(data=held._ref(), pred=count > 1)))[0]
    return by(same * taken * x, held)


case("lists", list_ops, normal(3, 2), normal(2), python=False)
# Python keeps only one of the two gradients of the item.
case("picked_twice", picked_twice, normal(3, 2), python=False)
case("optional", optional, normal(2), normal(2))
case("reference_flow", reference_flow, normal(2), legacy=True, order=1)
