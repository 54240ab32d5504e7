# frozen_string_literal: true

module Tenrill
  # Optimizers for graphs. Their settings and defaults are those of Keras.
  module Train
    # A kind of optimizer and its settings, each a number or a scalar tensor. It holds no training state.
    class Optimizer
      def initialize(kind, learning_rate = nil, **settings)
        @handle = Native.own(Native.TNR_NewOptimizer(kind.to_s), :TNR_DeleteOptimizer)
        @settings = { learning_rate:, **settings }.compact # This keeps the tensors' graphs alive.
        @settings.each do |name, value|
          next Native.TNR_OptimizerSetTensor(@handle, name.to_s, value.output) if value.is_a?(Tensor)

          Native.TNR_OptimizerSet(@handle, name.to_s, DataType[:float64].cast(value))
        end
      end

      # An operation that lowers `loss` by changing the variables in `var_list`, or else the trainable ones. Its state
      # is set by a `global_variables_initializer` that is made afterwards.
      def minimize(loss, var_list: nil, name: nil)
        raise TypeError, "#{loss.inspect} is not a tensor of a graph" unless loss.is_a?(Tensor)

        loss.graph.builder.training_step(@handle, loss, var_list, name)
      end
    end

    # Plain steps against the gradient.
    class GradientDescentOptimizer < Optimizer
      def initialize(...) = super(:sgd, ...)
    end

    # Steps against a decaying sum of gradients.
    class MomentumOptimizer < Optimizer
      def initialize(learning_rate = nil, momentum = nil, use_nesterov: false, **settings)
        super(use_nesterov ? :nesterov : :momentum, learning_rate, momentum:, **settings)
      end
    end

    # Also takes `beta_1`, `beta_2` and `epsilon`.
    class AdamOptimizer < Optimizer
      def initialize(...) = super(:adam, ...)
    end

    # Takes Adam's settings and `weight_decay`.
    class AdamWOptimizer < Optimizer
      def initialize(...) = super(:adamw, ...)
    end

    # Also takes `initial_accumulator_value` and `epsilon`.
    class AdagradOptimizer < Optimizer
      def initialize(...) = super(:adagrad, ...)
    end

    # Also takes `rho` and `epsilon`.
    class AdadeltaOptimizer < Optimizer
      def initialize(...) = super(:adadelta, ...)
    end

    # Also takes `rho`, `momentum` and `epsilon`.
    class RMSPropOptimizer < Optimizer
      def initialize(...) = super(:rmsprop, ...)
    end
  end
end
