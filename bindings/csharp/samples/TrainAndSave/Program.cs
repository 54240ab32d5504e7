// TrainAndSave FOLDER: teaches a small network XOR, saves it as a SavedModel, and loads that again.
using Tenrill;
using static Tenrill.Ops;

float[,] inputs = { { 0, 0 }, { 0, 1 }, { 1, 0 }, { 1, 1 } };
float[,] labels = { { 0 }, { 1 }, { 1 }, { 0 } };

var x = Placeholder(DataType.Float, [-1, 2]);
var hidden = Tanh(new Dense(2, 8).Apply(x));
var probability = Sigmoid(new Dense(8, 1).Apply(hidden));
var loss = Mean(Square(probability - labels), [0, 1]);
var train = Optimizer.Adam(learningRate: 0.05).Minimize(loss);

using var session = new Session();
session.Run(Graph.Default.AddInitializer());
for (var step = 0; step < 300; step++)
    session.Run(train, (x, inputs));
session.SaveModel(args[0], new Signature([("x", x)], [("probability", probability)]));

using var loaded = Session.LoadModel(args[0]);
using var result = loaded.RunSignature(Signature.DefaultKey, ("x", inputs))["probability"];
Console.WriteLine($"Trained {string.Join(", ", Graph.Default.TrainableVariables.Select(variable => variable.Name))}");
Console.WriteLine($"The saved model predicts {result}");
return result.AsSpan<float>() is [< 0.1f, > 0.9f, > 0.9f, < 0.1f] ? 0 : 1;

[NameScope]
internal sealed class Dense
{
    private readonly Variable weights;
    private readonly Variable bias;

    public Dense(int inputs, int outputs)
    {
        weights = new(RandomStandardNormal([inputs, outputs], DataType.Float, seed: inputs));
        bias = new(Fill([outputs], 0f));
    }

    public Tensor Apply(Tensor x) => MatMul(x, weights) + bias;
}
