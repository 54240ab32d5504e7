namespace Tenrill.Interop;

/// <summary>
/// Keeps handles alive while their raw pointers are in use. One that is disposed meanwhile, by any thread, is freed
/// when the lease ends. A thread's leases nest, and so share one stack.
/// </summary>
internal readonly ref struct Lease
{
    [ThreadStatic]
    private static Stack<SafeHandle>? threadHandles;

    private readonly Stack<SafeHandle> handles;
    private readonly int start;

    public Lease()
    {
        handles = threadHandles ??= [];
        start = handles.Count;
    }

    public nint Hold(SafeHandle handle)
    {
        var added = false;
        handle.DangerousAddRef(ref added);
        handles.Push(handle);
        return handle.DangerousGetHandle();
    }

    /// <summary>Holds a handle that nothing else needs, and frees it when the lease ends.</summary>
    public nint Own(SafeHandle handle)
    {
        using (handle)
            return Hold(handle);
    }

    public nint Copy(string text) => Own(new MemoryHandle(Text.In.ConvertToUnmanaged(text)));

    public unsafe nint Copy<T>(List<T> items) where T : unmanaged
    {
        var copy = Own(new MemoryHandle(Marshal.AllocCoTaskMem(checked(items.Count * sizeof(T)))));
        items.CopyTo(new Span<T>((T*)copy, items.Count));
        return copy;
    }

    public void Dispose()
    {
        while (handles.Count > start)
            handles.Pop().DangerousRelease();
    }
}
