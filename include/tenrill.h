/* Tenrill's C API: TensorFlow's calls, which start with TF_, and its own, which start with TNR_.
 *
 * Deleting NULL does nothing. Any other call with a NULL handle or a bad argument sets its status or, if it has
 * none, returns NULL, 0 or -1. Any handle may be deleted from any thread. */

#ifndef TENRILL_H
#define TENRILL_H

/* Made by `make generated` from src/capi. Do not edit. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "tenrill/tstring.h"
#include "tenrill/types.h"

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
 A node of a graph. It lasts as long as the graph, and is never deleted by itself.
 */
typedef struct TF_Operation TF_Operation;

/*
 An operation under construction. TF_FinishOperation reports any mistake made along the way, and deletes it.
 */
typedef struct TF_OperationDescription TF_OperationDescription;

/*
 A graph's variables and compiled plans. Many threads may run it at once.
 */
typedef struct TF_Session TF_Session;

typedef struct TF_SessionOptions TF_SessionOptions;

/*
 The outcome of a call: a code, a message and payloads. A call that succeeds resets it.
 */
typedef struct TF_Status TF_Status;

/*
 A row-major array of one dtype. Its memory is the caller's to read and write between calls.
 */
typedef struct TF_Tensor TF_Tensor;

/*
 A kind of optimizer, and its settings. It holds no training state, and may serve many graphs.
 */
typedef struct TNR_Optimizer TNR_Optimizer;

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
 Starts an operation of type `op_type`.
 */
struct TF_OperationDescription *TF_NewOperation(struct TF_Graph *graph, const char *op_type, const char *oper_name);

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
 NULL, under `gradients`, `gradients_1` and so on. Calls, branches and loops on the way gain outputs. On failure the
 graph is unchanged.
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
 An op's definition on one line, such as `Op<name=Neg; signature=x:T -> y:T; attr=T:type>`. The text ends in a NUL
 that the length does not count. Delete it with TF_DeleteBuffer.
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
 tables, and a loaded model's assets. `options` may be NULL for a loaded model. If this fails or is interrupted, the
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
 `run_options`, an encoded RunOptions, and `run_metadata` may be NULL.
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
 operations go under `name`, made unique, or if it is NULL under `train`. On failure the graph is unchanged.
 */
struct TNR_TrainingStep TNR_AddTrainingStep(const struct TF_Graph *graph,
                                            const char *name,
                                            const struct TNR_Optimizer *optimizer,
                                            struct TF_Output loss,
                                            const struct TF_Output *variables,
                                            int num_variables,
                                            struct TF_Status *status);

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
