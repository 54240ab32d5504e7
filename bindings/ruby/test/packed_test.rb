# frozen_string_literal: true

require_relative "helper"

class PackedTest < TenrillTest
  def test_goes_in_and_comes_out
    x = tf.placeholder(:float32, shape: [nil, 2])
    input = Tenrill::Packed.new([1, 2, 3, 4].pack("f*"), :float32, [2, 2])
    output = tf.session.run(x * x, feed_dict: { x => input }, packed: true)
    assert_equal [:float32, [2, 2], [1, 4, 9, 16].pack("f*")], [output.dtype, output.shape, output.data]
    assert_equal [[2, 5], [10, 17]], (x + 1).eval(feed_dict: { x => output })
  end

  def test_is_a_copy_of_its_string
    bytes = [1, 2].pack("s*")
    packed = Tenrill::Packed.new(bytes, :int16)
    bytes.clear
    assert_equal [[1, 2], "#<Tenrill::Packed int16 [2]>"], [packed.value, packed.inspect]
  end

  def test_serves_as_a_constant_and_as_an_input
    packed = Tenrill::Packed.from([1, 2], dtype: :uint8)
    assert_equal [[1, 2], [2, 3]], [tf.constant(packed).eval, tf.add(packed, 1).eval]
    assert_equal "\x01\x02", tf.eager { tf.constant(packed) }.packed.data
  end

  def test_is_not_changed_by_a_variable_that_starts_from_it
    packed = Tenrill::Packed.from([1.0] * 100)
    snapshot = tf.eager { tf.variable(packed) }.then { |variable| variable.packed.tap { variable.assign_add(packed) } }
    assert_equal [[1], [1]], [packed.value.uniq, snapshot.value.uniq]
  end

  def test_may_be_empty
    packed = Tenrill::Packed.new("", :float32, [2, 0])
    assert_equal [[[], []], ""], [packed.value, packed.data]
  end

  def test_refuses_what_does_not_match
    assert_fails(ArgumentError, /5 bytes/) { Tenrill::Packed.new("12345", :float32) }
    assert_fails(ArgumentError, /4 bytes.*\[2\]/) { Tenrill::Packed.new("1234", :float32, [2]) }
    assert_fails(TypeError, /no packed form/) { Tenrill::Packed.new("x" * 24, :string) }
    assert_fails(TypeError, /no packed form/) { Tenrill::Packed.from("text").data }
    assert_fails(TypeError, /int32.*float32/) { tf.constant(Tenrill::Packed.from(1), dtype: :float32) }
  end
end
