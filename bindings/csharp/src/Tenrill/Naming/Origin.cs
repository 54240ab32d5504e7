namespace Tenrill;

/// <summary>The place in the user's code that makes an operation.</summary>
internal readonly record struct Origin(string File, int Line)
{
    /// <summary>Has the thread's next call that adds operations record this place.</summary>
    public void Announce()
    {
        if (!string.IsNullOrEmpty(File))
            Native.TNR_SetSource(File, Line);
    }
}
