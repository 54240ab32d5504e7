using System.Runtime.CompilerServices;

namespace Tenrill.Tests;

internal static class Check
{
    public static void That(bool condition, [CallerArgumentExpression(nameof(condition))] string text = "")
    {
        if (!condition)
            throw new CheckException($"{text} is false");
    }

    public static void Equal<T>(T expected, T actual)
    {
        if (!EqualityComparer<T>.Default.Equals(expected, actual))
            throw new CheckException($"expected {expected}, got {actual}");
    }

    public static void Items<T>(IEnumerable<T> expected, IEnumerable<T> actual)
    {
        if (!expected.SequenceEqual(actual))
            throw new CheckException($"expected [{string.Join(", ", expected)}], got [{string.Join(", ", actual)}]");
    }

    /// <summary>Checks the data type and the elements of what an expression gives, in a graph and eagerly.</summary>
    public static void Gives(DataType type, string expected, Func<Tensor> compute)
    {
        using var session = new Session();
        var fetched = session.Run(compute());
        using var eager = Eager.Begin();
        foreach (var value in new[] { fetched, compute() })
            Equal((type, expected), (value.DataType, value.ToString()));
    }

    public static TException Throws<TException>(string inMessage, Action action) where TException : Exception
    {
        try
        {
            action();
        }
        catch (TException error)
        {
            return error.Message.Contains(inMessage) ? error : throw new CheckException($"no {inMessage} in {error}");
        }
        throw new CheckException($"no {typeof(TException).Name} was thrown");
    }

    private sealed class CheckException(string message) : Exception(message);
}

internal static class Files
{
    public static string Repository { get; set; } = "";

    public static DirectoryInfo Scratch { get; } = Directory.CreateTempSubdirectory();

    public static string Model(string name) => Path.Combine(Repository, "tests", "models", name);

    public static string Fresh() => Path.Combine(Scratch.FullName, Path.GetRandomFileName());

    /// <summary>The caller's place, as an operation records it.</summary>
    public static string Here([CallerFilePath] string file = "", [CallerLineNumber] int line = 0) =>
        $"{Path.GetRelativePath(".", file)}:{line}";
}

internal static class Threads
{
    /// <summary>Runs an action on new threads at once, and another on this one meanwhile.</summary>
    public static void Run(int count, Action action, Action? meanwhile = null)
    {
        var tasks = Enumerable.Range(0, count)
            .Select(_ => Task.Factory.StartNew(action, TaskCreationOptions.LongRunning)).ToArray();
        meanwhile?.Invoke();
        Check.That(Task.WaitAll(tasks, TimeSpan.FromMinutes(1)));
    }
}
