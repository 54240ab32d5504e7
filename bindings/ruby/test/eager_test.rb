# frozen_string_literal: true

require_relative "helper"

class EagerTest < TenrillTest
  def test_ops_run_at_once_and_leave_the_graph_alone
    x = constant([[1.0, 2.0]])
    y = (1 + tf.matmul(x, x, transpose_a: true))[1].cast(:int32)
    assert_equal [[3, 5], :int32, [2], 1, 8], [y.to_a, y.dtype, y.shape, y.rank, y.reduce.to_i]
    assert_equal "#<Tenrill::EagerTensor int32 [2] [3, 5]>", y.inspect
    assert_match(/CPU:0/, y.device)
    assert_empty graph.operations
  end

  def test_the_mode_is_per_thread_and_per_block
    modes = tf.eager do
      [tf.executing_eagerly?, Thread.new { tf.executing_eagerly? }.value, graph.as_default { tf.executing_eagerly? }]
    end
    assert_equal [true, false, false, false], [*modes, tf.executing_eagerly?]
  end

  def test_lists_and_several_outputs
    parts = tf.split(0, constant([1, 2]), num_split: 2)
    assert_equal [2, 1, 3], tf.concat_v2([*parts.reverse, [3]], 0).eval
    assert_equal [[5], [0, 0]], tf.unique(constant([5, 5])).map(&:eval)
    assert_equal [nil, 4], [tf.eager { tf.no_op }, tf.eager { tf.const(value: 4, dtype: :int32) }.eval]
  end

  def test_an_eager_tensor_is_a_constant_in_a_graph
    sum = constant(1) + tf.constant(2)
    assert_equal [graph, 3], [sum.graph, sum.eval]
  end

  def test_errors
    assert_raises(Tenrill::InvalidArgumentError) { constant([1, 2]) + [1, 2, 3] }
    assert_raises(Tenrill::InvalidArgumentError) { constant(1) + constant(1.0) }
    assert_fails(TypeError, /GradientTape/) { tf.gradients(constant(1.0), constant(1.0)) }
    assert_fails(TypeError, /not an eager tensor/) { Tenrill::GradientTape.new.watch(tf.constant(1.0)) }
  end

  def test_variables_are_separate_and_reads_are_snapshots
    first, second = Array.new(2) { tf.variable(constant([1, 2])) }
    before = first.read_value
    first.assign_add([1, 1]).assign_sub([0, 2])
    assert_equal [[1, 2], [2, 1], [1, 2]], [before, first, second].map(&:eval)
    assert_raises(ArgumentError) { first.assign([1]) }
  end

  def test_a_tape_watches_trainable_variables_and_what_it_is_told_to
    x = constant(3.0)
    weight, frozen = [true, false].map { |trainable| tf.variable(constant(2.0), trainable:) }
    count = tf.variable(constant(1))
    tape = Tenrill::GradientTape.new.watch(x)
    y = tape.record { weight * frozen * x * x * count.cast(:float32) }
    assert_equal([24, 18, nil], tape.gradient(y, [x, weight, frozen]).map { |gradient| gradient&.eval })
    assert_raises(Tenrill::FailedPreconditionError) { tape.gradient(y, x) }
  end

  def test_a_persistent_tape_records_only_in_its_block
    x = constant([1.0, 2.0])
    tape = Tenrill::GradientTape.new(persistent: true).watch(x)
    y = tape.record { x * x }
    assert_equal [[2, 4], [20, 4]], [tape.gradient(y, x).eval, tape.gradient(y, x, upstream: [10, 1]).eval]
    assert_nil tape.gradient(x * 2, x)
    Thread.new { assert_raises(ThreadError) { tape.record { x } } }.join
  end

  def test_nested_tapes_give_a_second_derivative
    x = tf.variable(constant(3.0))
    outer, inner = Array.new(2) { Tenrill::GradientTape.new }
    slope = outer.record { inner.gradient(inner.record { x**3 }, x) }
    assert_close [27, 18], [slope.to_f, outer.gradient(slope, x).to_f]
  end

  def test_large_results_are_collected_promptly
    x = tf.eager { tf.zeros([2_000_000]) }
    GC.start
    collections = GC.count
    40.times { x += 1 }
    assert_operator GC.count, :>, collections + 1
    assert_equal 40, x[0].eval
  end

  private

  def constant(value) = tf.eager { tf.constant(value) }
end
