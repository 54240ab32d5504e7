/* Tenrill's C API: TensorFlow's calls, which start with TF_, and its own, which start with TNR_.
 *
 * Deleting NULL does nothing. Any other call with a NULL handle or a bad argument sets its status or, if it has
 * none, returns NULL, 0 or -1. Any handle may be deleted from any thread. A TF_Buffer of text ends in a NUL
 * that its length does not count; delete it with TF_DeleteBuffer. */

#ifndef TENRILL_H
#define TENRILL_H

/* Made by `make generated` from src/capi. Do not edit. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "tenrill/tstring.h"
#include "tenrill/types.h"

/*
 The variables, functions and cached kernels of eager ops. Many threads may use it at once.
 */
typedef struct TFE_Context TFE_Context;

typedef struct TFE_ContextOptions TFE_ContextOptions;

typedef struct TFE_Executor TFE_Executor;

/*
 An op or a function call under construction, for one thread at a time.
 */
typedef struct TFE_Op TFE_Op;

/*
 The shape that a tensor has on its device, which is the shape that it has.
 */
typedef struct TFE_TensorDebugInfo TFE_TensorDebugInfo;

/*
 An input or a result of eager ops. It belongs to no context.
 */
typedef struct TFE_TensorHandle TFE_TensorHandle;

/*
 An ApiDef for each op of a list. Tenrill's own op definitions have no prose.
 */
typedef struct TF_ApiDefMap TF_ApiDefMap;

/*
 Tells the library that an asynchronous kernel has finished.
 */
typedef struct TF_AsyncOpKernelDoneCallback TF_AsyncOpKernelDoneCallback;

/*
 An open checkpoint. Many threads may read it at once.
 */
typedef struct TF_CheckpointReader TF_CheckpointReader;

/*
 Never made: every call on one answers TF_UNIMPLEMENTED.
 */
typedef struct TF_DeprecatedSession TF_DeprecatedSession;

/*
 The devices of a session or a context. There is one, the CPU.
 */
typedef struct TF_DeviceList TF_DeviceList;

/*
 A size, which may be unknown.
 */
typedef struct TF_DimensionHandle TF_DimensionHandle;

/*
 A function's definition. A graph or a context that is given it keeps its own copy.
 */
typedef struct TF_Function TF_Function;

/*
 There are no options: pass NULL.
 */
typedef struct TF_FunctionOptions TF_FunctionOptions;

/*
 A graph of operations. Any thread may use it, and it may grow while sessions run it.
 */
typedef struct TF_Graph TF_Graph;

/*
 How to import a GraphDef. Strings given to it are copied.
 */
typedef struct TF_ImportGraphDefOptions TF_ImportGraphDefOptions;

/*
 What an import was asked to return. Its arrays last until it is deleted.
 */
typedef struct TF_ImportGraphDefResults TF_ImportGraphDefResults;

/*
 A kernel under construction.
 */
typedef struct TF_KernelBuilder TF_KernelBuilder;

/*
 A plug-in. It is never unloaded, as graphs may use its ops.
 */
typedef struct TF_Library TF_Library;

/*
 An op's definition under construction. TF_RegisterOpDefinition reports any mistake made along the way.
 */
typedef struct TF_OpDefinitionBuilder TF_OpDefinitionBuilder;

/*
 The operation that a kernel is being made for.
 */
typedef struct TF_OpKernelConstruction TF_OpKernelConstruction;

/*
 One call of a kernel. The kernel deletes every tensor handle that it gets; an output outlives its handle.
 */
typedef struct TF_OpKernelContext TF_OpKernelContext;

/*
 A node of a graph. It lasts as long as the graph, and is never deleted by itself.
 */
typedef struct TF_Operation TF_Operation;

/*
 An operation under construction. TF_FinishOperation reports any mistake made along the way, and deletes it.
 */
typedef struct TF_OperationDescription TF_OperationDescription;

/*
 Never made: every call on a server answers TF_UNIMPLEMENTED.
 */
typedef struct TF_Server TF_Server;

/*
 A graph's variables and compiled plans. Many threads may run it at once.
 */
typedef struct TF_Session TF_Session;

typedef struct TF_SessionOptions TF_SessionOptions;

/*
 A shape, of which any part may be unknown.
 */
typedef struct TF_ShapeHandle TF_ShapeHandle;

/*
 One operation, as its shape function sees it.
 */
typedef struct TF_ShapeInferenceContext TF_ShapeInferenceContext;

/*
 The outcome of a call: a code, a message and payloads. A call that succeeds resets it.
 */
typedef struct TF_Status TF_Status;

/*
 A row-major array of one dtype. Its memory is the caller's to read and write between calls.
 */
typedef struct TF_Tensor TF_Tensor;

/*
 A record of eager ops, from which their gradients are computed.
 */
typedef struct TNR_GradientTape TNR_GradientTape;

/*
 A kind of optimizer, and its settings. It holds no training state, and may serve many graphs.
 */
typedef struct TNR_Optimizer TNR_Optimizer;

/*
 A run of bytes, usually an encoded protobuf. A buffer that a call fills must be empty beforehand.
 */
typedef struct TF_Buffer {
  const void *data;
  size_t length;
  /*
   If set, TF_DeleteBuffer calls it.
   */
  void (*data_deallocator)(void *data, size_t length);
} TF_Buffer;

/*
 The type of an attribute, and the room that its value needs.
 */
typedef struct TF_AttrMetadata {
  unsigned char is_list;
  /*
   -1 unless this is a list.
   */
  int64_t list_size;
  TF_AttrType type;
  /*
   The bytes of all its strings, or the axes of all its shapes (-1 for one shape of unknown rank).
   */
  int64_t total_size;
} TF_AttrMetadata;

/*
 The numbers of a list input's tensors, from `start` up to `stop`.
 */
typedef struct TF_InputRange_Args {
  size_t struct_size;
  void *priv;
  int start;
  int stop;
  struct TF_Status *status;
} TF_InputRange_Args;

/*
 Has no effect: all memory is the host's.
 */
typedef struct TF_AllocatorAttributes {
  size_t struct_size;
  unsigned char on_host;
} TF_AllocatorAttributes;

/*
 One output of an operation.
 */
typedef struct TF_Output {
  struct TF_Operation *oper;
  int index;
} TF_Output;

/*
 Builds one operation's gradient. `graph` is a scratch graph, which lasts for the call. In it `oper` is a copy of
 the operation, whose inputs, outputs and attributes may be used, and `output_gradients` has a gradient for each of
 its outputs. Add operations to `graph`, and write to `input_gradients` the gradient of each input that has one. A
 status other than TF_OK fails the differentiation. The graph that is being differentiated refuses all calls.
 */
typedef void (*TNR_GradientFunction)(struct TF_Graph *graph,
                                     struct TF_Operation *oper,
                                     const struct TF_Output *output_gradients,
                                     struct TF_Output *input_gradients,
                                     void *user_data,
                                     struct TF_Status *status);

/*
 An input or an output of a signature.
 */
typedef struct TNR_TensorListing {
  const char *key;
  /*
   In the graph, as `operation:index`.
   */
  const char *name;
  TF_DataType dtype;
  /*
   A size of -1 is unknown, and so is a rank of -1.
   */
  const int64_t *dims;
  int num_dims;
} TNR_TensorListing;

/*
 A signature, whose tensors are sorted by key.
 */
typedef struct TNR_SignatureListing {
  const char *key;
  const char *method;
  const struct TNR_TensorListing *inputs;
  int num_inputs;
  const struct TNR_TensorListing *outputs;
  int num_outputs;
} TNR_SignatureListing;

/*
 One set of tags to load a model with, and the signatures that it then has, sorted by key.
 */
typedef struct TNR_MetaGraphListing {
  const char *const *tags;
  int num_tags;
  const struct TNR_SignatureListing *signatures;
  int num_signatures;
} TNR_MetaGraphListing;

/*
 What a SavedModel offers. All that it points to lasts until TNR_DeleteModelListing.
 */
typedef struct TNR_ModelListing {
  const struct TNR_MetaGraphListing *meta_graphs;
  int num_meta_graphs;
} TNR_ModelListing;

/*
 One input of an operation.
 */
typedef struct TF_Input {
  struct TF_Operation *oper;
  int index;
} TF_Input;

/*
 An input or an output of a signature. Ask the graph for its dtype and shape.
 */
typedef struct TNR_SignatureTensor {
  /*
   From a session, it lasts as long as that. A part of a sparse or composite tensor is `key/values`, `key/0` and so on.
   */
  const char *key;
  struct TF_Output output;
} TNR_SignatureTensor;

/*
 A named way into a model that is being saved.
 */
typedef struct TNR_Signature {
  /*
   Most loaders look for "serving_default".
   */
  const char *key;
  const struct TNR_SignatureTensor *inputs;
  int num_inputs;
  const struct TNR_SignatureTensor *outputs;
  int num_outputs;
} TNR_Signature;

/*
 What TNR_SessionSaveModel writes. Start from all zeros.
 */
typedef struct TNR_SaveOptions {
  /*
   If there are none, those that the session was loaded with.
   */
  const struct TNR_Signature *signatures;
  int num_signatures;
  /*
   If there are none, those that the session was loaded with, or else "serve".
   */
  const char *const *tags;
  int num_tags;
  /*
   Runs on loading, after the variables are restored: to fill tables, say. A loaded model's own runs too.
   */
  const struct TF_Operation *initializer;
  /*
   Operations to keep although no signature needs them, such as a training step.
   */
  const struct TF_Operation *const *kept;
  int num_kept;
} TNR_SaveOptions;

/*
 Receives one payload of a status, and the `capture` that was given with it.
 */
typedef void (*TF_PayloadVisitor)(const char *key, const char *value, void *capture);

/*
 A variable's operations; all NULL on failure.
 */
typedef struct TNR_Variable {
  /*
   What TF_AddGradients, TNR_AddTrainingStep and the ops that write a variable take.
   */
  struct TF_Output handle;
  struct TF_Output value;
  /*
   Gives it its initial value.
   */
  struct TF_Operation *initializer;
} TNR_Variable;

/*
 The two operations of a training step; both NULL on failure.
 */
typedef struct TNR_TrainingStep {
  /*
   Run it as a target. A loss that the same run fetches is that from before the step.
   */
  struct TF_Operation *step;
  /*
   Resets the optimizer's state. Run it once before the first step, after the variables have their values.
   */
  struct TF_Operation *initializer;
} TNR_TrainingStep;

/*
 Is shown copies of an operation's inputs and of one output, which last for the call. A variable's handle is shown
 as its value. It may call the library. A status other than TF_OK fails the run.
 */
typedef void (*TNR_Watcher)(struct TF_Tensor *const *inputs,
                            int num_inputs,
                            struct TF_Tensor *value,
                            void *user_data,
                            struct TF_Status *status);

/*
 A loop under construction. Fill in `cond_output`, `body_outputs` and `name`, and change nothing else.
 */
typedef struct TF_WhileParams {
  /*
   The number of loop variables.
   */
  int ninputs;
  struct TF_Graph *cond_graph;
  /*
   The variables, in `cond_graph`.
   */
  const struct TF_Output *cond_inputs;
  /*
   A bool scalar: whether the body runs again.
   */
  struct TF_Output cond_output;
  struct TF_Graph *body_graph;
  /*
   The variables, in `body_graph`.
   */
  const struct TF_Output *body_inputs;
  /*
   The variables' next values.
   */
  struct TF_Output *body_outputs;
  /*
   The loop's name, which must last until TF_FinishWhile returns.
   */
  const char *name;
} TF_WhileParams;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/*
 `op_list_buffer` holds an encoded OpList. NULL on failure.
 */
struct TF_ApiDefMap *TF_NewApiDefMap(struct TF_Buffer *op_list_buffer, struct TF_Status *status);

void TF_DeleteApiDefMap(struct TF_ApiDefMap *apimap);

/*
 Lays an ApiDefs in text form over the map. It must come before the first TF_ApiDefMapGet.
 */
void TF_ApiDefMapPut(struct TF_ApiDefMap *api_def_map, const char *text, size_t text_len, struct TF_Status *status);

/*
 An op's encoded ApiDef, or NULL if the map has none. Delete it with TF_DeleteBuffer.
 */
struct TF_Buffer *TF_ApiDefMapGet(struct TF_ApiDefMap *api_def_map,
                                  const char *name,
                                  size_t name_len,
                                  struct TF_Status *status);

struct TF_AttrMetadata TF_OperationGetAttrMetadata(struct TF_Operation *oper,
                                                   const char *attr_name,
                                                   struct TF_Status *status);

/*
 Writes up to `max_length` bytes, without a NUL.
 */
void TF_OperationGetAttrString(struct TF_Operation *oper,
                               const char *attr_name,
                               void *value,
                               size_t max_length,
                               struct TF_Status *status);

/*
 Copies up to `max_values` strings into `storage`, and points `values` at them.
 */
void TF_OperationGetAttrStringList(struct TF_Operation *oper,
                                   const char *attr_name,
                                   void **values,
                                   size_t *lengths,
                                   int max_values,
                                   void *storage,
                                   size_t storage_size,
                                   struct TF_Status *status);

void TF_OperationGetAttrInt(struct TF_Operation *oper, const char *attr_name, int64_t *value, struct TF_Status *status);

void TF_OperationGetAttrIntList(struct TF_Operation *oper,
                                const char *attr_name,
                                int64_t *values,
                                int max_values,
                                struct TF_Status *status);

void TF_OperationGetAttrFloat(struct TF_Operation *oper, const char *attr_name, float *value, struct TF_Status *status);

void TF_OperationGetAttrFloatList(struct TF_Operation *oper,
                                  const char *attr_name,
                                  float *values,
                                  int max_values,
                                  struct TF_Status *status);

void TF_OperationGetAttrBool(struct TF_Operation *oper,
                             const char *attr_name,
                             unsigned char *value,
                             struct TF_Status *status);

void TF_OperationGetAttrBoolList(struct TF_Operation *oper,
                                 const char *attr_name,
                                 unsigned char *values,
                                 int max_values,
                                 struct TF_Status *status);

void TF_OperationGetAttrType(struct TF_Operation *oper,
                             const char *attr_name,
                             TF_DataType *value,
                             struct TF_Status *status);

void TF_OperationGetAttrTypeList(struct TF_Operation *oper,
                                 const char *attr_name,
                                 TF_DataType *values,
                                 int max_values,
                                 struct TF_Status *status);

/*
 Writes up to `num_dims` sizes, with -1 for unknown ones.
 */
void TF_OperationGetAttrShape(struct TF_Operation *oper,
                              const char *attr_name,
                              int64_t *value,
                              int num_dims,
                              struct TF_Status *status);

/*
 Copies the sizes of up to `num_shapes` shapes into `storage`, and points `dims` at them. An unknown rank is -1.
 */
void TF_OperationGetAttrShapeList(struct TF_Operation *oper,
                                  const char *attr_name,
                                  int64_t **dims,
                                  int *num_dims,
                                  int num_shapes,
                                  int64_t *storage,
                                  int storage_size,
                                  struct TF_Status *status);

void TF_OperationGetAttrTensorShapeProto(struct TF_Operation *oper,
                                         const char *attr_name,
                                         struct TF_Buffer *value,
                                         struct TF_Status *status);

/*
 Writes up to `max_values` new buffers, which the caller deletes.
 */
void TF_OperationGetAttrTensorShapeProtoList(struct TF_Operation *oper,
                                             const char *attr_name,
                                             struct TF_Buffer **values,
                                             int max_values,
                                             struct TF_Status *status);

/*
 Writes a new tensor, which the caller deletes; NULL on failure.
 */
void TF_OperationGetAttrTensor(struct TF_Operation *oper,
                               const char *attr_name,
                               struct TF_Tensor **value,
                               struct TF_Status *status);

/*
 Writes up to `max_values` new tensors, which the caller deletes.
 */
void TF_OperationGetAttrTensorList(struct TF_Operation *oper,
                                   const char *attr_name,
                                   struct TF_Tensor **values,
                                   int max_values,
                                   struct TF_Status *status);

/*
 Encodes the attribute as an AttrValue.
 */
void TF_OperationGetAttrValueProto(struct TF_Operation *oper,
                                   const char *attr_name,
                                   struct TF_Buffer *output_attr_value,
                                   struct TF_Status *status);

int TF_OperationGetNumAttrs(struct TF_Operation *oper);

/*
 The length of the name of attribute number `i`, or -1 if there is none.
 */
int TF_OperationGetAttrNameLength(struct TF_Operation *oper, int i);

/*
 Writes the name of attribute number `i`, without a NUL.
 */
void TF_OperationGetAttrName(struct TF_Operation *oper, int i, char *output, struct TF_Status *status);

/*
 An empty buffer.
 */
struct TF_Buffer *TF_NewBuffer(void);

/*
 A buffer that owns a copy of the bytes.
 */
struct TF_Buffer *TF_NewBufferFromString(const void *proto, size_t proto_len);

void TF_DeleteBuffer(struct TF_Buffer *buffer);

/*
 The buffer's fields, for languages that cannot read a struct through a pointer.
 */
struct TF_Buffer TF_GetBuffer(struct TF_Buffer *buffer);

/*
 `filename` is a checkpoint's prefix, or a pattern for the files of a version 1 checkpoint. NULL on failure.
 */
struct TF_CheckpointReader *TF_NewCheckpointReader(const char *filename, struct TF_Status *status);

void TF_DeleteCheckpointReader(struct TF_CheckpointReader *reader);

int TF_CheckpointReaderHasTensor(struct TF_CheckpointReader *reader, const char *name);

/*
 The name of tensor number `index`, in sorted order; NULL past the last. It lasts as long as the reader.
 */
const char *TF_CheckpointReaderGetVariable(struct TF_CheckpointReader *reader, int index);

/*
 The number of tensors.
 */
int TF_CheckpointReaderSize(struct TF_CheckpointReader *reader);

/*
 0 if there is no such tensor.
 */
TF_DataType TF_CheckpointReaderGetVariableDataType(struct TF_CheckpointReader *reader, const char *name);

/*
 -1 if there is no such tensor.
 */
int TF_CheckpointReaderGetVariableNumDims(struct TF_CheckpointReader *reader, const char *name);

/*
 `num_dims` must be what TF_CheckpointReaderGetVariableNumDims gives.
 */
void TF_CheckpointReaderGetVariableShape(struct TF_CheckpointReader *reader,
                                         const char *name,
                                         int64_t *dims,
                                         int num_dims,
                                         struct TF_Status *status);

/*
 A new tensor, for the caller to delete. NULL on failure.
 */
struct TF_Tensor *TF_CheckpointReaderGetTensor(struct TF_CheckpointReader *reader,
                                               const char *name,
                                               struct TF_Status *status);

/*
 Makes the run that needs this kernel fail with `status`.
 */
void TF_OpKernelConstruction_Failure(struct TF_OpKernelConstruction *ctx, struct TF_Status *status);

/*
 The operation's name.
 */
TF_StringView TF_OpKernelConstruction_GetName(struct TF_OpKernelConstruction *ctx);

/*
 An encoded NodeDef with the operation's name, type and attributes. Delete it with TF_DeleteBuffer.
 */
struct TF_Buffer *TF_OpKernelConstruction_GetNodeDef(struct TF_OpKernelConstruction *ctx, struct TF_Status *status);

bool TF_OpKernelConstruction_HasAttr(struct TF_OpKernelConstruction *ctx,
                                     const char *attr_name,
                                     struct TF_Status *status);

/*
 As the fields of these names in TF_AttrMetadata.
 */
void TF_OpKernelConstruction_GetAttrSize(struct TF_OpKernelConstruction *ctx,
                                         const char *attr_name,
                                         int32_t *list_size,
                                         int32_t *total_size,
                                         struct TF_Status *status);

void TF_OpKernelConstruction_GetAttrType(struct TF_OpKernelConstruction *ctx,
                                         const char *attr_name,
                                         TF_DataType *val,
                                         struct TF_Status *status);

void TF_OpKernelConstruction_GetAttrTypeList(struct TF_OpKernelConstruction *ctx,
                                             const char *attr_name,
                                             TF_DataType *vals,
                                             int max_vals,
                                             struct TF_Status *status);

void TF_OpKernelConstruction_GetAttrInt32(struct TF_OpKernelConstruction *ctx,
                                          const char *attr_name,
                                          int32_t *val,
                                          struct TF_Status *status);

void TF_OpKernelConstruction_GetAttrInt32List(struct TF_OpKernelConstruction *ctx,
                                              const char *attr_name,
                                              int32_t *vals,
                                              int max_vals,
                                              struct TF_Status *status);

void TF_OpKernelConstruction_GetAttrInt64(struct TF_OpKernelConstruction *ctx,
                                          const char *attr_name,
                                          int64_t *val,
                                          struct TF_Status *status);

void TF_OpKernelConstruction_GetAttrInt64List(struct TF_OpKernelConstruction *ctx,
                                              const char *attr_name,
                                              int64_t *vals,
                                              int max_vals,
                                              struct TF_Status *status);

void TF_OpKernelConstruction_GetAttrFloat(struct TF_OpKernelConstruction *ctx,
                                          const char *attr_name,
                                          float *val,
                                          struct TF_Status *status);

void TF_OpKernelConstruction_GetAttrFloatList(struct TF_OpKernelConstruction *ctx,
                                              const char *attr_name,
                                              float *vals,
                                              int max_vals,
                                              struct TF_Status *status);

void TF_OpKernelConstruction_GetAttrBool(struct TF_OpKernelConstruction *ctx,
                                         const char *attr_name,
                                         unsigned char *val,
                                         struct TF_Status *status);

void TF_OpKernelConstruction_GetAttrBoolList(struct TF_OpKernelConstruction *ctx,
                                             const char *attr_name,
                                             unsigned char *vals,
                                             int max_vals,
                                             struct TF_Status *status);

/*
 Writes up to `max_length` bytes, without a NUL.
 */
void TF_OpKernelConstruction_GetAttrString(struct TF_OpKernelConstruction *ctx,
                                           const char *attr_name,
                                           char *val,
                                           size_t max_length,
                                           struct TF_Status *status);

/*
 As TF_OperationGetAttrStringList.
 */
void TF_OpKernelConstruction_GetAttrStringList(struct TF_OpKernelConstruction *ctx,
                                               const char *attr_name,
                                               char **values,
                                               size_t *lengths,
                                               int max_values,
                                               void *storage,
                                               size_t storage_size,
                                               struct TF_Status *status);

/*
 The caller deletes the tensor.
 */
void TF_OpKernelConstruction_GetAttrTensor(struct TF_OpKernelConstruction *ctx,
                                           const char *attr_name,
                                           struct TF_Tensor **val,
                                           struct TF_Status *status);

/*
 The caller deletes the tensors.
 */
void TF_OpKernelConstruction_GetAttrTensorList(struct TF_OpKernelConstruction *ctx,
                                               const char *attr_name,
                                               struct TF_Tensor **vals,
                                               int max_values,
                                               struct TF_Status *status);

/*
 An encoded NameAttrList. Delete it with TF_DeleteBuffer.
 */
struct TF_Buffer *TF_OpKernelConstruction_GetAttrFunction(struct TF_OpKernelConstruction *ctx,
                                                          const char *attr_name,
                                                          struct TF_Status *status);

int TF_NumInputs(struct TF_OpKernelContext *ctx);

int TF_NumOutputs(struct TF_OpKernelContext *ctx);

/*
 The kernel must not write to the tensor.
 */
void TF_GetInput(struct TF_OpKernelContext *ctx, int i, struct TF_Tensor **tensor, struct TF_Status *status);

void TF_InputRange(struct TF_OpKernelContext *ctx, const char *name, struct TF_InputRange_Args *args);

/*
 0 if there is no such input.
 */
TF_DataType TF_InputDatatype(struct TF_OpKernelContext *ctx, int index);

/*
 0 if there is no such output.
 */
TF_DataType TF_ExpectedOutputDataType(struct TF_OpKernelContext *ctx, int i);

/*
 The output shares the tensor's memory.
 */
void TF_SetOutput(struct TF_OpKernelContext *ctx, int i, const struct TF_Tensor *tensor, struct TF_Status *status);

/*
 An output that has been set or allocated. NULL on failure.
 */
struct TF_Tensor *TF_GetMutableOutput(struct TF_OpKernelContext *ctx, int i, struct TF_Status *status);

/*
 Makes output `index` a new tensor, for the kernel to fill. Its size follows from its shape. NULL on failure.
 */
struct TF_Tensor *TF_AllocateOutput(struct TF_OpKernelContext *context,
                                    int index,
                                    TF_DataType dtype,
                                    const int64_t *dims,
                                    int num_dims,
                                    size_t _len,
                                    struct TF_Status *status);

/*
 As TF_AllocateOutput, but reuses the memory of the first candidate input that nothing else needs, if it has the
 right dtype and size. `forwarded_input`, unless NULL, receives that input's number, or -1.
 */
struct TF_Tensor *TF_ForwardInputOrAllocateOutput(struct TF_OpKernelContext *context,
                                                  const int *candidate_input_indices,
                                                  int num_candidate_input_indices,
                                                  int output_index,
                                                  const int64_t *output_dims,
                                                  int output_num_dims,
                                                  int *forwarded_input,
                                                  struct TF_Status *status);

/*
 A new tensor, for the kernel's own use or to set as an output. NULL on failure.
 */
struct TF_Tensor *TF_AllocateTemp(struct TF_OpKernelContext *_context,
                                  TF_DataType dtype,
                                  const int64_t *dims,
                                  int num_dims,
                                  struct TF_AllocatorAttributes *_alloc_attrs,
                                  struct TF_Status *status);

/*
 Makes the run fail with `status`.
 */
void TF_OpKernelContext_Failure(struct TF_OpKernelContext *ctx, struct TF_Status *status);

/*
 True of every input.
 */
bool TF_IsHostMemoryInput(struct TF_OpKernelContext *ctx, int i, struct TF_Status *status);

/*
 True of every output.
 */
bool TF_IsHostMemoryOutput(struct TF_OpKernelContext *ctx, int i, struct TF_Status *status);

/*
 A number that differs between any two calls of kernels.
 */
int64_t TF_StepId(struct TF_OpKernelContext *ctx);

/*
 The same as TF_StepId.
 */
int64_t TF_GetStepId(struct TF_OpKernelContext *ctx);

/*
 The operation's name.
 */
TF_StringView TF_GetOpKernelName(struct TF_OpKernelContext *ctx);

/*
 There is one device, number 0.
 */
int TF_GetDeviceId(struct TF_OpKernelContext *_ctx);

TF_StringView TF_GetDeviceName(struct TF_OpKernelContext *_ctx);

/*
 That of the TensorFlow release whose API this is.
 */
int TF_GetGraphDefVersion(struct TF_OpKernelContext *_ctx);

struct TF_OpDefinitionBuilder *TF_NewOpDefinitionBuilder(const char *op_name);

/*
 Checks the definition, and makes the op known to the whole process. Either way it deletes `builder`.
 */
void TF_RegisterOpDefinition(struct TF_OpDefinitionBuilder *builder, struct TF_Status *status);

/*
 For a builder that is not registered.
 */
void TF_DeleteOpDefinitionBuilder(struct TF_OpDefinitionBuilder *builder);

/*
 Such as `T: {float, double} = DT_FLOAT`, `N: int >= 1` or `sizes: list(int) = []`.
 */
void TF_OpDefinitionBuilderAddAttr(struct TF_OpDefinitionBuilder *builder, const char *attr_spec);

/*
 Such as `x: float`, `x: T` or `items: N * T`.
 */
void TF_OpDefinitionBuilderAddInput(struct TF_OpDefinitionBuilder *builder, const char *input_spec);

/*
 Spelt as an input is.
 */
void TF_OpDefinitionBuilderAddOutput(struct TF_OpDefinitionBuilder *builder, const char *output_spec);

void TF_OpDefinitionBuilderSetIsCommutative(struct TF_OpDefinitionBuilder *builder, bool is_commutative);

void TF_OpDefinitionBuilderSetIsAggregate(struct TF_OpDefinitionBuilder *builder, bool is_aggregate);

void TF_OpDefinitionBuilderSetIsStateful(struct TF_OpDefinitionBuilder *builder, bool is_stateful);

void TF_OpDefinitionBuilderSetAllowsUninitializedInput(struct TF_OpDefinitionBuilder *builder,
                                                       bool allows_uninitialized_input);

/*
 Graphs of `version` and later refuse the op.
 */
void TF_OpDefinitionBuilderDeprecated(struct TF_OpDefinitionBuilder *builder, int version, const char *explanation);

/*
 Without one, the outputs' shapes are unknown. Any thread may call it, and it must state only what is true.
 */
void TF_OpDefinitionBuilderSetShapeInferenceFunction(struct TF_OpDefinitionBuilder *builder,
                                                     void (*shape_inference_func)(struct TF_ShapeInferenceContext *ctx,
                                                                                  struct TF_Status *status));

/*
 `create_func` runs once for each operation in a session, and what it returns goes to the other two. It and
 `delete_func` may be NULL. Several threads may call `compute_func` at once.
 */
struct TF_KernelBuilder *TF_NewKernelBuilder(const char *op_name,
                                             const char *device_name,
                                             void *(*create_func)(struct TF_OpKernelConstruction*),
                                             void (*compute_func)(void*, struct TF_OpKernelContext*),
                                             void (*delete_func)(void*));

/*
 As TF_NewKernelBuilder. The run waits until `done` is passed, from any thread, to TF_RunAsyncOpKernelDoneCallback.
 */
struct TF_KernelBuilder *TF_NewAsyncKernelBuilder(const char *op_name,
                                                  const char *device_name,
                                                  void *(*create_func)(struct TF_OpKernelConstruction*),
                                                  void (*compute_async_func)(void*,
                                                                             struct TF_OpKernelContext*,
                                                                             struct TF_AsyncOpKernelDoneCallback *done),
                                                  void (*delete_func)(void*));

void TF_RunAsyncOpKernelDoneCallback(struct TF_AsyncOpKernelDoneCallback *done);

/*
 The kernel serves only operations whose attribute is this dtype.
 */
void TF_KernelBuilder_TypeConstraint(struct TF_KernelBuilder *kernel_builder,
                                     const char *attr_name,
                                     TF_DataType type,
                                     struct TF_Status *status);

/*
 Has no effect: all memory is the host's.
 */
void TF_KernelBuilder_HostMemory(struct TF_KernelBuilder *_kernel_builder, const char *_arg_name);

/*
 Of the kernels that fit an operation, the one with the highest priority runs.
 */
void TF_KernelBuilder_Priority(struct TF_KernelBuilder *kernel_builder, int32_t priority_number);

/*
 The kernel serves only operations whose string attribute `_kernel` is `label`.
 */
void TF_KernelBuilder_Label(struct TF_KernelBuilder *kernel_builder, const char *label);

/*
 Registers the kernel, and deletes `builder`. It serves a custom op, or one of TensorFlow's that has no kernel
 here. One for another device than "CPU" is dropped.
 */
void TF_RegisterKernelBuilder(const char *_kernel_name, struct TF_KernelBuilder *builder, struct TF_Status *status);

/*
 For a builder that is not registered.
 */
void TF_DeleteKernelBuilder(struct TF_KernelBuilder *builder);

int64_t TF_ShapeInferenceContextNumInputs(struct TF_ShapeInferenceContext *ctx);

/*
 An unknown shape. The caller deletes every shape handle that it gets.
 */
struct TF_ShapeHandle *TF_NewShapeHandle(void);

void TF_DeleteShapeHandle(struct TF_ShapeHandle *handle);

void TF_ShapeInferenceContextGetInput(struct TF_ShapeInferenceContext *ctx,
                                      int i,
                                      struct TF_ShapeHandle *handle,
                                      struct TF_Status *status);

void TF_ShapeInferenceContextSetOutput(struct TF_ShapeInferenceContext *ctx,
                                       int i,
                                       struct TF_ShapeHandle *handle,
                                       struct TF_Status *status);

/*
 Makes every output's shape unknown.
 */
void TF_ShapeInferenceContextSetUnknownShape(struct TF_ShapeInferenceContext *ctx, struct TF_Status *status);

struct TF_ShapeHandle *TF_ShapeInferenceContextScalar(struct TF_ShapeInferenceContext *_ctx);

struct TF_ShapeHandle *TF_ShapeInferenceContextVectorFromSize(struct TF_ShapeInferenceContext *_ctx, size_t size);

void TF_ShapeInferenceContext_GetAttrType(struct TF_ShapeInferenceContext *ctx,
                                          const char *attr_name,
                                          TF_DataType *val,
                                          struct TF_Status *status);

/*
 -1 if it is unknown.
 */
int64_t TF_ShapeInferenceContextRank(struct TF_ShapeInferenceContext *_ctx, struct TF_ShapeHandle *handle);

int TF_ShapeInferenceContextRankKnown(struct TF_ShapeInferenceContext *ctx, struct TF_ShapeHandle *handle);

/*
 The shape, with this rank; an error if it has another.
 */
void TF_ShapeInferenceContextWithRank(struct TF_ShapeInferenceContext *_ctx,
                                      struct TF_ShapeHandle *handle,
                                      int64_t rank,
                                      struct TF_ShapeHandle *result,
                                      struct TF_Status *status);

void TF_ShapeInferenceContextWithRankAtLeast(struct TF_ShapeInferenceContext *_ctx,
                                             struct TF_ShapeHandle *handle,
                                             int64_t rank,
                                             struct TF_ShapeHandle *result,
                                             struct TF_Status *status);

void TF_ShapeInferenceContextWithRankAtMost(struct TF_ShapeInferenceContext *_ctx,
                                            struct TF_ShapeHandle *handle,
                                            int64_t rank,
                                            struct TF_ShapeHandle *result,
                                            struct TF_Status *status);

/*
 The axes from `start` up to `end`. Negative numbers count from the last.
 */
void TF_ShapeInferenceContextSubshape(struct TF_ShapeInferenceContext *_ctx,
                                      struct TF_ShapeHandle *shape_handle,
                                      int64_t start,
                                      int64_t end,
                                      struct TF_ShapeHandle *result,
                                      struct TF_Status *status);

void TF_ShapeInferenceContextConcatenateShapes(struct TF_ShapeInferenceContext *_ctx,
                                               struct TF_ShapeHandle *first,
                                               struct TF_ShapeHandle *second,
                                               struct TF_ShapeHandle *result,
                                               struct TF_Status *status);

/*
 An unknown size.
 */
struct TF_DimensionHandle *TF_NewDimensionHandle(void);

void TF_DeleteDimensionHandle(struct TF_DimensionHandle *handle);

/*
 The size of axis `i`, counted from the last if negative; unknown if there is no such axis.
 */
void TF_ShapeInferenceContextDim(struct TF_ShapeInferenceContext *_ctx,
                                 struct TF_ShapeHandle *shape_handle,
                                 int64_t i,
                                 struct TF_DimensionHandle *result);

int TF_DimensionHandleValueKnown(struct TF_DimensionHandle *dim_handle);

/*
 -1 if it is unknown.
 */
int64_t TF_DimensionHandleValue(struct TF_DimensionHandle *dim_handle);

/*
 Starts an operation of type `op_type`.
 */
struct TF_OperationDescription *TF_NewOperation(struct TF_Graph *graph, const char *op_type, const char *oper_name);

/*
 As TF_NewOperation, but the name is escaped, put in the thread's name scope, and made unique. If it is NULL or empty,
 it is the op type.
 */
struct TF_OperationDescription *TNR_NewOperation(struct TF_Graph *graph, const char *op_type, const char *name);

/*
 The same as TF_NewOperation.
 */
struct TF_OperationDescription *TF_NewOperationLocked(struct TF_Graph *graph,
                                                      const char *op_type,
                                                      const char *oper_name);

/*
 Infers type and length attributes from the inputs, fills in defaults, checks the operation, infers its shapes and
 adds it. On failure it returns NULL and the graph is unchanged. Either way it deletes `desc`.
 */
struct TF_Operation *TF_FinishOperation(struct TF_OperationDescription *desc, struct TF_Status *status);

/*
 The same as TF_FinishOperation.
 */
struct TF_Operation *TF_FinishOperationLocked(struct TF_OperationDescription *desc, struct TF_Status *status);

/*
 Deletes a description, and adds nothing.
 */
void TNR_AbortOperation(struct TF_OperationDescription *desc);

/*
 Records a device, for export. Every operation runs on the CPU.
 */
void TF_SetDevice(struct TF_OperationDescription *desc, const char *device);

/*
 Gives the next input argument, which must be a single tensor.
 */
void TF_AddInput(struct TF_OperationDescription *desc, struct TF_Output input);

/*
 Gives the next input argument, which must be a list.
 */
void TF_AddInputList(struct TF_OperationDescription *desc, const struct TF_Output *inputs, int num_inputs);

/*
 Gives every input argument at once. One that is a list takes the tensors that the others leave.
 */
void TNR_AddInputs(struct TF_OperationDescription *desc, const struct TF_Output *inputs, int num_inputs);

/*
 Makes the operation wait for `input`.
 */
void TF_AddControlInput(struct TF_OperationDescription *desc, struct TF_Operation *input);

/*
 Records, in the `_class` attribute, that the operation shares a device with `op`.
 */
void TF_ColocateWith(struct TF_OperationDescription *desc, struct TF_Operation *op);

void TF_SetAttrString(struct TF_OperationDescription *desc, const char *attr_name, const void *value, size_t length);

void TF_SetAttrStringList(struct TF_OperationDescription *desc,
                          const char *attr_name,
                          const void *const *values,
                          const size_t *lengths,
                          int num_values);

void TF_SetAttrInt(struct TF_OperationDescription *desc, const char *attr_name, int64_t value);

void TF_SetAttrIntList(struct TF_OperationDescription *desc,
                       const char *attr_name,
                       const int64_t *values,
                       int num_values);

void TF_SetAttrFloat(struct TF_OperationDescription *desc, const char *attr_name, float value);

void TF_SetAttrFloatList(struct TF_OperationDescription *desc,
                         const char *attr_name,
                         const float *values,
                         int num_values);

void TF_SetAttrBool(struct TF_OperationDescription *desc, const char *attr_name, unsigned char value);

void TF_SetAttrBoolList(struct TF_OperationDescription *desc,
                        const char *attr_name,
                        const unsigned char *values,
                        int num_values);

void TF_SetAttrType(struct TF_OperationDescription *desc, const char *attr_name, TF_DataType value);

void TF_SetAttrTypeList(struct TF_OperationDescription *desc,
                        const char *attr_name,
                        const TF_DataType *values,
                        int num_values);

/*
 Leaves the attribute to be given by the attribute named `placeholder` of an enclosing function.
 */
void TF_SetAttrPlaceholder(struct TF_OperationDescription *desc, const char *attr_name, const char *placeholder);

void TF_SetAttrFuncName(struct TF_OperationDescription *desc, const char *attr_name, const char *value, size_t length);

/*
 A size of -1 is unknown, and so is a rank of -1.
 */
void TF_SetAttrShape(struct TF_OperationDescription *desc, const char *attr_name, const int64_t *dims, int num_dims);

void TF_SetAttrShapeList(struct TF_OperationDescription *desc,
                         const char *attr_name,
                         const int64_t *const *dims,
                         const int *num_dims,
                         int num_shapes);

void TF_SetAttrTensorShapeProto(struct TF_OperationDescription *desc,
                                const char *attr_name,
                                const void *proto,
                                size_t proto_len,
                                struct TF_Status *status);

void TF_SetAttrTensorShapeProtoList(struct TF_OperationDescription *desc,
                                    const char *attr_name,
                                    const void *const *protos,
                                    const size_t *proto_lens,
                                    int num_shapes,
                                    struct TF_Status *status);

/*
 Copies the tensor, which stays the caller's.
 */
void TF_SetAttrTensor(struct TF_OperationDescription *desc,
                      const char *attr_name,
                      struct TF_Tensor *value,
                      struct TF_Status *status);

void TF_SetAttrTensorList(struct TF_OperationDescription *desc,
                          const char *attr_name,
                          struct TF_Tensor *const *values,
                          int num_values,
                          struct TF_Status *status);

/*
 Sets an attribute of any type from an encoded AttrValue.
 */
void TF_SetAttrValueProto(struct TF_OperationDescription *desc,
                          const char *attr_name,
                          const void *proto,
                          size_t proto_len,
                          struct TF_Status *status);

/*
 Sets attributes from text such as `strides = [1, 2, 2, 1], padding = 'SAME', dtype = DT_FLOAT`.
 */
void TNR_SetAttrs(struct TF_OperationDescription *desc, const char *text);

struct TF_DeviceList *TF_SessionListDevices(struct TF_Session *session, struct TF_Status *status);

void TF_DeleteDeviceList(struct TF_DeviceList *list);

int TF_DeviceListCount(const struct TF_DeviceList *list);

/*
 The full name, `/job:localhost/replica:0/task:0/device:CPU:0`.
 */
const char *TF_DeviceListName(const struct TF_DeviceList *list, int index, struct TF_Status *status);

const char *TF_DeviceListType(const struct TF_DeviceList *list, int index, struct TF_Status *status);

/*
 256 MiB, which TensorFlow too reports of any CPU. It is no limit.
 */
int64_t TF_DeviceListMemoryBytes(const struct TF_DeviceList *list, int index, struct TF_Status *status);

/*
 A random number other than 0, which stays the same while the process lasts.
 */
uint64_t TF_DeviceListIncarnation(const struct TF_DeviceList *list, int index, struct TF_Status *status);

/*
 The type that the op's signature gives an attribute, or the items of a list.
 */
TF_AttrType TFE_OpGetAttrType(struct TFE_Op *op,
                              const char *attr_name,
                              unsigned char *is_list,
                              struct TF_Status *status);

/*
 As TFE_OpGetAttrType, for an op type or a function by name.
 */
TF_AttrType TFE_OpNameGetAttrType(struct TFE_Context *ctx,
                                  const char *op_or_function_name,
                                  const char *attr_name,
                                  unsigned char *is_list,
                                  struct TF_Status *status);

/*
 With this setter and the others, an attribute keeps its first value, even one that an input implied, and one that
 the op does not have is ignored. TFE_Execute reports the mistakes of setters that have no status.
 */
void TFE_OpSetAttrString(struct TFE_Op *op, const char *attr_name, const void *value, size_t length);

void TFE_OpSetAttrStringList(struct TFE_Op *op,
                             const char *attr_name,
                             const void *const *values,
                             const size_t *lengths,
                             int num_values);

void TFE_OpSetAttrInt(struct TFE_Op *op, const char *attr_name, int64_t value);

void TFE_OpSetAttrIntList(struct TFE_Op *op, const char *attr_name, const int64_t *values, int num_values);

void TFE_OpSetAttrFloat(struct TFE_Op *op, const char *attr_name, float value);

void TFE_OpSetAttrFloatList(struct TFE_Op *op, const char *attr_name, const float *values, int num_values);

void TFE_OpSetAttrBool(struct TFE_Op *op, const char *attr_name, unsigned char value);

void TFE_OpSetAttrBoolList(struct TFE_Op *op, const char *attr_name, const unsigned char *values, int num_values);

void TFE_OpSetAttrType(struct TFE_Op *op, const char *attr_name, TF_DataType value);

void TFE_OpSetAttrTypeList(struct TFE_Op *op, const char *attr_name, const TF_DataType *values, int num_values);

/*
 A size of -1 is unknown, and so is a rank of -1.
 */
void TFE_OpSetAttrShape(struct TFE_Op *op,
                        const char *attr_name,
                        const int64_t *dims,
                        int num_dims,
                        struct TF_Status *status);

void TFE_OpSetAttrShapeList(struct TFE_Op *op,
                            const char *attr_name,
                            const int64_t **dims,
                            const int *num_dims,
                            int num_values,
                            struct TF_Status *status);

/*
 Copies the tensor, which stays the caller's.
 */
void TFE_OpSetAttrTensor(struct TFE_Op *op, const char *attr_name, struct TF_Tensor *tensor, struct TF_Status *status);

/*
 The function that `value` would call, with the attributes that it has now.
 */
void TFE_OpSetAttrFunction(struct TFE_Op *op, const char *attr_name, const struct TFE_Op *value);

void TFE_OpSetAttrFunctionList(struct TFE_Op *op, const char *attr_name, const struct TFE_Op **value, int num_values);

void TFE_OpSetAttrFunctionName(struct TFE_Op *op, const char *attr_name, const char *data, size_t length);

/*
 Sets an attribute of any type from an encoded AttrValue.
 */
void TFE_OpSetAttrValueProto(const struct TFE_Op *op,
                             const char *attr_name,
                             const void *proto,
                             size_t proto_len,
                             struct TF_Status *status);

struct TFE_ContextOptions *TFE_NewContextOptions(void);

void TFE_DeleteContextOptions(struct TFE_ContextOptions *options);

/*
 Reads an encoded ConfigProto, as TF_SetConfig does. With `allow_soft_placement`, an op that asks for another device
 runs on the CPU.
 */
void TFE_ContextOptionsSetConfig(struct TFE_ContextOptions *options,
                                 const void *proto,
                                 size_t proto_len,
                                 struct TF_Status *status);

/*
 Makes the context's own executor an asynchronous one: see TFE_NewExecutor.
 */
void TFE_ContextOptionsSetAsync(struct TFE_ContextOptions *options, unsigned char enable);

/*
 The policy can be read back. With one device it has nothing to decide.
 */
void TFE_ContextOptionsSetDevicePlacementPolicy(struct TFE_ContextOptions *options,
                                                TFE_ContextDevicePlacementPolicy policy);

struct TFE_Context *TFE_NewContext(const struct TFE_ContextOptions *opts, struct TF_Status *status);

/*
 Its ops, tapes and tensor handles stay usable.
 */
void TFE_DeleteContext(struct TFE_Context *ctx);

struct TF_DeviceList *TFE_ContextListDevices(struct TFE_Context *ctx, struct TF_Status *status);

/*
 False: there are no custom devices.
 */
bool TFE_IsCustomDevice(struct TFE_Context *_ctx, const char *_device_name);

/*
 Forgets the cached kernels, so that seeded random ops start their streams again. Variables keep their values.
 */
void TFE_ContextClearCaches(struct TFE_Context *ctx);

void TFE_ContextSetThreadLocalDevicePlacementPolicy(struct TFE_Context *ctx, TFE_ContextDevicePlacementPolicy policy);

/*
 The calling thread's policy, or else the context's.
 */
TFE_ContextDevicePlacementPolicy TFE_ContextGetDevicePlacementPolicy(struct TFE_Context *ctx);

/*
 Writes a line to the log for each op: see TF_RegisterLogListener.
 */
void TFE_ContextSetLogDevicePlacement(struct TFE_Context *ctx, unsigned char enable, struct TF_Status *status);

/*
 TF_UNIMPLEMENTED: there are no remote workers.
 */
void TFE_ContextSetServerDef(struct TFE_Context *_ctx,
                             int _keep_alive_secs,
                             const void *_proto,
                             size_t _proto_len,
                             struct TF_Status *status);

/*
 Lets TFE_NewOp, attributes and other functions use the function by its name. It stays the caller's.
 */
void TFE_ContextAddFunction(struct TFE_Context *ctx, struct TF_Function *function, struct TF_Status *status);

/*
 As TFE_ContextAddFunction, for an encoded FunctionDef.
 */
void TFE_ContextAddFunctionDef(struct TFE_Context *ctx,
                               const char *serialized_function_def,
                               size_t size,
                               struct TF_Status *status);

/*
 A function that was added twice stays until it is removed twice.
 */
void TFE_ContextRemoveFunction(struct TFE_Context *ctx, const char *name, struct TF_Status *status);

unsigned char TFE_ContextHasFunction(struct TFE_Context *ctx, const char *name);

/*
 Starts to note the time of each op, and of each step of a function.
 */
void TFE_ContextEnableRunMetadata(struct TFE_Context *ctx);

/*
 Stops noting times, and forgets those that were not exported.
 */
void TFE_ContextDisableRunMetadata(struct TFE_Context *ctx);

/*
 Fills `buf` with a RunMetadata of the times since the last export.
 */
void TFE_ContextExportRunMetadata(struct TFE_Context *ctx, struct TF_Buffer *buf, struct TF_Status *status);

/*
 Has nothing to do: a step's TensorArrays and stacks are freed with their last handle.
 */
void TFE_ContextStartStep(struct TFE_Context *_ctx);

/*
 See TFE_ContextStartStep.
 */
void TFE_ContextEndStep(struct TFE_Context *_ctx);

/*
 A `DLManagedTensor *`, whose deleter must be called once, before or after the handle is deleted. It shares the
 handle's memory, unless that holds bools, or a variable or another tensor shares it too.
 */
void *TFE_HandleToDLPack(struct TFE_TensorHandle *h, struct TF_Status *status);

/*
 A handle on the memory of `dlm`, a `DLManagedTensor *` in row-major order on the CPU, which is never written. Its
 deleter is called once nothing needs the memory. After TF_INVALID_ARGUMENT, `dlm` is still the caller's.
 */
struct TFE_TensorHandle *TFE_HandleFromDLPack(void *dlm, struct TF_Status *status, struct TFE_Context *_ctx);

/*
 Calls the deleter of a `DLManagedTensor *`, if it has one.
 */
void TFE_CallDLManagedTensorDeleter(void *dlm_ptr);

/*
 Under any executor an op has run, or reported its error, when TFE_Execute returns. An asynchronous one also keeps
 the first such error for TFE_ExecutorWaitForAllPendingNodes.
 */
struct TFE_Executor *TFE_NewExecutor(bool is_async, bool _enable_streaming_enqueue, int _in_flight_nodes_limit);

void TFE_DeleteExecutor(struct TFE_Executor *executor);

bool TFE_ExecutorIsAsync(struct TFE_Executor *executor);

/*
 Reports the error that the executor keeps, until TFE_ExecutorClearError.
 */
void TFE_ExecutorWaitForAllPendingNodes(struct TFE_Executor *executor, struct TF_Status *status);

void TFE_ExecutorClearError(struct TFE_Executor *executor);

/*
 The executor stays the caller's to delete.
 */
void TFE_ContextSetExecutorForThread(struct TFE_Context *ctx, struct TFE_Executor *executor);

/*
 A new handle on the calling thread's executor, for the caller to delete.
 */
struct TFE_Executor *TFE_ContextGetExecutorForThread(struct TFE_Context *ctx);

/*
 A handle that shares the tensor's numbers, and so sees later writes to them. Strings and bools are copied. The
 tensor may be deleted at once.
 */
struct TFE_TensorHandle *TFE_NewTensorHandle(const struct TF_Tensor *t, struct TF_Status *status);

void TFE_DeleteTensorHandle(struct TFE_TensorHandle *h);

TF_DataType TFE_TensorHandleDataType(struct TFE_TensorHandle *h);

int TFE_TensorHandleNumDims(struct TFE_TensorHandle *h, struct TF_Status *status);

int64_t TFE_TensorHandleNumElements(struct TFE_TensorHandle *h, struct TF_Status *status);

int64_t TFE_TensorHandleDim(struct TFE_TensorHandle *h, int dim_index, struct TF_Status *status);

/*
 The CPU's full name.
 */
const char *TFE_TensorHandleDeviceName(struct TFE_TensorHandle *h, struct TF_Status *status);

/*
 The same as TFE_TensorHandleDeviceName.
 */
const char *TFE_TensorHandleBackingDeviceName(struct TFE_TensorHandle *h, struct TF_Status *status);

/*
 The same handle, which must now be deleted once more.
 */
struct TFE_TensorHandle *TFE_TensorHandleCopySharingTensor(struct TFE_TensorHandle *h, struct TF_Status *status);

/*
 As TFE_TensorHandleCopySharingTensor, if the name is `CPU:0`, `/device:CPU:0`, the full one, empty or NULL.
 */
struct TFE_TensorHandle *TFE_TensorHandleCopyToDevice(struct TFE_TensorHandle *h,
                                                      struct TFE_Context *ctx,
                                                      const char *device_name,
                                                      struct TF_Status *status);

/*
 The value, for the caller to delete. It shares the handle's numbers, unless a variable or another tensor shares them
 too. Strings and bools are copied.
 */
struct TF_Tensor *TFE_TensorHandleResolve(struct TFE_TensorHandle *h, struct TF_Status *status);

struct TFE_TensorDebugInfo *TFE_TensorHandleTensorDebugInfo(struct TFE_TensorHandle *h, struct TF_Status *status);

void TFE_DeleteTensorDebugInfo(struct TFE_TensorDebugInfo *debug_info);

int TFE_TensorDebugInfoOnDeviceNumDims(struct TFE_TensorDebugInfo *debug_info);

int64_t TFE_TensorDebugInfoOnDeviceDim(struct TFE_TensorDebugInfo *debug_info, int dim_index);

/*
 NULL, and TF_NOT_FOUND, if no op and no function of the context has the name.
 */
struct TFE_Op *TFE_NewOp(struct TFE_Context *ctx, const char *op_or_function_name, struct TF_Status *status);

/*
 Makes the op a new one, with no inputs and no attributes. The device may be NULL.
 */
void TFE_OpReset(struct TFE_Op *op_to_reset,
                 const char *op_or_function_name,
                 const char *raw_device_name,
                 struct TF_Status *status);

void TFE_DeleteOp(struct TFE_Op *op);

/*
 The name of the op type or the function.
 */
const char *TFE_OpGetName(const struct TFE_Op *op, struct TF_Status *status);

struct TFE_Context *TFE_OpGetContext(const struct TFE_Op *op, struct TF_Status *status);

/*
 A name such as `/device:CPU:0`; empty or NULL for any device. TFE_Execute refuses one that does not exist.
 */
void TFE_OpSetDevice(struct TFE_Op *op, const char *device_name, struct TF_Status *status);

/*
 The device that was asked for or, once the op has run, the CPU's full name. It lasts until the op changes.
 */
const char *TFE_OpGetDevice(const struct TFE_Op *op, struct TF_Status *status);

/*
 Gives the next input, and sets the type attribute that it implies. The handle stays the caller's. A list may come
 one tensor at a time, but then no more attributes are inferred.
 */
void TFE_OpAddInput(struct TFE_Op *op, struct TFE_TensorHandle *input, struct TF_Status *status);

/*
 Gives the next input, which must be a list, and sets the type and length attributes that it implies.
 */
void TFE_OpAddInputList(struct TFE_Op *op, struct TFE_TensorHandle **inputs, int num_inputs, struct TF_Status *status);

/*
 The number of tensors given so far.
 */
int TFE_OpGetFlatInputCount(const struct TFE_Op *op, struct TF_Status *status);

/*
 A handle that stays the op's: do not delete it.
 */
struct TFE_TensorHandle *TFE_OpGetFlatInput(const struct TFE_Op *op, int index, struct TF_Status *status);

/*
 How many tensors the named input stands for, by the attributes so far.
 */
int TFE_OpGetInputLength(struct TFE_Op *op, const char *input_name, struct TF_Status *status);

/*
 How many tensors the named output stands for, by the attributes so far.
 */
int TFE_OpGetOutputLength(struct TFE_Op *op, const char *output_name, struct TF_Status *status);

/*
 Runs the op. `num_retvals` gives the room in `retvals`, and receives the number of outputs; only that many handles
 are written, for the caller to delete. On success the op loses its inputs and keeps its attributes.
 */
void TFE_Execute(struct TFE_Op *op, struct TFE_TensorHandle **retvals, int *num_retvals, struct TF_Status *status);

/*
 Starts to record the ops that the calling thread runs in `ctx`, and that depend on what the tape watches. The tape
 holds their inputs and outputs. Unless it is `persistent`, it gives gradients once, and frees those as it does.
 */
struct TNR_GradientTape *TNR_NewGradientTape(struct TFE_Context *ctx, bool persistent, struct TF_Status *status);

void TNR_DeleteGradientTape(struct TNR_GradientTape *tape);

/*
 Watches a tensor of floats or complex numbers from now on or, given any handle to a variable, that variable.
 */
void TNR_GradientTapeWatch(const struct TNR_GradientTape *tape,
                           struct TFE_TensorHandle *value,
                           struct TF_Status *status);

/*
 Pauses the tape, or resumes it. What is computed during a pause is a constant to it.
 */
void TNR_GradientTapeSetRecording(const struct TNR_GradientTape *tape, bool recording, struct TF_Status *status);

/*
 Writes to `gradients` the derivative of the sum of all `targets` by each of `sources`, which are watched values or
 results of recorded ops. The caller deletes them. Where no gradient arrives, and on failure, they are NULL.
 `upstream` holds each target's own gradient; it, or any of its items, may be NULL for ones. Tapes that are
 recording, a persistent one itself included, record this call's work too, and so give the higher orders.
 */
void TNR_GradientTapeGradients(const struct TNR_GradientTape *tape,
                               struct TFE_TensorHandle *const *targets,
                               int num_targets,
                               struct TFE_TensorHandle *const *sources,
                               int num_sources,
                               struct TFE_TensorHandle *const *upstream,
                               struct TFE_TensorHandle **gradients,
                               struct TF_Status *status);

/*
 The same as TF_GraphToFunctionWithControlOutputs with no control outputs.
 */
struct TF_Function *TF_GraphToFunction(const struct TF_Graph *fn_body,
                                       const char *fn_name,
                                       unsigned char append_hash_to_fn_name,
                                       int num_opers,
                                       const struct TF_Operation *const *opers,
                                       int ninputs,
                                       const struct TF_Output *inputs,
                                       int noutputs,
                                       const struct TF_Output *outputs,
                                       const char *const *output_names,
                                       const struct TF_FunctionOptions *opts,
                                       const char *description,
                                       struct TF_Status *status);

/*
 Makes a function of `opers` or, if `num_opers` is -1, of every operation but those behind `inputs`. Whatever they
 read must be among them or in `inputs`, and be no reference. Each call runs the `control_outputs`. The two lists
 of names, and `description`, may be NULL. NULL on failure.
 */
struct TF_Function *TF_GraphToFunctionWithControlOutputs(const struct TF_Graph *fn_body,
                                                         const char *fn_name,
                                                         unsigned char append_hash_to_fn_name,
                                                         int num_opers,
                                                         const struct TF_Operation *const *opers,
                                                         int ninputs,
                                                         const struct TF_Output *inputs,
                                                         int noutputs,
                                                         const struct TF_Output *outputs,
                                                         const char *const *output_names,
                                                         int ncontrol_outputs,
                                                         const struct TF_Operation *const *control_outputs,
                                                         const char *const *control_output_names,
                                                         const struct TF_FunctionOptions *_opts,
                                                         const char *description,
                                                         struct TF_Status *status);

/*
 It lasts as long as the function.
 */
const char *TF_FunctionName(struct TF_Function *func);

void TF_FunctionToFunctionDef(struct TF_Function *func, struct TF_Buffer *output_func_def, struct TF_Status *status);

/*
 Reads an encoded FunctionDef. NULL on failure.
 */
struct TF_Function *TF_FunctionImportFunctionDef(const void *proto, size_t proto_len, struct TF_Status *status);

/*
 Sets one of the function's own attributes to an encoded AttrValue.
 */
void TF_FunctionSetAttrValueProto(struct TF_Function *func,
                                  const char *attr_name,
                                  const void *proto,
                                  size_t proto_len,
                                  struct TF_Status *status);

void TF_FunctionGetAttrValueProto(struct TF_Function *func,
                                  const char *attr_name,
                                  struct TF_Buffer *output_attr_value,
                                  struct TF_Status *status);

void TF_DeleteFunction(struct TF_Function *func);

/*
 Adds `func` to the graph, after which its name is an op type there. `grad`, which may be NULL, is added too, as its
 gradient: it takes `func`'s inputs and then the gradients of its outputs. Adding the same again is harmless.
 */
void TF_GraphCopyFunction(struct TF_Graph *g,
                          const struct TF_Function *func,
                          const struct TF_Function *grad,
                          struct TF_Status *status);

int TF_GraphNumFunctions(struct TF_Graph *g);

/*
 Writes up to `max_func` of the graph's functions, and returns how many it wrote. The caller deletes them.
 */
int TF_GraphGetFunctions(struct TF_Graph *g, struct TF_Function **funcs, int max_func, struct TF_Status *status);

/*
 The same as TF_AddGradientsWithPrefix with no prefix.
 */
void TF_AddGradients(struct TF_Graph *g,
                     struct TF_Output *y,
                     int ny,
                     struct TF_Output *x,
                     int nx,
                     struct TF_Output *dx,
                     struct TF_Status *status,
                     struct TF_Output *dy);

/*
 Adds the derivative of the sum of all `y` by each `x`, and writes the `nx` results to `dy`. `dx` holds each `y`'s
 own gradient, or is NULL for ones. An `x` may be a variable's handle. Where no gradient arrives, as behind a
 StopGradient, the result's `oper` is NULL. The new operations go under `prefix`, which must be unused; if it is
 NULL, under `gradients`, `gradients_1` and so on in the thread's name scope. Calls, branches and loops on the way
 gain outputs. On failure the graph is unchanged.
 */
void TF_AddGradientsWithPrefix(struct TF_Graph *g,
                               const char *prefix,
                               struct TF_Output *y,
                               int ny,
                               struct TF_Output *x,
                               int nx,
                               struct TF_Output *dx,
                               struct TF_Status *status,
                               struct TF_Output *dy);

/*
 Makes `function` the gradient, in all graphs, of the op type `name`, and of any operation whose string attribute
 `_gradient_op_type` is `name`. It replaces any earlier one; NULL restores the built-in rule. Any thread that
 differentiates may call it.
 */
void TNR_RegisterGradient(const char *name, TNR_GradientFunction function, void *user_data, struct TF_Status *status);

struct TF_Graph *TF_NewGraph(void);

/*
 The graph and its operations last until its sessions are deleted too.
 */
void TF_DeleteGraph(struct TF_Graph *graph);

/*
 NULL if the graph has no operation of this name.
 */
struct TF_Operation *TF_GraphOperationByName(struct TF_Graph *graph, const char *oper_name);

/*
 Steps through the operations: start with `*pos` at 0, and stop at NULL.
 */
struct TF_Operation *TF_GraphNextOperation(struct TF_Graph *graph, size_t *pos);

/*
 Adds to what is known of an output's shape. A size of -1 is unknown, and so is a rank of -1.
 */
void TF_GraphSetTensorShape(struct TF_Graph *graph,
                            struct TF_Output output,
                            const int64_t *dims,
                            int num_dims,
                            struct TF_Status *status);

/*
 The rank of an output, or -1 if it is unknown.
 */
int TF_GraphGetTensorNumDims(struct TF_Graph *graph, struct TF_Output output, struct TF_Status *status);

/*
 Writes an output's sizes, with -1 for unknown ones. `num_dims` must be what TF_GraphGetTensorNumDims gives.
 */
void TF_GraphGetTensorShape(struct TF_Graph *graph,
                            struct TF_Output output,
                            int64_t *dims,
                            int num_dims,
                            struct TF_Status *status);

/*
 Encodes the graph, with its functions, as a GraphDef.
 */
void TF_GraphToGraphDef(struct TF_Graph *graph, struct TF_Buffer *output_graph_def, struct TF_Status *status);

/*
 Encodes the OpDef of an op, or of one of the graph's functions.
 */
void TF_GraphGetOpDef(struct TF_Graph *graph,
                      const char *op_name,
                      struct TF_Buffer *output_op_def,
                      struct TF_Status *status);

/*
 Encodes the graph's VersionDef.
 */
void TF_GraphVersions(struct TF_Graph *graph, struct TF_Buffer *output_version_def, struct TF_Status *status);

/*
 Computes `output` if no feed and no state can change it, and returns whether it did. The caller deletes `*result`.
 */
unsigned char TF_TryEvaluateConstant(struct TF_Graph *graph,
                                     struct TF_Output output,
                                     struct TF_Tensor **result,
                                     struct TF_Status *status);

/*
 The graph as text, one operation a line. `*len` receives its length. Release it with `free`.
 */
const char *TF_GraphDebugString(struct TF_Graph *graph, size_t *len);

struct TF_ImportGraphDefOptions *TF_NewImportGraphDefOptions(void);

void TF_DeleteImportGraphDefOptions(struct TF_ImportGraphDefOptions *opts);

/*
 Puts the imported operations under `prefix/`.
 */
void TF_ImportGraphDefOptionsSetPrefix(struct TF_ImportGraphDefOptions *opts, const char *prefix);

/*
 Sets the device of operations that name none.
 */
void TF_ImportGraphDefOptionsSetDefaultDevice(struct TF_ImportGraphDefOptions *opts, const char *device);

/*
 Whether a name that is taken gets a suffix, rather than being an error.
 */
void TF_ImportGraphDefOptionsSetUniquifyNames(struct TF_ImportGraphDefOptions *opts, unsigned char uniquify_names);

/*
 Whether a prefix that is taken gets a suffix.
 */
void TF_ImportGraphDefOptionsSetUniquifyPrefix(struct TF_ImportGraphDefOptions *opts, unsigned char uniquify_prefix);

/*
 Whether colocation with an operation that is not in the GraphDef is an error, as it is by default.
 */
void TF_ImportGraphDefOptionsSetValidateColocationConstraints(struct TF_ImportGraphDefOptions *opts,
                                                              unsigned char enable);

/*
 Makes imported operations read `dst`, which the graph already has, in place of `src_name:src_index`.
 */
void TF_ImportGraphDefOptionsAddInputMapping(struct TF_ImportGraphDefOptions *opts,
                                             const char *src_name,
                                             int src_index,
                                             struct TF_Output dst);

/*
 Makes imported operations wait for `dst` in place of `src_name`.
 */
void TF_ImportGraphDefOptionsRemapControlDependency(struct TF_ImportGraphDefOptions *opts,
                                                    const char *src_name,
                                                    struct TF_Operation *dst);

/*
 Makes every imported operation wait for `oper`.
 */
void TF_ImportGraphDefOptionsAddControlDependency(struct TF_ImportGraphDefOptions *opts, struct TF_Operation *oper);

/*
 Asks for an output, by its name in the GraphDef, to be returned.
 */
void TF_ImportGraphDefOptionsAddReturnOutput(struct TF_ImportGraphDefOptions *opts, const char *oper_name, int index);

int TF_ImportGraphDefOptionsNumReturnOutputs(const struct TF_ImportGraphDefOptions *opts);

/*
 Asks for an operation, by its name in the GraphDef, to be returned.
 */
void TF_ImportGraphDefOptionsAddReturnOperation(struct TF_ImportGraphDefOptions *opts, const char *oper_name);

int TF_ImportGraphDefOptionsNumReturnOperations(const struct TF_ImportGraphDefOptions *opts);

/*
 Adds the operations and functions of an encoded GraphDef. On failure the graph is unchanged.
 */
void TF_GraphImportGraphDef(struct TF_Graph *graph,
                            const struct TF_Buffer *graph_def,
                            const struct TF_ImportGraphDefOptions *options,
                            struct TF_Status *status);

/*
 As TF_GraphImportGraphDef. The caller deletes the results, which are NULL on failure.
 */
struct TF_ImportGraphDefResults *TF_GraphImportGraphDefWithResults(struct TF_Graph *graph,
                                                                   const struct TF_Buffer *graph_def,
                                                                   const struct TF_ImportGraphDefOptions *options,
                                                                   struct TF_Status *status);

/*
 TensorFlow takes a C++ object here, which no other library can read. So this takes an encoded GraphDef that has
 some nodes, as TF_GraphImportGraphDefWithResults does, and refuses anything else.
 */
struct TF_ImportGraphDefResults *TF_GraphImportGraphDefWithResultsNoSerialization(struct TF_Graph *graph,
                                                                                  const struct TF_Buffer *graph_def,
                                                                                  const struct TF_ImportGraphDefOptions *options,
                                                                                  struct TF_Status *status);

/*
 As TF_GraphImportGraphDef, and writes the outputs that the options ask for. `num_return_outputs` is their number.
 */
void TF_GraphImportGraphDefWithReturnOutputs(struct TF_Graph *graph,
                                             const struct TF_Buffer *graph_def,
                                             const struct TF_ImportGraphDefOptions *options,
                                             struct TF_Output *return_outputs,
                                             int num_return_outputs,
                                             struct TF_Status *status);

void TF_ImportGraphDefResultsReturnOutputs(struct TF_ImportGraphDefResults *results,
                                           int *num_outputs,
                                           struct TF_Output **outputs);

void TF_ImportGraphDefResultsReturnOperations(struct TF_ImportGraphDefResults *results,
                                              int *num_opers,
                                              struct TF_Operation ***opers);

/*
 The input mappings whose source is not in the GraphDef, and that no operation used.
 */
void TF_ImportGraphDefResultsMissingUnusedInputMappings(struct TF_ImportGraphDefResults *results,
                                                        int *num_missing_unused_input_mappings,
                                                        const char ***src_names,
                                                        int **src_indexes);

void TF_DeleteImportGraphDefResults(struct TF_ImportGraphDefResults *results);

/*
 An encoded message, such as an "OpDef", an "AttrValue" or a "GraphDef", as text in protobuf's JSON form. Fields that
 Tenrill does not use are left out.
 */
struct TF_Buffer *TNR_ProtoToJson(const char *message_type,
                                  const void *proto,
                                  size_t proto_len,
                                  struct TF_Status *status);

/*
 The reverse of TNR_ProtoToJson. Delete the result with TF_DeleteBuffer.
 */
struct TF_Buffer *TNR_ProtoFromJson(const char *message_type, const char *json, struct TF_Status *status);

/*
 The TensorFlow release whose C API this is.
 */
const char *TF_Version(void);

/*
 Tenrill's own version.
 */
const char *TNR_Version(void);

/*
 An OpList of every op's definition. Delete it with TF_DeleteBuffer.
 */
struct TF_Buffer *TF_GetAllOpList(void);

/*
 A KernelList with an entry for each op that can run. Delete it with TF_DeleteBuffer.
 */
struct TF_Buffer *TF_GetAllRegisteredKernels(struct TF_Status *status);

/*
 A KernelList that is empty unless the op can run. Delete it with TF_DeleteBuffer.
 */
struct TF_Buffer *TF_GetRegisteredKernelsForOp(const char *name, struct TF_Status *status);

/*
 An op's definition as one line of text, such as `Op<name=Neg; signature=x:T -> y:T; attr=T:type>`.
 */
struct TF_Buffer *TNR_OpSummary(const char *op_name, struct TF_Status *status);

/*
 Has `listener` called, from any thread, with each log line. Without one the library is silent.
 */
void TF_RegisterLogListener(void (*listener)(const char *message));

/*
 Lists a SavedModel's tags and signatures, without reading its variables or running anything. NULL on failure.
 */
struct TNR_ModelListing *TNR_ListSavedModel(const char *export_dir, struct TF_Status *status);

void TNR_DeleteModelListing(struct TNR_ModelListing *listing);

/*
 Makes `dst` read `new_src`, whose shape must agree with that of what it read before.
 */
void TF_UpdateEdge(struct TF_Graph *graph, struct TF_Output new_src, struct TF_Input dst, struct TF_Status *status);

void TF_AddOperationControlInput(struct TF_Graph *graph, struct TF_Operation *op, struct TF_Operation *input);

void TF_RemoveAllControlInputs(struct TF_Graph *graph, struct TF_Operation *op);

/*
 Sets an attribute to an encoded AttrValue.
 */
void TF_SetAttr(struct TF_Graph *graph,
                struct TF_Operation *op,
                const char *attr_name,
                struct TF_Buffer *attr_value_proto,
                struct TF_Status *status);

/*
 Removes an attribute. One that has a default returns to it.
 */
void TF_ClearAttr(struct TF_Graph *graph, struct TF_Operation *op, const char *attr_name, struct TF_Status *status);

/*
 Records an encoded FullTypeDef, for export.
 */
void TF_SetFullType(struct TF_Graph *graph, struct TF_Operation *op, const struct TF_Buffer *full_type_proto);

/*
 Records a device, for export.
 */
void TF_SetRequestedDevice(struct TF_Graph *graph, struct TF_Operation *op, const char *device);

/*
 Appends an input to a While, whose attribute `T` must list it already.
 */
void TF_AddWhileInputHack(struct TF_Graph *graph,
                          struct TF_Output new_src,
                          struct TF_Operation *dst,
                          struct TF_Status *status);

/*
 Has no effect: an op without a shape function is always accepted, and its shapes are unknown.
 */
void TF_SetRequireShapeInferenceFns(struct TF_Graph *_graph, bool _require);

/*
 Has nothing to do: a session always sees its graph as it is.
 */
void TF_ExtendSession(struct TF_Session *session, struct TF_Status *status);

/*
 An encoded HandleData with what a resource or a variant holds; NULL if that is unknown. Delete it with
 TF_DeleteBuffer.
 */
struct TF_Buffer *TF_GetHandleShapeAndType(struct TF_Graph *graph, struct TF_Output output);

/*
 Says, by an encoded HandleData, what a resource or a variant holds.
 */
void TF_SetHandleShapeAndType(struct TF_Graph *graph,
                              struct TF_Output output,
                              const void *proto,
                              size_t proto_len,
                              struct TF_Status *status);

/*
 Opens a name scope on the calling thread, for all graphs, and returns its token; 0 on failure. Scopes nest, with
 `/` between their names. If `name` is NULL or empty it is `default_name`, or else `scope`. It is escaped as by
 TNR_EscapeName, and made unique (`dense`, `dense_1`) in each graph that needs it. A name that ends in `/` is instead
 the full name of a scope to enter again, and `/` alone is the root.
 */
uint64_t TNR_PushNameScope(const char *name, const char *default_name, struct TF_Status *status);

/*
 Closes a scope. TF_FAILED_PRECONDITION if it is not open on this thread.
 */
void TNR_PopNameScope(uint64_t token, struct TF_Status *status);

/*
 The calling thread's scope in `graph` as text, such as `outer/dense_1/`; empty at the root.
 */
struct TF_Buffer *TNR_GraphNameScope(const struct TF_Graph *graph, struct TF_Status *status);

/*
 A name from a program, as text that is valid in a graph. `::` becomes `.`; a character other than a letter, a digit
 and `._-/>` becomes `_`; and then a first character that is no letter or digit becomes `.`.
 */
struct TF_Buffer *TNR_EscapeName(const char *name, struct TF_Status *status);

/*
 Gives the place that the next of these calls on this thread records in its operations: TF_NewOperation,
 TNR_NewOperation, TF_AddGradients, TNR_AddVariable, TNR_AddInitializer and TNR_AddTrainingStep. Errors quote it, and
 it is exported as the attribute `_source`. A file under the working directory is recorded relative to that, which
 keeps the rest of its path out of saved models. NULL gives no place.
 */
void TNR_SetSource(const char *file, int line);

/*
 Where the operation was made, as `file:line`; empty if that is not known. It lasts as long as the graph.
 */
const char *TNR_OperationSource(struct TF_Operation *oper);

const char *TF_OperationName(struct TF_Operation *oper);

const char *TF_OperationOpType(struct TF_Operation *oper);

/*
 The device that was asked for. Every operation runs on the CPU.
 */
const char *TF_OperationDevice(struct TF_Operation *oper);

int TF_OperationNumOutputs(struct TF_Operation *oper);

/*
 0 if there is no such output.
 */
TF_DataType TF_OperationOutputType(struct TF_Output output);

/*
 How many tensors the named output argument stands for.
 */
int TF_OperationOutputListLength(struct TF_Operation *oper, const char *arg_name, struct TF_Status *status);

int TF_OperationNumInputs(struct TF_Operation *oper);

/*
 0 if there is no such input.
 */
TF_DataType TF_OperationInputType(struct TF_Input input);

/*
 How many tensors the named input argument stands for.
 */
int TF_OperationInputListLength(struct TF_Operation *oper, const char *arg_name, struct TF_Status *status);

/*
 The output that an input reads; {NULL, -1} if there is no such input.
 */
struct TF_Output TF_OperationInput(struct TF_Input input);

/*
 Writes the outputs that the first `max_inputs` inputs read.
 */
void TF_OperationAllInputs(struct TF_Operation *oper, struct TF_Output *inputs, int max_inputs);

int TF_OperationOutputNumConsumers(struct TF_Output output);

/*
 Writes up to `max_consumers` of the inputs that read an output, and returns how many there are.
 */
int TF_OperationOutputConsumers(struct TF_Output output, struct TF_Input *consumers, int max_consumers);

int TF_OperationNumControlInputs(struct TF_Operation *oper);

/*
 Writes up to `max_control_inputs` of the operations that this one waits for, and returns how many there are.
 */
int TF_OperationGetControlInputs(struct TF_Operation *oper,
                                 struct TF_Operation **control_inputs,
                                 int max_control_inputs);

int TF_OperationNumControlOutputs(struct TF_Operation *oper);

/*
 Writes up to `max_control_outputs` of the operations that wait for this one, and returns how many there are.
 */
int TF_OperationGetControlOutputs(struct TF_Operation *oper,
                                  struct TF_Operation **control_outputs,
                                  int max_control_outputs);

/*
 Encodes the operation as a NodeDef.
 */
void TF_OperationToNodeDef(struct TF_Operation *oper, struct TF_Buffer *output_node_def, struct TF_Status *status);

/*
 Declares all that a run in instalments will be fed, and will fetch and run. Delete `*handle` with
 TF_DeletePRunHandle; on failure it is NULL.
 */
void TF_SessionPRunSetup(struct TF_Session *session,
                         const struct TF_Output *inputs,
                         int ninputs,
                         const struct TF_Output *outputs,
                         int noutputs,
                         const struct TF_Operation *const *target_opers,
                         int ntargets,
                         const char **handle,
                         struct TF_Status *status);

/*
 Gives some of the declared inputs, and fetches some of the outputs, each once. What an earlier call computed is
 not computed again. A target runs as soon as it has its inputs, whether or not it is listed here.
 */
void TF_SessionPRun(struct TF_Session *session,
                    const char *handle,
                    const struct TF_Output *inputs,
                    struct TF_Tensor *const *input_values,
                    int ninputs,
                    const struct TF_Output *outputs,
                    struct TF_Tensor **output_values,
                    int noutputs,
                    const struct TF_Operation *const *target_opers,
                    int ntargets,
                    struct TF_Status *status);

void TF_DeletePRunHandle(const char *handle);

/*
 Loads a shared library whose constructors register ops and kernels through the C API. NULL on failure.
 */
struct TF_Library *TF_LoadLibrary(const char *library_filename, struct TF_Status *status);

/*
 An encoded OpList of the ops that the plug-in registered. The bytes are the handle's.
 */
struct TF_Buffer TF_GetOpList(struct TF_Library *lib_handle);

/*
 The plug-in stays loaded.
 */
void TF_DeleteLibraryHandle(struct TF_Library *lib_handle);

/*
 Writes the variables, the optimizers' state and the mutable tables to files that start with `prefix`, each under
 its operation's name. If this fails or is interrupted, the checkpoint that was there before stays whole.
 */
void TNR_SessionSaveCheckpoint(const struct TF_Session *session, const char *prefix, struct TF_Status *status);

/*
 Reads what TNR_SessionSaveCheckpoint or TensorFlow 1's Saver wrote; an optimizer's state may be missing. If a
 variable is missing, damaged or of another shape, none changes. A loaded model also reads its own kind of
 checkpoint.
 */
void TNR_SessionRestoreCheckpoint(const struct TF_Session *session, const char *prefix, struct TF_Status *status);

/*
 Writes a SavedModel that TensorFlow loads too: the operations that the signatures need, the variables and mutable
 tables, and all that a loaded model came with. `options` may be NULL for a loaded model. If this fails or is interrupted, the
 folder holds the model that it held before or the new one, whole. It may be the folder that was loaded.
 */
void TNR_SessionSaveModel(const struct TF_Session *session,
                          const char *export_dir,
                          const struct TNR_SaveOptions *options,
                          struct TF_Status *status);

struct TF_SessionOptions *TF_NewSessionOptions(void);

void TF_DeleteSessionOptions(struct TF_SessionOptions *options);

/*
 Only the empty target, this process, can open a session.
 */
void TF_SetTarget(struct TF_SessionOptions *options, const char *target);

/*
 Reads an encoded ConfigProto. `intra_op_parallelism_threads` caps the threads of a run, and with 1 none is started.
 `operation_timeout_in_ms` limits each run. The other fields change nothing here.
 */
void TF_SetConfig(struct TF_SessionOptions *options, const void *proto, size_t proto_len, struct TF_Status *status);

/*
 Caps the threads of a run, the caller's included: with 1 none is started, and 0 means one for each core that the
 process may use. A later TF_SetConfig replaces it.
 */
void TNR_SetThreadCount(struct TF_SessionOptions *options, int threads, struct TF_Status *status);

/*
 A session on `graph`, which may still grow. NULL on failure.
 */
struct TF_Session *TF_NewSession(struct TF_Graph *graph,
                                 const struct TF_SessionOptions *opts,
                                 struct TF_Status *status);

/*
 Loads the MetaGraph that has exactly `tags` into the empty `graph`, restores its variables and runs its
 initializer. That writes no file, and reads none outside `export_dir`. `run_options` and `meta_graph_def` may be
 NULL; the latter receives the MetaGraphDef. On failure it returns NULL, and the graph stays empty.
 */
struct TF_Session *TF_LoadSessionFromSavedModel(const struct TF_SessionOptions *session_options,
                                                const struct TF_Buffer *run_options,
                                                const char *export_dir,
                                                const char *const *tags,
                                                int tags_len,
                                                struct TF_Graph *graph,
                                                struct TF_Buffer *meta_graph_def,
                                                struct TF_Status *status);

/*
 Cancels the runs in progress, and makes later ones fail.
 */
void TF_CloseSession(struct TF_Session *session, struct TF_Status *status);

/*
 No run may be in progress.
 */
void TF_DeleteSession(struct TF_Session *session, struct TF_Status *status);

/*
 Computes `outputs` and runs `target_opers`, with `input_values` in place of `inputs`. The inputs stay the caller's
 and are never written. The caller deletes the new tensors in `output_values`, which on failure are all NULL.
 `run_options`, an encoded RunOptions, may be NULL. So may `run_metadata`, which with a `trace_level` receives a
 RunMetadata with the time of each step; operations that were fused into one step share its entry.
 */
void TF_SessionRun(struct TF_Session *session,
                   const struct TF_Buffer *run_options,
                   const struct TF_Output *inputs,
                   struct TF_Tensor *const *input_values,
                   int ninputs,
                   const struct TF_Output *outputs,
                   struct TF_Tensor **output_values,
                   int noutputs,
                   const struct TF_Operation *const *target_opers,
                   int ntargets,
                   struct TF_Buffer *run_metadata,
                   struct TF_Status *status);

/*
 The key of signature number `index`, in sorted order; NULL past the last. It lasts as long as the session.
 */
const char *TNR_SessionSignatureKey(const struct TF_Session *session, int index);

/*
 Writes up to `max_inputs` of a signature's inputs, sorted by key, and returns how many there are.
 */
int TNR_SessionSignatureInputs(const struct TF_Session *session,
                               const char *key,
                               struct TNR_SignatureTensor *inputs,
                               int max_inputs,
                               struct TF_Status *status);

/*
 Writes up to `max_outputs` of a signature's outputs, sorted by key, and returns how many there are.
 */
int TNR_SessionSignatureOutputs(const struct TF_Session *session,
                                const char *key,
                                struct TNR_SignatureTensor *outputs,
                                int max_outputs,
                                struct TF_Status *status);

/*
 Runs the signature `key`, with each of `input_values` under the key at the same place in `input_keys`. It writes
 the outputs that `output_keys` names or, if that is NULL, all of them in the order of their keys. Tensors are owned
 as in TF_SessionRun.
 */
void TNR_SessionRunSignature(const struct TF_Session *session,
                             const char *key,
                             const char *const *input_keys,
                             struct TF_Tensor *const *input_values,
                             int ninputs,
                             const char *const *output_keys,
                             struct TF_Tensor **output_values,
                             int noutputs,
                             struct TF_Status *status);

/*
 A status with the code TF_OK.
 */
struct TF_Status *TF_NewStatus(void);

void TF_DeleteStatus(struct TF_Status *status);

/*
 Replaces the code and the message, and drops the payloads. TF_OK keeps no message.
 */
void TF_SetStatus(struct TF_Status *status, TF_Code code, const char *message);

/*
 Sets the status from an `errno`, with `context` in front of the system's message.
 */
void TF_SetStatusFromIOError(struct TF_Status *status, int error_code, const char *context);

/*
 Attaches a copy of `value` under `key`. A status that is TF_OK takes none.
 */
void TF_SetPayload(struct TF_Status *status, const char *key, const char *value);

void TF_ForEachPayload(const struct TF_Status *status, TF_PayloadVisitor visitor, void *capture);

TF_Code TF_GetCode(const struct TF_Status *status);

/*
 The message, which is empty for TF_OK. It lasts until the status changes.
 */
const char *TF_Message(const struct TF_Status *status);

/*
 Makes uninitialized memory an empty string.
 */
void TF_StringInit(TF_TString *string);

/*
 Makes an initialized string own a copy of `size` bytes.
 */
void TF_StringCopy(TF_TString *string, const char *source, size_t size);

/*
 Makes an initialized string refer to `size` bytes, which must outlive it.
 */
void TF_StringAssignView(TF_TString *string, const char *source, size_t size);

const char *TF_StringGetDataPointer(const TF_TString *string);

TF_TString_Type TF_StringGetType(const TF_TString *string);

size_t TF_StringGetSize(const TF_TString *string);

size_t TF_StringGetCapacity(const TF_TString *string);

/*
 Frees what the string owns, which leaves it empty.
 */
void TF_StringDealloc(TF_TString *string);

/*
 The bytes in one element; 0 for strings, resources and variants.
 */
size_t TF_DataTypeSize(TF_DataType dtype);

/*
 The alignment at which TF_NewTensor uses data where it lies.
 */
size_t TF_TensorDefaultAlignment(void);

/*
 A tensor over `data`, or over a copy if numbers are not aligned to TF_TensorDefaultAlignment(). `deallocator` is
 called exactly once, even on failure. NULL if `len` is too short, or the shape or the dtype is invalid.
 */
struct TF_Tensor *TF_NewTensor(TF_DataType dtype,
                               const int64_t *dims,
                               int num_dims,
                               void *data,
                               size_t len,
                               void (*deallocator)(void *data, size_t len, void *arg),
                               void *deallocator_arg);

/*
 A tensor with `len` bytes of its own, for the caller to fill. Strings start empty, and the caller frees those that
 it sets, with TF_StringDealloc. NULL if `len` is too short, the shape or the dtype is invalid, or memory runs out.
 */
struct TF_Tensor *TF_AllocateTensor(TF_DataType dtype, const int64_t *dims, int num_dims, size_t len);

/*
 Replaces `to` by the tensor that an encoded TensorProto holds.
 */
void TF_TensorFromProto(const struct TF_Buffer *from, struct TF_Tensor *to, struct TF_Status *status);

/*
 `tensor` itself if the library owns its memory and nothing shares it, and otherwise NULL.
 */
struct TF_Tensor *TF_TensorMaybeMove(struct TF_Tensor *tensor);

void TF_DeleteTensor(struct TF_Tensor *tensor);

TF_DataType TF_TensorType(const struct TF_Tensor *tensor);

/*
 Gives the tensor another shape with as many elements. Any other shape is ignored.
 */
void TF_SetShape(struct TF_Tensor *tensor, const int64_t *dims, int num_dims);

int TF_NumDims(const struct TF_Tensor *tensor);

/*
 The size of an axis, or -1 if there is no such axis.
 */
int64_t TF_Dim(const struct TF_Tensor *tensor, int dim_index);

size_t TF_TensorByteSize(const struct TF_Tensor *tensor);

/*
 The first element. Not NULL, even for an empty tensor.
 */
void *TF_TensorData(const struct TF_Tensor *tensor);

int64_t TF_TensorElementCount(const struct TF_Tensor *tensor);

/*
 Makes `to` share the memory of `from`, under another dtype and shape of the same size. They may be one tensor.
 */
void TF_TensorBitcastFrom(const struct TF_Tensor *from,
                          TF_DataType dtype,
                          struct TF_Tensor *to,
                          const int64_t *new_dims,
                          int num_new_dims,
                          struct TF_Status *status);

bool TF_TensorIsAligned(const struct TF_Tensor *tensor);

/*
 Adds a resource variable with the dtype and shape of `initial_value`. It is named as by TNR_NewOperation, by default
 `Variable`.
 */
struct TNR_Variable TNR_AddVariable(const struct TF_Graph *graph,
                                    const char *name,
                                    struct TF_Output initial_value,
                                    bool trainable,
                                    struct TF_Status *status);

/*
 Adds one operation that runs the initializers that TNR_AddVariable and TNR_AddTrainingStep have made so far, in
 that order of making. The variables of a model that was loaded are left alone.
 */
struct TF_Operation *TNR_AddInitializer(const struct TF_Graph *graph, struct TF_Status *status);

/*
 Writes up to `max_variables` of the trainable variables, in the graph's order, and returns how many there are.
 A variable of floats is trainable unless its bool attribute `_trainable` is false. A loaded model's say what
 Python's did.
 */
int TNR_GraphTrainableVariables(const struct TF_Graph *graph, struct TF_Output *variables, int max_variables);

/*
 `kind` is "sgd", "momentum", "nesterov", "adam", "adamw", "adagrad", "adadelta" or "rmsprop". The settings start
 at the defaults of Keras. NULL on failure.
 */
struct TNR_Optimizer *TNR_NewOptimizer(const char *kind, struct TF_Status *status);

void TNR_DeleteOptimizer(struct TNR_Optimizer *optimizer);

/*
 Changes a setting, such as "learning_rate". The error for an unknown one lists those that the optimizer has.
 */
void TNR_OptimizerSet(struct TNR_Optimizer *optimizer, const char *setting, double value, struct TF_Status *status);

/*
 Takes a setting from a float scalar of the graph to be trained, such as a schedule or a placeholder.
 */
void TNR_OptimizerSetTensor(struct TNR_Optimizer *optimizer,
                            const char *setting,
                            struct TF_Output value,
                            struct TF_Status *status);

/*
 Adds a step that lowers the sum of `loss` by changing `variables`, or if that is NULL the trainable ones. Those
 that get no gradient are left alone. A variable that is only looked up changes only in the rows that were. The
 operations go under `name`, made unique, or if it is NULL under `train`, in the thread's name scope. On failure the
 graph is unchanged.
 */
struct TNR_TrainingStep TNR_AddTrainingStep(const struct TF_Graph *graph,
                                            const char *name,
                                            const struct TNR_Optimizer *optimizer,
                                            struct TF_Output loss,
                                            const struct TF_Output *variables,
                                            int num_variables,
                                            struct TF_Status *status);

/*
 Answers TF_UNIMPLEMENTED.
 */
struct TF_Server *TF_NewServer(const void *_proto, size_t _proto_len, struct TF_Status *status);

/*
 Answers TF_UNIMPLEMENTED.
 */
void TF_ServerStart(struct TF_Server *_server, struct TF_Status *status);

/*
 Answers TF_UNIMPLEMENTED.
 */
void TF_ServerStop(struct TF_Server *_server, struct TF_Status *status);

/*
 Answers TF_UNIMPLEMENTED.
 */
void TF_ServerJoin(struct TF_Server *_server, struct TF_Status *status);

/*
 Answers TF_UNIMPLEMENTED.
 */
struct TF_Library *TF_LoadPluggableDeviceLibrary(const char *_library_filename, struct TF_Status *status);

/*
 Answers TF_UNIMPLEMENTED.
 */
void TF_RegisterFilesystemPlugin(const char *_plugin_filename, struct TF_Status *status);

/*
 Answers TF_UNIMPLEMENTED.
 */
struct TF_DeprecatedSession *TF_NewDeprecatedSession(const struct TF_SessionOptions *_options,
                                                     struct TF_Status *status);

/*
 Answers TF_UNIMPLEMENTED.
 */
void TF_CloseDeprecatedSession(struct TF_DeprecatedSession *_session, struct TF_Status *status);

/*
 Answers TF_UNIMPLEMENTED.
 */
void TF_DeleteDeprecatedSession(struct TF_DeprecatedSession *_session, struct TF_Status *status);

/*
 Answers TF_UNIMPLEMENTED.
 */
void TF_Reset(const struct TF_SessionOptions *_options,
              const char **_containers,
              int _ncontainers,
              struct TF_Status *status);

/*
 Answers TF_UNIMPLEMENTED.
 */
void TF_ExtendGraph(struct TF_DeprecatedSession *_session,
                    const void *_proto,
                    size_t _proto_len,
                    struct TF_Status *status);

/*
 Answers TF_UNIMPLEMENTED.
 */
void TF_Run(struct TF_DeprecatedSession *_session,
            const struct TF_Buffer *_run_options,
            const char **_input_names,
            struct TF_Tensor **_inputs,
            int _ninputs,
            const char **_output_names,
            struct TF_Tensor **_outputs,
            int _noutputs,
            const char **_target_oper_names,
            int _ntargets,
            struct TF_Buffer *_run_metadata,
            struct TF_Status *status);

/*
 Answers TF_UNIMPLEMENTED.
 */
void TF_PRunSetup(struct TF_DeprecatedSession *_session,
                  const char **_input_names,
                  int _ninputs,
                  const char **_output_names,
                  int _noutputs,
                  const char **_target_oper_names,
                  int _ntargets,
                  const char **_handle,
                  struct TF_Status *status);

/*
 Answers TF_UNIMPLEMENTED.
 */
void TF_PRun(struct TF_DeprecatedSession *_session,
             const char *_handle,
             const char **_input_names,
             struct TF_Tensor **_inputs,
             int _ninputs,
             const char **_output_names,
             struct TF_Tensor **_outputs,
             int _noutputs,
             const char **_target_oper_names,
             int _ntargets,
             struct TF_Status *status);

/*
 Answers TF_UNIMPLEMENTED.
 */
struct TF_DeviceList *TF_DeprecatedSessionListDevices(struct TF_DeprecatedSession *_session, struct TF_Status *status);

/*
 Always NULL.
 */
const char *TF_ServerTarget(struct TF_Server *_server);

void TF_DeleteServer(struct TF_Server *_server);

void TF_DeletePluggableDeviceLibraryHandle(struct TF_Library *_lib_handle);

/*
 The formula behind an output as text, such as `sin(x * 2.0) + b`. Placeholders, variables and large constants show
 as their names; with `names_only` all constants do; and so do tensors that are `max_depth` operations back, unless
 that is negative. A very long formula is cut short in the same way.
 */
struct TF_Buffer *TNR_OutputFormula(struct TF_Output output, bool names_only, int max_depth, struct TF_Status *status);

/*
 Has `watcher` called each time that a session computes `output`, on the thread that asked for the run. The operation
 is then not folded or fused away. This replaces the output's earlier watcher, and NULL removes it; runs that have
 begun keep theirs. Watchers are not exported, and the graphs of TF_NewWhile cannot have any.
 */
void TNR_WatchOutput(struct TF_Output output, TNR_Watcher watcher, void *user_data, struct TF_Status *status);

/*
 Starts a loop whose variables begin as `inputs`. Operations in its two graphs may also read outputs of `g` and of
 the graphs around that, and loops nest. End it with TF_FinishWhile or TF_AbortWhile.
 */
struct TF_WhileParams TF_NewWhile(struct TF_Graph *g, struct TF_Output *inputs, int ninputs, struct TF_Status *status);

/*
 Adds the loop to its graph, as one While operation, and writes the variables' last values to `outputs`. Whether it
 fails or not, it frees all that `params` holds.
 */
void TF_FinishWhile(const struct TF_WhileParams *params, struct TF_Status *status, struct TF_Output *outputs);

/*
 Frees all that `params` holds, and adds nothing to the graph.
 */
void TF_AbortWhile(const struct TF_WhileParams *params);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* TENRILL_H */
