namespace Tenrill;

internal sealed class GraphOperation : Operation
{
    // A reference variable's output has its element type plus this.
    private const int ReferenceOffset = 100;

    private readonly nint pointer;
    private readonly List<GraphTensor> outputs = [];

    public GraphOperation(Graph graph, nint pointer)
    {
        (Graph, this.pointer) = (graph, pointer);
        using var lease = new Lease();
        Name = Native.TF_OperationName(Hold(lease));
        Type = Native.TF_OperationOpType(pointer);
    }

    public override string Type { get; }

    public override string Name { get; }

    public override Graph Graph { get; }

    public override string Source
    {
        get
        {
            using var lease = new Lease();
            return Native.TNR_OperationSource(Hold(lease));
        }
    }

    public override IReadOnlyList<GraphTensor> Outputs
    {
        get
        {
            using var lease = new Lease();
            var count = Native.TF_OperationNumOutputs(Hold(lease));
            lock (outputs)
            {
                // A call, a branch or a loop gains outputs when it is differentiated.
                while (outputs.Count < count)
                {
                    var port = new Port(pointer, outputs.Count);
                    var type = (DataType)((int)Native.TF_OperationOutputType(port) % ReferenceOffset);
                    outputs.Add(new(this, port, type));
                }
                return outputs.ToArray();
            }
        }
    }

    public override IReadOnlyList<Tensor> Inputs
    {
        get
        {
            using var lease = new Lease();
            var ports = new Port[Native.TF_OperationNumInputs(Hold(lease))];
            Native.TF_OperationAllInputs(pointer, ports, ports.Length);
            return Array.ConvertAll(ports, Graph.TensorAt);
        }
    }

    public override IReadOnlyList<Operation> ControlInputs
    {
        get
        {
            using var lease = new Lease();
            var pointers = new nint[Native.TF_OperationNumControlInputs(Hold(lease))];
            Native.TF_OperationGetControlInputs(pointer, pointers, pointers.Length);
            return Array.ConvertAll(pointers, Graph.OperationAt);
        }
    }

    private protected override OpDef Definition => Graph.GetOpDef(Type);

    /// <summary>Adds the operation that a call describes.</summary>
    public static GraphOperation Add(Graph graph, OpCall call, Operation[] controlInputs, string? name, Origin origin)
    {
        using var lease = new Lease();
        lease.Hold(graph.Handle);
        origin.Announce();
        var description = Native.TNR_NewOperation(graph.Handle, call.Definition.Name, name);
        try
        {
            SetAttributes(description, call, lease);
            AddInputs(description, call, graph, origin);
            foreach (var input in controlInputs)
                Native.TF_AddControlInput(description, input.PointerIn(graph));
        }
        catch
        {
            Native.TNR_AbortOperation(description);
            throw;
        }
        return graph.OperationAt(Native.TF_FinishOperation(description));
    }

    public override string ToString() => $"{Name} ({Type})";

    internal override nint PointerIn(Graph graph) =>
        graph == Graph ? pointer : throw new ArgumentException($"{Name} is part of another graph.");

    private protected override int OutputLength(int index)
    {
        using var lease = new Lease();
        return Native.TF_OperationOutputListLength(Hold(lease), Definition.Outputs[index].Name);
    }

    private static void SetAttributes(nint description, OpCall call, Lease lease)
    {
        foreach (var (name, proto, tensor) in call.EncodeAttributes(lease))
        {
            if (proto is null)
                Native.TF_SetAttrTensor(description, name, tensor);
            else
                Native.TF_SetAttrValueProto(description, name, proto, (nuint)proto.Length);
        }
    }

    private static void AddInputs(nint description, OpCall call, Graph graph, Origin origin)
    {
        for (var index = 0; index < call.Inputs.Length; index++)
        {
            var wanted = call.WantedType(index);
            var ports = Array.ConvertAll(call.Inputs[index], input => input.ToInput(graph, wanted, origin));
            if (call.Definition.Inputs[index].IsList)
                Native.TF_AddInputList(description, ports, ports.Length);
            else
                Native.TF_AddInput(description, ports[0]);
        }
    }

    private nint Hold(Lease lease)
    {
        lease.Hold(Graph.Handle);
        return pointer;
    }
}
