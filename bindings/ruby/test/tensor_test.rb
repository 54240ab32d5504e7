# frozen_string_literal: true

require_relative "helper"

class TensorTest < TenrillTest
  def test_describes_itself
    x = tf.placeholder(:float32, shape: [nil, 3], name: "x")
    assert_equal ["x", :float32, [nil, 3], 2, nil], [x.name, x.dtype, x.shape, x.rank, x.device]
    assert_equal ["Placeholder", graph, [x]], [x.op.type, x.graph, x.op.outputs]
    assert_equal "#<Tenrill::Tensor x float32 [nil, 3]>", x.inspect
  end

  def test_an_unknown_rank_is_nil
    x = tf.placeholder(:int32)
    assert_equal [nil, nil, "#<Tenrill::Tensor x int32 of unknown shape>"], [x.shape, x.rank, x.inspect]
  end

  def test_device
    assert_equal "/device:CPU:0", tf.device("/device:CPU:0") { tf.constant(1) }.device
  end

  def test_consumers
    x = tf.constant(1.0)
    assert_empty x.consumers
    readers = [x * x, -x].map(&:op)
    assert_equal readers, x.consumers.sort_by(&:name)
    assert_equal [x, x], readers.first.inputs
  end

  def test_to_h
    pair = tf.constant([1, 2])
    assert_equal({ name: "pair", op: "Const", dtype: :int32, shape: [2], device: nil, source: pair.source, const: true,
                   value: [1, 2] }, pair.to_h)
    assert_equal ["Placeholder", false, nil], tf.placeholder(:bool).to_h.values_at(:op, :const, :value)
  end

  def test_conversions
    assert_equal [[[1], [2]], [3]], [tf.constant([[1], [2]]).to_a, tf.constant(3).to_a]
    assert_equal "[2, 3.0]", [tf.constant(2.75).to_i, tf.constant(3).to_f].inspect
    assert_fails(TypeError, /not a single number/) { tf.constant([1, 2]).to_i }
    assert_fails(TypeError, /not a single number/) { tf.constant("1").to_f }
  end

  def test_equal_tensors_are_one_hash_key
    x = tf.constant(1, name: "x")
    assert_equal 1, { x => 1 }[graph["x:0"]]
    refute_equal x, tf.constant(1)
  end

  def test_reshape_and_cast
    x = tf.constant([1.5, 2.5])
    assert_equal [[1.5], [2.5]], x.reshape([-1, 1]).eval
    assert_equal [[1.5, 2.5]], x.reshape([1, tf.size(x)]).eval
    assert_equal [1.5, [1, 2]], [x[0..0].reshape([]).eval, x.cast(:int64).eval]
  end

  def test_reduce
    x = tf.constant([[1, 2], [3, 6]])
    assert_equal([12, 36, 1, 6, 3], %i[+ * min max mean].map { |operator| x.reduce(operator).eval })
    assert_equal [[4, 8], [[3], [9]]], [x.reduce(axis: 0).eval, x.reduce(:+, axis: 1, keepdims: true).eval]
    assert_equal [false, true], [(x > 1).reduce(:&).eval, (x > 1).reduce(:|).eval]
    assert_fails(ArgumentError, /cannot reduce by :-/) { x.reduce(:-) }
  end

  def test_reduce_with_an_unknown_rank
    x = tf.placeholder(:int32)
    assert_equal 10, x.reduce.eval(feed_dict: { x => [[1, 2], [3, 4]] })
  end

  def test_to_math
    x = tf.placeholder(:float32)
    two = tf.constant(2.0)
    scaled = x * two
    y = tf.sin(scaled) + x
    assert_equal ["sin(x * 2.0) + x", "sin(x * two) + x"], [y.to_math, y.to_math(true)]
    assert_equal "sin(scaled) + x", y.to_math(false, 2)
  end
end
