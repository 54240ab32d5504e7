# frozen_string_literal: true

module Tenrill
  # What follows from having a `dtype` and a `shape`.
  module Shaped
    # Nil if it is unknown.
    def rank = shape&.size

    # Internal: gives self if it may have this dtype and this shape, either of which may be nil, and raises otherwise.
    def expect(type, sizes = nil)
      raise TypeError, "#{inspect} is not of dtype #{type}" if type && DataType[type].name != dtype
      raise ArgumentError, "#{inspect} is not of shape #{sizes}" if sizes && !admits?(sizes)

      self
    end

    private

    def admits?(sizes)
      known = shape
      known.nil? || known == sizes ||
        (known.size == sizes.size && known.zip(sizes).all? { |own, other| own.nil? || own == other })
    end
  end
end
