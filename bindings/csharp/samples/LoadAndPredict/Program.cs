// LoadAndPredict FOLDER: runs a Keras model of XOR by its signature.
using Tenrill;

using var session = Session.LoadModel(args[0]);
var (key, input) = session.Signatures[Signature.DefaultKey].Inputs.Single();
Console.WriteLine($"The model takes \"{key}\", of {input.DataType}{input.Shape}");

float[][] rows = [[0, 0], [0, 1], [1, 0], [1, 1]];
using var prediction = session.RunSignature(Signature.DefaultKey, (key, rows)).Values.Single();
Console.WriteLine($"It predicts {prediction}");
return prediction.AsSpan<float>() is [< 0.5f, > 0.5f, > 0.5f, < 0.5f] ? 0 : 1;
