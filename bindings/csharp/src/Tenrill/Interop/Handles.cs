namespace Tenrill.Interop;

internal abstract class Handle() : SafeHandle(0, ownsHandle: true)
{
    public sealed override bool IsInvalid => handle == 0;

    protected abstract void Delete();

    protected sealed override bool ReleaseHandle()
    {
        Delete();
        return true;
    }
}

/// <summary>A handle to elements. It tells the collector of large ones, so that forgotten tensors go in time.</summary>
internal abstract class ElementsHandle : Handle
{
    private const long LargeBytes = 16 * 1024;

    private long pressure;

    protected void Weigh(long bytes)
    {
        if (bytes >= LargeBytes)
            GC.AddMemoryPressure(pressure = bytes);
    }

    protected override void Delete()
    {
        if (pressure > 0)
            GC.RemoveMemoryPressure(pressure);
    }
}

internal sealed unsafe class TensorHandle : ElementsHandle
{
    private readonly bool ownsStrings;

    public TensorHandle(nint tensor, bool ownsStrings = false)
    {
        SetHandle(tensor);
        this.ownsStrings = ownsStrings;
        Weigh((long)Native.TF_TensorByteSize(tensor));
    }

    protected override void Delete()
    {
        if (ownsStrings)
        {
            var strings = (NativeString*)Native.TF_TensorData(handle);
            for (var index = Native.TF_TensorElementCount(handle) - 1; index >= 0; index--)
                Native.TF_StringDealloc(strings + index);
        }
        Native.TF_DeleteTensor(handle);
        base.Delete();
    }
}

internal sealed class EagerHandle : ElementsHandle
{
    public EagerHandle(nint tensor)
    {
        SetHandle(tensor);
        DataType = Native.TFE_TensorHandleDataType(tensor);
        Weigh(Native.TFE_TensorHandleNumElements(tensor) * (long)Native.TF_DataTypeSize(DataType));
    }

    public DataType DataType { get; }

    protected override void Delete()
    {
        Native.TFE_DeleteTensorHandle(handle);
        base.Delete();
    }
}

internal sealed class SessionHandle : Handle
{
    private GraphHandle? graph;

    /// <summary>Keeps the graph usable for as long as the session is.</summary>
    public void Retain(GraphHandle owner)
    {
        var added = false;
        owner.DangerousAddRef(ref added);
        graph = owner;
    }

    protected override void Delete()
    {
        Native.TF_DeleteSession(handle, status: 0);
        graph?.DangerousRelease();
    }
}

internal sealed unsafe class BufferHandle : Handle
{
    public byte[] ToArray()
    {
        using var lease = new Lease();
        var buffer = (NativeBuffer*)lease.Hold(this);
        return new ReadOnlySpan<byte>(buffer->Data, checked((int)buffer->Length)).ToArray();
    }

    public string ToText() => System.Text.Encoding.UTF8.GetString(ToArray());

    protected override void Delete() => Native.TF_DeleteBuffer(handle);
}

internal sealed class MemoryHandle : Handle
{
    public MemoryHandle(nint memory) => SetHandle(memory);

    protected override void Delete() => Marshal.FreeCoTaskMem(handle);
}

internal sealed class StatusHandle : Handle
{
    protected override void Delete() => Native.TF_DeleteStatus(handle);
}

internal sealed class GraphHandle : Handle
{
    protected override void Delete() => Native.TF_DeleteGraph(handle);
}

internal sealed class ImportOptionsHandle : Handle
{
    protected override void Delete() => Native.TF_DeleteImportGraphDefOptions(handle);
}

internal sealed class SessionOptionsHandle : Handle
{
    protected override void Delete() => Native.TF_DeleteSessionOptions(handle);
}

internal sealed class OptimizerHandle : Handle
{
    protected override void Delete() => Native.TNR_DeleteOptimizer(handle);
}

internal sealed class ContextOptionsHandle : Handle
{
    protected override void Delete() => Native.TFE_DeleteContextOptions(handle);
}

internal sealed class TapeHandle : Handle
{
    protected override void Delete() => Native.TNR_DeleteGradientTape(handle);
}
