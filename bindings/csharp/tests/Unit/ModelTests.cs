namespace Tenrill.Tests;

public static class ModelTests
{
    public static void ACheckpointRestoresVariables()
    {
        var (weights, prefix) = (new Variable([1, 2]), Files.Fresh());
        using Session first = new(), second = new();
        first.Run(weights.Assign([3, 4]));
        first.SaveCheckpoint(prefix);
        second.RestoreCheckpoint(prefix);
        Check.Equal("[3, 4]", second.Run(weights).ToString());
        Check.Throws<NotFoundException>("missing", () => second.RestoreCheckpoint($"{prefix}missing"));
    }

    public static void SignaturesAreListedAndRunByKey()
    {
        using var session = Session.LoadModel(Files.Model("counter"));
        var input = session.Signatures["scale"].Inputs["x"];
        Check.Equal((DataType.Float, "[?, 2]"), (input.DataType, input.Shape.ToString()));
        session.RunSignature("add", ("step", 1));
        Check.Equal("[[3, 4]]", session.RunSignature("scale", ("x", [[1, 0]]))["output_0"].ToString());
    }

    public static void MistakesNameTheirCause()
    {
        using var session = Session.LoadModel(Files.Model("counter"));
        Check.Throws<NotFoundException>("scale", () => session.RunSignature("absent"));
        Check.Throws<TenrillException>("wrong", () => session.RunSignature("add", ("wrong", 1)));
        Check.Throws<InvalidArgumentException>("step", () => session.RunSignature("add"));
        Check.Throws<NotFoundException>("nowhere", () => Session.LoadModel(Files.Model("nowhere")));
        Check.Throws<NotFoundException>("train", () => Session.LoadModel(Files.Model("counter"), ["train"]));
        Check.Throws<ArgumentException>("NUL", () => session.SaveModel($"{Files.Fresh()}\0"));
    }

    public static void AModelKeepsWhatItIsGiven()
    {
        var (folder, word) = (Files.Fresh(), Placeholder(DataType.String));
        var table = HashTableV2(DataType.String, DataType.Int64);
        var fill = LookupTableImportV2(table, ["a", "b"], [1L, 2L]);
        var offset = new Variable(10L);
        var id = LookupTableFindV2(table, word, -1L) + offset;
        var reset = offset.Assign(0);
        Dictionary<string, Signature> signatures = new()
        {
            ["find"] = new([("word", word)], [("id", id), ("offset", offset)]),
        };
        using var session = new Session();
        session.Run(Graph.Default.AddInitializer());
        session.SaveModel(folder, signatures, ["one", "two"], initializer: fill, kept: [reset]);

        using var loaded = Session.LoadModel(folder, ["one", "two"]);
        var outputs = loaded.RunSignature("find", ("word", ["b", "z"]));
        Check.Equal(("[12, 9]", "10"), (outputs["id"].ToString(), outputs["offset"].ToString()));
        loaded.Run(loaded.Graph.FindOperation("reset")!);
        Check.Equal(1, loaded.RunSignature("find", ("word", "a"))["id"].ToScalar<long>());
    }

    public static void ALoadedModelIsFineTunedAndSavedAgain()
    {
        using var session = Session.LoadModel(Files.Model("counter"));
        var (inputs, outputs) = session.Signatures["scale"];
        var step = Optimizer.Sgd(1).Minimize(outputs["output_0"]);
        session.Run(session.Graph.AddInitializer());
        session.Run(step, (inputs["x"], [[1, 0]]));
        var folder = Files.Fresh();
        session.SaveModel(folder);
        using var loaded = Session.LoadModel(folder);
        Check.Equal("[[1, 2]]", loaded.RunSignature("scale", ("x", [[1, 0]]))["output_0"].ToString());
    }
}
