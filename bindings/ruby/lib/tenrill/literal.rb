# frozen_string_literal: true

module Tenrill
  # A Ruby scalar or nested Array, seen as a shape and its elements in row-major order.
  class Literal
    attr_reader :elements, :shape

    class << self
      # The Ruby value that has these elements and this shape.
      def nest(elements, shape)
        return shape.empty? ? elements.first : elements if shape.size < 2

        rows, *inner = shape
        stride = inner.inject(:*)
        Array.new(rows) { |row| nest(elements[row * stride, stride], inner) }
      end

      # The number of elements in a shape that has no unknown size.
      def count(shape)
        unless shape.is_a?(Array) && shape.all? { |size| size.is_a?(Integer) && size >= 0 && size.bit_length < 64 }
          raise ArgumentError, "#{shape.inspect} is not a shape whose sizes are all known"
        end

        shape.inject(1, :*)
      end
    end

    def initialize(value)
      @elements = value.is_a?(Array) ? value.flatten : [value]
      @shape = []
      measure(value, 0)
    end

    private

    # The first item at each depth sets the size that the others must have.
    def measure(value, depth)
      return ragged(depth) if @rank && value.is_a?(Array) == (depth == @rank)
      return @rank = depth unless value.is_a?(Array)
      return ragged(depth) unless (@shape[depth] ||= value.size) == value.size

      measure_items(value, depth + 1)
    end

    def measure_items(items, depth)
      return measure(nil, depth) if items.none?(Array)

      items.each { |item| measure(item, depth) }
    end

    def ragged(depth) = raise(ArgumentError, "the array is ragged: its items at depth #{depth} differ in length")
  end
  private_constant :Literal
end
