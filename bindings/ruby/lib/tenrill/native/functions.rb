# frozen_string_literal: true

module Tenrill
  # The calls that the gem uses; tenrill.h has their contracts. Those that are `blocking` release the GVL.
  module Native
    typedef Port.by_value, :output
    typedef Text, :text

    function :TNR_Version, [], :text
    function :TF_NewStatus, [], :pointer
    function :TF_SetStatus, %i[pointer int string]
    function :TF_GetCode, %i[pointer], :int
    function :TF_Message, %i[pointer], :text
    function :TF_NewBuffer, [], :pointer
    function :TF_NewBufferFromString, %i[buffer_in size_t], :pointer
    function :TF_DeleteBuffer, %i[pointer]
    function :TNR_ProtoToJson, %i[string buffer_in size_t status], :pointer
    function :TNR_ProtoFromJson, %i[string string status], :pointer

    function :TF_AllocateTensor, %i[int buffer_in int size_t], :pointer
    function :TF_DeleteTensor, %i[pointer]
    function :TF_TensorType, %i[pointer], :int
    function :TF_NumDims, %i[pointer], :int
    function :TF_Dim, %i[pointer int], :int64
    function :TF_TensorData, %i[pointer], :pointer
    function :TF_TensorByteSize, %i[pointer], :size_t
    function :TF_TensorElementCount, %i[pointer], :int64
    function :TF_StringAssignView, %i[pointer pointer size_t]
    function :TF_StringGetDataPointer, %i[pointer], :pointer
    function :TF_StringGetSize, %i[pointer], :size_t

    function :TF_NewGraph, [], :pointer
    function :TF_DeleteGraph, %i[pointer]
    function :TF_GraphOperationByName, %i[pointer string], :pointer
    function :TF_GraphNextOperation, %i[pointer pointer], :pointer
    function :TF_GraphGetOpDef, %i[pointer string pointer status]
    function :TF_GraphGetTensorNumDims, %i[pointer output status], :int
    function :TF_GraphGetTensorShape, %i[pointer output pointer int status]
    function :TF_GraphToGraphDef, %i[pointer pointer status]
    function :TF_NewImportGraphDefOptions, [], :pointer
    function :TF_DeleteImportGraphDefOptions, %i[pointer]
    function :TF_ImportGraphDefOptionsSetPrefix, %i[pointer string]
    function :TF_GraphImportGraphDef, %i[pointer pointer pointer status]

    function :TNR_PushNameScope, %i[string string status], :uint64
    function :TNR_PopNameScope, %i[uint64 status]
    function :TNR_GraphNameScope, %i[pointer status], :pointer
    function :TNR_SetSource, %i[string int]
    function :TNR_NewOperation, %i[pointer string string], :pointer
    function :TF_SetDevice, %i[pointer string]
    function :TF_AddInput, %i[pointer output]
    function :TF_AddInputList, %i[pointer buffer_in int]
    function :TF_AddControlInput, %i[pointer pointer]
    function :TF_SetAttrValueProto, %i[pointer string buffer_in size_t status]
    function :TF_SetAttrTensor, %i[pointer string pointer status]
    function :TF_FinishOperation, %i[pointer status], :pointer

    function :TF_OperationName, %i[pointer], :text
    function :TF_OperationOpType, %i[pointer], :text
    function :TF_OperationDevice, %i[pointer], :text
    function :TNR_OperationSource, %i[pointer], :text
    function :TF_OperationNumInputs, %i[pointer], :int
    function :TF_OperationAllInputs, %i[pointer pointer int]
    function :TF_OperationNumOutputs, %i[pointer], :int
    function :TF_OperationOutputListLength, %i[pointer string status], :int
    function :TF_OperationOutputType, %i[output], :int
    function :TF_OperationOutputConsumers, %i[output pointer int], :int
    function :TF_OperationGetAttrTensor, %i[pointer string pointer status]
    function :TNR_OutputFormula, %i[output bool int status], :pointer
    function :TNR_WatchOutput, %i[output pointer pointer status]

    function :TNR_AddVariable, %i[pointer string output bool status], Variable.by_value
    function :TNR_AddInitializer, %i[pointer status], :pointer
    function :TNR_GraphTrainableVariables, %i[pointer pointer int], :int
    function :TF_AddGradients, %i[pointer buffer_in int buffer_in int buffer_in status pointer]
    function :TNR_NewOptimizer, %i[string status], :pointer
    function :TNR_DeleteOptimizer, %i[pointer]
    function :TNR_OptimizerSet, %i[pointer string double status]
    function :TNR_OptimizerSetTensor, %i[pointer string output status]
    function :TNR_AddTrainingStep, %i[pointer string pointer output buffer_in int status], TrainingStep.by_value

    function :TF_NewSessionOptions, [], :pointer
    function :TF_DeleteSessionOptions, %i[pointer]
    function :TF_SetConfig, %i[pointer buffer_in size_t status]
    function :TF_NewSession, %i[pointer pointer status], :pointer
    function :TF_CloseSession, %i[pointer status]
    function :TF_DeleteSession, %i[pointer status]
    function :TF_SessionRun,
             %i[pointer pointer buffer_in buffer_in int buffer_in pointer int buffer_in int pointer status],
             blocking: true
    function :TF_LoadSessionFromSavedModel, %i[pointer pointer string pointer int pointer pointer status], :pointer,
             blocking: true
    function :TNR_SessionSaveModel, %i[pointer string pointer status], blocking: true
    function :TNR_SessionSaveCheckpoint, %i[pointer string status], blocking: true
    function :TNR_SessionRestoreCheckpoint, %i[pointer string status], blocking: true
    function :TNR_SessionSignatureKey, %i[pointer int], :text
    function :TNR_SessionSignatureInputs, %i[pointer string pointer int status], :int
    function :TNR_SessionSignatureOutputs, %i[pointer string pointer int status], :int
  end

  # Eager execution.
  module Native
    function :TFE_NewContextOptions, [], :pointer
    function :TFE_DeleteContextOptions, %i[pointer]
    function :TFE_NewContext, %i[pointer status], :pointer
    function :TFE_NewOp, %i[pointer string status], :pointer
    function :TFE_DeleteOp, %i[pointer]
    function :TFE_OpAddInput, %i[pointer pointer status]
    function :TFE_OpAddInputList, %i[pointer buffer_in int status]
    function :TFE_OpSetAttrValueProto, %i[pointer string buffer_in size_t status]
    function :TFE_OpSetAttrTensor, %i[pointer string pointer status]
    function :TFE_OpGetOutputLength, %i[pointer string status], :int
    function :TFE_Execute, %i[pointer pointer pointer status], blocking: true
    function :TFE_NewTensorHandle, %i[pointer status], :pointer
    function :TFE_DeleteTensorHandle, %i[pointer]
    function :TFE_TensorHandleDataType, %i[pointer], :int
    function :TFE_TensorHandleNumDims, %i[pointer status], :int
    function :TFE_TensorHandleNumElements, %i[pointer status], :int64
    function :TFE_TensorHandleDim, %i[pointer int status], :int64
    function :TFE_TensorHandleDeviceName, %i[pointer status], :text
    function :TFE_TensorHandleResolve, %i[pointer status], :pointer
    function :TNR_NewGradientTape, %i[pointer bool status], :pointer
    function :TNR_DeleteGradientTape, %i[pointer]
    function :TNR_GradientTapeWatch, %i[pointer pointer status]
    function :TNR_GradientTapeSetRecording, %i[pointer bool status]
    function :TNR_GradientTapeGradients, %i[pointer buffer_in int buffer_in int buffer_in pointer status],
             blocking: true
  end
end
