using Complex = System.Numerics.Complex;

namespace Tenrill.Tests;

public static class TensorTests
{
    public static void ScalarsKeepTheirTypes()
    {
        (Tensor Value, DataType Type, string Text)[] cases =
        [
            (true, DataType.Bool, "True"),
            ((sbyte)-1, DataType.Int8, "-1"),
            ((byte)2, DataType.UInt8, "2"),
            ((short)3, DataType.Int16, "3"),
            ((ushort)4, DataType.UInt16, "4"),
            (5, DataType.Int32, "5"),
            (6u, DataType.UInt32, "6"),
            (long.MinValue, DataType.Int64, "-9223372036854775808"),
            (ulong.MaxValue, DataType.UInt64, "18446744073709551615"),
            ((Half)1.5, DataType.Half, "1.5"),
            (0.1f, DataType.Float, "0.1"),
            (0.1, DataType.Double, "0.1"),
            ("héllo", DataType.String, "héllo"),
            (new Complex(1, 2), DataType.Complex128, "<1; 2>"),
        ];
        foreach (var (value, type, text) in cases)
            Check.Gives(type, text, () => Constant(value));
    }

    public static void ArraysOfEveryLayoutConvert()
    {
        Check.Gives(DataType.Int32, "[[1, 2, 3], [4, 5, 6]]", () => Constant(new[,] { { 1, 2, 3 }, { 4, 5, 6 } }));
        Check.Gives(DataType.Int64, "[[1, 2], [3, 4]]", () => Constant(new long[][] { [1, 2], [3, 4] }));
        Check.Gives(DataType.Int32, "[[[1, 2], [3, 4]]]", () => Constant(new[,] { { new[] { 1, 2 }, [3, 4] } }));
        Check.Gives(DataType.String, "[[a], [b]]", () => Constant(new[,] { { "a" }, { "b" } }));
        Check.Gives(DataType.Bool, "[True, False]", () => Constant(new[] { true, false }));
        Check.Gives(DataType.Half, "[0.5, 2]", () => Constant(new[] { (Half)0.5, (Half)2 }));
        Check.Gives(DataType.Double, "[[1, 2.5]]", () => Constant([[1, 2.5]]));
        Check.Gives(DataType.Float, "[1, 2]", () => Constant(new object[] { 1, 2f }));
        Check.Gives(DataType.Int32, "Int32[2, 0]", () => Constant(new int[2, 0]));
    }

    public static void BadArraysAreRefused()
    {
        Check.Throws<ArgumentException>("ragged", () => Constant(new int[][] { [1, 2], [3] }));
        Check.Throws<ArgumentException>("ragged", () => Constant([[[1], [2]], [[3], 4]]));
        Check.Throws<ArgumentException>("null", () => Constant(new int[]?[] { [1], null }));
        Check.Throws<ArgumentException>("null", () => Constant(new[] { "a", null }));
        Check.Throws<ArgumentException>("Decimal", () => Constant(new[] { 1m }));
        Check.Throws<ArgumentException>("String", () => Constant([1, "a"]));
        Check.Throws<ArgumentException>("Pack", () => Constant([Constant(1)]));
        var endless = new object[1];
        endless[0] = endless;
        Check.Throws<ArgumentException>("holds itself", () => Constant(endless));
    }

    public static void AValueThatDoesNotFitIsRefused()
    {
        (Tensor Value, DataType Type)[] cases =
        [
            (256, DataType.UInt8),
            (-1, DataType.UInt64),
            (1L << 31, DataType.Int32),
            (1.5, DataType.Int32),
            (double.NaN, DataType.Int64),
            (9223372036854775808.0, DataType.Int64),
            (1e39, DataType.Float),
            (70000, DataType.Half),
            (float.MaxValue, DataType.BFloat16),
            (Complex.ImaginaryOne, DataType.Double),
            (new Complex(0, 1e39), DataType.Complex64),
            ((Half)200, DataType.Int8),
        ];
        foreach (var (value, type) in cases)
            Check.Throws<OverflowException>($"does not fit data type {type}", () => Constant(value, type));
        Check.Throws<ArgumentException>("Boolean", () => Constant(true, DataType.Int32));
        Check.Throws<ArgumentException>("Bool", () => Constant(1, DataType.Bool));
    }

    public static void AValueThatFitsIsConverted()
    {
        Check.Gives(DataType.UInt8, "[0, 255]", () => Constant([0, 255.0], DataType.UInt8));
        Check.Gives(DataType.Float, "[0.1, NaN, -Infinity]", () => Constant([0.1, 0 / 0.0, -1 / 0.0], DataType.Float));
        Check.Gives(DataType.BFloat16, "[1, 3.140625]", () => Constant([1, Math.PI], DataType.BFloat16));
        Check.Gives(DataType.Complex64, "[<1; 0>, <0; 1>]", () => Constant([1, new Complex(0, 1)], DataType.Complex64));
    }

    public static void ElementsAreReadAsTheirOwnTypeOnly()
    {
        using var value = Tensor.FromSpan<int>([1, 2, 3, 4], [2, 2]);
        Check.Items([1, 2, 3, 4], value.ToArray<int>());
        Check.Equal(3, ((int[,])value.ToRectangularArray<int>())[1, 0]);
        Check.Throws<InvalidCastException>("Int32", () => value.ToArray<float>());
        Check.Throws<InvalidCastException>("Int32", () => value.AsSpan<uint>());
        Check.Throws<InvalidOperationException>("[2, 2]", () => value.ToScalar<int>());
        Check.Throws<InvalidOperationException>("Session.Run", () => Constant(1).ToScalar<int>());
    }

    public static void ShapesMustFit()
    {
        Check.Throws<ArgumentException>("3 elements", () => Tensor.FromSpan<int>([1, 2, 3], [2, 2]));
        Check.Throws<ArgumentException>("not fully known", () => Tensor.Allocate<int>([-1]));
        Check.Throws<ArgumentOutOfRangeException>("-2", () => Tensor.Allocate<int>([-2]));
        Check.Throws<OverflowException>("", () => Tensor.Allocate<int>([1L << 62]));
        Check.Throws<ResourceExhaustedException>("allocated", () => Tensor.Allocate<byte>([1L << 60]));
    }

    public static void ShapesAreValues()
    {
        var shape = Placeholder(DataType.Float, [-1, 4]).Shape;
        Check.That(shape == [-1, 4] && shape != [4] && TensorShape.Unknown != []);
        Check.Equal(("[?, 4]", 4L, (long?)null), (shape.ToString(), shape[^1], shape.ElementCount));
        Check.Equal(TensorShape.Unknown, Placeholder(DataType.Float).Shape);
    }

    public static void StringsHoldAnyBytes()
    {
        byte[][] strings = [[0xFF, 0], [], [.. Enumerable.Repeat((byte)'x', 1000)]];
        using var session = new Session();
        var x = Placeholder(DataType.String);
        Tensor fetched;
        using (var value = Tensor.FromByteStrings(strings))
            fetched = session.Run(Identity(x), (x, value));
        Check.Items(strings.Select(Convert.ToHexString), fetched.ToArray<byte[]>().Select(Convert.ToHexString));
        Check.Throws<ArgumentException>("FF", () => fetched.ToArray<string>());
    }

    public static void SpansAreTheTensorsOwnMemory()
    {
        var x = Placeholder(DataType.Float);
        var y = x * x;
        using var session = new Session();
        using var input = Tensor.Allocate<float>([2]);
        var span = input.AsWritableSpan<float>();
        foreach (var value in new[] { 2f, 3f })
        {
            span.Fill(value);
            using var output = session.Run(y, (x, input));
            Check.Items([value * value, value * value], output.AsSpan<float>().ToArray());
            Check.That(output.AsSpan<float>() == output.AsSpan<float>());
        }
    }

    public static void WhatEagerOpsShareCannotBeWritten()
    {
        using var eager = Eager.Begin();
        using var input = Tensor.FromSpan<float>([1]);
        using var output = -input;
        Check.Equal(-1, output.AsSpan<float>()[0]);
        Check.Throws<InvalidOperationException>("eager", () => input.AsWritableSpan<float>());
        Check.Throws<InvalidOperationException>("eager", () => output.AsWritableSpan<float>());
    }

    public static void ATensorEnumeratesItsRows()
    {
        using var eager = Eager.Begin();
        List<string> rows = [];
        foreach (var row in Constant([[1, 2], [3, 4]]))
            rows.Add(row.ToString());
        Check.Items(["[1, 2]", "[3, 4]"], rows);
        Check.Throws<InvalidOperationException>("first axis", () => Constant(1).GetEnumerator());
    }
}
