// Times y = x * x through the binding, on 4 floats and on 100 MB, then an eager op and the building of an op.
using System.Diagnostics;
using Tenrill;
using static Tenrill.Ops;

var x = Placeholder(DataType.Float);
var y = x * x;
using var session = new Session();

float[] small = [1, 2, 3, 4];
Console.WriteLine($"small run, span in and out: {Best(10_000, () => Square(small)) * 1e6:F2} us");
Console.WriteLine($"small run, arrays in and out: {Best(10_000, () => SquareArray(small)) * 1e6:F2} us");

var large = new float[25_000_000];
Array.Fill(large, 2);
using var filled = Tensor.FromSpan<float>(large);
var run = Best(1, () => Read(session.Run(y, (x, filled))));
// As in the runs below, the copy goes to memory that the library has just allocated.
var memcpy = Best(1, () =>
{
    using var target = Tensor.Allocate<float>([large.Length]);
    large.CopyTo(target.AsWritableSpan<float>());
});
Console.WriteLine($"100 MB memcpy: {memcpy * 1e3:F1} ms");
Console.WriteLine($"100 MB run, of a tensor filled in place: {run * 1e3:F1} ms");
ReportLarge("span in and out", () => Square(large));
ReportLarge("array in, span out", () => Read(session.Run(y, (x, large))));

using (Eager.Begin())
{
    using var value = Constant(small);
    Console.WriteLine($"eager add: {Best(10_000, () => (value + value).Dispose()) * 1e6:F2} us");
}

var build = Best(1, () =>
{
    using var graph = new Graph();
    using var scope = graph.AsDefault();
    var sum = Placeholder(DataType.Float);
    for (var count = 0; count < 1_000; count++)
        sum += sum;
});
Console.WriteLine($"building one op: {build / 1_000 * 1e6:F2} us");

void Square(ReadOnlySpan<float> values)
{
    using var input = Tensor.FromSpan(values);
    Read(session.Run(y, (x, input)));
}

void SquareArray(float[] values)
{
    using var output = session.Run(y, (x, values));
    Trace.Assert(output.ToArray<float>()[1] == 4);
}

void ReportLarge(string title, Action action)
{
    var time = Best(1, action);
    Console.WriteLine($"100 MB run, {title}: {time * 1e3:F1} ms, which is {(time - run) / memcpy:F1} copies");
}

static void Read(Tensor output)
{
    using (output)
        Trace.Assert(output.AsSpan<float>()[1] == 4);
}

// The seconds for one call in the fastest batch. The batches go on for long enough to have the code optimized.
static double Best(int calls, Action action)
{
    var best = double.MaxValue;
    for (var total = Stopwatch.StartNew(); total.Elapsed.TotalSeconds < 1.5;)
    {
        var batch = Stopwatch.StartNew();
        for (var call = 0; call < calls; call++)
            action();
        best = Math.Min(best, batch.Elapsed.TotalSeconds / calls);
    }
    return best;
}
