# frozen_string_literal: true

module Tenrill
  # Holds the values of a graph's variables, and runs it. Many threads may do so at once, as a run releases the GVL.
  class Session
    attr_reader :graph
    # Internal.
    attr_reader :handle

    # The option `threads` caps the threads of a run, and `timeout` its seconds. Only SavedModel gives a `handle`.
    def initialize(graph = Tenrill.default_graph, handle: nil, **options)
      raise TypeError, "#{graph.inspect} is not a Graph" unless graph.is_a?(Graph)

      @graph = graph
      @handle = handle || SessionHandle.new(**options) { |native_options| Native.TF_NewSession(graph, native_options) }
    end

    # Fetches are tensors, operations or names, alone or in Arrays and Hashes, and the result has their structure. Its
    # values are Ruby's own or, if asked for, Packed. An operation gives nil.
    def run(*fetches, feed_dict: {}, packed: false)
      Run.new(graph, packed).call(handle, fetches.size == 1 ? fetches.first : fetches, feed_dict)
    end

    # Writes a checkpoint of the variables and the optimizers' state, to files that start with `prefix`.
    def save(prefix) = tap { handle.use { |session| Native.TNR_SessionSaveCheckpoint(session, File.path(prefix)) } }

    def restore(prefix)
      tap { handle.use { |session| Native.TNR_SessionRestoreCheckpoint(session, File.path(prefix)) } }
    end

    # In the block, Tensor#eval uses this session, and new ops go to its graph.
    def as_default = Defaults.with(session: self, graph:, eager: false) { yield self }

    # Cancels the runs in progress, and frees the session when they have ended.
    def close = handle.close

    def closed? = handle.closed?

    def inspect = "#<#{self.class}#{" closed" if closed?}>"
  end
end
