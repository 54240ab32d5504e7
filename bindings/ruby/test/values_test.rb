# frozen_string_literal: true

require_relative "helper"

class ValuesTest < TenrillTest
  DETECTED = {
    1.5 => :float32, 1 => :int32, (2**31) - 1 => :int32, -2**31 => :int32, 2**31 => :int64, true => :bool,
    "text" => :string, [] => :float32, [[1, 2], [3, 4.5]] => :float32, [[1], [2**40]] => :int64,
    [false, true] => :bool, [1, 2i] => :complex64, 1r / 2 => :float32, [[], []] => :float32
  }.freeze
  EXTREMES = {
    int8: [-128, 127], int16: [-32_768, 32_767], int32: [-2**31, (2**31) - 1], int64: [-2**63, (2**63) - 1],
    uint8: [0, 255], uint16: [0, 65_535], uint32: [0, (2**32) - 1], uint64: [0, (2**64) - 1], qint8: [-128, 127]
  }.freeze

  def test_detects_dtypes_from_every_element
    DETECTED.each do |value, dtype|
      tensor = tf.constant(value)
      assert_equal [dtype, value], [tensor.dtype, tensor.eval]
    end
  end

  def test_integers_fit_up_to_their_limits
    EXTREMES.each do |dtype, (least, most)|
      assert_equal [least, most], tf.constant([least, most], dtype:).eval
      [least - 1, most + 1].each { |past| assert_fails(RangeError, /#{past}.*#{dtype}/) { tf.constant(past, dtype:) } }
    end
  end

  def test_floats_of_every_width
    %i[float16 bfloat16 float32 float64].each do |dtype|
      *numbers, nan = tf.constant([1.5, -2, Float::INFINITY, Float::NAN], dtype:).eval
      assert_equal [1.5, -2.0, Float::INFINITY], numbers
      assert_predicate nan, :nan?
    end
    assert_equal 0.1, tf.constant(0.1, dtype: :double).eval
    assert_equal 0.1 + 2i, tf.constant(0.1 + 2i, dtype: :complex128).eval
  end

  def test_casts_on_request
    assert_equal "[1.0, 2.0]", tf.constant([1, 2], dtype: "float").eval.inspect
    assert_equal "2", tf.constant(2.0, dtype: :int64).eval.inspect
  end

  def test_refuses_numbers_that_do_not_fit
    [[300, :uint8], [1.5, :int32], [2**64, nil], [1e40, :float32], [[1.0, -1e40], nil], [70_000, :float16],
     [Float::NAN, :int32], [Float::INFINITY, :int64], [10**400, :float64], [1e40i, :complex64]].each do |value, dtype|
      assert_fails(RangeError, /does not fit/) { tf.constant(value, dtype:) }
    end
  end

  def test_refuses_elements_of_the_wrong_kind
    [[[1, "2"], nil], [["1", 2], nil], [[true, 1], nil], [nil, nil], [[1, nil], nil], [:symbol, nil], ["1", :float32],
     [1, :string], [1, :bool], [2i, :float32], [1, :resource]].each do |value, dtype|
      assert_raises(TypeError) { tf.constant(value, dtype:) }
    end
  end

  def test_refuses_ragged_arrays
    [[[1, 2], [3]], [[1], 2], [1, [2]], [[[1], [2]], [[3], [4, 5]]], [[], [1]], [[[]], []], [[1], [[2]]],
     [[[1]], [2]], [1, []]].each do |value|
      assert_fails(ArgumentError, /ragged/) { tf.constant(value) }
    end
    assert_raises(ArgumentError) { tf.constant([].tap { |array| array << array }) }
  end

  def test_refuses_unknown_dtypes
    assert_fails(ArgumentError, /unknown dtype :float33.*float32/) { tf.constant(1, dtype: :float33) }
    assert_fails(ArgumentError, /unknown dtype "real"/) { tf.placeholder("real") }
  end

  def test_a_constant_fills_or_reshapes
    assert_equal [[7, 7], [7, 7]], tf.constant(7, shape: [2, 2]).eval
    assert_equal [%w[a a]], tf.constant("a", shape: [1, 2]).eval
    assert_equal [[1, 2, 3], [4, 5, 6]], tf.constant([[1, 2], [3, 4], [5, 6]], shape: [2, 3]).eval
    assert_fails(ArgumentError, /3 elements.*\[2, 2\]/) { tf.constant([1, 2, 3], shape: [2, 2]) }
    [[nil], [-1], 3].each { |shape| assert_fails(ArgumentError, /not a shape/) { tf.constant(1, shape:) } }
  end

  def test_strings_keep_their_bytes
    texts = [["", "é" * 40], ["a\0b", "\xFF".b]]
    input = tf.placeholder(:string)
    assert_equal texts, tf.identity(input).eval(feed_dict: { input => texts })
    kept = [tf.constant(texts), tf.eager { tf.constant(texts) }]
    GC.start
    assert_equal [texts, texts], kept.map(&:eval)
  end
end
