namespace Tenrill;

/// <summary>A node of a graph, or an eager op that has run. The latter has only a type and outputs.</summary>
public abstract class Operation
{
    private protected Operation()
    {
    }

    /// <summary>The op, such as <c>MatMul</c>.</summary>
    public abstract string Type { get; }

    /// <summary>All the outputs, with those of each list in turn.</summary>
    public abstract IReadOnlyList<Tensor> Outputs { get; }

    /// <summary>The full name, such as <c>Encoder.Layer/hidden</c>.</summary>
    public virtual string Name => throw NotInGraph();

    /// <summary>The graph that this is a node of.</summary>
    public virtual Graph Graph => throw NotInGraph();

    /// <summary>The code that made it, as <c>file:line</c>; empty if that is not known.</summary>
    public virtual string Source => throw NotInGraph();

    /// <summary>All the inputs, with those of each list in turn.</summary>
    public virtual IReadOnlyList<Tensor> Inputs => throw NotInGraph();

    /// <summary>The operations that this one waits for.</summary>
    public virtual IReadOnlyList<Operation> ControlInputs => throw NotInGraph();

    private protected abstract OpDef Definition { get; }

    /// <summary>The tensors of the output that has this name in the op's definition.</summary>
    public Tensor[] GetOutputs(string name)
    {
        var start = 0;
        for (var index = 0; index < Definition.Outputs.Count; index++)
        {
            var length = OutputLength(index);
            if (Definition.Outputs[index].Name == name)
                return [.. Outputs.Skip(start).Take(length)];
            start += length;
        }
        throw new ArgumentException($"{Type} has no output named \"{name}\".", nameof(name));
    }

    /// <summary>The <c>TF_Operation *</c>, which is valid while the graph's handle, or a session's, is held.</summary>
    internal virtual nint PointerIn(Graph graph) => throw NotInGraph();

    /// <summary>How many tensors an output of the definition stands for.</summary>
    private protected abstract int OutputLength(int index);

    private InvalidOperationException NotInGraph() => new($"This {Type} ran eagerly, and is not part of a graph.");
}
