namespace Tenrill.Tests;

public static class OpTests
{
    public static void OperatorsMeanWhatTheyDoInCSharp()
    {
        Check.Gives(DataType.Int32, "[-3, 3]", () => Constant([-7, 7]) / 2);
        Check.Gives(DataType.Int32, "[-1, 1]", () => Constant([-7, 7]) % 2);
        Check.Gives(DataType.Float, "-2.5", () => -(1 + Constant(2f) * 3 - 2) / 2);
        Check.Gives(DataType.Bool, "[False, True, False]", () => Constant([1, 2, 3]) > 1 & Constant([1, 2, 3]) <= 2);
        Check.Gives(DataType.Bool, "[False, True, False]", () => !(Constant([1, 2, 3]) < 2 | Constant([1, 2, 3]) >= 3));
    }

    public static void LiteralsTakeTheTypeThatIsImplied()
    {
        Check.Gives(DataType.Double, "0.30000000000000004", () => 0.1 + Constant(0.2));
        Check.Gives(DataType.Half, "3", () => Constant((Half)1.5) * 2);
        Check.Gives(DataType.Int64, "[1, 2]", () => ConcatV2([[1], Constant([2L])], 0));
        Check.Gives(DataType.Float, "3.5", () => AddV2(1, 2.5f));
        Check.Gives(DataType.Float, "2", () => Sqrt(4));
        Check.Gives(DataType.Int32, "7", () => Reshape([7], []));
        Check.Gives(DataType.Int32, "[0, 1, 2]", () => Range(0, 3, 1));
        Check.Gives(DataType.Int32, "[0, 1]", () => OneHot(1, 2L, 1, 0));
        Check.Gives(DataType.Double, "1", () => Apply("Identity", [1], [("T", DataType.Double)]).Outputs[0]);
    }

    public static void ListsGoInAndOut()
    {
        Check.Gives(DataType.Int32, "[3, 4]", () => Split(0, [1, 2, 3, 4], 2)[1]);
        Check.Gives(DataType.Int32, "[4, 6]", () => AddN(Split(0, [1, 2, 3, 4], 2)));
        Check.Gives(DataType.String, "b", () => IdentityN([1, "b"])[1]);
        Check.Gives(DataType.Int32, "[1, 2]", () => TopKV2([1f, 9f, 5f], 2).Indices);
        Check.Gives(DataType.Float, "[2]", () => SparseSplit(0, [[0], [3]], [1f, 2f], [4], 2).OutputValues[1]);
    }

    public static void AttributesOfEveryKindArrive()
    {
        Check.Gives(DataType.Int32, "[[11]]", () => MatMul([[1], [2]], [[3], [4]], transposeA: true));
        Check.Gives(DataType.Float, "-0.5", () => LeakyRelu(-2f, alpha: 0.25f));
        Check.Gives(DataType.Float, "-Infinity", () => LeakyRelu(-2f, alpha: float.PositiveInfinity));
        Check.Gives(DataType.String, "a\"é\"b", () => StringJoin(["a", "b"], separator: "\"é\""));
        Check.Gives(DataType.Int32, "[[1]]", () => Squeeze([[[1]]], squeezeDims: [0]));
        Check.Gives(DataType.Int32, "[1]", () => Bucketize([1.5f], boundaries: [1, 2]));
        Check.Gives(DataType.Int32, "[[1]]", () => EnsureShape([[1]], [-1, 1]));
        Check.Gives(DataType.Int64, "2", () => Cast(2.5f, DataType.Int64));
        Check.Gives(DataType.Int32, "0", () => QueueSizeV2(FIFOQueueV2([DataType.Float], shapes: [[2]])));
    }

    public static void TheGeneralCallTakesEverything()
    {
        var (first, x) = (NoOp(), Constant([1]));
        var op = Apply("ConcatV2", [[x, [2]], 0], [("N", 2), ("_note", "kept")], [first], "joined");
        Check.Equal(("joined", "ConcatV2", 3), (op.Name, op.Type, op.Inputs.Count));
        Check.That(op.Inputs[0] == x && op.ControlInputs.Single() == first && op.Graph == Graph.Default);
        Check.That(Graph.Default.Export().AsSpan().IndexOf("kept"u8) > 0);
        Check.Equal("[1, 2]", new Session().Run(op.GetOutputs("output")[0]).ToString());
    }

    public static void MistakesNameTheirCauseAndAddNothing()
    {
        var x = Constant(1f);
        Check.Throws<NotFoundException>("Nonsense", () => Apply("Nonsense", []));
        Check.Throws<ArgumentException>("(x, y)", () => Apply("AddV2", [x]));
        Check.Throws<ArgumentException>("must be a list", () => Apply("AddN", [x]));
        Check.Throws<ArgumentException>("colour", () => Apply("Neg", [x], [("colour", 1)]));
        Check.Throws<ArgumentException>("alpha of LeakyRelu", () => Apply("LeakyRelu", [x], [("alpha", "steep")]));
        Check.Throws<ArgumentException>("axis of Pack", () => Apply("Pack", [[x]], [("axis", ulong.MaxValue)]));
        Check.Throws<InvalidArgumentException>("", () => Shape(x, outType: (DataType)999));
        Check.Throws<ArgumentNullException>("'y'", () => AddV2(x, null!));
        Check.Throws<ArgumentException>("NUL", () => Neg(x, "a\0b"));
        Check.Throws<InvalidArgumentException>("MatMul", () => MatMul(x, x));
        Check.Items([x.Operation], Graph.Default.Operations);
    }

    public static void OpDefsAreRead()
    {
        var concat = Graph.Default.GetOpDef("ConcatV2");
        Check.Items([new("values", null, "T", "N", null), new("axis", null, "Tidx", null, null)], concat.Inputs);
        var axisType = concat.FindAttribute("Tidx")!;
        Check.Items([DataType.Int32, DataType.Int64], axisType.AllowedTypes);
        Check.Equal("DT_INT32", axisType.DefaultValue?.GetProperty("type").GetString());
        Check.That(!concat.IsStateful && Graph.Default.GetOpDef("RandomUniform").IsStateful);
    }

    public static void EveryWrapperMatchesItsDefinition()
    {
        string[] others = ["Apply", "Constant", "ControlDependencies", "Gradient", "Gradients"];
        var wrappers = typeof(Ops).GetMethods().Where(each => each.IsStatic && !others.Contains(each.Name)).ToList();
        Check.That(wrappers.Count > 600);
        foreach (var wrapper in wrappers)
        {
            var inputs = Graph.Default.GetOpDef(wrapper.Name).Inputs;
            Check.Items(
                inputs.Select(input => input.IsList ? typeof(Tensor[]) : typeof(Tensor)),
                wrapper.GetParameters().Take(inputs.Count).Select(parameter => parameter.ParameterType));
        }
    }

    public static void EachStatusCodeHasAnException()
    {
        foreach (var code in Enum.GetValues<StatusCode>().Where(code => code != StatusCode.Ok))
        {
            var type = typeof(TenrillException).Assembly.GetType($"Tenrill.{code}Exception")!;
            Check.Equal(code, ((TenrillException)Activator.CreateInstance(type, "")!).Code);
        }
        using var session = new Session();
        var queue = FIFOQueueV2([DataType.Float]);
        session.Run(QueueCloseV2(queue));
        Check.Throws<OutOfRangeException>("closed", () => session.Run(QueueDequeueV2(queue, [DataType.Float])));
        Check.Throws<FailedPreconditionException>("unset", () => session.Run(new Variable(1, name: "unset")));
    }
}
