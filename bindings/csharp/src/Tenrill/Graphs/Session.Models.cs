namespace Tenrill;

// Checkpoints, SavedModels and their signatures.
public sealed partial class Session
{
    private delegate int TensorLister(
        SessionHandle session, string key, Span<NativeSignatureTensor> tensors, int count, Status status = default);

    /// <summary>The signatures that the session was loaded with, by key.</summary>
    public IReadOnlyDictionary<string, Signature> Signatures { get; }

    /// <summary>Loads a SavedModel into a new graph, which is freed with the session.</summary>
    /// <param name="folder">The folder that holds <c>saved_model.pb</c>.</param>
    /// <param name="tags">Which of its graphs to load; <c>serve</c> if null.</param>
    /// <param name="threads">The most threads for one run; 0 means one for each core.</param>
    public static Session LoadModel(string folder, string[]? tags = null, int threads = 0)
    {
        var wanted = tags ?? ["serve"];
        using var graph = new Graph();
        return new(graph, threads, (graph, options) => Native.TF_LoadSessionFromSavedModel(
            options, runOptions: 0, folder, wanted, wanted.Length, graph, metaGraphDef: 0));
    }

    /// <summary>Runs a signature on inputs given by key, and returns all its outputs by key.</summary>
    public IReadOnlyDictionary<string, Tensor> RunSignature(string key, params (string Key, Tensor Value)[] inputs)
    {
        ArgumentNullException.ThrowIfNull(inputs);
        // The library reports a key that is unknown, with those that are known.
        var signature = Signatures.GetValueOrDefault(key);
        using var lease = new Lease();
        var values = new nint[inputs.Length];
        for (var index = 0; index < inputs.Length; index++)
        {
            if (inputs[index] is not ({ } inputKey, { } value))
                throw new ArgumentNullException(nameof(inputs), "An input lacks its key or its value.");
            values[index] = value.LendValue(lease, signature?.Inputs.GetValueOrDefault(inputKey)?.DataType);
        }
        var inputKeys = Array.ConvertAll(inputs, input => input.Key);
        var outputKeys = signature?.Outputs.Keys.ToArray() ?? [];
        var results = new nint[outputKeys.Length];
        Native.TNR_SessionRunSignature(
            Handle, key, inputKeys, values, values.Length, outputKeys, results, results.Length);
        return outputKeys.Zip(results.Select(ValueTensor.OfTensor)).ToDictionary();
    }

    /// <summary>Writes the variables and the optimizers' state, under their operations' names.</summary>
    /// <param name="prefix">What the paths of the checkpoint's files start with.</param>
    public void SaveCheckpoint(string prefix) => Native.TNR_SessionSaveCheckpoint(Handle, prefix);

    /// <summary>Reads a checkpoint. If a variable is missing or does not fit, none changes.</summary>
    public void RestoreCheckpoint(string prefix) => Native.TNR_SessionRestoreCheckpoint(Handle, prefix);

    /// <summary>Writes a SavedModel with one signature, under <see cref="Signature.DefaultKey"/>.</summary>
    public void SaveModel(string folder, Signature signature) =>
        SaveModel(folder, new Dictionary<string, Signature> { [Signature.DefaultKey] = signature });

    /// <summary>Writes a SavedModel, which TensorFlow loads too. A failure leaves what was there before.</summary>
    /// <param name="folder">Where to write it.</param>
    /// <param name="signatures">By key; if null, those that the session was loaded with.</param>
    /// <param name="tags">If null, those that the session was loaded with, or else <c>serve</c>.</param>
    /// <param name="initializer">Runs on loading, after the variables are restored: to fill tables, say.</param>
    /// <param name="kept">Operations to keep although no signature needs them, such as a training step.</param>
    public void SaveModel(
        string folder, IReadOnlyDictionary<string, Signature>? signatures = null, string[]? tags = null,
        Operation? initializer = null, Operation[]? kept = null)
    {
        using var lease = new Lease();
        List<NativeSignature> described = [];
        foreach (var (key, signature) in signatures ?? new Dictionary<string, Signature>())
        {
            ArgumentNullException.ThrowIfNull(signature);
            var (inputs, outputs) = signature;
            described.Add(
                new(lease.Copy(key), Describe(inputs, lease), inputs.Count, Describe(outputs, lease), outputs.Count));
        }
        List<nint> tagTexts = [];
        foreach (var tag in tags ?? [])
            tagTexts.Add(lease.Copy(tag));
        var keptPointers = Guard.NoNulls(kept ?? [], nameof(kept)).Select(each => each.PointerIn(Graph)).ToList();
        var options = new NativeSaveOptions(
            lease.Copy(described), described.Count, lease.Copy(tagTexts), tagTexts.Count,
            initializer?.PointerIn(Graph) ?? 0, lease.Copy(keptPointers), keptPointers.Count);
        Native.TNR_SessionSaveModel(Handle, folder, options);
    }

    private nint Describe(IReadOnlyDictionary<string, Tensor> tensors, Lease lease)
    {
        List<NativeSignatureTensor> described = [];
        foreach (var (key, tensor) in tensors)
        {
            ArgumentNullException.ThrowIfNull(tensor, key);
            described.Add(new(lease.Copy(key), tensor.InGraph.PortIn(Graph)));
        }
        return lease.Copy(described);
    }

    private Dictionary<string, Signature> ReadSignatures()
    {
        Dictionary<string, Signature> signatures = [];
        for (var index = 0; Native.TNR_SessionSignatureKey(handle, index) is { } key; index++)
        {
            signatures[key] = new(
                ReadTensors(Native.TNR_SessionSignatureInputs, key),
                ReadTensors(Native.TNR_SessionSignatureOutputs, key));
        }
        return signatures;
    }

    private Dictionary<string, Tensor> ReadTensors(TensorLister list, string key)
    {
        var tensors = new NativeSignatureTensor[list(handle, key, [], 0)];
        list(handle, key, tensors, tensors.Length);
        return tensors.ToDictionary(
            each => Marshal.PtrToStringUTF8(each.Key)!, Tensor (each) => Graph.TensorAt(each.Output));
    }
}
