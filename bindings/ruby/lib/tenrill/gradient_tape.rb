# frozen_string_literal: true

module Tenrill
  # Records eager ops, and gives their gradients: once, unless it is persistent.
  class GradientTape
    def initialize(persistent: false)
      @handle = Native.own(Native.TNR_NewGradientTape(Eager::CONTEXT, persistent), :TNR_DeleteGradientTape)
      @thread = Thread.current
      Native.TNR_GradientTapeSetRecording(@handle, false)
    end

    # Runs the block eagerly, and records the ops that depend on a trainable variable or a watched tensor.
    def record
      raise ThreadError, "a tape records only on the thread that made it" unless Thread.current == @thread

      outer = Defaults[:tapes] || []
      begin
        Native.TNR_GradientTapeSetRecording(@handle, true)
        Defaults.with(eager: true, tapes: outer | [self]) { yield self }
      ensure
        Native.TNR_GradientTapeSetRecording(@handle, outer.include?(self))
      end
    end

    def watch(*sources) = tap { sources.flatten.each { |each| Native.TNR_GradientTapeWatch(@handle, source(each)) } }

    # The derivative of the sum of `targets` by a source, or by each of an Array of them; nil where none arrives.
    # `upstream` has each target's own gradient, in place of ones.
    def gradient(targets, sources, upstream: nil)
      return gradient(targets, [sources], upstream:).first unless sources.is_a?(Array)

      targets = [targets].flatten.map { |target| Eager.input(target) }
      differentiate(targets, sources.map { |each| source(each) }, upstream && Inputs.upstream(upstream, targets, Eager))
    end

    private

    def source(operand) = operand.is_a?(EagerVariable) ? operand.handle : Eager.input(operand)

    def differentiate(targets, sources, upstream)
      Eager.results(sources.size) do |results|
        Native.TNR_GradientTapeGradients(@handle, Native.pointers(targets), targets.size, Native.pointers(sources),
                                         sources.size, upstream && Native.pointers(upstream), results)
      end
    end
  end
end
