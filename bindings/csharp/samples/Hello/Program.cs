// Builds y = x w + 1, and runs it.
using Tenrill;
using static Tenrill.Ops;

var x = Placeholder(DataType.Float, [-1, 2]);
var y = MatMul(x, [[1, -2], [3, 4]]) + 1;

using var session = new Session();
using var result = session.Run(y, (x, [[10, 1]]));
Console.WriteLine($"{y.Name}, from {y.Operation.Source}, is {result}");
return result.AsSpan<float>() is [14, -15] ? 0 : 1;
