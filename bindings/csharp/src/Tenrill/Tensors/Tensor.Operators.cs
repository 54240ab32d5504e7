namespace Tenrill;

// The operators work element by element, and broadcast. == compares references: use Ops.Equal.
public abstract partial class Tensor
{
    /// <summary>The sum.</summary>
    public static Tensor operator +(Tensor x, Tensor y) => OperatorSite.Apply(Ops.AddV2, x, y);

    /// <summary>The difference.</summary>
    public static Tensor operator -(Tensor x, Tensor y) => OperatorSite.Apply(Ops.Sub, x, y);

    /// <summary>The product, element by element.</summary>
    public static Tensor operator *(Tensor x, Tensor y) => OperatorSite.Apply(Ops.Mul, x, y);

    /// <summary>The quotient. That of integers is truncated, as in C#.</summary>
    public static Tensor operator /(Tensor x, Tensor y) => OperatorSite.Apply(Ops.Div, x, y);

    /// <summary>The remainder, which has the sign of <paramref name="x"/>, as in C#.</summary>
    public static Tensor operator %(Tensor x, Tensor y) => OperatorSite.Apply(Ops.Mod, x, y);

    /// <summary>Where <paramref name="x"/> is less.</summary>
    public static Tensor operator <(Tensor x, Tensor y) => OperatorSite.Apply(Ops.Less, x, y);

    /// <summary>Where <paramref name="x"/> is less or equal.</summary>
    public static Tensor operator <=(Tensor x, Tensor y) => OperatorSite.Apply(Ops.LessEqual, x, y);

    /// <summary>Where <paramref name="x"/> is greater.</summary>
    public static Tensor operator >(Tensor x, Tensor y) => OperatorSite.Apply(Ops.Greater, x, y);

    /// <summary>Where <paramref name="x"/> is greater or equal.</summary>
    public static Tensor operator >=(Tensor x, Tensor y) => OperatorSite.Apply(Ops.GreaterEqual, x, y);

    /// <summary>Where both are true.</summary>
    public static Tensor operator &(Tensor x, Tensor y) => OperatorSite.Apply(Ops.LogicalAnd, x, y);

    /// <summary>Where either is true.</summary>
    public static Tensor operator |(Tensor x, Tensor y) => OperatorSite.Apply(Ops.LogicalOr, x, y);

    /// <summary>The negation.</summary>
    public static Tensor operator -(Tensor x) => OperatorSite.Apply(Ops.Neg, x);

    /// <summary>Where <paramref name="x"/> is false.</summary>
    public static Tensor operator !(Tensor x) => OperatorSite.Apply(Ops.LogicalNot, x);

    /// <summary>Joins text, as with any object, rather than making an op.</summary>
    public static string operator +(string? text, Tensor? x) => $"{text}{x}";

    /// <summary>Joins text, as with any object, rather than making an op.</summary>
    public static string operator +(Tensor? x, string? text) => $"{x}{text}";
}
