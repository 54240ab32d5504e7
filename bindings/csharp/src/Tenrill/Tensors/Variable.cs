namespace Tenrill;

/// <summary>
/// A tensor whose value can change, in a graph or in eager execution. Ops read it, except where they take a resource.
/// </summary>
public sealed class Variable : Tensor
{
    // The library makes a new resource for each use of this name, and frees it with its last handle.
    private const string Anonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

    private readonly GraphTensor? value;

    /// <summary>
    /// A variable with the data type and shape of its initial value. In a graph it gets that value when a session runs
    /// <see cref="Graph.AddInitializer"/>, and an <see cref="Optimizer"/> changes it if it is trainable.
    /// </summary>
    public Variable(
        Tensor initialValue, bool trainable = true, [AssignedName] string? name = null,
        [CallerFilePath] string file = "", [CallerLineNumber] int line = 0)
    {
        ArgumentNullException.ThrowIfNull(initialValue);
        (DataType, Shape) = (initialValue.DataType, initialValue.Shape);
        if (Ambient.Current.GraphFor([initialValue], []) is { } graph)
        {
            var origin = new Origin(file, line);
            var input = initialValue.ToInput(graph, null, origin);
            origin.Announce();
            var variable = Native.TNR_AddVariable(graph.Handle, name, input, trainable);
            (Handle, value) = (graph.TensorAt(variable.Handle), graph.TensorAt(variable.Value));
        }
        else
        {
            using (Eager.Begin())
                Handle = Ops.VarHandleOp(DataType, Shape, sharedName: Anonymous);
            Assign(initialValue);
        }
    }

    /// <summary>The resource that holds the value.</summary>
    public Tensor Handle { get; }

    /// <inheritdoc/>
    public override DataType DataType { get; }

    /// <inheritdoc/>
    public override TensorShape Shape { get; }

    /// <inheritdoc/>
    public override Operation Operation => Handle.Operation;

    /// <inheritdoc/>
    public override string Name => Handle.Name;

    /// <inheritdoc/>
    public override Graph? Graph => Handle.Graph;

    internal override bool IsEager => Handle.IsEager;

    internal override GraphTensor InGraph => value ?? base.InGraph;

    internal override Tensor Source => Handle;

    /// <summary>Reads the value now, or adds an operation that does.</summary>
    public Tensor Read(
        [AssignedName] string? name = null, [CallerFilePath] string file = "", [CallerLineNumber] int line = 0) =>
        Ops.ReadVariableOp(this, DataType, name, file, line);

    /// <summary>Replaces the value by one of the same shape.</summary>
    public Operation Assign(
        Tensor value, [AssignedName] string? name = null,
        [CallerFilePath] string file = "", [CallerLineNumber] int line = 0) =>
        Ops.AssignVariableOp(this, value, validateShape: true, name, file, line);

    /// <summary>Adds to the value.</summary>
    public Operation AssignAdd(
        Tensor value, [AssignedName] string? name = null,
        [CallerFilePath] string file = "", [CallerLineNumber] int line = 0) =>
        Ops.AssignAddVariableOp(this, value, name, file, line);

    /// <summary>Subtracts from the value.</summary>
    public Operation AssignSub(
        Tensor value, [AssignedName] string? name = null,
        [CallerFilePath] string file = "", [CallerLineNumber] int line = 0) =>
        Ops.AssignSubVariableOp(this, value, name, file, line);

    /// <summary>Frees an eager variable.</summary>
    public override void Dispose() => Handle.Dispose();

    /// <inheritdoc/>
    public override string ToString() => IsEager ? base.ToString() : $"{Name} {DataType}{Shape}";

    internal override Port ToInput(Graph graph, DataType? wanted, Origin origin)
    {
        if (value is null)
            throw new ArgumentException("An eager variable cannot be part of a graph. Use Read for its present value.");
        if (wanted == DataType.Resource)
            return Handle.ToInput(graph, wanted, origin);
        // The shared read does not wait for anything.
        var read = Ambient.Current.ControlInputs is [] ? value : Read(null, origin.File, origin.Line);
        return read.ToInput(graph, wanted, origin);
    }

    internal override nint LendValue(Lease lease, DataType? wanted)
    {
        using var read = value ?? Read();
        return read.LendValue(lease, wanted);
    }

    internal override nint LendHandle(Lease lease, DataType? wanted)
    {
        if (wanted == DataType.Resource)
            return Handle.LendHandle(lease, wanted);
        using var read = value ?? Read();
        return read.LendHandle(lease, wanted);
    }
}
