#include <pthread.h>

#include "support.h"
#include "tensorflow/c/kernels.h"
#include "tensorflow/c/ops.h"

static int created, deleted;

static int is_text(TF_StringView view, const char *text) {
  return view.len == strlen(text) && memcmp(view.data, text, view.len) == 0;
}

/* An op with `clauses`, which are inputs until the first "->", then outputs until the second, and then attributes. */
static TF_OpDefinitionBuilder *define(const char *name, const char *const *clauses, int count) {
  void (*const add[])(TF_OpDefinitionBuilder *, const char *) = {
      TF_OpDefinitionBuilderAddInput, TF_OpDefinitionBuilderAddOutput, TF_OpDefinitionBuilderAddAttr};
  TF_OpDefinitionBuilder *op = TF_NewOpDefinitionBuilder(name);
  for (int i = 0, part = 0; i < count; i++) strcmp(clauses[i], "->") ? add[part](op, clauses[i]) : (void)part++;
  return op;
}
#define DEFINE(name, ...) define(name, LIST(const char *, __VA_ARGS__))

static void give_number(TF_OpKernelContext *context, float value) {
  TF_Tensor *output = TF_AllocateOutput(context, 0, TF_FLOAT, NULL, 0, sizeof value, status);
  *(float *)TF_TensorData(output) = value;
  TF_DeleteTensor(output);
}

/* Kernels run on any thread, and the checks need a status there. */
#define KERNEL(name)                                           \
  static void name##_body(TF_OpKernelContext *context);        \
  static void name(void *state, TF_OpKernelContext *context) { \
    TF_Status *outer = status;                                 \
    (void)state, status = TF_NewStatus();                      \
    name##_body(context);                                      \
    TF_DeleteStatus(status);                                   \
    status = outer;                                            \
  }                                                            \
  static void name##_body(TF_OpKernelContext *context)

KERNEL(gives_one) { give_number(context, 1); }
KERNEL(gives_two) { give_number(context, 2); }
KERNEL(gives_three) { give_number(context, 3); }

TEST(a_definition_keeps_its_flags) {
  TF_OpDefinitionBuilder *op = DEFINE("Flagged", "a: T", "b: T", "->", "c: T", "->", "T: {float, double}");
  TF_OpDefinitionBuilderSetIsCommutative(op, true);
  TF_OpDefinitionBuilderSetIsAggregate(op, true);
  TF_OpDefinitionBuilderSetIsStateful(op, true);
  TF_OpDefinitionBuilderSetAllowsUninitializedInput(op, true);
  TF_OpDefinitionBuilderDeprecated(op, 4, "out of fashion");
  TF_RegisterOpDefinition(op, status);
  CHECK_OK();
  TF_Buffer *def = TF_NewBuffer();
  TF_GraphGetOpDef(graph, "Flagged", def, status);
  CHECK(holds_text(def, "out of fashion") && holds_text(def, "\x80\x01\x01\x88\x01\x01\x90\x01\x01\x98\x01\x01"));
  TF_DeleteBuffer(def);
  TF_DeleteOpDefinitionBuilder(TF_NewOpDefinitionBuilder("Unwanted"));
  TF_DeleteKernelBuilder(TF_NewKernelBuilder("Flagged", "CPU", NULL, gives_one, NULL));
}

/* From [a, b, c] it makes [b, c, 7], a scalar, and a vector as long as c. */
static void infer(TF_ShapeInferenceContext *context, TF_Status *outcome) {
  TF_ShapeHandle *input = TF_NewShapeHandle(), *result = TF_NewShapeHandle();
  TF_ShapeHandle *seven = TF_ShapeInferenceContextVectorFromSize(context, 7),
                 *scalar = TF_ShapeInferenceContextScalar(context);
  TF_DimensionHandle *last = TF_NewDimensionHandle();
  TF_DataType dtype;
  CHECK_EQUAL(TF_ShapeInferenceContextNumInputs(context), 1);
  TF_ShapeInferenceContext_GetAttrType(context, "T", &dtype, outcome);
  CHECK_EQUAL(dtype, TF_FLOAT);
  TF_ShapeInferenceContextSetUnknownShape(context, outcome);
  TF_ShapeInferenceContextGetInput(context, 0, input, outcome);
  TF_ShapeInferenceContextWithRankAtLeast(context, input, 1, result, outcome);
  TF_ShapeInferenceContextWithRankAtMost(context, input, 4, result, outcome);
  TF_ShapeInferenceContextWithRank(context, input, 3, input, outcome);
  if (TF_GetCode(outcome) == TF_OK) {
    CHECK(TF_ShapeInferenceContextRankKnown(context, input) && TF_ShapeInferenceContextRank(context, input) == 3);
    TF_ShapeInferenceContextDim(context, input, -1, last);
    CHECK(TF_DimensionHandleValueKnown(last) && TF_DimensionHandleValue(last) == 5);
    TF_ShapeInferenceContextSubshape(context, input, 1, 3, result, outcome);
    TF_ShapeInferenceContextConcatenateShapes(context, result, seven, result, outcome);
    TF_ShapeInferenceContextSetOutput(context, 0, result, outcome);
    TF_ShapeInferenceContextSetOutput(context, 1, scalar, outcome);
  }
  TF_ShapeHandle *shapes[] = {input, result, seven, scalar};
  for (int i = 0; i < 4; i++) TF_DeleteShapeHandle(shapes[i]);
  TF_DeleteDimensionHandle(last);
}

TEST(a_shape_function_infers_and_refuses) {
  TF_OpDefinitionBuilder *op = DEFINE("Shaped", "x: T", "->", "y: T", "z: T", "->", "T: type");
  TF_OpDefinitionBuilderSetShapeInferenceFunction(op, infer);
  TF_RegisterOpDefinition(op, status);
  TF_Output y = OP("Shaped", placeholder(NULL, TF_FLOAT, DIMS(2, -1, 5)));
  CHECK_TEXT(shape_of(y), "?,5,7");
  CHECK_TEXT(shape_of((TF_Output){y.oper, 1}), "");
  OP("Shaped", placeholder(NULL, TF_FLOAT, DIMS(2, 5)));
  CHECK_CODE(TF_INVALID_ARGUMENT);
}

static void register_plain(const char *name, const char *const *clauses, int count) {
  TF_OpDefinitionBuilder *op = define(name, clauses, count);
  TF_OpDefinitionBuilderSetIsStateful(op, true);
  TF_OpDefinitionBuilderSetShapeInferenceFunction(op, TF_ShapeInferenceContextSetUnknownShape);
  TF_RegisterOpDefinition(op, status);
  CHECK_OK();
}
#define REGISTER(name, ...) register_plain(name, LIST(const char *, __VA_ARGS__))

static void *read_attributes(TF_OpKernelConstruction *context) {
  TF_Status *outer = status;
  status = TF_NewStatus();
  int32_t small[2], items, bytes;
  int64_t large[2];
  float real[2];
  TF_Bool flags[2];
  TF_DataType dtypes[2];
  char text[8] = "", *texts[2], storage[8];
  size_t lengths[2];
  TF_Tensor *tensors[2];
  CHECK(is_text(TF_OpKernelConstruction_GetName(context), "probe"));
  CHECK(TF_OpKernelConstruction_HasAttr(context, "i", status) &&
        !TF_OpKernelConstruction_HasAttr(context, "j", status));
  TF_OpKernelConstruction_GetAttrInt32(context, "i", small, status);
  TF_OpKernelConstruction_GetAttrInt64(context, "i", large, status);
  TF_OpKernelConstruction_GetAttrFloat(context, "f", real, status);
  TF_OpKernelConstruction_GetAttrBool(context, "b", flags, status);
  TF_OpKernelConstruction_GetAttrType(context, "t", dtypes, status);
  TF_OpKernelConstruction_GetAttrString(context, "s", text, 7, status);
  CHECK(small[0] == 3 && large[0] == 3 && real[0] == 0.5f && flags[0] && dtypes[0] == TF_INT8 &&
        strcmp(text, "abc") == 0);
  TF_OpKernelConstruction_GetAttrInt32List(context, "ints", small, 2, status);
  TF_OpKernelConstruction_GetAttrInt64List(context, "ints", large, 2, status);
  TF_OpKernelConstruction_GetAttrFloatList(context, "floats", real, 2, status);
  TF_OpKernelConstruction_GetAttrBoolList(context, "bools", flags, 2, status);
  TF_OpKernelConstruction_GetAttrTypeList(context, "types", dtypes, 2, status);
  TF_OpKernelConstruction_GetAttrSize(context, "strings", &items, &bytes, status);
  TF_OpKernelConstruction_GetAttrStringList(context, "strings", texts, lengths, 2, storage, sizeof storage, status);
  CHECK(small[1] == 2 && large[1] == 2 && real[1] == 2 && !flags[1] && dtypes[1] == TF_BOOL);
  CHECK(items == 2 && bytes == 3 && lengths[1] == 2 && texts[1][1] == 'c');
  TF_OpKernelConstruction_GetAttrTensor(context, "tensor", tensors, status);
  TF_OpKernelConstruction_GetAttrTensorList(context, "tensors", tensors + 1, 1, status);
  CHECK_OK();
  CHECK(*(float *)TF_TensorData(tensors[0]) == 4 && *(float *)TF_TensorData(tensors[1]) == 5);
  TF_Buffer *buffers[] = {TF_OpKernelConstruction_GetAttrFunction(context, "callee", status),
                          TF_OpKernelConstruction_GetNodeDef(context, status)};
  CHECK(holds_text(buffers[0], "Neg") && holds_text(buffers[1], "Probe"));
  for (int i = 0; i < 2; i++) TF_DeleteTensor(tensors[i]), TF_DeleteBuffer(buffers[i]);
  TF_OpKernelConstruction_GetAttrFloat(context, "j", real, status);
  CHECK_CODE(TF_NOT_FOUND);
  TF_DeleteStatus(status);
  status = outer;
  created++;
  return &deleted;
}

static void count_deletion(void *state) { ++*(int *)state; }

/* Gives the sum of its list, in the memory of the first input if it can. */
KERNEL(probe) {
  TF_InputRange_Args range = {.struct_size = sizeof range, .status = status};
  TF_InputRange(context, "terms", &range);
  CHECK(range.start == 1 && range.stop == 3 && TF_NumInputs(context) == 3 && TF_NumOutputs(context) == 2);
  CHECK(TF_InputDatatype(context, 1) == TF_FLOAT && TF_ExpectedOutputDataType(context, 1) == TF_INT32);
  TF_IsHostMemoryInput(context, 0, status);
  TF_IsHostMemoryOutput(context, 0, status);
  CHECK_OK();
  CHECK(is_text(TF_GetOpKernelName(context), "probe") &&
        holds_text(&(TF_Buffer){TF_GetDeviceName(context).data, TF_GetDeviceName(context).len, NULL}, "CPU"));
  CHECK(TF_StepId(context) == TF_GetStepId(context) && TF_GetDeviceId(context) >= -1 &&
        TF_GetGraphDefVersion(context) > 2000);
  float sum = 0;
  TF_Tensor *tensor;
  for (int i = range.start; i < range.stop; i++) {
    TF_GetInput(context, i, &tensor, status);
    sum += *(float *)TF_TensorData(tensor);
    TF_DeleteTensor(tensor);
  }
  TF_GetInput(context, 3, &tensor, status);
  CHECK_CODE(TF_OUT_OF_RANGE);
  int forwarded;
  tensor = TF_ForwardInputOrAllocateOutput(context, (int[]){0}, 1, 0, NULL, 0, &forwarded, status);
  *(float *)TF_TensorData(tensor) = sum;
  TF_DeleteTensor(tensor);
  tensor =
      TF_AllocateTemp(context, TF_INT32, NULL, 0, &(TF_AllocatorAttributes){sizeof(TF_AllocatorAttributes), 1}, status);
  TF_SetOutput(context, 1, tensor, status);
  TF_DeleteTensor(tensor);
  tensor = TF_GetMutableOutput(context, 1, status);
  *(int *)TF_TensorData(tensor) = 9;
  TF_DeleteTensor(tensor);
}

TEST(a_kernel_reads_its_attributes_and_inputs) {
  REGISTER("Probe", "spare: float", "terms: N * float", "->", "sum: float", "nine: int32", "->", "N: int", "i: int = 3",
           "f: float = 0.5", "b: bool = true", "t: type = DT_INT8", "s: string = 'abc'", "ints: list(int) = [1, 2]",
           "floats: list(float) = [1, 2]", "bools: list(bool) = [true, false]",
           "types: list(type) = [DT_INT8, DT_BOOL]", "strings: list(string) = ['a', 'bc']", "tensor: tensor",
           "tensors: list(tensor)", "callee: func");
  TF_RegisterKernelBuilder("Probe", TF_NewKernelBuilder("Probe", "CPU", read_attributes, probe, count_deletion),
                           status);
  TF_Output x = placeholder("x", TF_FLOAT, SCALAR);
  TF_OperationDescription *description = describe("Probe", "probe", &x, 1);
  TF_AddInputList(description, OUTPUTS(x, number(10)));
  TF_SetAttrTensor(description, "tensor", float_scalar(4), status);
  TF_SetAttrTensorList(description, "tensors", LIST(TF_Tensor *, float_scalar(5)), status);
  TF_SetAttrFuncName(description, "callee", "Neg", 3);
  TF_Output sum = finish(description);
  TF_SessionOptions *options = TF_NewSessionOptions();
  TF_Session *session = TF_NewSession(graph, options, status);
  TF_Tensor *fed = float_scalar(1);
  CHECK_EQUAL(fetch_float(session, sum, x, fed), 11);
  CHECK_EQUAL(*(float *)TF_TensorData(fed), 1);
  CHECK_EQUAL(*(int *)TF_TensorData(keep(fetch(session, (TF_Output){sum.oper, 1}, x, fed))), 9);
  TF_DeleteSession(session, status);
  TF_DeleteSessionOptions(options);
  CHECK(created == 1 && deleted == 1);
}

TEST(a_kernel_is_chosen_by_dtype_label_and_priority) {
  REGISTER("Chosen", "x: T", "->", "y: float", "->", "T: type");
  void (*const kernels[])(void *, TF_OpKernelContext *) = {gives_one, gives_two, gives_three};
  for (int i = 0; i < 3; i++) {
    TF_KernelBuilder *builder = TF_NewKernelBuilder("Chosen", "CPU", NULL, kernels[i], NULL);
    TF_KernelBuilder_HostMemory(builder, "x");
    if (i == 1) TF_KernelBuilder_TypeConstraint(builder, "T", TF_INT32, status), TF_KernelBuilder_Priority(builder, 1);
    if (i == 2) TF_KernelBuilder_Label(builder, "special");
    TF_RegisterKernelBuilder("Chosen", builder, status);
  }
  TF_OperationDescription *labelled = describe("Chosen", NULL, OUTPUTS(number(0)));
  TF_SetAttrString(labelled, "_kernel", "special", 7);
  TF_Output outputs[] = {OP("Chosen", number(0)), OP("Chosen", whole_number(0)), finish(labelled)};
  TF_Session *session = new_session();
  for (int i = 0; i < 3; i++) CHECK_EQUAL(fetch_float(session, outputs[i], NO_FEED), i + 1);
}

KERNEL(fails) {
  TF_SetStatus(status, TF_ABORTED, "not today");
  TF_OpKernelContext_Failure(context, status);
}

static void *refuses(TF_OpKernelConstruction *context) {
  TF_Status *refusal = TF_NewStatus();
  TF_SetStatus(refusal, TF_OUT_OF_RANGE, "never");
  TF_OpKernelConstruction_Failure(context, refusal);
  TF_DeleteStatus(refusal);
  return NULL;
}

TEST(a_kernels_failure_reaches_the_caller) {
  REGISTER("Failing", "->", "y: float");
  REGISTER("Refusing", "->", "y: float");
  TF_RegisterKernelBuilder("Failing", TF_NewKernelBuilder("Failing", "CPU", NULL, fails, NULL), status);
  TF_RegisterKernelBuilder("Refusing", TF_NewKernelBuilder("Refusing", "CPU", refuses, gives_one, NULL), status);
  TF_Output failing = finish(describe("Failing", NULL, NULL, 0)),
            refusing = finish(describe("Refusing", NULL, NULL, 0));
  fetch(new_session(), failing, NO_FEED);
  CHECK_CODE(TF_ABORTED);
  CHECK_SAYS("not today");
  fetch(new_session(), refusing, NO_FEED);
  CHECK_CODE(TF_OUT_OF_RANGE);
}

static struct {
  TF_OpKernelContext *context;
  TF_AsyncOpKernelDoneCallback *done;
  pthread_t thread;
} pending;

static void *finish_later(void *unused) {
  gives_two(unused, pending.context);
  TF_RunAsyncOpKernelDoneCallback(pending.done);
  return NULL;
}

static void start(void *state, TF_OpKernelContext *context, TF_AsyncOpKernelDoneCallback *done) {
  pending.context = context, pending.done = done;
  pthread_create(&pending.thread, NULL, finish_later, state);
}

TEST(an_asynchronous_kernel_finishes_on_another_thread) {
  REGISTER("Later", "->", "y: float");
  TF_RegisterKernelBuilder("Later", TF_NewAsyncKernelBuilder("Later", "CPU", NULL, start, NULL), status);
  TF_Output y = finish(describe("Later", NULL, NULL, 0));
  CHECK_EQUAL(fetch_float(new_session(), y, NO_FEED), 2);
  pthread_join(pending.thread, NULL);
}

TEST(a_plug_in_is_loaded) {
  CHECK(TF_LoadLibrary("no_such_plug_in.so", status) == NULL);
  CHECK_CODE(TF_NOT_FOUND);
  for (int times = 0; times < 2; times++) {
    TF_Library *library = TF_LoadLibrary(PLUGIN, status);
    CHECK_OK();
    TF_Buffer ops = TF_GetOpList(library);
    CHECK(holds_text(&ops, "LeakyClip"));
    TF_DeleteLibraryHandle(library);
  }
  TF_Output y = OP("LeakyClip", number(21));
  CHECK_EQUAL(fetch_float(new_session(), y, NO_FEED), 3);
}
