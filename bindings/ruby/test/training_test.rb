# frozen_string_literal: true

require_relative "helper"

class TrainingTest < TenrillTest
  include Tenrill::Train

  def test_variables_change
    count = tf.variable(1, shape: [2], dtype: :int64)
    tf.global_variables_initializer.run
    changes = [count.assign_add([1, 2]), count.assign_sub([2, 2]), count.assign(count + 5), count]
    assert_equal [[2, 3], [0, 1], [5, 6], [5, 6]], changes.map(&:eval)
    assert_equal [6], tf.resource_gather(count, [1], :int64).eval
  end

  def test_variables_refuse_other_dtypes_and_shapes
    pair = tf.variable([1, 2])
    assert_raises(RangeError) { pair.assign([0.5, 1]) }
    assert_raises(TypeError) { pair.assign(tf.constant([0.5, 1])) }
    assert_raises(ArgumentError) { pair.assign([1, 2, 3]) }
    assert_raises(TypeError) { tf.variable(tf.constant(1), dtype: :float32) }
  end

  def test_control_dependencies_and_group
    count = tf.variable(0)
    increment = count.assign_add(1)
    later = tf.control_dependencies([increment]) { count * 10 }
    count.initializer.run
    tf.group(increment).run
    assert_equal 20, later.eval
  end

  def test_gradients
    x = tf.placeholder(:float32)
    weight = tf.variable(2.0)
    slopes = tf.gradients(weight * (x**3), [x, weight])
    weight.initializer.run
    assert_equal [54, 27, [36]], graph.default_session.run(*slopes, tf.gradients(slopes[0], x), feed_dict: { x => 3 })
  end

  def test_upstream_and_missing_gradients
    x = tf.constant([1.0, 2.0])
    assert_equal [20, 4], tf.gradients(x * x, x, upstream: [10, 1]).first.eval
    assert_equal [nil], tf.gradients(tf.stop_gradient(x), x)
    assert_raises(Tenrill::InvalidArgumentError) { tf.gradients(x, tf.constant(1.0)) }
    assert_fails(ArgumentError, /each target/) { tf.gradients([x, -x], x, upstream: [x]) }
  end

  def test_each_optimizer_takes_its_own_steps
    { GradientDescentOptimizer.new(0.1) => 0.2, MomentumOptimizer.new(0.1, 0.5) => 0.25,
      MomentumOptimizer.new(0.1, 0.5, use_nesterov: true) => 0.325, AdamOptimizer.new(0.1) => 0.2,
      AdamWOptimizer.new(0.1, weight_decay: 1) => 0.19, AdagradOptimizer.new(0.1) => 0.1644,
      AdadeltaOptimizer.new(1, rho: 0, epsilon: 0.01) => 0.2398, RMSPropOptimizer.new(0.1) => 0.5456 }
      .each { |optimizer, expected| assert_in_delta expected, after_two_steps(optimizer), 1e-3, optimizer.class }
  end

  def test_a_setting_may_be_a_tensor
    assert_close 0.5, after_two_steps(GradientDescentOptimizer.new(tf.constant(0.25)))
    assert_fails(Tenrill::InvalidArgumentError, /beta_1/) { AdamOptimizer.new(speed: 1) }
    assert_raises(TypeError) { AdamOptimizer.new("fast") }
  end

  def test_only_the_chosen_variables_are_trained
    first, second, frozen = [true, true, false].map { |trainable| tf.variable(0.0, trainable:) }
    assert_equal [first, second], graph.trainable_variables
    loss = first + second + frozen
    steps = [nil, [first], first].map { |var_list| GradientDescentOptimizer.new(1).minimize(loss, var_list:) }
    [tf.global_variables_initializer, *steps].each(&:run)
    assert_equal [-3, -1, 0], [first, second, frozen].map(&:eval)
  end

  private

  # Where a variable ends up that starts at 0, and whose gradient is always -1.
  def after_two_steps(optimizer)
    position = tf.variable(0.0)
    step = optimizer.minimize(-position)
    [tf.global_variables_initializer, step, step].each(&:run)
    position.to_f
  end
end
