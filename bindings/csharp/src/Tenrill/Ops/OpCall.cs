namespace Tenrill;

/// <summary>An op's definition with the inputs and attributes of one use, for a graph or for eager execution.</summary>
internal readonly ref struct OpCall(
    OpDef definition, ReadOnlySpan<Tensor> inputs, ReadOnlySpan<(string Name, object? Value)> attributes)
{
    private readonly ReadOnlySpan<(string Name, object? Value)> attributes = attributes;

    public OpDef Definition { get; } = definition;

    /// <summary>The tensors of each input of the definition.</summary>
    public Tensor[][] Inputs { get; } = Arrange(definition, inputs);

    /// <summary>Checks that each input is one tensor or a list, as the definition says.</summary>
    private static Tensor[][] Arrange(OpDef definition, ReadOnlySpan<Tensor> inputs)
    {
        if (inputs.Length != definition.Inputs.Count)
        {
            var names = string.Join(", ", definition.Inputs.Select(input => input.Name));
            throw new ArgumentException($"{definition.Name} takes the inputs ({names}), but got {inputs.Length}.");
        }
        var arranged = new Tensor[inputs.Length][];
        for (var index = 0; index < inputs.Length; index++)
        {
            var argument = definition.Inputs[index];
            var tensors = !argument.IsList ? [inputs[index]] : (inputs[index] as Literal)?.Items
                ?? throw new ArgumentException($"The input {argument.Name} of {definition.Name} must be a list.");
            arranged[index] = Guard.NoNulls(tensors, argument.Name);
        }
        return arranged;
    }

    /// <summary>The data type that the literals of an input should take, if anything implies one.</summary>
    public DataType? WantedType(int index) => Definition.Inputs[index] switch
    {
        { Type: { } type } => type,
        { TypeAttribute: { } attribute } when Array.Exists(Inputs[index], input => input is Literal) =>
            GivenType(attribute) ?? ImpliedType(attribute),
        _ => null,
    };

    /// <summary>Each attribute that is not null, as an encoded AttrValue or else as a <c>TF_Tensor *</c>.</summary>
    public ReadOnlySpan<(string Name, byte[]? Proto, nint Tensor)> EncodeAttributes(Lease lease)
    {
        List<(string, byte[]?, nint)>? encoded = null;
        foreach (var (name, value) in attributes)
        {
            if (value is null)
                continue;
            var type = Definition.FindAttribute(name)?.Type ?? (name is ['_', ..]
                ? AttributeValue.TypeOf(value)
                : throw new ArgumentException($"{Definition.Name} has no attribute named \"{name}\"."));
            (encoded ??= []).Add(type == "tensor"
                ? (name, null, (value as Tensor ?? new Literal(value)).LendValue(lease, GivenType("dtype")))
                : (name, Encode(name, type, value), 0));
        }
        return CollectionsMarshal.AsSpan(encoded);
    }

    private byte[] Encode(string name, string type, object value)
    {
        try
        {
            return AttributeValue.Encode(type, value);
        }
        catch (Exception error) when (error is ArgumentException or InvalidArgumentException)
        {
            throw new ArgumentException($"The attribute {name} of {Definition.Name} is wrong: {error.Message}", error);
        }
    }

    private DataType? GivenType(string attribute)
    {
        foreach (var (name, value) in attributes)
        {
            if (name == attribute)
                return value as DataType?;
        }
        return null;
    }

    /// <summary>That of another tensor with this attribute, or else the literals' own if the op allows it.</summary>
    private DataType ImpliedType(string attribute)
    {
        ElementType? widest = null;
        for (var index = 0; index < Inputs.Length; index++)
        {
            var argument = Definition.Inputs[index];
            // Definitions do not say what a resource holds, but the ops on variables all use these two names for it.
            if ((argument.Type, attribute) is (DataType.Resource, "T" or "dtype") && Inputs[index] is [Variable held])
                return held.DataType;
            if (argument.TypeAttribute != attribute)
                continue;
            foreach (var input in Inputs[index])
            {
                if (input is not Literal literal)
                    return input.DataType;
                widest = ElementType.Wider(widest, literal.NaturalType);
            }
        }
        var (_, _, defaultValue, allowed) = Definition.FindAttribute(attribute)!;
        DataType? fallback = defaultValue?.GetProperty("type").GetString() is { } name ? OpDef.ParseType(name) : null;
        DataType?[] preferred = [widest?.DataType, fallback, DataType.Float, DataType.Int32];
        return Array.Find(preferred, type => type is { } known && (allowed is [] || allowed.Contains(known)))
            ?? allowed[0];
    }
}
