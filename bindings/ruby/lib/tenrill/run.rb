# frozen_string_literal: true

module Tenrill
  # One call of TF_SessionRun. It deletes its TF_Tensors as it ends, which is far cheaper than leaving them to the GC.
  class Run
    def initialize(graph, packed)
      @graph = graph
      @packed = packed
      @inputs = []
      @outputs = []
      @targets = []
      @values = [] # Those of the inputs, and then those of the outputs.
      @temporaries = []
    end

    # `fetches`, with each tensor replaced by its value and each operation by nil.
    def call(handle, fetches, feeds)
      feeds.each { |key, value| feed(@graph.tensor(key), value) }
      places = transform(fetches) { |fetch| request(@graph.element(fetch)) }
      execute(handle) unless @outputs.empty? && @targets.empty?
      transform(places) { |place| @packed ? @values[place] : NativeTensor.value(@values[place]) }
    ensure
      @temporaries.each { |tensor| Native.TF_DeleteTensor(tensor) }
    end

    private

    def transform(fetches, &)
      case fetches
      when Array then fetches.map { |fetch| transform(fetch, &) }
      when Hash then fetches.transform_values { |fetch| transform(fetch, &) }
      when nil then nil
      else yield fetches
      end
    end

    # Where a tensor's value will be. One that is fed is not fetched.
    def request(element)
      return @inputs.index(element) || (@inputs.size + @outputs.push(element).size - 1) if element.is_a?(Tensor)

      @targets << element
      nil
    end

    def feed(tensor, value)
      @inputs << tensor
      @values << native(value, tensor.dtype)
      tensor.expect(nil, NativeTensor.shape(@values.last))
    rescue TypeError, RangeError, ArgumentError => e
      raise e.class, "cannot feed #{tensor.name}: #{e.message}"
    end

    def native(value, dtype)
      case value
      when Packed then value.expect(dtype)
      when EagerTensor, EagerVariable then value.packed.expect(dtype)
      else own(NativeTensor.from_value(value, DataType[dtype]))
      end
    end

    def execute(handle)
      results = FFI::MemoryPointer.new(:pointer, @outputs.size)
      handle.use do |session|
        Native.TF_SessionRun(session, nil, Native.outputs(@inputs), Native.pointers(@values), @inputs.size,
                             Native.outputs(@outputs), results, @outputs.size, Native.pointers(@targets), @targets.size,
                             nil)
        results.read_array_of_pointer(@outputs.size).each { |tensor| @values << own(tensor) }
      end
    end

    def own(tensor) = @packed ? Packed.adopt(tensor) : @temporaries.push(tensor).last
  end
  private_constant :Run
end
