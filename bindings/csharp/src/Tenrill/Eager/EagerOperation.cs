namespace Tenrill;

internal sealed class EagerOperation(OpDef definition, int[] outputLengths, Tensor[] outputs) : Operation
{
    public override string Type => definition.Name;

    public override IReadOnlyList<Tensor> Outputs => outputs;

    private protected override OpDef Definition => definition;

    public static EagerOperation Run(OpCall call)
    {
        var op = Native.TFE_NewOp(Eager.Context, call.Definition.Name);
        try
        {
            using var lease = new Lease();
            SetAttributes(op, call, lease);
            AddInputs(op, call, lease);
            return Execute(op, call.Definition);
        }
        finally
        {
            Native.TFE_DeleteOp(op);
        }
    }

    public override string ToString() => Type;

    private protected override int OutputLength(int index) => outputLengths[index];

    private static void SetAttributes(nint op, OpCall call, Lease lease)
    {
        foreach (var (name, proto, tensor) in call.EncodeAttributes(lease))
        {
            if (proto is null)
                Native.TFE_OpSetAttrTensor(op, name, tensor);
            else
                Native.TFE_OpSetAttrValueProto(op, name, proto, (nuint)proto.Length);
        }
    }

    private static void AddInputs(nint op, OpCall call, Lease lease)
    {
        for (var index = 0; index < call.Inputs.Length; index++)
        {
            var (tensors, wanted) = (call.Inputs[index], call.WantedType(index));
            var handles = new nint[tensors.Length];
            for (var item = 0; item < tensors.Length; item++)
                handles[item] = tensors[item].LendHandle(lease, wanted);
            if (call.Definition.Inputs[index].IsList)
                Native.TFE_OpAddInputList(op, handles, handles.Length);
            else
                Native.TFE_OpAddInput(op, handles[0]);
        }
    }

    private static EagerOperation Execute(nint op, OpDef definition)
    {
        var lengths = new int[definition.Outputs.Count];
        for (var index = 0; index < lengths.Length; index++)
        {
            var output = definition.Outputs[index];
            lengths[index] = output.IsList ? Native.TFE_OpGetOutputLength(op, output.Name) : 1;
        }
        var count = lengths.Sum();
        var handles = new nint[count];
        Native.TFE_Execute(op, handles, ref count);
        return new(definition, lengths, Array.ConvertAll(handles, ValueTensor.OfEagerHandle));
    }
}
