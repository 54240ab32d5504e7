namespace Tenrill.Interop;

/// <summary>The calls of tenrill.h, which has their contracts.</summary>
internal static unsafe partial class Native
{
    private const string Library = "tenrill";

    // Statuses, buffers and messages.

    [LibraryImport(Library)]
    public static partial StatusHandle TF_NewStatus();

    [LibraryImport(Library)]
    public static partial void TF_DeleteStatus(nint status);

    [LibraryImport(Library)]
    public static partial StatusCode TF_GetCode(nint status);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial string TF_Message(nint status);

    [LibraryImport(Library)]
    public static partial BufferHandle TF_NewBuffer();

    [LibraryImport(Library)]
    public static partial void TF_DeleteBuffer(nint buffer);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial BufferHandle TNR_ProtoToJson(
        string type, byte[] proto, nuint length, Status status = default);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial BufferHandle TNR_ProtoFromJson(string type, string json, Status status = default);

    // Tensors.

    [LibraryImport(Library)]
    public static partial nuint TF_DataTypeSize(DataType type);

    [LibraryImport(Library)]
    public static partial nint TF_AllocateTensor(DataType type, ReadOnlySpan<long> sizes, int rank, nuint bytes);

    [LibraryImport(Library)]
    public static partial void TF_DeleteTensor(nint tensor);

    [LibraryImport(Library)]
    public static partial DataType TF_TensorType(nint tensor);

    [LibraryImport(Library)]
    public static partial int TF_NumDims(nint tensor);

    [LibraryImport(Library)]
    public static partial long TF_Dim(nint tensor, int axis);

    [LibraryImport(Library)]
    public static partial long TF_TensorElementCount(nint tensor);

    [LibraryImport(Library)]
    public static partial nuint TF_TensorByteSize(nint tensor);

    [LibraryImport(Library)]
    public static partial byte* TF_TensorData(nint tensor);

    [LibraryImport(Library)]
    public static partial void TF_StringCopy(NativeString* target, byte[] source, nuint size);

    [LibraryImport(Library)]
    public static partial byte* TF_StringGetDataPointer(NativeString* text);

    [LibraryImport(Library)]
    public static partial nuint TF_StringGetSize(NativeString* text);

    [LibraryImport(Library)]
    public static partial void TF_StringDealloc(NativeString* text);

    // Graphs.

    [LibraryImport(Library)]
    public static partial GraphHandle TF_NewGraph();

    [LibraryImport(Library)]
    public static partial void TF_DeleteGraph(nint graph);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial nint TF_GraphOperationByName(GraphHandle graph, string name);

    [LibraryImport(Library)]
    public static partial nint TF_GraphNextOperation(GraphHandle graph, ref nuint position);

    [LibraryImport(Library)]
    public static partial int TF_GraphGetTensorNumDims(GraphHandle graph, Port output, Status status = default);

    [LibraryImport(Library)]
    public static partial void TF_GraphGetTensorShape(
        GraphHandle graph, Port output, Span<long> sizes, int rank, Status status = default);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial void TF_GraphGetOpDef(
        GraphHandle graph, string type, BufferHandle opDef, Status status = default);

    [LibraryImport(Library)]
    public static partial void TF_GraphToGraphDef(GraphHandle graph, BufferHandle graphDef, Status status = default);

    [LibraryImport(Library)]
    public static partial ImportOptionsHandle TF_NewImportGraphDefOptions();

    [LibraryImport(Library)]
    public static partial void TF_DeleteImportGraphDefOptions(nint options);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial void TF_ImportGraphDefOptionsSetPrefix(ImportOptionsHandle options, string prefix);

    [LibraryImport(Library)]
    public static partial void TF_GraphImportGraphDef(
        GraphHandle graph, in NativeBuffer graphDef, ImportOptionsHandle options, Status status = default);

    // Names and sources.

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial ulong TNR_PushNameScope(string? name, string? defaultName, Status status = default);

    [LibraryImport(Library)]
    public static partial void TNR_PopNameScope(ulong token, Status status = default);

    [LibraryImport(Library)]
    public static partial BufferHandle TNR_GraphNameScope(GraphHandle graph, Status status = default);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial void TNR_SetSource(string file, int line);

    // Making operations.

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial nint TNR_NewOperation(GraphHandle graph, string type, string? name);

    [LibraryImport(Library)]
    public static partial void TF_AddInput(nint description, Port input);

    [LibraryImport(Library)]
    public static partial void TF_AddInputList(nint description, Port[] inputs, int count);

    [LibraryImport(Library)]
    public static partial void TF_AddControlInput(nint description, nint operation);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial void TF_SetAttrValueProto(
        nint description, string name, byte[] proto, nuint length, Status status = default);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial void TF_SetAttrTensor(nint description, string name, nint tensor, Status status = default);

    [LibraryImport(Library)]
    public static partial nint TF_FinishOperation(nint description, Status status = default);

    [LibraryImport(Library)]
    public static partial void TNR_AbortOperation(nint description);

    // Reading operations.

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial string TF_OperationName(nint operation);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial string TF_OperationOpType(nint operation);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial string TNR_OperationSource(nint operation);

    [LibraryImport(Library)]
    public static partial int TF_OperationNumInputs(nint operation);

    [LibraryImport(Library)]
    public static partial void TF_OperationAllInputs(nint operation, Span<Port> inputs, int count);

    [LibraryImport(Library)]
    public static partial int TF_OperationNumControlInputs(nint operation);

    [LibraryImport(Library)]
    public static partial int TF_OperationGetControlInputs(nint operation, Span<nint> inputs, int count);

    [LibraryImport(Library)]
    public static partial int TF_OperationNumOutputs(nint operation);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial int TF_OperationOutputListLength(nint operation, string name, Status status = default);

    [LibraryImport(Library)]
    public static partial DataType TF_OperationOutputType(Port output);

    // Training.

    [LibraryImport(Library)]
    public static partial void TF_AddGradients(
        GraphHandle graph, Port[] ys, int yCount, Port[] xs, int xCount, Port[]? upstream, Status status,
        Span<Port> gradients);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial NativeVariable TNR_AddVariable(
        GraphHandle graph, string? name, Port initialValue, [MarshalAs(UnmanagedType.U1)] bool trainable,
        Status status = default);

    [LibraryImport(Library)]
    public static partial nint TNR_AddInitializer(GraphHandle graph, Status status = default);

    [LibraryImport(Library)]
    public static partial int TNR_GraphTrainableVariables(GraphHandle graph, Span<Port> variables, int count);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial OptimizerHandle TNR_NewOptimizer(string kind, Status status = default);

    [LibraryImport(Library)]
    public static partial void TNR_DeleteOptimizer(nint optimizer);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial void TNR_OptimizerSet(
        OptimizerHandle optimizer, string setting, double value, Status status = default);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial void TNR_OptimizerSetTensor(
        OptimizerHandle optimizer, string setting, Port value, Status status = default);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial NativeTrainingStep TNR_AddTrainingStep(
        GraphHandle graph, string? name, OptimizerHandle optimizer, Port loss, Port[]? variables, int count,
        Status status = default);

    // Sessions.

    [LibraryImport(Library)]
    public static partial SessionOptionsHandle TF_NewSessionOptions();

    [LibraryImport(Library)]
    public static partial void TF_DeleteSessionOptions(nint options);

    [LibraryImport(Library)]
    public static partial void TNR_SetThreadCount(SessionOptionsHandle options, int threads, Status status = default);

    [LibraryImport(Library)]
    public static partial SessionHandle TF_NewSession(
        GraphHandle graph, SessionOptionsHandle options, Status status = default);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial SessionHandle TF_LoadSessionFromSavedModel(
        SessionOptionsHandle options, nint runOptions, string folder, string[] tags, int tagCount, GraphHandle graph,
        nint metaGraphDef, Status status = default);

    [LibraryImport(Library)]
    public static partial void TF_CloseSession(SessionHandle session, Status status = default);

    [LibraryImport(Library)]
    public static partial void TF_DeleteSession(nint session, nint status);

    [LibraryImport(Library)]
    public static partial void TF_SessionRun(
        SessionHandle session, nint runOptions, ReadOnlySpan<Port> inputs, ReadOnlySpan<nint> inputValues,
        int inputCount, ReadOnlySpan<Port> outputs, Span<nint> outputValues, int outputCount,
        ReadOnlySpan<nint> targets, int targetCount, nint runMetadata, Status status = default);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial string? TNR_SessionSignatureKey(SessionHandle session, int index);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial int TNR_SessionSignatureInputs(
        SessionHandle session, string key, Span<NativeSignatureTensor> inputs, int count, Status status = default);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial int TNR_SessionSignatureOutputs(
        SessionHandle session, string key, Span<NativeSignatureTensor> outputs, int count, Status status = default);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial void TNR_SessionRunSignature(
        SessionHandle session, string key, string[] inputKeys, nint[] inputValues, int inputCount, string[] outputKeys,
        Span<nint> outputValues, int outputCount, Status status = default);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial void TNR_SessionSaveCheckpoint(SessionHandle session, string prefix, Status status = default);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial void TNR_SessionRestoreCheckpoint(
        SessionHandle session, string prefix, Status status = default);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial void TNR_SessionSaveModel(
        SessionHandle session, string folder, in NativeSaveOptions options, Status status = default);

    // Eager execution.

    [LibraryImport(Library)]
    public static partial ContextOptionsHandle TFE_NewContextOptions();

    [LibraryImport(Library)]
    public static partial void TFE_DeleteContextOptions(nint options);

    [LibraryImport(Library)]
    public static partial nint TFE_NewContext(ContextOptionsHandle options, Status status = default);

    [LibraryImport(Library)]
    public static partial nint TFE_NewTensorHandle(nint tensor, Status status = default);

    [LibraryImport(Library)]
    public static partial void TFE_DeleteTensorHandle(nint handle);

    [LibraryImport(Library)]
    public static partial DataType TFE_TensorHandleDataType(nint handle);

    [LibraryImport(Library)]
    public static partial long TFE_TensorHandleNumElements(nint handle, Status status = default);

    [LibraryImport(Library)]
    public static partial int TFE_TensorHandleNumDims(nint handle, Status status = default);

    [LibraryImport(Library)]
    public static partial long TFE_TensorHandleDim(nint handle, int axis, Status status = default);

    [LibraryImport(Library)]
    public static partial nint TFE_TensorHandleResolve(EagerHandle handle, Status status = default);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial nint TFE_NewOp(nint context, string type, Status status = default);

    [LibraryImport(Library)]
    public static partial void TFE_DeleteOp(nint op);

    [LibraryImport(Library)]
    public static partial void TFE_OpAddInput(nint op, nint input, Status status = default);

    [LibraryImport(Library)]
    public static partial void TFE_OpAddInputList(nint op, nint[] inputs, int count, Status status = default);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial void TFE_OpSetAttrValueProto(
        nint op, string name, byte[] proto, nuint length, Status status = default);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial void TFE_OpSetAttrTensor(nint op, string name, nint tensor, Status status = default);

    [LibraryImport(Library, StringMarshallingCustomType = typeof(Text))]
    public static partial int TFE_OpGetOutputLength(nint op, string name, Status status = default);

    [LibraryImport(Library)]
    public static partial void TFE_Execute(nint op, Span<nint> outputs, ref int count, Status status = default);

    [LibraryImport(Library)]
    public static partial TapeHandle TNR_NewGradientTape(
        nint context, [MarshalAs(UnmanagedType.U1)] bool persistent, Status status = default);

    [LibraryImport(Library)]
    public static partial void TNR_DeleteGradientTape(nint tape);

    [LibraryImport(Library)]
    public static partial void TNR_GradientTapeWatch(TapeHandle tape, nint value, Status status = default);

    [LibraryImport(Library)]
    public static partial void TNR_GradientTapeSetRecording(
        TapeHandle tape, [MarshalAs(UnmanagedType.U1)] bool recording, Status status = default);

    [LibraryImport(Library)]
    public static partial void TNR_GradientTapeGradients(
        TapeHandle tape, nint[] targets, int targetCount, nint[] sources, int sourceCount, nint[]? upstream,
        Span<nint> gradients, Status status = default);
}
