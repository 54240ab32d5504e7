using System.Linq.Expressions;

namespace Tenrill.Tests;

public static class NamingTests
{
    public static void ScopesNestAndAreUnique()
    {
        List<string> names = [];
        using (new NameScope("outer"))
        {
            foreach (var name in new[] { "dense", "dense", "", "_odd name?" })
            {
                using var scope = new NameScope(name, "fallback");
                names.Add(NoOp().Name);
            }
        }
        Check.Items(["outer/dense/NoOp", "outer/dense_1/NoOp", "outer/fallback/NoOp", "outer/.odd_name_/NoOp"], names);
        Check.Equal("NoOp", NoOp().Name);
    }

    public static void AScopeCanBeEnteredAgain()
    {
        string inner;
        using (new NameScope("a"))
        using (new NameScope("b"))
            inner = Graph.Default.CurrentNameScope;
        using (new NameScope("elsewhere"))
        using (new NameScope(inner))
            Check.Equal("a/b/NoOp", NoOp().Name);
    }

    public static void AScopeBelongsToItsThread()
    {
        using var scope = new NameScope("main");
        Threads.Run(1, () =>
        {
            Check.Equal("NoOp", NoOp().Name);
            Check.Throws<FailedPreconditionException>("thread", scope.Dispose);
        });
        Check.Equal("main/NoOp", NoOp().Name);
        scope.Dispose();
    }

    public static void OnlyTheOutermostOpTakesTheName()
    {
        var x = Placeholder(DataType.Float, [1, 1]);
        var hidden = Relu(MatMul(x, x) + 1);
        var sum = x * x + hidden;
        var negated = -sum;
        Check.Items(["x", "MatMul", "Const", "AddV2", "hidden", "Mul", "sum", "negated"], Names());
        Check.Equal("negated:0", negated.Name);
    }

    public static void AGivenNameWins()
    {
        var ignored = Constant(1, name: "given");
        Check.Equal("given:0", ignored.Name);
    }

    public static void EveryKindOfAssignmentNames()
    {
        Tensor first = Constant(1), second = first + first;
        first = (second - second);
        first *= second;
        var chosen = first.Graph is null ? Neg(first) : first / second;
        var matched = chosen.DataType switch { DataType.Int32 => Abs(chosen), _ => chosen };
        var layers = new Tensor[1];
        layers[0] = matched % matched;
        Tensor? lazy = null;
        lazy ??= Abs(first);
        _ = Abs(lazy);
        var @class = Abs(first);
        var _hidden = Abs(@class);
        Check.Items(
            ["first", "second", "first_1", "first_2", "chosen", "matched", "layers", "lazy", "Abs", "class", ".hidden"],
            Names());
        Check.Equal("Abs", _hidden.Operation.Type);
    }

    public static void AHelperCanTakeTheAssignedName()
    {
        var doubled = Twice(Constant(1));
        Check.Equal("doubled:0", doubled.Name);

        static Tensor Twice(Tensor x, [AssignedName] string? label = null) => AddV2(x, x, label);
    }

    public static void AMarkedClassScopesItsMembers()
    {
        var encoder = new Encoder();
        var x = Placeholder(DataType.Float, [1, 1]);
        Check.Equal("Encoder/weights:0", encoder.Weights.Name);
        Check.Equal("Encoder.Layer/hidden:0", encoder.Layer(x).Name);
        Check.Equal("Encoder.Layer_1/hidden:0", encoder.Layer(x).Name);
        Check.Equal("Encoder.Stack/Encoder.Layer_1/hidden:0", encoder.Stack(x).Name);
        Check.Equal("Encoder.Penalty/L2Loss:0", encoder.Penalty.Name);
        Check.Equal("Encoder.Item/Const:0", encoder[1].Name);
        Check.Equal("Encoder.Make/NoOp", ((IMaker)encoder).Make().Name);
        Check.Equal("NoOp", encoder.Lazily().Single().Name);
    }

    public static void AMarkedMethodIsScopedHoweverItIsCalled()
    {
        Func<Operation> indirect = Marked;
        Check.Equal("NamingTests.Marked/NoOp", indirect().Name);
        Check.Equal("Local/NamingTests.Marked/NoOp", Local().Name);

        [NameScope]
        static Operation Local() => Marked();
    }

    public static void AnExceptionClosesTheScope()
    {
        Check.Throws<TimeoutException>("", Encoder.Fail);
        Check.Equal("", Graph.Default.CurrentNameScope);
    }

    public static void EveryOpRecordsItsLine()
    {
        var x = Placeholder(DataType.Float, [2]);
        var weights = new Variable([1f, 2f]);
        Func<(object, string)>[] makers =
        [
            () => (Relu(x), Files.Here()),
            () => (x + 1, Files.Here()),
            () => (2 * -x < x, Files.Here()),
            () => (Maximum(x, [1, 2]), Files.Here()),
            () => (new Variable(0f), Files.Here()),
            () => (Gradient(x * x, x), Files.Here()),
            () => (Optimizer.Adam().Minimize(weights * x), Files.Here()),
            () => (Graph.Default.AddInitializer(), Files.Here()),
        ];
        foreach (var make in makers)
        {
            var before = Graph.Default.Operations.Count();
            var (_, place) = make();
            Check.Items([place], Graph.Default.Operations.Skip(before).Select(op => op.Source).Distinct());
        }
    }

    public static void ErrorsQuoteTheLineEvenAfterExport()
    {
        var x = Placeholder(DataType.Float);
        var (sum, place) = (x + [1, 2], Files.Here());
        using var copy = new Graph();
        copy.Import(Graph.Default.Export());
        using var session = new Session(copy);
        Check.Equal(place, copy.GetTensor(sum.Name).Operation.Source);
        Check.Throws<InvalidArgumentException>(
            place, () => session.Run(copy.GetTensor(sum.Name), (copy.GetTensor("x"), [1, 2, 3])));
    }

    public static void AFailedOperatorLeavesNoNameBehind()
    {
        var x = Constant(1);
        Check.Throws<OverflowException>("0.5", () => x += 0.5);
        Expression<Func<Tensor>> unmarked = () => x * x;
        Check.Equal(("Mul", ""), unmarked.Compile()().Operation is var op ? (op.Name, op.Source) : default);
    }

    public static void OperatorsWorkAcrossAwaitAndInStrings()
    {
        var x = Constant(1);
        Check.Equal("late:0", Late().Result.Name);
        Check.Equal("Neg:0 Int32[]", $"{-x}");
        Check.Equal("is x:0 Int32[]", "is " + x);

        async Task<Tensor> Late()
        {
            var late = x + await Task.Run(() => x * x);
            return late;
        }
    }

    [NameScope]
    private static Operation Marked() => NoOp();

    private static IEnumerable<string> Names() => Graph.Default.Operations.Select(operation => operation.Name);

    private interface IMaker
    {
        Operation Make();
    }

    [NameScope]
    private sealed class Encoder : IMaker
    {
        public Encoder() => weights = new([[1f]]);

        private readonly Variable weights;

        public Variable Weights
        {
            get => weights;
        }

        public Tensor Penalty => L2Loss(weights);

        public Tensor this[int value] => Constant(value);

        public static void Fail() => throw new TimeoutException();

        public Tensor Layer(Tensor x)
        {
            var hidden = Relu(MatMul(x, weights) + 1);
            return hidden;
        }

        public Tensor Stack(Tensor x) => Layer(Layer(x));

        public IEnumerable<Operation> Lazily()
        {
            yield return NoOp();
        }

        Operation IMaker.Make() => NoOp();
    }
}
