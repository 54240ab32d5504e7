namespace Tenrill;

/// <summary>
/// A value in the library's memory. Sessions and eager ops have a kind of handle each: the value starts with one of
/// them, and gets the other, which shares its numbers, when that is first needed.
/// </summary>
internal sealed unsafe class ValueTensor : Tensor
{
    private readonly SafeHandle original;
    private TensorHandle? value;
    private EagerHandle? eager;

    private ValueTensor(TensorHandle value)
    {
        original = this.value = value;
        DataType = Native.TF_TensorType(value.DangerousGetHandle());
    }

    private ValueTensor(EagerHandle eager)
    {
        original = this.eager = eager;
        DataType = eager.DataType;
    }

    public override DataType DataType { get; }

    public override TensorShape Shape
    {
        get
        {
            using var lease = new Lease();
            var tensor = lease.Hold(original);
            var sizes = new long[IsEager ? Native.TFE_TensorHandleNumDims(tensor) : Native.TF_NumDims(tensor)];
            for (var axis = 0; axis < sizes.Length; axis++)
                sizes[axis] = IsEager ? Native.TFE_TensorHandleDim(tensor, axis) : Native.TF_Dim(tensor, axis);
            return new(sizes);
        }
    }

    internal override bool IsEager => original is EagerHandle;

    private TensorHandle Value
    {
        get
        {
            if (value is not null)
                return value;
            lock (original)
                return value ??= new(Native.TFE_TensorHandleResolve(eager!));
        }
    }

    /// <summary>Takes over a <c>TF_Tensor *</c>.</summary>
    public static Tensor OfTensor(nint tensor) => new ValueTensor(new TensorHandle(tensor));

    /// <summary>Takes over a <c>TFE_TensorHandle *</c>.</summary>
    public static Tensor OfEagerHandle(nint handle) => new ValueTensor(new EagerHandle(handle));

    /// <summary>A new value. <paramref name="data"/> is valid for as long as the caller keeps that alive.</summary>
    public static ValueTensor Allocate(ElementType type, TensorShape shape, out byte* data)
    {
        var count = shape.ElementCount ?? throw new ArgumentException($"The shape {shape} is not fully known.");
        var bytes = checked((nuint)(count * type.Size));
        var tensor = Native.TF_AllocateTensor(type.DataType, shape.Sizes, shape.Sizes.Length, bytes);
        if (tensor == 0)
            throw new ResourceExhaustedException($"A tensor of {type.DataType}{shape} cannot be allocated.");
        data = Native.TF_TensorData(tensor);
        return new(new TensorHandle(tensor, ownsStrings: type.DataType == DataType.String));
    }

    public override void Dispose()
    {
        lock (original)
        {
            value?.Dispose();
            eager?.Dispose();
        }
    }

    public override string ToString() => original.IsClosed ? $"{DataType} (disposed)" : base.ToString();

    internal override nint LendValue(Lease lease, DataType? wanted) => lease.Hold(Value);

    // A tape knows a value by its handle, so there must be only one.
    internal override nint LendHandle(Lease lease, DataType? wanted)
    {
        if (eager is null)
        {
            lock (original)
                eager ??= new(Native.TFE_NewTensorHandle(LendValue(lease, wanted)));
        }
        return lease.Hold(eager);
    }

    private protected override Span<T> Expose<T>(bool forWriting)
    {
        if (ElementType.Find(typeof(T))?.DataType != DataType)
            throw NotOfType<T>();
        if (forWriting && eager is not null)
            throw new InvalidOperationException("A tensor that eager ops have made or used cannot be written.");
        using var lease = new Lease();
        var tensor = lease.Hold(Value);
        var span = new Span<T>(Native.TF_TensorData(tensor), Count(tensor));
        GC.SuppressFinalize(Value);
        return span;
    }
}
