namespace Tenrill;

/// <summary>What the enclosing <c>using</c> scopes say about new ops.</summary>
internal sealed record Ambient(Graph Graph, bool IsEager, Operation[] ControlInputs)
{
    private static readonly AsyncLocal<Ambient?> Innermost = new();
    private static readonly Ambient Outermost = new(new Graph(), IsEager: false, ControlInputs: []);

    public static Ambient Current => Innermost.Value ?? Outermost;

    public IDisposable Enter()
    {
        var outer = Innermost.Value;
        Innermost.Value = this;
        return new Scope(() => Innermost.Value = outer);
    }

    /// <summary>The graph that an op with these inputs belongs in, or null if it is to run at once.</summary>
    public Graph? GraphFor(ReadOnlySpan<Tensor> inputs, ReadOnlySpan<Operation> controlInputs)
    {
        var isEager = IsEager;
        foreach (var input in inputs)
        {
            foreach (var tensor in (input as Literal)?.Items ?? new ReadOnlySpan<Tensor>(in input))
            {
                if (tensor?.Graph is { } graph)
                    return graph;
                isEager |= tensor is { IsEager: true };
            }
        }
        return controlInputs is [var control, ..] ? control.Graph : isEager ? null : Graph;
    }
}
