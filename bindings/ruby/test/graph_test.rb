# frozen_string_literal: true

require_relative "helper"

class GraphTest < TenrillTest
  def test_ops_go_to_the_graph_of_their_inputs
    other = Tenrill::Graph.new
    x = other.as_default { tf.constant(1) }
    assert_equal [other, 3], [(x + 1).graph, (2 + x).eval]
    assert_empty graph.operations
    assert_fails(ArgumentError, /another graph/) { x + tf.constant(1) }
  end

  def test_finds_things_by_name
    parts = tf.split(0, [1, 2], num_split: 2, name: "parts")
    nothing = tf.no_op
    assert_equal [*parts, nothing], [graph["parts"], graph["parts:1"], graph[:nothing]]
    assert_fails(Tenrill::NotFoundError, /no output 2/) { graph["parts:2"] }
    assert_fails(Tenrill::NotFoundError, /"absent"/) { graph["absent"] }
  end

  def test_export_and_import_keep_names_and_sources
    x = tf.placeholder(:int32)
    y = x * 2
    copy = Tenrill::Graph.parse_from_string(graph.as_graph_def).import(graph.as_graph_def, prefix: "again")
    assert_equal %w[x Const y again/x again/Const again/y].sort, copy.operations.map(&:name).sort
    assert_equal [y.source, 6], [copy["y"].source, copy["again/y"].eval(feed_dict: { "again/x" => 3 })]
    assert_raises(Tenrill::InvalidArgumentError) { copy.import("not a graph") }
  end

  def test_errors_have_a_class_and_a_code_and_quote_the_source
    error = assert_raises(Tenrill::InvalidArgumentError) { tf.matmul([[1, 2]], [[1, 2]]) }
    assert_includes error.message, "graph_test.rb:#{__LINE__ - 1}"
    assert_equal [3, true], [error.code, error.is_a?(Tenrill::Error)]
    checked = tf.check_numerics(Float::NAN, message: "bad")
    assert_fails(Tenrill::InvalidArgumentError, /graph_test.rb:#{__LINE__ - 1}/) { checked.eval }
  end

  def test_every_code_of_the_header_has_its_class
    codes = File.read("#{ROOT}/include/tenrill/types.h")[/enum TF_Code.*?\}/m].scan(/TF_(\w+) = ([1-9]\d*)/)
    assert_equal 16, codes.size
    codes.each do |name, code|
      assert_equal "Tenrill::#{name.split("_").map(&:capitalize).join}Error", Tenrill::Error.for(code.to_i).name
    end
  end

  def test_a_tensor_keeps_its_graph_alive
    tensors = Array.new(20) { |number| Tenrill::Graph.new.as_default { tf.constant(number) + 1 } }
    GC.start
    GC.compact
    assert_equal [*1..20], tensors.map(&:eval)
  end

  def test_threads_build_one_graph
    tensors = Array.new(4) { |number| Thread.new { (1..50).inject(tf.constant(number), :+) } }.map(&:value)
    assert_equal [1275, 1276, 1277, 1278], tf.session.run(tensors)
  end
end
