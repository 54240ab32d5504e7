# Makes one program of the guide's C# blocks, and lists what it should print: the comments on its WriteLine calls.
# Each block gets braces and a graph of its own. Directives go first, and types last, as the language requires.
/^```csharp$/ { inside = 1; in_type = 0; body = body "using (new Graph().AsDefault()) {\n"; next }
/^```$/ && inside { inside = 0; body = body "}\n"; next }
!inside { next }
/^using (static )?[A-Za-z.]+;$/ { directives = directives $0 "\n"; next }
/^(\[|class )/ { in_type = 1 }
{ line = "#line " FNR " \"" FILENAME "\"\n" $0 "\n" }
in_type { types = types line; next }
{ body = body line }
/Console\.WriteLine/ { sub(/.* \/\/ /, ""); print > (folder "/expected.txt") }
END { printf "%s%s%s", directives, body, types > (folder "/Program.cs") }
