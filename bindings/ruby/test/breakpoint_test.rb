# frozen_string_literal: true

require_relative "helper"

class BreakpointTest < TenrillTest
  def setup
    super
    @x = tf.placeholder(:float32)
    @doubled = @x * 2
    @y = @doubled + 1
    @session = tf.session
  end

  def test_the_block_is_called_each_time_even_after_collection
    assert_equal 3, run_with(1)
    calls = []
    assert_same(@doubled, @doubled.breakpoint! { |*arguments| calls << arguments })
    GC.start
    GC.compact
    assert_equal [7, [9]], [run_with(3), run_with([4])]
    assert_equal [[@doubled, [3, 2], 6], [@doubled, [[4], 2], [8]]], calls
  end

  def test_only_a_tensor_that_is_computed_calls_its_block
    calls = []
    folded = (tf.constant(2) + 3).breakpoint! { |_, _, value| calls << value }
    @y.breakpoint! { calls << :unrelated }
    assert_equal [10, [5]], [(folded * 2).eval, calls]
  end

  def test_print
    @doubled.print!("twice").print!
    assert_output("twice: [2.0]\ndoubled: [2.0]\n") { assert_equal [3], run_with([1]) }
    @doubled.clear_breakpoints!
    assert_silent { run_with(1) }
  end

  def test_an_exception_reaches_the_caller_and_stops_the_run
    error = NotImplementedError.new
    @doubled.breakpoint! { |_, _, value| raise error if value.negative? }
    @y.print!("later")
    assert_silent { assert_same error, assert_raises(NotImplementedError) { run_with(-1) } }
    assert_output("later: 3.0\n") { run_with(1) }
  end

  def test_a_throw_reaches_the_caller
    @doubled.breakpoint! { |_, _, value| throw :found, value }
    assert_equal 4, catch(:found) { run_with(2) }
    assert_raises(UncaughtThrowError) { run_with(2) }
  end

  def test_other_ways_out_of_a_block_raise
    @doubled.breakpoint! { |_, _, value| value.zero? ? break : Fiber.yield }
    assert_raises(LocalJumpError) { run_with(0) }
    assert_fails(FiberError, /suspend/) { run_with(1) }
    assert_raises(Timeout::Error) { Timeout.timeout(0.01) { sleep 5 } }
  end

  def test_each_thread_gets_its_own_exception
    @doubled.breakpoint! do |_, (number, _)|
      Thread.pass
      raise IOError, number.to_i.to_s if number.to_i.odd?
    end
    threads = Array.new(4) { |number| Thread.new { Array.new(50) { outcome(number) }.uniq } }
    assert_equal [[1], ["1"], [5], ["3"]], threads.map(&:value)
  end

  def test_a_block_may_be_interrupted
    entered = Queue.new
    @doubled.breakpoint! { sleep if entered << true }
    thread = Thread.new { run_with(1) }
    entered.pop
    assert_nil thread.kill.value
    assert_raises(Timeout::Error) { Timeout.timeout(0.02) { run_with(1) } }
    @doubled.clear_breakpoints!
    assert_equal 3, run_with(1)
  end

  def test_a_block_may_use_and_close_the_session
    seen = nil
    @y.breakpoint! { seen = @session.run(@doubled, feed_dict: { @x => 5 }) }
    assert_equal [3, 10], [run_with(1), seen]
    @y.breakpoint! do
      @session.close
      raise IOError
    end
    assert_raises(IOError) { run_with(1) }
    assert_predicate @session, :closed?
  end

  def test_a_variable_shows_its_value
    seen = nil
    weights = tf.variable([1.0]).breakpoint! { |_, *values| seen = values }
    weights.initializer.run
    assert_equal [[2], [[[1]], [1]]], [(weights * 2).eval, seen]
    assert_raises(ArgumentError) { weights.breakpoint! }
  end

  def test_an_object_of_the_library_shows_as_nil
    seen = nil
    list = tf.tensor_list_from_tensor([1, 2], tf.constant([], dtype: :int32)).breakpoint! { |*all| seen = all.last(2) }
    assert_equal [2, [[[1, 2], []], nil]], [tf.tensor_list_length(list).eval, seen]
  end

  private

  def run_with(value) = @session.run(@y, feed_dict: { @x => value })

  def outcome(number)
    run_with(number)
  rescue IOError => e
    e.message
  end
end
