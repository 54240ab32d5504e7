# frozen_string_literal: true

module Tenrill
  # A way into a SavedModel: its input and output tensors, by key.
  class Signature
    attr_reader :inputs, :outputs

    def initialize(inputs:, outputs:)
      @inputs = inputs.transform_keys(&:to_s).freeze
      @outputs = outputs.transform_keys(&:to_s).freeze
    end

    # Internal: a feed_dict from a value for each input's key.
    def feeds(values)
      values = values.transform_keys(&:to_s)
      unless values.size == inputs.size && values.all? { |key, _| inputs.key?(key) }
        raise ArgumentError, "the signature's inputs are #{inputs.keys}, not #{values.keys}"
      end

      values.transform_keys(inputs)
    end

    # Internal: the fields of a TNR_Signature after its key.
    def fields(graph, arena)
      [inputs, outputs].flat_map do |tensors|
        rows = tensors.map { |key, tensor| [arena.string(key), graph.tensor(tensor).output] }
        [arena.structs(Native::SignatureTensor, rows), rows.size]
      end
    end
  end
end
