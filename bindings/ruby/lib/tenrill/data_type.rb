# frozen_string_literal: true

module Tenrill
  # A dtype: which Ruby values fit it, and how they lie in memory. Users know it by its name, a Symbol.
  class DataType
    attr_reader :name, :code, :size

    class << self
      def [](name)
        BY_NAME.fetch(name.is_a?(String) ? name.to_sym : name) do
          raise ArgumentError, "unknown dtype #{name.inspect}; the dtypes are #{ALL.map(&:name).join(", ")}"
        end
      end

      # A reference to a variable has the dtype's code plus 100.
      def from_code(code) = BY_CODE.fetch(code % 100) { raise TypeError, "dtype number #{code} has no Ruby form" }

      # From a name such as "DT_FLOAT"; nil for a dtype that has no Ruby form.
      def from_proto(name) = BY_NAME[name.to_s.delete_prefix("DT_").downcase.to_sym]

      # The first element gives the kind. `cast` finds any other that is not of that kind.
      def detect(elements)
        case elements.first
        when String then self[:string]
        when true, false then self[:bool]
        else self[numeric_name(elements)]
        end
      end

      private

      def numeric_name(elements)
        return :complex64 if elements.any?(Complex)
        return :float32 if elements.empty? || !elements.all?(Integer)

        elements.minmax.all? { |element| element.bit_length < 32 } ? :int32 : :int64
      end
    end

    def initialize(name, code, directive = nil, size: [0].pack(directive).bytesize)
      @name = name
      @code = code
      @directive = "#{directive}*"
      @size = size
    end

    # The element as this dtype takes it. Only floats are rounded; any other loss raises.
    def cast(_element) = raise(TypeError, "a #{name} tensor has no Ruby value")

    def pack(elements) = elements.map { |element| cast(element) }.pack(@directive)

    def unpack(bytes) = bytes.unpack(@directive)

    # Whether the elements lie wholly in the tensor's bytes.
    def plain? = true

    def differentiable? = is_a?(Floating) || is_a?(Pair)

    private

    def wrong_kind(element) = raise(TypeError, "#{element.inspect} cannot be an element of dtype #{name}")

    def out_of_range(element) = raise(RangeError, "#{element.inspect} does not fit dtype #{name}")

    def real(element) = element.is_a?(Numeric) && element.real? ? element : wrong_kind(element)

    # Signed if the directive is in lower case.
    class Integral < DataType
      def initialize(name, code, directive)
        super
        count = 256**size
        @range = directive == directive.downcase ? (-count / 2)...(count / 2) : 0...count
      end

      def cast(element) = @range.cover?(real(element)) && element == element.to_i ? element.to_i : out_of_range(element)
    end

    # Infinities and NaN fit; a finite number that would become infinite does not.
    class Floating < DataType
      def initialize(name, code, directive, largest)
        super(name, code, directive)
        @largest = largest
      end

      def cast(element) = real(element).abs > @largest && element.finite? ? out_of_range(element) : element.to_f
    end

    # Array#pack has no 16-bit floats, so the library converts them.
    class Half < Floating
      def pack(elements) = convert(DataType[:float64].pack(elements.map { |each| cast(each) }), :float64, name).data

      def unpack(bytes) = convert(bytes, name, :float64).value

      private

      def convert(bytes, from, to) = Tenrill.eager { Raw.cast(Packed.new(bytes, from), to).packed }
    end

    # A pair of floats.
    class Pair < DataType
      def initialize(name, code, part)
        super(name, code, size: part.size * 2)
        @part = part
      end

      def cast(element) = element.is_a?(Numeric) ? element : wrong_kind(element)

      def pack(elements) = @part.pack(elements.flat_map { |element| cast(element).rectangular })

      def unpack(bytes) = @part.unpack(bytes).each_slice(2).map { |parts| Complex(*parts) }
    end

    # A byte that is 0 or 1.
    class Boolean < DataType
      def cast(element) = [true, false].include?(element) ? element : wrong_kind(element)

      def pack(elements) = elements.map { |element| cast(element) ? 1 : 0 }.pack(@directive)

      def unpack(bytes) = super.map(&:positive?)
    end

    # A TF_TString.
    class Text < DataType
      def cast(element) = element.is_a?(String) ? element : wrong_kind(element)

      def plain? = false
    end

    # An object inside the library.
    class Opaque < DataType
      def unpack(bytes) = cast(bytes)

      def plain? = false
    end

    single = Floating.new(:float32, 1, "f", (2 - (2.0**-23)) * (2.0**127))
    double = Floating.new(:float64, 2, "d", Float::MAX)
    ALL = [
      single, double,
      Half.new(:float16, 19, "S", 65_504.0), Half.new(:bfloat16, 14, "S", (2 - (2.0**-7)) * (2.0**127)),
      *{
        int8: [6, "c"], int16: [5, "s"], int32: [3, "l"], int64: [9, "q"],
        uint8: [4, "C"], uint16: [17, "S"], uint32: [22, "L"], uint64: [23, "Q"],
        qint8: [11, "c"], qint16: [15, "s"], qint32: [13, "l"], quint8: [12, "C"], quint16: [16, "S"]
      }.map { |name, layout| Integral.new(name, *layout) },
      Pair.new(:complex64, 8, single), Pair.new(:complex128, 18, double),
      Boolean.new(:bool, 10, "C"), Text.new(:string, 7, size: 24),
      Opaque.new(:resource, 20, size: 0), Opaque.new(:variant, 21, size: 0)
    ].each(&:freeze).freeze
    ALIASES = { float: :float32, double: :float64, half: :float16, int: :int32, boolean: :bool }.freeze
    BY_CODE = ALL.to_h { |type| [type.code, type] }.freeze
    BY_NAME = ALL.to_h { |type| [type.name, type] }.then do |types|
      types.merge(ALIASES.transform_values(&types)).freeze
    end
  end
  private_constant :DataType
end
