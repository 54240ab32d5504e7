# frozen_string_literal: true

module Tenrill
  # Every op, and the common combinations of them. Include it to write `relu(matmul(x, w) + b)`.
  #
  # A combination names its inner ops, which leaves the caller's variable to name the outermost one.
  module Ops
    include Raw

    # Given a `shape`, a scalar fills it and an array is reshaped to it.
    def constant(value, dtype: nil, shape: nil, name: nil)
      Defaults.builder.constant(Packed.from(value, dtype:, shape:), name)
    end

    # `initial_value` is a tensor, or a value as for `constant`.
    def variable(initial_value, dtype: nil, shape: nil, trainable: true, name: nil)
      builder = Inputs.builder([initial_value])
      if initial_value.is_a?(Operand)
        initial_value.expect(dtype, shape)
      else
        initial_value = builder.constant(Packed.from(initial_value, dtype:, shape:), "initial_value")
      end
      builder.variable(initial_value, trainable, name)
    end

    def zeros(shape, dtype: :float32, name: nil) = Raw.fill(shape, Packed.from(0, dtype:), name:)

    def ones(shape, dtype: :float32, name: nil) = Raw.fill(shape, Packed.from(1, dtype:), name:)

    def random_normal(shape, mean: 0, stddev: 1, dtype: :float32, seed: nil, name: nil)
      noise = Raw.random_standard_normal(shape, dtype, seed:, seed2: seed && 1, name: "RandomStandardNormal")
      Raw.add_v2(Raw.mul(noise, stddev, name: "Mul"), mean, name:)
    end

    def matmul(...) = Raw.mat_mul(...)

    def reduce_sum(input, axis = nil, keepdims: nil, name: nil) = Ops.reduce(:sum, input, axis, keepdims, name)

    def reduce_prod(input, axis = nil, keepdims: nil, name: nil) = Ops.reduce(:prod, input, axis, keepdims, name)

    def reduce_mean(input, axis = nil, keepdims: nil, name: nil) = Ops.reduce(:mean, input, axis, keepdims, name)

    def reduce_min(input, axis = nil, keepdims: nil, name: nil) = Ops.reduce(:min, input, axis, keepdims, name)

    def reduce_max(input, axis = nil, keepdims: nil, name: nil) = Ops.reduce(:max, input, axis, keepdims, name)

    # An operation that runs all of these.
    def group(*dependencies, name: nil)
      graph = dependencies.flatten.find { |each| each in Tensor | Operation }&.graph || Tenrill.default_graph
      graph.as_default { Tenrill.control_dependencies(dependencies) { Raw.no_op(name:) } }
    end

    # The derivative of the sum of `targets` by each of `sources`; nil where none arrives. `upstream` has each target's
    # own gradient, in place of ones.
    def gradients(targets, sources, upstream: nil)
      targets, sources = [targets, sources].map { |tensors| [tensors].flatten }
      raise TypeError, "gradients takes a graph's tensors; eager ones need a GradientTape" unless targets in [Tensor, *]

      targets.first.graph.builder.gradients(targets, sources, upstream)
    end

    # An operation that initializes the variables and optimizers that the default graph has so far.
    def global_variables_initializer = Tenrill.default_graph.builder.initializer

    # Internal: applies one of Raw's reductions, by default over every axis.
    def self.reduce(reduction, input, axis, keep_dims, name)
      input = Inputs.convert(input, Inputs.builder([input])) unless input.is_a?(Operand)
      axis ||= input.rank ? [*0...input.rank] : Raw.range(0, Raw.rank(input, name: "Rank"), 1, name: "Range")
      Raw.public_send(reduction, input, axis, keep_dims:, name:)
    end
  end
end
