namespace Tenrill;

/// <summary>
/// An array of elements of one type. It is the output of an operation in a graph, a value in memory (as sessions and
/// eager ops give), a <see cref="Variable"/>, or a literal: a scalar, an array or a collection expression, which is
/// read when an op or a feed uses it, and takes the data type that is needed there.
/// </summary>
[CollectionBuilder(typeof(Tensor), nameof(Create))]
public abstract partial class Tensor : IDisposable
{
    private protected Tensor()
    {
    }

    /// <summary>The type of the elements.</summary>
    public abstract DataType DataType { get; }

    /// <summary>The shape. In a graph it is as much as can be inferred.</summary>
    public abstract TensorShape Shape { get; }

    /// <summary>The operation of a graph that gives this tensor.</summary>
    public virtual Operation Operation => InGraph.Operation;

    /// <summary>The name in a graph, such as <c>dense/weights:0</c>.</summary>
    public virtual string Name => InGraph.Name;

    /// <summary>The graph that this tensor is part of, if any.</summary>
    public virtual Graph? Graph => null;

    /// <summary>Whether eager execution made this tensor. Ops on it then run at once too.</summary>
    internal virtual bool IsEager => false;

    /// <summary>What stands for this tensor when a session feeds or fetches it.</summary>
    internal virtual GraphTensor InGraph => throw new InvalidOperationException("This tensor is not part of a graph.");

    /// <summary>What stands for this tensor where it is differentiated by, or trained.</summary>
    internal virtual Tensor Source => this;

    /// <summary>The tensor as the input of an operation of <paramref name="graph"/>.</summary>
    internal virtual Port ToInput(Graph graph, DataType? wanted, Origin origin)
    {
        using var scope = graph.AsDefault();
        var constant = Ops.Constant(this, this is Literal ? wanted : null, null, origin.File, origin.Line);
        return constant.InGraph.PortIn(graph);
    }

    /// <summary>A <c>TF_Tensor *</c> that lasts as long as the lease.</summary>
    internal abstract nint LendValue(Lease lease, DataType? wanted);

    /// <summary>A <c>TFE_TensorHandle *</c> that lasts as long as the lease.</summary>
    internal virtual nint LendHandle(Lease lease, DataType? wanted) =>
        lease.Own(new EagerHandle(Native.TFE_NewTensorHandle(LendValue(lease, wanted))));

    /// <summary>The slices along the first axis, whose size must be known.</summary>
    public IEnumerator<Tensor> GetEnumerator() => Shape is { Rank: > 0 } shape && shape[0] >= 0
        ? Ops.Unpack(this, shape[0], file: "").AsEnumerable().GetEnumerator()
        : throw new InvalidOperationException($"A tensor of shape {Shape} has no first axis of known size.");

    /// <summary>
    /// Frees a value's memory now, or as soon as the calls that are using it end. A literal, or a tensor of a graph,
    /// has none to free.
    /// </summary>
    public virtual void Dispose()
    {
    }
}
