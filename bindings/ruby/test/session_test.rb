# frozen_string_literal: true

require_relative "helper"

class SessionTest < TenrillTest
  def test_results_have_the_structure_of_the_fetches
    x = tf.constant(1)
    assert_equal [1, [2, nil], { key: 1 }, nil], tf.session.run(x, [x + 1, tf.no_op], { key: "x" }, nil)
    assert_equal [[1], []], [tf.session.run([x]), tf.session.run([])]
  end

  def test_feeds_are_checked
    x = tf.placeholder(:uint8, shape: [nil, 2])
    assert_equal [[1, 2]], x.eval(feed_dict: { x: tf.eager { tf.constant([[1, 2]], dtype: :uint8) } })
    assert_fails(RangeError, /cannot feed x: 300/) { x.eval(feed_dict: { x => [[300, 1]] }) }
    assert_fails(ArgumentError, /cannot feed x.*\[1, 3\]/) { x.eval(feed_dict: { x => [[1, 2, 3]] }) }
    assert_fails(TypeError, /cannot feed x/) { x.eval(feed_dict: { x => Tenrill::Packed.from([[1, 2]]) }) }
    assert_fails(Tenrill::InvalidArgumentError, /x/) { x.eval }
  end

  def test_fetches_are_checked
    assert_fails(TypeError, /1 is not a tensor/) { tf.session.run(1) }
    assert_fails(ArgumentError, /another graph/) { Tenrill::Session.new(Tenrill::Graph.new).run(tf.constant(1)) }
    assert_fails(TypeError, /resource/) { tf.variable(1).handle.eval }
  end

  def test_a_block_makes_its_session_the_default_and_closes_it
    counter = tf.variable(0)
    counter.initializer.run
    session = tf.session(threads: 1) do |inner|
      assert_raises(Tenrill::FailedPreconditionError) { counter.eval }
      inner
    end
    assert_equal [0, true], [counter.eval, session.closed?]
    assert_fails(Tenrill::FailedPreconditionError, /closed/) { session.tap(&:close).run(counter) }
  end

  def test_a_run_releases_the_gvl
    session = tf.session(timeout: 20)
    item, enqueue = queue_ops
    reader = waiting_thread { session.run(item) }
    session.run(enqueue)
    assert_equal 7, reader.value
  end

  def test_close_cancels_a_run_on_another_thread
    session = tf.session(timeout: 20)
    item, = queue_ops
    reader = waiting_thread { assert_raises(Tenrill::CancelledError) { session.run(item) } }
    session.close
    GC.start
    assert_equal 1, reader.value.code
  end

  def test_a_timeout
    assert_raises(Tenrill::DeadlineExceededError) { tf.session(timeout: 0.01).run(queue_ops.first) }
  end

  def test_threads_run_while_another_collects_and_closes
    x = tf.placeholder(:float32)
    y = x * x
    5.times do
      session = tf.session
      threads = Array.new(3) { |number| Thread.new { squares_until_closed(session, x, y, number) } }
      GC.start
      session.close
      threads.each_with_index { |thread, number| assert_empty thread.value - [number**2] }
    end
  end

  def test_runs_under_constant_collection
    x = tf.placeholder(:string)
    joined = x + x
    GC.stress = 1 # Minor collections only.
    assert_equal ["ab" * 30], tf.session.run(joined, feed_dict: { x => ["ab" * 15] }, packed: true).value
  ensure
    GC.stress = false
  end

  private

  # An item whose run waits inside the library until the other op has run.
  def queue_ops
    queue = tf.fifo_queue_v2(component_types: [:int32])
    [tf.queue_dequeue_v2(queue, component_types: [:int32]).first, tf.queue_enqueue_v2(queue, [7])]
  end

  def waiting_thread(&)
    Thread.new(&).tap do |thread|
      Thread.pass until thread.stop?
      sleep 0.05
      assert_predicate thread, :alive?
    end
  end

  def squares_until_closed(session, input, square, number)
    results = []
    loop { results << session.run(square, feed_dict: { input => number }) }
  rescue Tenrill::FailedPreconditionError, Tenrill::CancelledError
    results
  end
end
