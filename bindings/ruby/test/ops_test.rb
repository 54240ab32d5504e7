# frozen_string_literal: true

require_relative "helper"

class OpsTest < TenrillTest
  def test_literals_take_the_dtype_that_the_op_implies
    assert_equal %i[float32 float32 int64], [tf.add(1, 2.5), tf.sqrt(4), tf.add_n([1, 2**40])].map(&:dtype)
    assert_equal [[0.0, 1.0]], tf.one_hot([1], 2, tf.constant(1.0, dtype: :float64), 0).eval
    assert_equal [1, 4], tf.select_v2([true, false], [1, 2], [3, 4]).eval
  end

  def test_lists_and_several_outputs
    assert_equal [[1], [2]], tf.split(0, [1, 2], num_split: 2).map(&:eval)
    assert_equal [[1]], tf.split(0, [1], num_split: 1).map(&:eval)
    values, indices = tf.top_kv2([1.0, 3.0], 1)
    assert_equal [[3.0], [1], "TopKV2:1"], [values.eval, indices.eval, indices.name]
    assert_equal [1, "a"], tf.identity_n([1, "a"]).map(&:eval)
  end

  def test_attributes_of_each_kind
    image = tf.ones([1, 2, 2, 1])
    assert_equal [[[[4.0]]]], tf.conv2d(image, tf.ones([2, 2, 1, 1]), strides: [1, 1, 1, 1], padding: :VALID).eval
    assert_equal([-1.0, -Float::INFINITY], [0.5, Float::INFINITY].map { |alpha| tf.leaky_relu(-2, alpha:).eval })
    assert_equal [[11]], tf.matmul([[1, 2]], [[3, 4]], transpose_b: true).eval
    assert_equal [1, 2], tf.const(value: [1, 2], dtype: :int32).eval
    assert_equal "é-b", tf.string_join(%w[é b], separator: "-").eval
  end

  def test_bad_attributes
    assert_fails(TypeError, /attribute transpose_a/) { tf.matmul([[1]], [[1]], transpose_a: 1) }
    assert_fails(RangeError, /attribute num_split/) { tf.split(0, [1], num_split: 1.5) }
    assert_fails(TypeError, /attribute squeeze_dims/) { tf.squeeze([1], squeeze_dims: 0) }
    assert_fails(TypeError, /attribute shape/) { tf.placeholder(:float32, shape: 3) }
  end

  def test_the_general_call
    assert_equal [1, 2], tf.apply("ConcatV2", [[[1], [2]], 0]).eval
    assert_fails(Tenrill::NotFoundError, /Nonsense/) { tf.apply("Nonsense") }
    assert_fails(ArgumentError, /takes 1 inputs, not 0/) { tf.apply("Neg") }
    assert_fails(ArgumentError, /no attribute colour/) { tf.apply("Neg", [1], { colour: 1 }) }
    assert_fails(TypeError, /takes an Array/) { tf.add_n(1) }
  end

  def test_combinations
    x = [[1.0, 2.0], [3.0, 4.0]]
    assert_equal [10, [3, 8], 2.5, 1, [2, 4]], tf.session.run(tf.reduce_sum(x), tf.reduce_prod(x, 0), tf.reduce_mean(x),
                                                              tf.reduce_min(x), tf.reduce_max(x, 1))
    assert_equal [[0, 0], [[1.0]]], [tf.zeros([2], dtype: :int8).eval, tf.ones([1, 1]).eval]
  end

  def test_random_normal
    noise = tf.random_normal([10_000], mean: 5, stddev: 2, seed: 0)
    assert_close [5, 4], tf.session.run(noise.reduce(:mean), ((noise - 5)**2).reduce(:mean)), 0.2
    assert_equal(*Array.new(2) { tf.session.run(noise) })
  end

  def test_every_generated_call_matches_its_definition
    definitions = tf.const_get(:Definition)
    source = File.read("#{ROOT}/bindings/ruby/lib/tenrill/raw.rb")
    calls = source.scan(/apply\(\s*"(\w+)",\s*\[(.*?)\](.*?)name:\s*\)/m)
    assert_equal Tenrill::Raw.instance_methods.size, calls.size
    calls.each do |type, inputs, attributes|
      assert_equal definitions[type].inputs.size, inputs.split(",").size, type
      attributes.scan(/(\w+):/) { |(name)| assert_equal name, definitions[type].attribute(name).name }
    end
  end

  def test_including_the_ops_hides_no_method_of_object
    assert_empty(Tenrill::Ops.instance_methods.select { |name| Class.new.respond_to?(name, true) })
  end
end
