// Unit REPOSITORY [FILTER]: runs each public method of the classes named *Tests, in a default graph of its own.
using System.Reflection;
using Tenrill;
using Tenrill.Tests;

Files.Repository = args[0];
var tests = Assembly.GetExecutingAssembly().GetExportedTypes().Where(type => type.Name.EndsWith("Tests"))
    .SelectMany(type => type.GetMethods(BindingFlags.Public | BindingFlags.Static))
    .Select(method => (Name: $"{method.DeclaringType!.Name}.{method.Name}", Run: method.CreateDelegate<Action>()))
    .Where(test => test.Name.Contains(args.ElementAtOrDefault(1) ?? "")).ToList();

var failures = 0;
foreach (var (name, run) in tests)
{
    using var graph = new Graph();
    using var scope = graph.AsDefault();
    try
    {
        run();
    }
    catch (Exception error)
    {
        failures++;
        Console.WriteLine($"FAILED {name}: {error}");
    }
}
Files.Scratch.Delete(recursive: true);
Console.WriteLine($"{tests.Count - failures} of {tests.Count} tests passed");
return failures == 0 && tests.Count > 0 ? 0 : 1;
