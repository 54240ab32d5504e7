namespace Tenrill;

/// <summary>Runs a graph, and holds the values of its variables. Many threads may use it at once.</summary>
public sealed partial class Session : IDisposable
{
    private const int MostOnStack = 64;

    private readonly SessionHandle handle;
    private volatile bool isDisposed;

    /// <summary>A session on a graph, which may still grow.</summary>
    /// <param name="graph">The graph, or else the default one.</param>
    /// <param name="threads">The most threads for one run; 0 means one for each core.</param>
    public Session(Graph? graph = null, int threads = 0)
        : this(graph ?? Graph.Default, threads, static (graph, options) => Native.TF_NewSession(graph, options))
    {
    }

    private Session(Graph graph, int threads, Func<GraphHandle, SessionOptionsHandle, SessionHandle> open)
    {
        using var lease = new Lease();
        lease.Hold(graph.Handle);
        using var options = Native.TF_NewSessionOptions();
        Native.TNR_SetThreadCount(options, threads);
        (Graph, handle) = (graph, open(graph.Handle, options));
        handle.Retain(graph.Handle);
        Signatures = ReadSignatures();
    }

    /// <summary>The graph.</summary>
    public Graph Graph { get; }

    // A SafeHandle stays usable after Dispose for as long as calls overlap, which on a busy session may be for ever.
    private SessionHandle Handle => isDisposed ? throw new ObjectDisposedException(nameof(Session)) : handle;

    /// <summary>Computes a tensor. Each feed replaces a tensor of the graph by a value, which is not copied.</summary>
    public Tensor Run(Tensor fetch, params (Tensor Tensor, Tensor Value)[] feeds) => Run([fetch], [], feeds)[0];

    /// <summary>Computes several tensors in one run.</summary>
    public Tensor[] Run(Tensor[] fetches, params (Tensor Tensor, Tensor Value)[] feeds) => Run(fetches, [], feeds);

    /// <summary>Runs an operation for its effect.</summary>
    public void Run(Operation target, params (Tensor Tensor, Tensor Value)[] feeds) => Run([], [target], feeds);

    /// <summary>Computes tensors and runs operations, in one run.</summary>
    public Tensor[] Run(Tensor[] fetches, Operation[] targets, params (Tensor Tensor, Tensor Value)[] feeds)
    {
        ArgumentNullException.ThrowIfNull(feeds);
        var portCount = feeds.Length + Guard.NoNulls(fetches).Length;
        var pointerCount = portCount + Guard.NoNulls(targets).Length;
        var ports = portCount <= MostOnStack ? stackalloc Port[portCount] : new Port[portCount];
        var pointers = pointerCount <= MostOnStack ? stackalloc nint[pointerCount] : new nint[pointerCount];
        Span<Port> inputs = ports[..feeds.Length], outputs = ports[feeds.Length..];
        Span<nint> values = pointers[..feeds.Length], results = pointers[feeds.Length..portCount];
        var operations = pointers[portCount..];

        using var lease = new Lease();
        for (var index = 0; index < feeds.Length; index++)
        {
            if (feeds[index] is not ({ } tensor, { } value))
                throw new ArgumentNullException(nameof(feeds), "A feed lacks its tensor or its value.");
            inputs[index] = tensor.InGraph.PortIn(Graph);
            values[index] = value.LendValue(lease, tensor.DataType);
        }
        for (var index = 0; index < fetches.Length; index++)
            outputs[index] = fetches[index].InGraph.PortIn(Graph);
        for (var index = 0; index < targets.Length; index++)
            operations[index] = targets[index].PointerIn(Graph);
        Native.TF_SessionRun(
            Handle, runOptions: 0, inputs, values, inputs.Length, outputs, results, outputs.Length,
            operations, operations.Length, runMetadata: 0);

        var fetched = new Tensor[results.Length];
        for (var index = 0; index < fetched.Length; index++)
            fetched[index] = ValueTensor.OfTensor(results[index]);
        return fetched;
    }

    /// <summary>Cancels the runs in progress, and makes later ones fail.</summary>
    public void Close() => Native.TF_CloseSession(handle);

    /// <summary>Frees the session, as soon as the runs in progress have finished.</summary>
    public void Dispose()
    {
        isDisposed = true;
        handle.Dispose();
    }
}
