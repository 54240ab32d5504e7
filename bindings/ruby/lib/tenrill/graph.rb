# frozen_string_literal: true

module Tenrill
  # A graph of operations. Any thread may add to it, also while sessions run it.
  class Graph
    # Internal.
    attr_reader :builder

    def self.parse_from_string(graph_def) = new.import(graph_def)

    def initialize
      @handle = Native.own(Native.TF_NewGraph, :TF_DeleteGraph)
      @builder = GraphBuilder.new(self)
      @breakpoints = {}
      @lock = Mutex.new
    end

    # In the block, this thread's ops go to this graph unless their inputs are of another.
    def as_default = Defaults.with(graph: self, eager: false) { yield self }

    # The session of the innermost Tenrill.session block if it runs this graph, or else one that the graph keeps.
    def default_session
      return Defaults[:session] if Defaults[:session]&.graph == self

      @lock.synchronize do
        @session = Session.new(self) if @session.nil? || @session.closed?
        @session
      end
    end

    # This thread's name scope, such as "outer/dense_1/". Pass it to Tenrill.name_scope to re-enter it.
    def current_name_scope = Native.take_text(Native.TNR_GraphNameScope(self))

    # The tensor called "name" or "name:1", or the operation if it has no outputs.
    def [](name)
      _, operation_name, index = name.to_s.match(/\A(.*?)(?::(\d+))?\z/m).to_a
      pointer = Native.TF_GraphOperationByName(self, operation_name)
      raise NotFoundError, "the graph has no operation named #{operation_name.inspect}" if pointer.null?

      operation = Operation.new(self, pointer)
      return operation.outputs.first || operation unless index

      operation.outputs[index.to_i] or raise NotFoundError, "#{operation_name} has no output #{index}"
    end

    def operations
      position = FFI::MemoryPointer.new(:size_t)
      pointers = Enumerator.produce { Native.TF_GraphNextOperation(self, position) }.take_while { |each| !each.null? }
      pointers.map { |pointer| Operation.new(self, pointer) }
    end

    # Those that were loaded or imported come as their handles, which `gradients` and `minimize` take too.
    def trainable_variables
      ports = Native.list(Native::Port) { |memory, size| Native.TNR_GraphTrainableVariables(self, memory, size) }
      ports.map { |port| Tensor.at(self, port) }.map { |handle| builder.variables.fetch(handle, handle) }
    end

    # An encoded GraphDef.
    def as_graph_def = Native.take_bytes { |buffer| Native.TF_GraphToGraphDef(self, buffer) }

    # Adds the operations of an encoded GraphDef, under "prefix/" if that is given.
    def import(graph_def, prefix: nil)
      Native.using(Native.TF_NewImportGraphDefOptions, :TF_DeleteImportGraphDefOptions) do |options|
        Native.TF_ImportGraphDefOptionsSetPrefix(options, prefix.to_s)
        Native.using(Native.TF_NewBufferFromString(graph_def, graph_def.bytesize), :TF_DeleteBuffer) do |buffer|
          Native.TF_GraphImportGraphDef(self, buffer, options)
        end
      end
      self
    end

    def inspect = "#<#{self.class} of #{operations.size} operations>"

    # Internal: the tensor or the operation of this graph that `item` is or names.
    def element(item)
      case item
      when Tensor, Operation
        item.graph.equal?(self) ? item : raise(ArgumentError, "#{item.inspect} is of another graph")
      when String, Symbol then self[item]
      else raise TypeError, "#{item.inspect} is not a tensor of a graph, an operation or a name"
      end
    end

    # Internal: as `element`, where only a tensor will do.
    def tensor(item)
      found = element(item)
      found.is_a?(Tensor) ? found : raise(TypeError, "#{found.inspect} is not a tensor")
    end

    # Internal: as `element`, with a tensor standing for its operation.
    def operation(item) = element(item).then { |found| found.is_a?(Tensor) ? found.op : found }

    # Internal.
    def breakpoints(tensor) = @lock.synchronize { @breakpoints[tensor] ||= Breakpoints.new(tensor) }

    def to_ptr = @handle
  end
end
