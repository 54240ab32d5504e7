using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.Text;

namespace Tenrill.Naming;

internal static class Project
{
    private const string Sha256 = "{8829d00f-11b8-4213-878b-770e8597ac16}";

    /// <summary>
    /// Reads the compiler's arguments from <c>arguments.rsp</c> in a folder, writes a copy there of each source that
    /// changes, and lists what to compile in <c>sources.txt</c>. Returns whether there was no error.
    /// </summary>
    public static bool Rewrite(string folder)
    {
        var compilation = Load(Path.Combine(folder, "arguments.rsp"));
        var rewriters = compilation.SyntaxTrees.AsParallel().AsOrdered()
            .Select(tree => Rewriter.Of(compilation.GetSemanticModel(tree, ignoreAccessibility: true))).ToList();
        var errors = rewriters.SelectMany(rewriter => rewriter.Errors).ToList();
        errors.ForEach(Console.Error.WriteLine);
        if (errors.Count > 0)
            return false;
        var sources = rewriters.Select((rewriter, index) => Save(rewriter, Path.Combine(folder, $"{index}"))).ToList();
        File.WriteAllLines(Path.Combine(folder, "sources.txt"), sources);
        return true;
    }

    private static CSharpCompilation Load(string responseFile)
    {
        var arguments = CSharpCommandLineParser.Default.Parse([$"@{responseFile}"], Environment.CurrentDirectory, null);
        var trees = arguments.SourceFiles.Select(file => file.Path).Distinct().Select(path =>
        {
            using var stream = File.OpenRead(path);
            var text = SourceText.From(stream, checksumAlgorithm: SourceHashAlgorithm.Sha256);
            return CSharpSyntaxTree.ParseText(text, arguments.ParseOptions, path);
        });
        var references = arguments.MetadataReferences.Select(each => MetadataReference.CreateFromFile(each.Reference));
        return CSharpCompilation.Create("Naming", trees, references, arguments.CompilationOptions);
    }

    /// <summary>Returns the path to compile. A copy's header sends errors and debuggers to the original.</summary>
    private static string Save(Rewriter rewriter, string folder)
    {
        var (original, text) = (rewriter.Tree.FilePath, rewriter.Tree.GetText());
        if (rewriter.Changes.Count == 0)
            return original;
        var copy = Path.Combine(Directory.CreateDirectory(folder).FullName, Path.GetFileName(original));
        File.WriteAllText(copy, $"""
            #pragma checksum "{original}" "{Sha256}" "{Convert.ToHexString(text.GetChecksum().AsSpan())}"
            #pragma warning disable IDE0055
            #line 1 "{original}"
            {text.WithChanges(rewriter.Changes)}
            """);
        return copy;
    }
}
