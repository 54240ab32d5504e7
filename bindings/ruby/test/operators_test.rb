# frozen_string_literal: true

require_relative "helper"

class OperatorsTest < TenrillTest
  ARITHMETIC = %i[+ - * / % ** < <= > >=].freeze
  SLICES = [1, -1, 1..2, 1...3, (1..), (..-2), 0..-1, -3...-1, (0..).step(2), (1..3) % 2, [2, 0]].freeze

  def test_operators_agree_with_ruby_on_either_side
    [[-7, 2], [-7.5, 2.0], [3.0, 3]].product(ARITHMETIC) do |(left, right), operator|
      assert_equal [left.send(operator, right)] * 3, results(left, operator, right), operator
    end
  end

  def test_bit_operators
    %i[& | ^].each do |operator|
      assert_equal [6.send(operator, 3)] * 3, results(6, operator, 3)
      [true, false].each { assert_equal _1.send(operator, true), tf.constant(_1).send(operator, true).eval }
    end
  end

  def test_unary_operators
    assert_equal [-2, -3, false], [-tf.constant(2), ~tf.constant(2), ~tf.constant(true)].map(&:eval)
  end

  def test_plus_joins_strings
    assert_equal "ab", (tf.constant("a") + tf.constant("b")).eval
  end

  def test_a_number_takes_the_dtype_of_the_tensor
    x = tf.constant(1, dtype: :float64)
    assert_equal [0.1, 0.1], [(x * 0.1).eval, (0.1 * x).eval]
    assert_fails(RangeError, /input y of Mul: 0.5 does not fit dtype int32/) { tf.constant(1) * 0.5 }
    assert_fails(RangeError, /300/) { 300 + tf.constant(1, dtype: :uint8) }
  end

  def test_indices_agree_with_array
    array = [10, 11, 12, 13]
    SLICES.each do |index|
      assert_equal index.is_a?(Array) ? array.values_at(*index) : array[index], tf.constant(array)[index].eval
    end
    assert_equal [[13, 12, 11, 10], [12, 11]], [(3..0).step(-1), (2..1).step(-1)].map { tf.constant(array)[_1].eval }
  end

  def test_indices_of_several_axes
    x = tf.constant([[1, 2], [3, 4]])
    assert_equal [3, [2, 4], [[1, 2]]], [x[1, 0], x[0.., 1], x[nil, 0]].map(&:eval)
    assert_equal [[1, 2], [3, 4]], [x.first, x[tf.constant(1)]].map(&:eval)
  end

  def test_bad_indices
    x = tf.constant([1, 2])
    assert_fails(TypeError, /"a"/) { x["a"] }
    assert_fails(TypeError, /0.5/) { x[0.5..1] }
    assert_raises(ArgumentError) { x[] }
    assert_raises(Tenrill::InvalidArgumentError) { x[2].eval }
  end

  private

  def results(left, operator, right)
    tensor = tf.constant(left)
    other = tf.constant(right, dtype: tensor.dtype)
    [[tensor, other], [tensor, right], [left, other]].map { |first, second| first.send(operator, second).eval }
  end
end
