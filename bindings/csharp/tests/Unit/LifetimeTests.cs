using System.Runtime.CompilerServices;

namespace Tenrill.Tests;

public static class LifetimeTests
{
    private const int Large = 10_000_000;

    public static void WhatIsDisposedSaysSo()
    {
        var x = Placeholder(DataType.Float);
        var (session, value, tape) = (new Session(), Tensor.FromSpan<float>([1]), new GradientTape());
        value.Dispose();
        Check.Throws<ObjectDisposedException>("", () => session.Run(x, (x, value)));
        foreach (var each in new IDisposable[] { Graph.Default, session, value, tape, Graph.Default, session, tape })
            each.Dispose();
        Action[] uses =
        [
            () => session.Run(x, (x, 1)),
            () => Neg(x),
            () => _ = x.Shape,
            () => _ = x.Operation.Source,
            () => _ = x.Operation.Inputs,
            () => _ = new Session(),
            () => value.AsSpan<float>(),
            () => _ = value.Shape,
            () => tape.Watch(Tensor.FromSpan<float>([1])),
        ];
        foreach (var use in uses)
            Check.Throws<ObjectDisposedException>("", use);
    }

    public static void ASessionOutlivesItsGraphAndAValueItsSession()
    {
        var y = Constant(2) * 3;
        var session = new Session();
        Graph.Default.Dispose();
        var value = session.Run(y);
        session.Dispose();
        Collect();
        Check.Equal(6, value.ToScalar<int>());
    }

    public static void DisposalDuringRunsIsHarmless()
    {
        for (var round = 0; round < 10; round++)
        {
            var graph = new Graph();
            using var scope = graph.AsDefault();
            var x = Placeholder(DataType.Float);
            var y = Sum(x * x, 0);
            var (session, input) = (new Session(), Tensor.FromSpan<float>(Enumerable.Repeat(2f, 100_000).ToArray()));
            IDisposable[] victims = round % 2 == 0 ? [graph, session, input] : [input, graph];
            using var started = new SemaphoreSlim(0);
            Threads.Run(3, () => Check.Throws<ObjectDisposedException>("", RunForEver), meanwhile: () =>
            {
                started.Wait();
                Array.ForEach(victims, victim => victim.Dispose());
            });

            void RunForEver()
            {
                while (true)
                {
                    Check.Equal(400_000, session.Run(y, (x, input)).ToScalar<float>());
                    started.Release();
                }
            }
        }
    }

    public static void DisposalWhileBuildingIsHarmless()
    {
        var x = Constant(1f);
        using var started = new SemaphoreSlim(0);
        Threads.Run(3, () => Check.Throws<ObjectDisposedException>("", BuildForEver), meanwhile: () =>
        {
            started.Wait();
            Graph.Default.Dispose();
        });

        void BuildForEver()
        {
            while (true)
            {
                Check.Equal(x, (x + 1).Operation.Inputs[0]);
                started.Release();
            }
        }
    }

    public static void CloseCancelsARunThatWaits()
    {
        Tensor started = FIFOQueueV2([DataType.Float]), empty = FIFOQueueV2([DataType.Float]);
        Tensor[] never;
        using (ControlDependencies(QueueEnqueueV2(started, [1f])))
            never = QueueDequeueV2(empty, [DataType.Float]);
        using var session = new Session();
        Threads.Run(1, () => Check.Throws<CancelledException>("", () => session.Run(never)), meanwhile: () =>
        {
            session.Run(QueueDequeueV2(started, [DataType.Float]));
            session.Close();
        });
    }

    public static void FinalizersRunInAnyOrder()
    {
        var graphs = Enumerable.Range(0, 50).Select(_ => Abandon()).ToList();
        Collect();
        Check.That(graphs.TrueForAll(graph => !graph.IsAlive));

        [MethodImpl(MethodImplOptions.NoInlining)]
        static WeakReference Abandon()
        {
            var graph = new Graph();
            using (graph.AsDefault())
                new Session().Run(StringJoin([new string('a', 100), "b"]));
            using (Eager.Begin())
                new GradientTape().Watch(new Variable(1f));
            return new(graph);
        }
    }

    public static void ASpanOutlivesAForgottenTensor()
    {
        using var eager = Eager.Begin();
        var span = Fill([Large], 7f).AsSpan<float>();
        Collect();
        using var other = Fill([Large], 8f);
        Check.That(!span.ContainsAnyExcept(7f));
    }

    public static void ForgottenValuesAreCollected()
    {
        using var eager = Eager.Begin();
        var before = Environment.WorkingSet;
        var sum = Fill([Large], 0f);
        for (var count = 0; count < 60; count++)
        {
            sum += 1;
            Check.That(Environment.WorkingSet - before < 30L * Large * sizeof(float));
        }
    }

    public static void StringsAreFreedWithTheirTensor()
    {
        byte[][] strings = [new byte[Large]];
        var before = Environment.WorkingSet;
        for (var count = 0; count < 40; count++)
            Tensor.FromByteStrings(strings).Dispose();
        Check.That(Environment.WorkingSet - before < 20L * Large);
    }

    private static void Collect()
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
    }
}
