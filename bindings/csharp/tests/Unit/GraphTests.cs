namespace Tenrill.Tests;

public static class GraphTests
{
    public static void OpsFollowTheirInputsOrTheDefaultGraph()
    {
        var outer = Graph.Default;
        using var graph = new Graph();
        Tensor x;
        using (graph.AsDefault())
            x = Task.Run(() => Constant(1)).Result;
        Check.That(x.Graph == graph && (1 + x).Graph == graph && AddN([1, x]).Graph == graph && Graph.Default == outer);
        Check.Items([], outer.Operations);
    }

    public static void GraphsDoNotMix()
    {
        var x = Constant(1f);
        using var other = new Graph();
        using var scope = other.AsDefault();
        using var session = new Session();
        var y = Constant(2f);
        Check.Throws<ArgumentException>("y is part of another graph", () => _ = x + y);
        Check.Throws<ArgumentException>("another graph", () => session.Run(x));
        Check.Throws<ArgumentException>("another graph", () => session.Run(x.Operation));
        Check.Throws<ArgumentException>("another graph", () => session.Run(y, (x, 1)));
        Check.Throws<ArgumentException>("another graph", () => Gradient(y, x));
    }

    public static void AGraphDefIsImportedUnderAPrefix()
    {
        var x = Placeholder(DataType.Int32);
        var y = x + 1;
        using var graph = new Graph();
        graph.Import(y.Graph!.Export(), "copy");
        using var session = new Session(graph);
        Check.Equal(3, session.Run(graph.GetTensor("copy/y:0"), (graph.GetTensor("copy/x"), 2)).ToScalar<int>());
        Check.That(graph.FindOperation("y") is null);
        foreach (var name in new[] { "y", "copy/y:1", "copy/y:-1", "copy/y:" })
            Check.Throws<NotFoundException>(name, () => graph.GetTensor(name));
        Check.Throws<InvalidArgumentException>("GraphDef", () => graph.Import([0xFF]));
    }

    public static void ARunFeedsAndFetchesMany()
    {
        var inputs = Enumerable.Range(0, 100).Select(_ => Placeholder(DataType.Int64)).ToArray();
        var outputs = Array.ConvertAll(inputs, input => input * 2);
        using var session = new Session(threads: 1);
        var results = session.Run(outputs, inputs.Select((input, index) => (input, (Tensor)index)).ToArray());
        Check.Items(inputs.Select((_, index) => 2L * index), results.Select(each => each.ToScalar<long>()));
        Check.Equal("4", session.Run([outputs[0], outputs[1]], (inputs[0], 1), (inputs[1], 2))[1].ToString());
    }

    public static void BadFeedsAreRefused()
    {
        var x = Placeholder(DataType.Int32);
        var y = -x;
        using var session = new Session();
        Check.Throws<InvalidArgumentException>("'x'", () => session.Run(y));
        Check.Throws<OverflowException>("0.5", () => session.Run(y, (x, 0.5)));
        Check.Throws<InvalidArgumentException>("float", () => session.Run(y, (x, Tensor.FromSpan<float>([1]))));
        Check.Throws<InvalidOperationException>("no value", () => session.Run(y, (x, x)));
        Check.Throws<ArgumentNullException>("feed", () => session.Run(y, (x, null!)));
        Check.Throws<InvalidOperationException>("not part of a graph", () => session.Run(1));
    }

    public static void AReadWaitsForControlDependencies()
    {
        var counter = new Variable(10L);
        Tensor next;
        using (ControlDependencies(counter.AssignAdd(1)))
            next = Identity(counter);
        using var session = new Session();
        session.Run(Graph.Default.AddInitializer());
        Check.Items([11, 12], new[] { session.Run(next).ToScalar<long>(), session.Run(next).ToScalar<long>() });
        session.Run(counter.Assign(0));
        Check.Equal(0, session.Run(counter).ToScalar<long>());
        Check.Items([], NoOp().ControlInputs);
    }

    public static void GradientsReachTensorsAndVariables()
    {
        var (x, weight) = (Constant(3f), new Variable(2f));
        var y = weight * x * x;
        var gradients = Gradients([y], [x, weight], upstream: [10]);
        using var session = new Session();
        session.Run(Graph.Default.AddInitializer());
        Check.Items([120, 90], gradients.Select(gradient => session.Run(gradient!).ToScalar<float>()));
        Check.Equal(4, session.Run(Gradient(Gradient(y, x), x)).ToScalar<float>());
        Check.That(Gradients([StopGradient(x)], [x]) is [null]);
        Check.Throws<InvalidOperationException>("No gradient", () => Gradient(StopGradient(x), x));
        Check.Throws<ArgumentOutOfRangeException>("upstream", () => Gradients([y], [x], upstream: [1, 2]));
    }

    public static void EveryOptimizerLowersTheLoss()
    {
        Optimizer[] optimizers =
        [
            Optimizer.Sgd(0.1),
            Optimizer.Momentum(0.05, 0.5),
            Optimizer.Momentum(0.05, nesterov: true),
            Optimizer.Adam(0.1, 0.8, 0.99, 1e-6),
            Optimizer.AdamW(0.1, 0.001, 0.8, 0.99, 1e-6),
            Optimizer.Adagrad(1, 0.2, 1e-6),
            Optimizer.Adadelta(1, 0.9, 0.1),
            Optimizer.RmsProp(0.05, 0.9, 0.1, 1e-6),
        ];
        using var session = new Session();
        foreach (var optimizer in optimizers)
        {
            var weight = new Variable(0f);
            var step = optimizer.Minimize(Square(weight - 2));
            session.Run(Graph.Default.AddInitializer());
            for (var count = 0; count < 100; count++)
                session.Run(step);
            Check.That(Math.Abs(session.Run(weight).ToScalar<float>() - 2) < 0.1);
        }
    }

    public static void AStepChangesOnlyWhatItShould()
    {
        Variable trained = new(1f), omitted = new(1f), frozen = new(1f, trainable: false);
        var (loss, rate) = (trained + omitted + frozen, Placeholder(DataType.Float, []));
        Check.Items([trained.Handle, omitted.Handle], Graph.Default.TrainableVariables);
        var step = Optimizer.Sgd(rate).Minimize(loss, [trained]);
        using var session = new Session();
        session.Run(Graph.Default.AddInitializer());
        Check.Equal(3, session.Run([loss], [step], (rate, 0.25))[0].ToScalar<float>());
        Check.Items([0.75f, 1, 1], session.Run([trained, omitted, frozen]).Select(value => value.ToScalar<float>()));
        Check.Throws<InvalidArgumentException>("", () => Optimizer.Sgd().Minimize(loss, []));
    }
}
