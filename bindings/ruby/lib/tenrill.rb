# frozen_string_literal: true

require "ffi"
require "json"

require_relative "tenrill/errors"
require_relative "tenrill/native"
require_relative "tenrill/data_type"
require_relative "tenrill/literal"
require_relative "tenrill/native_tensor"
require_relative "tenrill/shaped"
require_relative "tenrill/packed"
require_relative "tenrill/defaults"
require_relative "tenrill/attribute"
require_relative "tenrill/definition"
require_relative "tenrill/inputs"
require_relative "tenrill/raw"
require_relative "tenrill/ops"
require_relative "tenrill/slice"
require_relative "tenrill/operand"
require_relative "tenrill/source_file"
require_relative "tenrill/call_site"
require_relative "tenrill/naming"
require_relative "tenrill/breakpoints"
require_relative "tenrill/operation"
require_relative "tenrill/tensor"
require_relative "tenrill/assignable"
require_relative "tenrill/variable"
require_relative "tenrill/graph_builder"
require_relative "tenrill/graph"
require_relative "tenrill/session_handle"
require_relative "tenrill/run"
require_relative "tenrill/session"
require_relative "tenrill/signature"
require_relative "tenrill/saved_model"
require_relative "tenrill/train"
require_relative "tenrill/eager"
require_relative "tenrill/eager_tensor"
require_relative "tenrill/eager_variable"
require_relative "tenrill/gradient_tape"

# Builds, trains, saves and runs TensorFlow graphs, or runs their ops eagerly. Every op is a method of this module.
module Tenrill
  extend Ops

  VERSION = Native.TNR_Version.freeze

  @default_graph = Graph.new

  class << self
    # The general call under every op's method. `inputs` has an item for each input of the op's definition, and an
    # attribute that is nil keeps its default.
    def apply(type, inputs = [], attributes = {}, name: nil)
      definition = Definition[type]
      inputs = Inputs.new(definition, inputs, attributes)
      inputs.builder.apply(definition, inputs.to_a, attributes.compact, name)
    end

    def default_graph = Defaults[:graph] || @default_graph

    def reset_default_graph
      @default_graph = Graph.new
    end

    # With a block, the session is the default one in it, and is closed afterwards.
    def session(graph = default_graph, **options)
      session = Session.new(graph, **options)
      return session unless block_given?

      begin
        session.as_default { yield session }
      ensure
        session.close
      end
    end

    # In the block, this thread's ops run at once and give EagerTensors.
    def eager(&) = Defaults.with(eager: true, &)

    def executing_eagerly? = Defaults[:eager] || false

    # Puts the block's ops under `name`, made unique. A name that ends in "/" re-enters that scope.
    def name_scope(name, default: nil)
      token = Native.TNR_PushNameScope(name&.to_s, default&.to_s)
      yield
    ensure
      Native.TNR_PopNameScope(token) if token
    end

    # Records a device in the block's ops, for export. They all run on the CPU.
    def device(name, &) = Defaults.with(device: name&.to_s, &)

    # The block's ops wait for these operations or tensors.
    def control_dependencies(dependencies, &)
      Defaults.with(dependencies: [*Defaults[:dependencies], *[dependencies].flatten.compact], &)
    end
  end
end
