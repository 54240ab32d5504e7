using System.Numerics;

namespace Tenrill;

#pragma warning disable CS1591 // Each conversion gives a literal, which the class's summary describes.

public abstract partial class Tensor
{
    /// <summary>The literal behind a collection expression, such as <c>[[1, 2], [3, 4]]</c>.</summary>
    public static Tensor Create(ReadOnlySpan<Tensor> items) => new Literal(items.ToArray());

    /// <summary>The literal of a rectangular or a jagged array. A ragged one is an error where it is used.</summary>
    public static implicit operator Tensor(Array value) => new Literal(value);

    public static implicit operator Tensor(bool value) => new Literal(value);

    public static implicit operator Tensor(sbyte value) => new Literal(value);

    public static implicit operator Tensor(byte value) => new Literal(value);

    public static implicit operator Tensor(short value) => new Literal(value);

    public static implicit operator Tensor(ushort value) => new Literal(value);

    public static implicit operator Tensor(int value) => new Literal(value);

    public static implicit operator Tensor(uint value) => new Literal(value);

    public static implicit operator Tensor(long value) => new Literal(value);

    public static implicit operator Tensor(ulong value) => new Literal(value);

    public static implicit operator Tensor(Half value) => new Literal(value);

    public static implicit operator Tensor(float value) => new Literal(value);

    public static implicit operator Tensor(double value) => new Literal(value);

    public static implicit operator Tensor(Complex value) => new Literal(value);

    public static implicit operator Tensor(string value) => new Literal(value);
}
