namespace Tenrill;

/// <summary>
/// Puts the operations that this thread makes under <c>name/</c>, until it is disposed. Scopes nest, and each gets a
/// name of its own: <c>dense</c>, <c>dense_1</c>. A scope belongs to its thread, so it must not span an <c>await</c>.
/// </summary>
/// <param name="name">One that ends in <c>/</c> re-enters that full scope, and <c>/</c> is the root.</param>
/// <param name="defaultName">For when <paramref name="name"/> is null or empty.</param>
public sealed class NameScope(string? name, string? defaultName = null) : IDisposable
{
    private ulong token = Native.TNR_PushNameScope(name, defaultName);

    /// <summary>Closes the scope.</summary>
    /// <exception cref="FailedPreconditionException">Another thread opened it.</exception>
    public void Dispose()
    {
        if (token != 0)
            Native.TNR_PopNameScope(token);
        token = 0;
    }
}
