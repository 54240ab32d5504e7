// Tenrill.Naming COMPILER_FOLDER WORK_FOLDER, which Tenrill.targets runs before the compiler.
using System.Runtime.Loader;
using Tenrill.Naming;

AssemblyLoadContext.Default.Resolving += (context, name) =>
    Path.Combine(args[0], $"{name.Name}.dll") is var path && File.Exists(path)
        ? context.LoadFromAssemblyPath(Path.GetFullPath(path))
        : null;
return Project.Rewrite(args[1]) ? 0 : 1;
