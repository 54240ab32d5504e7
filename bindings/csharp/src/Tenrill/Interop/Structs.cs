namespace Tenrill.Interop;

/// <summary><c>TF_Output</c>, or <c>TF_Input</c>.</summary>
internal readonly record struct Port(nint Operation, int Index);

/// <summary><c>TNR_Variable</c>.</summary>
internal readonly record struct NativeVariable(Port Handle, Port Value, nint Initializer);

/// <summary><c>TNR_TrainingStep</c>.</summary>
internal readonly record struct NativeTrainingStep(nint Step, nint Initializer);

/// <summary><c>TNR_SignatureTensor</c>.</summary>
internal readonly record struct NativeSignatureTensor(nint Key, Port Output);

/// <summary><c>TNR_Signature</c>.</summary>
internal readonly record struct NativeSignature(nint Key, nint Inputs, int InputCount, nint Outputs, int OutputCount);

/// <summary><c>TNR_SaveOptions</c>.</summary>
internal readonly record struct NativeSaveOptions(
    nint Signatures, int SignatureCount, nint Tags, int TagCount, nint Initializer, nint Kept, int KeptCount);

/// <summary><c>TF_Buffer</c>.</summary>
internal unsafe struct NativeBuffer(byte* data, nuint length)
{
    public byte* Data = data;
    public nuint Length = length;
    public nint Deallocator = 0;
}

/// <summary><c>TF_TString</c>, which only the library looks into.</summary>
[StructLayout(LayoutKind.Sequential, Size = 24)]
internal struct NativeString;
