using System.Numerics;
using System.Text;

namespace Tenrill;

/// <summary>How the elements of one data type pass between .NET's arrays and a tensor's memory.</summary>
internal abstract unsafe class ElementType(DataType dataType, Type managedType, int size)
{
    // From narrow to wide. Where two share a .NET type, that type stands for the later one.
    private static readonly ElementType[] All =
    [
        new Plain<bool>(DataType.Bool),
        new Number<sbyte>(DataType.Int8),
        new Number<byte>(DataType.UInt8),
        new Number<short>(DataType.Int16),
        new Number<ushort>(DataType.UInt16),
        new Number<int>(DataType.Int32),
        new Number<uint>(DataType.UInt32),
        new Number<long>(DataType.Int64),
        new Number<ulong>(DataType.UInt64),
        new Number<Half>(DataType.Half),
        new BFloat16(),
        new Number<float>(DataType.Float),
        new Number<double>(DataType.Double),
        new Complex64(),
        new Number<Complex>(DataType.Complex128),
        new Strings(),
    ];

    private static readonly Dictionary<DataType, ElementType> ByDataType = All.ToDictionary(type => type.DataType);

    private static readonly Dictionary<Type, ElementType> ByManagedType =
        All.GroupBy(type => type.ManagedType).ToDictionary(group => group.Key, group => group.Last());

    public DataType DataType => dataType;

    public Type ManagedType => managedType;

    /// <summary>The bytes of one element in a tensor.</summary>
    public int Size => size;

    public static ElementType? Find(Type type) => ByManagedType.GetValueOrDefault(type);

    public static ElementType? Find(DataType type) => ByDataType.GetValueOrDefault(type);

    public static ElementType Of(Type type) =>
        Find(type) ?? throw new ArgumentException($"A tensor cannot hold elements of type {type}.");

    public static ElementType Of(DataType type) =>
        Find(type) ?? throw new NotSupportedException($".NET has no values of data type {type}.");

    public static ElementType? Wider(ElementType? left, ElementType? right) =>
        left is null || Array.IndexOf(All, right) > Array.IndexOf(All, left) ? right : left;

    /// <summary>Copies elements into a flat array of <see cref="ManagedType"/>.</summary>
    public abstract Array Read(byte* source, int count);

    /// <summary>Stores an array of <see cref="ManagedType"/>, of any rank, as elements of another type.</summary>
    public void Write(Array source, ElementType targetType, byte* target)
    {
        if (targetType == this)
            Copy(source, target);
        else
            Convert(source, targetType, target);
    }

    protected virtual void Copy(Array source, byte* target) => throw new NotSupportedException();

    protected virtual void Convert(Array source, ElementType targetType, byte* target) =>
        throw Mismatch(ManagedType, targetType);

    protected virtual void Accept<T>(ReadOnlySpan<T> source, byte* target) where T : INumberBase<T> =>
        throw Mismatch(typeof(T), this);

    /// <summary>The elements of an array of any rank, in row-major order.</summary>
    public static Span<T> Flat<T>(Array array) =>
        MemoryMarshal.CreateSpan(ref Unsafe.As<byte, T>(ref MemoryMarshal.GetArrayDataReference(array)), array.Length);

    private static ArgumentException Mismatch(Type source, ElementType target) =>
        new($"A {source.Name} cannot be an element of data type {target.DataType}.");

    /// <summary>A floating-point type may round a number. Any other change to it is an error.</summary>
    private TTo Fit<TFrom, TTo>(TFrom value) where TFrom : INumberBase<TFrom> where TTo : INumberBase<TTo>
    {
        var result = TTo.CreateSaturating(value);
        var isInteger = TTo.IsZero(TTo.CreateSaturating(0.5));
        var fits = isInteger
            ? TFrom.IsInteger(value) && Int128.CreateSaturating(value) == Int128.CreateSaturating(result)
            : TFrom.IsFinite(value) == TTo.IsFinite(result);
        var losesImaginaryPart = value is Complex { Imaginary: not 0 };
        return fits && !losesImaginaryPart ? result : throw Misfit(value);
    }

    private OverflowException Misfit(object value) =>
        new(FormattableString.Invariant($"{value} does not fit data type {DataType}."));

    private class Plain<T>(DataType dataType) : ElementType(dataType, typeof(T), sizeof(T)) where T : unmanaged
    {
        public override Array Read(byte* source, int count) => new ReadOnlySpan<T>(source, count).ToArray();

        protected override void Copy(Array source, byte* target) =>
            Flat<T>(source).CopyTo(new Span<T>(target, source.Length));
    }

    private sealed class Number<T>(DataType dataType) : Plain<T>(dataType) where T : unmanaged, INumberBase<T>
    {
        protected override void Convert(Array source, ElementType targetType, byte* target) =>
            targetType.Accept<T>(Flat<T>(source), target);

        protected override void Accept<TFrom>(ReadOnlySpan<TFrom> source, byte* target)
        {
            for (var index = 0; index < source.Length; index++)
                ((T*)target)[index] = Fit<TFrom, T>(source[index]);
        }
    }

    /// <summary>The upper half of a float, rounded to even.</summary>
    private sealed class BFloat16() : ElementType(DataType.BFloat16, typeof(float), sizeof(ushort))
    {
        public override Array Read(byte* source, int count) =>
            Array.ConvertAll(new ReadOnlySpan<ushort>(source, count).ToArray(), Widen);

        protected override void Accept<T>(ReadOnlySpan<T> source, byte* target)
        {
            for (var index = 0; index < source.Length; index++)
            {
                var value = Fit<T, float>(source[index]);
                var bits = BitConverter.SingleToUInt32Bits(float.IsNaN(value) ? float.NaN : value);
                var rounded = (ushort)((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
                var fits = float.IsFinite(value) == float.IsFinite(Widen(rounded));
                ((ushort*)target)[index] = fits ? rounded : throw Misfit(value);
            }
        }

        private static float Widen(ushort bits) => BitConverter.Int32BitsToSingle(bits << 16);
    }

    private sealed class Complex64() : ElementType(DataType.Complex64, typeof(Complex), sizeof(Vector2))
    {
        public override Array Read(byte* source, int count) =>
            Array.ConvertAll(new ReadOnlySpan<Vector2>(source, count).ToArray(), pair => new Complex(pair.X, pair.Y));

        protected override void Accept<T>(ReadOnlySpan<T> source, byte* target)
        {
            for (var index = 0; index < source.Length; index++)
            {
                var value = Complex.CreateChecked(source[index]);
                ((Vector2*)target)[index] = new(Fit<double, float>(value.Real), Fit<double, float>(value.Imaginary));
            }
        }
    }

    /// <summary>Strings of bytes, which are text when they are UTF-8.</summary>
    internal sealed class Strings() : ElementType(DataType.String, typeof(string), sizeof(NativeString))
    {
        private static readonly UTF8Encoding Utf8 = new(false, throwOnInvalidBytes: true);

        public static byte[][] ReadBytes(byte* source, int count)
        {
            var strings = new byte[count][];
            for (var index = 0; index < count; index++)
            {
                var item = (NativeString*)source + index;
                var length = checked((int)Native.TF_StringGetSize(item));
                strings[index] = new ReadOnlySpan<byte>(Native.TF_StringGetDataPointer(item), length).ToArray();
            }
            return strings;
        }

        public static void WriteBytes(IEnumerable<byte[]> source, byte* target)
        {
            var item = (NativeString*)target;
            foreach (var bytes in source)
            {
                ArgumentNullException.ThrowIfNull(bytes, "element");
                Native.TF_StringCopy(item++, bytes, (nuint)bytes.Length);
            }
        }

        public override Array Read(byte* source, int count) =>
            Array.ConvertAll(ReadBytes(source, count), Utf8.GetString);

        protected override void Copy(Array source, byte* target) =>
            WriteBytes(source.Cast<string>().Select(Utf8.GetBytes), target);
    }
}
