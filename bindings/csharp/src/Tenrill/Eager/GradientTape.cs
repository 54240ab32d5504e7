namespace Tenrill;

/// <summary>
/// Records the eager ops that the thread which made it runs on what it watches, to differentiate them. Tapes nest, for
/// higher orders.
/// </summary>
/// <param name="persistent">Whether it can give gradients more than once.</param>
public sealed class GradientTape(bool persistent = false) : IDisposable
{
    private readonly TapeHandle handle = Native.TNR_NewGradientTape(Eager.Context, persistent);
    private int pauses;

    /// <summary>Watches values and variables from now on. A tape watches nothing by itself.</summary>
    public void Watch(params Tensor[] sources)
    {
        using var lease = new Lease();
        foreach (var source in LendSources(sources, lease))
            Native.TNR_GradientTapeWatch(handle, source);
    }

    /// <summary>Records nothing until the result is disposed. What is computed meanwhile is a constant.</summary>
    public IDisposable Pause()
    {
        Native.TNR_GradientTapeSetRecording(handle, false);
        pauses++;
        return new Scope(() =>
        {
            if (--pauses == 0 && !handle.IsClosed)
                Native.TNR_GradientTapeSetRecording(handle, true);
        });
    }

    /// <summary>The derivative of the sum of <paramref name="target"/> by <paramref name="source"/>.</summary>
    /// <exception cref="InvalidOperationException">No gradient arrives.</exception>
    public Tensor Gradient(Tensor target, Tensor source) => Gradients(target, [source])[0]
        ?? throw new InvalidOperationException("No gradient reaches the source. Was it watched before it was used?");

    /// <summary>
    /// The derivative of the sum of <paramref name="target"/> by each source, or null where none arrives.
    /// <paramref name="upstream"/> is the target's own gradient.
    /// </summary>
    public Tensor?[] Gradients(Tensor target, Tensor[] sources, Tensor? upstream = null)
    {
        ArgumentNullException.ThrowIfNull(target);
        using var lease = new Lease();
        var handles = LendSources(sources, lease);
        nint[] targets = [target.LendHandle(lease, null)], seeds = [upstream?.LendHandle(lease, target.DataType) ?? 0];
        var gradients = new nint[handles.Length];
        Native.TNR_GradientTapeGradients(handle, targets, 1, handles, handles.Length, seeds, gradients);
        return Array.ConvertAll(gradients, gradient => gradient == 0 ? null : ValueTensor.OfEagerHandle(gradient));
    }

    /// <summary>Stops recording, and frees the record.</summary>
    public void Dispose() => handle.Dispose();

    private static nint[] LendSources(Tensor[] sources, Lease lease)
    {
        var handles = new nint[Guard.NoNulls(sources).Length];
        for (var index = 0; index < handles.Length; index++)
        {
            handles[index] = sources[index] is Literal
                ? throw new ArgumentException("A literal is a new value at each use. Watch an Ops.Constant of it.")
                : sources[index].Source.LendHandle(lease, null);
        }
        return handles;
    }
}
