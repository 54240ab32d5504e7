namespace Tenrill;

/// <summary>Eager execution, in which ops run at once and give values.</summary>
public static class Eager
{
    /// <summary>The process's one <c>TFE_Context *</c>, which is never deleted.</summary>
    internal static nint Context { get; } = NewContext();

    /// <summary>An empty graph, to ask for ops' definitions.</summary>
    internal static Graph Definitions { get; } = new();

    /// <summary>Makes ops run at once until the result is disposed. That flows across <c>await</c>.</summary>
    public static IDisposable Begin() => (Ambient.Current with { IsEager = true }).Enter();

    private static nint NewContext()
    {
        using var options = Native.TFE_NewContextOptions();
        return Native.TFE_NewContext(options);
    }
}
