# frozen_string_literal: true

module Tenrill
  # What the blocks that are open on this thread have set. Like name scopes, these are shared by its fibers.
  module Defaults
    class << self
      def [](key) = Thread.current.thread_variable_get(:tenrill_defaults)&.[](key)

      def with(**settings)
        thread = Thread.current
        outer = thread.thread_variable_get(:tenrill_defaults)
        thread.thread_variable_set(:tenrill_defaults, { **outer.to_h, **settings })
        yield
      ensure
        thread.thread_variable_set(:tenrill_defaults, outer)
      end

      # What makes an op when no input decides.
      def builder = self[:eager] ? Eager : Tenrill.default_graph.builder
    end
  end
  private_constant :Defaults
end
