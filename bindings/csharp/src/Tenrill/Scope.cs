namespace Tenrill;

/// <summary>For <c>using</c>: ends something, once.</summary>
internal sealed class Scope(Action end) : IDisposable
{
    private Action? end = end;

    public void Dispose() => Interlocked.Exchange(ref end, null)?.Invoke();
}
