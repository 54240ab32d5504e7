// Fits a line to points of y = 3 x + 2, one op at a time.
using Tenrill;
using static Tenrill.Ops;

using var eager = Eager.Begin();
var x = LinSpace(-1f, 1f, 20);
var y = 3 * x + 2;
Variable slope = new(0f), offset = new(0f);

for (var step = 0; step < 100; step++)
{
    using var tape = new GradientTape();
    tape.Watch(slope, offset);
    var loss = Mean(Square(slope * x + offset - y), 0);
    var gradients = tape.Gradients(loss, [slope, offset]);
    slope.AssignSub(0.3 * gradients[0]!);
    offset.AssignSub(0.3 * gradients[1]!);
}

Console.WriteLine($"y = {slope} x + {offset}");
return Math.Abs(slope.ToScalar<float>() - 3) < 1e-3 && Math.Abs(offset.ToScalar<float>() - 2) < 1e-3 ? 0 : 1;
