namespace Tenrill.Tests;

public static class EagerTests
{
    public static void EagerValuesStayEagerOutsideTheScope()
    {
        Tensor x;
        using (Eager.Begin())
            x = Constant([1, 2]);
        Check.Equal("[2, 4]", (x * 2).ToString());
        Check.Items([], Graph.Default.Operations);
        Check.Throws<InvalidOperationException>("not part of a graph", () => _ = x.Name);
    }

    public static void ValuesPassBetweenSessionsAndEagerOps()
    {
        var x = Placeholder(DataType.Int32);
        using var session = new Session();
        using var eager = Eager.Begin();
        var sum = x + Constant(10);
        Check.Equal(-13, (-session.Run(sum, (x, AddV2(1, 2)))).ToScalar<int>());
    }

    public static void VariablesChangeAndAreDistinct()
    {
        using var eager = Eager.Begin();
        Variable first = new([1.0, 2.0]), second = new([0.0, 0.0]);
        var before = first.Read();
        first.AssignAdd([1, 1]);
        second.AssignSub(first);
        Check.Items(["[1, 2]", "[2, 3]", "[-2, -3]"], new[] { before, first, second }.Select(each => $"{each}"));
        Check.Throws<InvalidArgumentException>("holds double[2]", () => first.Assign(1));
    }

    public static void AnEagerVariableStaysOutOfGraphs()
    {
        var x = Constant(1f);
        using var eager = Eager.Begin();
        Check.Throws<ArgumentException>("eager variable", () => _ = x + new Variable(1f));
    }

    public static void TheTapeDifferentiatesWhatItWatches()
    {
        using var eager = Eager.Begin();
        Tensor x = Tensor.FromSpan<float>([3], []), weight = new Variable(2f), unwatched = Constant(1f);
        using var tape = new GradientTape();
        tape.Watch(x, weight);
        var y = weight * x * x * unwatched;
        var gradients = tape.Gradients(y, [x, weight, unwatched], upstream: 10);
        Check.Items(["120", "90", null], gradients.Select(each => each?.ToString()));
        Check.Throws<FailedPreconditionException>("persistent", () => tape.Gradient(y, x));
        Check.Throws<ArgumentException>("literal", () => tape.Watch(1f));
    }

    public static void TapesNest()
    {
        using var eager = Eager.Begin();
        var x = Constant(2.0);
        using GradientTape outer = new(), inner = new();
        outer.Watch(x);
        inner.Watch(x);
        Check.Equal(12, outer.Gradient(inner.Gradient(x * x * x, x), x).ToScalar<double>());
    }

    public static void PausesNest()
    {
        using var eager = Eager.Begin();
        var x = Constant(3f);
        using var tape = new GradientTape(persistent: true);
        tape.Watch(x);
        Tensor square;
        using (tape.Pause())
        {
            tape.Pause().Dispose();
            square = x * x;
        }
        Check.Equal(9, tape.Gradient(square * x, x).ToScalar<float>());
        Check.Throws<InvalidOperationException>("watched", () => tape.Gradient(square, x));
    }
}
