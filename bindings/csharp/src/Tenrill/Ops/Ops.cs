namespace Tenrill;

/// <summary>
/// A method for each op, for <c>using static</c>. An op goes into the graph of its inputs. Failing that, it runs at
/// once if an input is eager or <see cref="Eager.Begin"/> is in force, and otherwise goes into
/// <see cref="Graph.Default"/>. A null attribute takes its default. The build fills in the last three parameters.
/// </summary>
public static partial class Ops
{
    /// <summary>Makes an op of any type. All the other methods call this one.</summary>
    /// <param name="type">The op, or a function of the graph.</param>
    /// <param name="inputs">A tensor for each single input, and a collection or array of them for each list.</param>
    /// <param name="attributes">
    /// Strings, numbers, bools, data types, shapes, tensors, functions' names, or sequences of these. Those that the
    /// inputs imply may be left out.
    /// </param>
    /// <param name="controlInputs">Operations to wait for.</param>
    /// <param name="name">The name within the current scope, made unique. It defaults to the type.</param>
    /// <param name="file">The source file to record.</param>
    /// <param name="line">The line to record.</param>
    public static Operation Apply(
        string type, ReadOnlySpan<Tensor> inputs, ReadOnlySpan<(string Name, object? Value)> attributes = default,
        Operation[]? controlInputs = null, [AssignedName] string? name = null,
        [CallerFilePath] string file = "", [CallerLineNumber] int line = 0)
    {
        ArgumentNullException.ThrowIfNull(type);
        var ambient = Ambient.Current;
        var controls = controlInputs is null ? [] : Pending(controlInputs);
        var graph = ambient.GraphFor(inputs, controls);
        var call = new OpCall((graph ?? Eager.Definitions).GetOpDef(type), inputs, attributes);
        return graph is null
            ? EagerOperation.Run(call)
            : GraphOperation.Add(graph, call, [.. ambient.ControlInputs, .. controls], name, new(file, line));
    }

    /// <summary>A constant. A literal is converted to <paramref name="dataType"/>, if it fits.</summary>
    public static Tensor Constant(
        Tensor value, DataType? dataType = null, [AssignedName] string? name = null,
        [CallerFilePath] string file = "", [CallerLineNumber] int line = 0)
    {
        ArgumentNullException.ThrowIfNull(value);
        return Const(value, dataType ?? value.DataType, name, file, line);
    }

    /// <summary>Makes new operations wait for these, until the result is disposed.</summary>
    public static IDisposable ControlDependencies(params Operation[] operations)
    {
        var ambient = Ambient.Current;
        return (ambient with { ControlInputs = [.. ambient.ControlInputs, .. Pending(operations)] }).Enter();
    }

    /// <summary>Adds the derivative of the sum of <paramref name="y"/> by <paramref name="x"/>.</summary>
    /// <exception cref="InvalidOperationException">No gradient arrives.</exception>
    public static Tensor Gradient(
        Tensor y, Tensor x, [CallerFilePath] string file = "", [CallerLineNumber] int line = 0) =>
        Gradients([y], [x], null, file, line)[0]
            ?? throw new InvalidOperationException($"No gradient flows from {y.Name} to {x.Name}.");

    /// <summary>
    /// Adds the derivative of the sum of all <paramref name="ys"/> by each of <paramref name="xs"/> to their graph. It
    /// is null where none arrives, as behind a StopGradient. <paramref name="upstream"/> has each y's own gradient.
    /// </summary>
    public static Tensor?[] Gradients(
        Tensor[] ys, Tensor[] xs, Tensor[]? upstream = null,
        [CallerFilePath] string file = "", [CallerLineNumber] int line = 0)
    {
        ArgumentOutOfRangeException.ThrowIfZero(Guard.NoNulls(ys).Length);
        ArgumentOutOfRangeException.ThrowIfNotEqual(Guard.NoNulls(upstream ?? ys).Length, ys.Length, nameof(upstream));
        var (graph, origin) = (ys[0].InGraph.Graph, new Origin(file, line));
        var targets = Array.ConvertAll(ys, y => y.InGraph.PortIn(graph));
        var sources = graph.SourcePorts(xs);
        var seeds = upstream?.Select((seed, index) => seed.ToInput(graph, ys[index].DataType, origin)).ToArray();
        var gradients = new Port[sources.Length];
        origin.Announce();
        Native.TF_AddGradients(
            graph.Handle, targets, targets.Length, sources, sources.Length, seeds, default, gradients);
        return Array.ConvertAll<Port, Tensor?>(gradients, port => port.Operation == 0 ? null : graph.TensorAt(port));
    }

    /// <summary>An eager op has run already, so nothing needs to wait for it.</summary>
    private static Operation[] Pending(Operation[] operations) =>
        Array.FindAll(Guard.NoNulls(operations), operation => operation is GraphOperation);
}
