namespace Tenrill;

/// <summary>A .NET scalar or array that has no data type yet, and no native memory.</summary>
internal sealed class Literal(object? value) : Tensor
{
    private const DataType EmptyType = DataType.Float;

    public override DataType DataType => NaturalType?.DataType ?? EmptyType;

    public override TensorShape Shape => Layout.Of(value).Shape;

    /// <summary>The widest type among the elements. An empty collection expression has none.</summary>
    public ElementType? NaturalType => Layout.Of(value).Type;

    /// <summary>The tensors of a list, which is how an op's list input is given.</summary>
    public Tensor[]? Items => value as Tensor[];

    private object? Value => value;

    internal override unsafe nint LendValue(Lease lease, DataType? wanted)
    {
        var (shape, naturalType, runs) = Layout.Of(value);
        var type = ElementType.Of(wanted ?? naturalType?.DataType ?? EmptyType);
        using var tensor = ValueTensor.Allocate(type, shape, out var data);
        foreach (var (runType, run) in runs)
        {
            runType.Write(run, type, data);
            data += run.LongLength * type.Size;
        }
        return tensor.LendValue(lease, wanted);
    }

    /// <summary>The elements in row-major order, as arrays that each have one element type.</summary>
    private sealed record Layout(TensorShape Shape, ElementType? Type, List<(ElementType Type, Array Run)> Runs)
    {
        private const int MostAxes = 254;

        public static Layout Of(object? value)
        {
            List<(ElementType Type, Array Run)> runs = [];
            var shape = new TensorShape(Collect(value, runs, depth: 0));
            ElementType? widest = null;
            foreach (var (type, _) in runs)
                widest = ElementType.Wider(widest, type);
            return new(shape, widest, runs);
        }

        private static long[] Collect(object? value, List<(ElementType, Array)> runs, int depth)
        {
            switch (value)
            {
                case null:
                    throw new ArgumentException("A tensor cannot hold null.");
                case Literal literal:
                    return Collect(literal.Value, runs, depth);
                case Tensor:
                    throw new ArgumentException("A literal holds only scalars and arrays. Ops.Pack stacks tensors.");
                case Array array when ElementType.Find(array.GetType().GetElementType()!) is { } type:
                    runs.Add((type, array));
                    return Sizes(array);
                case Array array:
                    return [.. Sizes(array), .. CollectRows(array, runs, depth + 1)];
                default:
                    var scalarType = ElementType.Of(value.GetType());
                    var run = Array.CreateInstance(value.GetType(), 1);
                    run.SetValue(value, 0);
                    runs.Add((scalarType, run));
                    return [];
            }
        }

        private static long[] CollectRows(Array rows, List<(ElementType, Array)> runs, int depth)
        {
            if (depth > MostAxes)
                throw new ArgumentException($"The array is nested more than {MostAxes} deep, or holds itself.");
            long[]? first = null;
            foreach (var row in rows)
            {
                var sizes = Collect(row, runs, depth);
                if (!sizes.AsSpan().SequenceEqual(first ??= sizes))
                {
                    TensorShape one = new(first), other = new(sizes);
                    throw new ArgumentException($"The array is ragged: it has rows of shape {one} and {other}.");
                }
            }
            return first ?? [];
        }

        private static long[] Sizes(Array array)
        {
            var sizes = new long[array.Rank];
            for (var axis = 0; axis < sizes.Length; axis++)
                sizes[axis] = array.GetLength(axis);
            return sizes;
        }
    }
}
