using System.ComponentModel;

namespace Tenrill;

/// <summary>
/// Tells an operator where it is, as operators cannot have caller attributes. The build turns <c>sum = a + b</c> into
/// <c>sum = a + OperatorSite.Mark(b, "sum")</c>. Nothing runs between the last operand and its operator.
/// </summary>
[EditorBrowsable(EditorBrowsableState.Never)]
public static class OperatorSite
{
    [ThreadStatic]
    private static (string? Name, string? File, int Line) next;

    /// <summary>Returns <paramref name="operand"/>, and leaves the rest for the thread's next operator.</summary>
    public static Tensor Mark(
        Tensor operand, string? name = null, [CallerFilePath] string file = "", [CallerLineNumber] int line = 0)
    {
        next = (name, file, line);
        return operand;
    }

    internal static Tensor Apply(Func<Tensor, string?, string, int, Tensor> op, Tensor x)
    {
        var (name, file, line) = Take();
        return op(x, name, file, line);
    }

    internal static Tensor Apply(Func<Tensor, Tensor, string?, string, int, Tensor> op, Tensor x, Tensor y)
    {
        var (name, file, line) = Take();
        return op(x, y, name, file, line);
    }

    private static (string? Name, string File, int Line) Take()
    {
        (var site, next) = (next, default);
        return (site.Name, site.File ?? "", site.Line);
    }
}
