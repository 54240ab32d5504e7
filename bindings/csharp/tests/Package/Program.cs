using Tenrill;
using static Tenrill.Ops;

using var session = Session.LoadModel(args[0]);
var key = session.Signatures[Signature.DefaultKey].Inputs.Keys.Single();
var prediction = session.RunSignature(Signature.DefaultKey, (key, [[0, 1], [1, 1]])).Values.Single();
var named = Model.Twice(Constant(1)).Operation;
Console.WriteLine($"From the package: {prediction}, and {named.Name} at {named.Source}");
return prediction.ToArray<float>() is [> 0.5f, < 0.5f] && named is { Name: "Model.Twice/sum", Source: "Program.cs:18" }
    ? 0
    : 1;

[NameScope]
internal static class Model
{
    public static Tensor Twice(Tensor x)
    {
        var sum = x + x;
        return sum;
    }
}
