using System.Collections;

namespace Tenrill;

/// <summary>The sizes of a tensor's axes, written <c>[-1, 4]</c>. A size of -1 is unknown.</summary>
[CollectionBuilder(typeof(TensorShape), nameof(Create))]
public sealed class TensorShape : IEnumerable<long>, IEquatable<TensorShape>
{
    private readonly long[]? sizes;

    internal TensorShape(long[]? sizes) => this.sizes = sizes;

    /// <summary>The shape of which not even the rank is known.</summary>
    public static TensorShape Unknown { get; } = new(null);

    /// <summary>The number of axes, if it is known.</summary>
    public int? Rank => sizes?.Length;

    /// <summary>The number of elements, if every size is known.</summary>
    public long? ElementCount
    {
        get
        {
            if (sizes is null || sizes.AsSpan().Contains(-1))
                return null;
            var count = 1L;
            foreach (var size in sizes)
                count = checked(count * size);
            return count;
        }
    }

    internal long[] Sizes => sizes ?? throw new InvalidOperationException("The rank of this shape is unknown.");

    /// <summary>The size of an axis.</summary>
    public long this[Index axis] => Sizes[axis];

    /// <summary>A shape with these sizes.</summary>
    public static TensorShape Create(ReadOnlySpan<long> sizes)
    {
        foreach (var size in sizes)
            ArgumentOutOfRangeException.ThrowIfLessThan(size, -1);
        return new(sizes.ToArray());
    }

    /// <summary>Whether two shapes say the same.</summary>
    public static bool operator ==(TensorShape? left, TensorShape? right) => Equals(left, right);

    /// <summary>Whether two shapes differ.</summary>
    public static bool operator !=(TensorShape? left, TensorShape? right) => !Equals(left, right);

    /// <inheritdoc/>
    public bool Equals(TensorShape? other) =>
        other is not null && Rank == other.Rank && sizes.AsSpan().SequenceEqual(other.sizes);

    /// <inheritdoc/>
    public override bool Equals(object? obj) => Equals(obj as TensorShape);

    /// <inheritdoc/>
    public override int GetHashCode() => sizes?.Aggregate(0, HashCode.Combine) ?? -1;

    /// <inheritdoc/>
    public IEnumerator<long> GetEnumerator() => Sizes.AsEnumerable().GetEnumerator();

    IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

    /// <summary>Such as <c>[?, 4]</c>, or <c>[...]</c> if the rank is unknown.</summary>
    public override string ToString() =>
        sizes is null ? "[...]" : $"[{string.Join(", ", sizes.Select(size => size < 0 ? "?" : $"{size}"))}]";
}
