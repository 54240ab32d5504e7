# frozen_string_literal: true

module Tenrill
  # Ruby's indices, as the inputs and masks of StridedSlice.
  class Slice
    def initialize(indices)
      @bounds = []
      @masks = Hash.new(0)
      indices.each { |index| @bounds << bounds(index) }
    end

    def of(tensor)
      raise ArgumentError, "there is no index" if @bounds.empty?

      Raw.strided_slice(tensor, *@bounds.transpose, **@masks)
    end

    private

    def bounds(index)
      case index
      when Integer then mask(:shrink_axis_mask, [index, index + 1, 1])
      when Range then span(index, 1)
      when Enumerator::ArithmeticSequence then span(index, index.step)
      when nil then mask(:new_axis_mask, [0, 0, 1])
      else raise TypeError, "#{index.inspect} is not an Integer, a Range or nil"
      end
    end

    def span(range, step)
      numbers = [range.begin, range.end, step].compact
      raise TypeError, "#{range.inspect} is not a range of Integers" unless numbers.all?(Integer)

      [range.begin || mask(:begin_mask, 0), stop(range, step) || mask(:end_mask, 0), step]
    end

    # The first index that is left out, or nil if the range runs to the edge.
    def stop(range, step)
      return range.end if range.end.nil? || range.exclude_end?

      range.end + (step <=> 0) unless range.end == (step.positive? ? -1 : 0)
    end

    # Sets the current index's bit in a mask.
    def mask(name, result)
      @masks[name] |= 1 << @bounds.size
      result
    end
  end
  private_constant :Slice
end
