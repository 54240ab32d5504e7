# frozen_string_literal: true

require_relative "helper"

# Ops take the names of variables, and record where they were made.
class CallSiteTest < TenrillTest
  attr_accessor :attribute

  def setup
    super
    @x = tf.constant([[1.0]])
  end

  def test_only_the_outermost_op_is_named
    hidden = tf.relu(tf.matmul(@x, @x) + 1)
    assert_equal %w[x MatMul Const AddV2 hidden], graph.operations.map(&:name)
    assert_equal "hidden", hidden.name
  end

  def test_calls_of_one_method_on_one_line
    total = @x + @x + @x
    twice = tf.relu(tf.relu(@x))
    assert_equal %w[total AddV2 twice Relu], [total, total.op.inputs[0], twice, twice.op.inputs[0]].map(&:name)
  end

  def test_statements_of_several_lines
    chained = @x
              .reshape([1])
              .reshape([])
    nested = tf.add(
      tf.add(@x, 1),
      2
    )
    assert_equal %w[chained Reshape nested Add], [chained, nested].flat_map { [_1.name, _1.op.inputs[0].name] }
  end

  def test_several_statements_on_a_line
    left = -@x; right = -@x; tf.identity(-@x) # rubocop:disable Style/Semicolon
    assert_equal %w[left right Neg], [left, right, graph.operations[-2]].map(&:name)
  end

  def test_kinds_of_assignment
    @memo ||= -@x
    self.attribute = -@x
    one, @two = -@x, -@x # rubocop:disable Style/ParallelAssignment
    one += 1
    chosen = attribute ? -@x : @x
    assert_equal %w[memo attribute one_1 two chosen], [@memo, attribute, one, @two, chosen].map(&:name)
  end

  def test_operators_and_combinations
    doubled = 2 * @x
    row = @x[0]
    mean = tf.placeholder(:float32).reduce(:mean)
    noise = tf.random_normal([1])
    weights = tf.variable(1.0)
    update = weights.assign_add(1)
    assert_equal %w[doubled row mean noise weights update], [doubled, row, mean, noise, weights, update].map(&:name)
  end

  def test_ops_that_a_core_method_makes_are_not_named
    total = [@x, @x].inject(:+) + @x
    negatives = [@x].map { |each| tf.neg(each) }
    assert_equal %w[total AddV2 Neg], [total, total.op.inputs[0], *negatives].map(&:name)
  end

  def test_an_explicit_name_wins
    hidden = tf.relu(@x, name: :given)
    assert_equal "given", hidden.name
  end

  def test_without_source_ops_get_ordinary_names
    hidden = instance_eval("hidden = tf.relu(@x)", __FILE__, __LINE__)
    assert_equal "Relu", hidden.name
    assert_equal "NoOp -e:1", run_ruby("-rtenrill", "-e", "op = Tenrill.no_op; print op.name, ' ', op.source")
  end

  def test_every_op_records_the_line_of_the_user
    weights = tf.variable([[1.0]])
    loss = (2 * tf.matmul(@x, weights)[0]).reduce
    tf.gradients(loss, weights)
    Tenrill::Train::AdamOptimizer.new.minimize(loss)
    tf.global_variables_initializer
    lines = graph.operations.drop(1).map { |operation| operation.source[/call_site_test\.rb:(\d+)\z/, 1].to_i }
    assert_equal [*(__LINE__ - 6)..(__LINE__ - 2)], lines.uniq
  end

  def test_a_file_is_parsed_once_and_eager_ops_do_not_look_for_it
    calls = []
    trace = TracePoint.new(:call, :c_call) { |point| calls << point.method_id }
    trace.enable { @again = -@x }
    assert_equal ["again", [:caller_locations]], [@again.name, calls & %i[parse_file caller_locations]]
    calls.clear
    tf.eager { trace.enable { @again = -tf.constant(1) } }
    assert_empty calls & %i[parse_file caller_locations]
  end
end
