# frozen_string_literal: true

module Tenrill
  # Adds operations to a graph. Eager has the same `apply`, `constant`, `variable` and `input`.
  class GraphBuilder
    # The variables that were made here, by handle.
    attr_reader :variables

    def initialize(graph)
      @graph = graph
      @variables = {}
    end

    def apply(definition, inputs, attributes, name)
      operation = add_operation(definition.type, inputs, definition.encode(attributes), name)
      lengths = definition.output_lengths { |list| Native.TF_OperationOutputListLength(operation, list) }
      definition.group(operation.outputs, lengths) || operation
    end

    def constant(value, name) = apply(Definition["Const"], [], { value:, dtype: value.dtype }, name)

    def variable(initial_value, trainable, name)
      output = input(initial_value).output
      fields = Native.TNR_AddVariable(@graph, CallSite.record(name), output, trainable)
      Variable.new(@graph, fields, trainable).tap { |variable| @variables[variable.handle] = variable }
    end

    # An eager tensor becomes a constant. A variable is read anew if the read has something to wait for.
    def input(operand)
      return constant(operand.packed, "Const") unless operand.is_a?(Tensor)

      operand.is_a?(Variable) && Defaults[:dependencies] ? operand.read_value(name: "Read") : @graph.element(operand)
    end

    def gradients(targets, sources, upstream)
      upstream &&= Native.outputs(Inputs.upstream(upstream, targets, self))
      arguments = [Native.outputs(targets.map { |target| @graph.tensor(target) }), targets.size, *handles(sources)]
      CallSite.new.record
      ports = Native.structs(Native::Port, sources.size) do |results|
        Native.TF_AddGradients(@graph, *arguments, upstream, results)
      end
      ports.map { |port| Tensor.at(@graph, port) }
    end

    def training_step(optimizer, loss, variables, name)
      trained = variables ? handles([variables].flatten) : [nil, 0]
      fields = Native.TNR_AddTrainingStep(@graph, CallSite.record(name), optimizer, loss.output, *trained)
      Operation.new(@graph, fields[:step])
    end

    def initializer
      CallSite.new.record
      Operation.new(@graph, Native.TNR_AddInitializer(@graph))
    end

    private

    # A C array and its length, in which a variable is its handle.
    def handles(tensors)
      [Native.outputs(tensors.map { |each| @graph.tensor(each.is_a?(Variable) ? each.handle : each) }), tensors.size]
    end

    # Only finishing a description frees it, so all that may be refused is checked before one is made.
    def add_operation(type, inputs, attributes, name)
      description = describe(type, name)
      inputs.each { |input| add_input(description, input) }
      attributes.each { |key, value| set_attribute(description, key, value) }
      Operation.new(@graph, Native.TF_FinishOperation(description))
    end

    def describe(type, name)
      dependencies = Defaults[:dependencies].to_a.map { |each| @graph.operation(each) }
      description = Native.TNR_NewOperation(@graph, type, CallSite.record(name))
      Native.TF_SetDevice(description, Defaults[:device]) if Defaults[:device]
      dependencies.each { |dependency| Native.TF_AddControlInput(description, dependency) }
      description
    end

    def add_input(description, input)
      return Native.TF_AddInput(description, input.output) unless input.is_a?(Array)

      Native.TF_AddInputList(description, Native.outputs(input), input.size)
    end

    def set_attribute(description, name, value)
      return Native.TF_SetAttrTensor(description, name, value) if value.is_a?(Packed)

      Native.TF_SetAttrValueProto(description, name, value, value.bytesize)
    end
  end
  private_constant :GraphBuilder
end
