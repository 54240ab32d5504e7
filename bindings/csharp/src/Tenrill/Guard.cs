namespace Tenrill;

internal static class Guard
{
    public static T[] NoNulls<T>(T[] items, [CallerArgumentExpression(nameof(items))] string? name = null)
    {
        ArgumentNullException.ThrowIfNull(items, name);
        foreach (var item in items)
        {
            if (item is null)
                throw new ArgumentNullException(name, "An item is null.");
        }
        return items;
    }
}
