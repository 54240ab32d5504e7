namespace Tenrill;

/// <summary>A named way into a SavedModel.</summary>
/// <param name="Inputs">The tensors to feed, by key.</param>
/// <param name="Outputs">The tensors to fetch, by key.</param>
public sealed record Signature(IReadOnlyDictionary<string, Tensor> Inputs, IReadOnlyDictionary<string, Tensor> Outputs)
{
    /// <summary>The key that most loaders look for.</summary>
    public const string DefaultKey = "serving_default";

    /// <summary>A signature from pairs of a key and a tensor.</summary>
    public Signature((string Key, Tensor Tensor)[] inputs, (string Key, Tensor Tensor)[] outputs)
        : this(inputs.ToDictionary(), outputs.ToDictionary())
    {
    }
}
