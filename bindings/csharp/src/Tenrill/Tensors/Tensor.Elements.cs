using System.Globalization;

namespace Tenrill;

// Making values, and reading their elements.
public abstract unsafe partial class Tensor
{
    private const int MostElementsShown = 100;

    /// <summary>A value with a copy of the elements, in row-major order. With no shape it is a vector.</summary>
    public static Tensor FromSpan<T>(ReadOnlySpan<T> elements, TensorShape? shape = null) where T : unmanaged
    {
        var tensor = ValueTensor.Allocate(ElementType.Of(typeof(T)), ShapeFor(elements.Length, shape), out var data);
        elements.CopyTo(new Span<T>(data, elements.Length));
        return tensor;
    }

    /// <summary>A value of strings that need not be text, such as encoded images.</summary>
    public static Tensor FromByteStrings(byte[][] elements, TensorShape? shape = null)
    {
        ArgumentNullException.ThrowIfNull(elements);
        var type = ElementType.Of(DataType.String);
        var tensor = ValueTensor.Allocate(type, ShapeFor(elements.Length, shape), out var data);
        ElementType.Strings.WriteBytes(elements, data);
        return tensor;
    }

    /// <summary>A value whose elements are not set yet. Fill it through <see cref="AsWritableSpan"/>.</summary>
    public static Tensor Allocate<T>(TensorShape shape) where T : unmanaged
    {
        ArgumentNullException.ThrowIfNull(shape);
        return ValueTensor.Allocate(ElementType.Of(typeof(T)), shape, out _);
    }

    /// <summary>The value's own memory, in row-major order.</summary>
    /// <remarks>
    /// The span is valid until <see cref="Dispose"/> is called. The collector cannot see spans, so it never frees a
    /// tensor that has given one out: dispose the tensor.
    /// </remarks>
    public ReadOnlySpan<T> AsSpan<T>() where T : unmanaged => Expose<T>(forWriting: false);

    /// <summary>The value's own memory, to fill. Eager ops must not have made or used it, as they share it.</summary>
    /// <inheritdoc cref="AsSpan" path="/remarks"/>
    public Span<T> AsWritableSpan<T>() where T : unmanaged => Expose<T>(forWriting: true);

    /// <summary>
    /// A copy of the elements, in row-major order. <typeparamref name="T"/> must be their type; it is
    /// <c>float</c> for BFloat16, <c>Complex</c> for Complex64, and <c>string</c> or <c>byte[]</c> for strings.
    /// </summary>
    public T[] ToArray<T>()
    {
        using var lease = new Lease();
        var value = LendValue(lease, null);
        var type = ElementType.Of(Native.TF_TensorType(value));
        var data = Native.TF_TensorData(value);
        if (type.DataType == DataType.String && typeof(T) == typeof(byte[]))
            return (T[])(Array)ElementType.Strings.ReadBytes(data, Count(value));
        return type.ManagedType == typeof(T) ? (T[])type.Read(data, Count(value)) : throw NotOfType<T>();
    }

    /// <summary>A copy in an array of the tensor's shape, such as a <c>float[,]</c>. A scalar gives a vector.</summary>
    public Array ToRectangularArray<T>()
    {
        var elements = ToArray<T>();
        if (Shape.Rank <= 1)
            return elements;
        var array = Array.CreateInstance(typeof(T), Shape.Sizes);
        elements.CopyTo(ElementType.Flat<T>(array));
        return array;
    }

    /// <summary>The only element.</summary>
    public T ToScalar<T>() => ToArray<T>() is [var element]
        ? element
        : throw new InvalidOperationException($"A tensor of shape {Shape} does not have exactly one element.");

    /// <summary>A small value's elements, such as <c>[[1, 2], [3, 4]]</c>, or else its type and shape.</summary>
    public override string ToString()
    {
        var shape = Shape;
        if (shape.ElementCount is 0 or > MostElementsShown || ElementType.Find(DataType) is not { } type)
            return $"{DataType}{shape}";
        using var lease = new Lease();
        var value = LendValue(lease, null);
        var data = Native.TF_TensorData(value);
        var items = DataType == DataType.String
            ? ElementType.Strings.ReadBytes(data, Count(value)).Select(System.Text.Encoding.UTF8.GetString)
            : type.Read(data, Count(value)).Cast<object>().Select(Format);
        foreach (var size in shape.Reverse())
            items = items.Chunk((int)size).Select(row => $"[{string.Join(", ", row)}]");
        return items.Single();

        static string Format(object element) => string.Create(CultureInfo.InvariantCulture, $"{element}");
    }

    private protected virtual Span<T> Expose<T>(bool forWriting) where T : unmanaged =>
        throw new InvalidOperationException("Only a value in memory has a span. Use ToArray, or Session.Run.");

    private protected static int Count(nint value) =>
        Native.TF_TensorElementCount(value) is <= int.MaxValue and var count
            ? (int)count
            : throw new InvalidOperationException("The tensor has more elements than an array or a span can hold.");

    private protected InvalidCastException NotOfType<T>() =>
        new($"Elements of data type {DataType} cannot be read as {typeof(T).Name}.");

    private static TensorShape ShapeFor(int count, TensorShape? shape) => shape is null || shape.ElementCount == count
        ? shape ?? [count]
        : throw new ArgumentException($"{count} elements do not make a tensor of shape {shape}.", nameof(shape));
}
