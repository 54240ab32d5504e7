namespace Tenrill;

/// <summary>An output of an operation of a graph.</summary>
internal sealed class GraphTensor(GraphOperation operation, Port port, DataType dataType) : Tensor
{
    public override DataType DataType => dataType;

    public override TensorShape Shape
    {
        get
        {
            var rank = Native.TF_GraphGetTensorNumDims(Graph.Handle, port);
            if (rank < 0)
                return TensorShape.Unknown;
            var sizes = new long[rank];
            Native.TF_GraphGetTensorShape(Graph.Handle, port, sizes, rank);
            return new(sizes);
        }
    }

    public override Operation Operation => operation;

    public override string Name => $"{operation.Name}:{port.Index}";

    public override Graph Graph => operation.Graph;

    internal override GraphTensor InGraph => this;

    /// <summary>The port, which is valid for as long as the graph's handle, or a session's, is held.</summary>
    public Port PortIn(Graph graph) => port with { Operation = operation.PointerIn(graph) };

    public override string ToString() => Graph.Handle.IsClosed ? Name : $"{Name} {DataType}{Shape}";

    internal override Port ToInput(Graph graph, DataType? wanted, Origin origin) => PortIn(graph);

    internal override nint LendValue(Lease lease, DataType? wanted) => throw new InvalidOperationException(
        $"{Name} is part of a graph, and has no value. Use Session.Run, or make it inside Eager.Begin.");
}
