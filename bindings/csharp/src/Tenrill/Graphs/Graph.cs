using System.Collections.Concurrent;
using System.Globalization;

namespace Tenrill;

/// <summary>A graph of operations. Any thread may use it, and it may grow while sessions run it.</summary>
public sealed class Graph : IDisposable
{
    private readonly ConcurrentDictionary<nint, GraphOperation> operations = [];
    private readonly ConcurrentDictionary<string, OpDef> definitions = [];

    /// <summary>
    /// Where an op goes when none of its inputs is part of a graph: the graph of the innermost
    /// <see cref="AsDefault"/>, or else one that the process shares.
    /// </summary>
    public static Graph Default => Ambient.Current.Graph;

    /// <summary>The operations, in the order in which they were added.</summary>
    public IEnumerable<Operation> Operations
    {
        get
        {
            nuint position = 0;
            while (Native.TF_GraphNextOperation(Handle, ref position) is not 0 and var pointer)
                yield return OperationAt(pointer);
        }
    }

    /// <summary>The handles of the trainable variables, a loaded model's included.</summary>
    public IReadOnlyList<Tensor> TrainableVariables
    {
        get
        {
            var ports = new Port[Native.TNR_GraphTrainableVariables(Handle, [], 0)];
            Native.TNR_GraphTrainableVariables(Handle, ports, ports.Length);
            return Array.ConvertAll(ports, TensorAt);
        }
    }

    /// <summary>The calling thread's scope here, such as <c>outer/dense_1/</c>. That name re-enters it.</summary>
    public string CurrentNameScope
    {
        get
        {
            using var text = Native.TNR_GraphNameScope(Handle);
            return text.ToText();
        }
    }

    internal GraphHandle Handle { get; } = Native.TF_NewGraph();

    /// <summary>Makes this the default graph until the result is disposed. That flows across <c>await</c>.</summary>
    public IDisposable AsDefault() => new Ambient(this, IsEager: false, ControlInputs: []).Enter();

    /// <summary>The operation with this full name, or null.</summary>
    public Operation? FindOperation(string name) =>
        Native.TF_GraphOperationByName(Handle, name) is not 0 and var pointer ? OperationAt(pointer) : null;

    /// <summary>The tensor named <c>operation:index</c>. Without an index it is the first output.</summary>
    public Tensor GetTensor(string name)
    {
        ArgumentNullException.ThrowIfNull(name);
        var parts = name.Split(':', 2);
        var index = 0;
        var isWellFormed = parts is [_] || int.TryParse(parts[1], NumberStyles.None, null, out index);
        return (isWellFormed ? FindOperation(parts[0])?.Outputs.ElementAtOrDefault(index) : null)
            ?? throw new NotFoundException($"The graph has no tensor named \"{name}\".");
    }

    /// <summary>The definition of an op, or of one of the graph's functions.</summary>
    public OpDef GetOpDef(string type) => definitions.GetOrAdd(type, ReadOpDef, Handle);

    /// <summary>
    /// Adds an operation that initializes the variables and the optimizers that have been added so far. A loaded
    /// model's variables are left alone.
    /// </summary>
    public Operation AddInitializer([CallerFilePath] string file = "", [CallerLineNumber] int line = 0)
    {
        new Origin(file, line).Announce();
        return OperationAt(Native.TNR_AddInitializer(Handle));
    }

    /// <summary>The graph as an encoded GraphDef.</summary>
    public byte[] Export()
    {
        using var graphDef = Native.TF_NewBuffer();
        Native.TF_GraphToGraphDef(Handle, graphDef);
        return graphDef.ToArray();
    }

    /// <summary>Adds an encoded GraphDef, under <c>prefix/</c> if one is given. A failure adds nothing.</summary>
    public unsafe void Import(ReadOnlySpan<byte> graphDef, string? prefix = null)
    {
        using var options = Native.TF_NewImportGraphDefOptions();
        Native.TF_ImportGraphDefOptionsSetPrefix(options, prefix ?? "");
        fixed (byte* data = graphDef)
            Native.TF_GraphImportGraphDef(Handle, new NativeBuffer(data, (nuint)graphDef.Length), options);
    }

    /// <summary>Frees the graph, once its sessions are disposed too.</summary>
    public void Dispose() => Handle.Dispose();

    internal GraphOperation OperationAt(nint pointer) =>
        operations.GetOrAdd(pointer, static (pointer, graph) => new(graph, pointer), this);

    internal GraphTensor TensorAt(Port port) => OperationAt(port.Operation).Outputs[port.Index];

    /// <summary>The ports by which these tensors are differentiated or trained.</summary>
    internal Port[] SourcePorts(Tensor[] sources) =>
        Array.ConvertAll(Guard.NoNulls(sources), source => source.Source.InGraph.PortIn(this));

    private static OpDef ReadOpDef(string type, GraphHandle graph)
    {
        using var buffer = Native.TF_NewBuffer();
        Native.TF_GraphGetOpDef(graph, type, buffer);
        var proto = buffer.ToArray();
        using var json = Native.TNR_ProtoToJson("OpDef", proto, (nuint)proto.Length);
        return OpDef.Parse(json.ToText());
    }
}
