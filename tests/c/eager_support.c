#include "eager_support.h"

enum { MOST = 1024, MOST_OUTPUTS = 8 };

TFE_Context *context;

static Handle handles[MOST];
static TFE_Op *ops[MOST];
static int handle_count, op_count;

void with_context(void (*test)(void)) {
  TFE_ContextOptions *options = TFE_NewContextOptions();
  context = TFE_NewContext(options, status);
  CHECK_OK();
  TFE_DeleteContextOptions(options);
  test();
  while (op_count) TFE_DeleteOp(ops[--op_count]);
  while (handle_count) TFE_DeleteTensorHandle(handles[--handle_count]);
  TFE_DeleteContext(context);
}

Handle keep_handle(Handle handle) { return handles[handle_count++] = handle; }

Handle handle_of(TF_DataType dtype, const int64_t *dims, int rank, const void *values) {
  return keep_handle(TFE_NewTensorHandle(tensor_of(dtype, dims, rank, values), status));
}

Handle real(float value) { return handle_of(TF_FLOAT, SCALAR, &value); }

Handle integer(int value) { return handle_of(TF_INT32, SCALAR, &value); }

Handle truth(bool value) { return handle_of(TF_BOOL, SCALAR, &value); }

TFE_Op *new_op(const char *type, Handle *inputs, int count) {
  TFE_Op *op = ops[op_count++] = TFE_NewOp(context, type, status);
  for (int i = 0; op && i < count; i++) TFE_OpAddInput(op, inputs[i], status);
  return op;
}

Handle execute(TFE_Op *op) {
  Handle outputs[MOST_OUTPUTS] = {NULL};
  int count = MOST_OUTPUTS;
  TFE_Execute(op, outputs, &count, status);
  if (TF_GetCode(status) != TF_OK) return NULL;
  for (int i = 0; i < count; i++) keep_handle(outputs[i]);
  return outputs[0];
}

void set_text(TFE_Op *op, const char *name, const char *text) { TFE_OpSetAttrString(op, name, text, strlen(text)); }

void set_function(TFE_Op *op, const char *name, const char *function) {
  TFE_OpSetAttrFunctionName(op, name, function, strlen(function));
}

Handle new_variable(const char *shared_name, Handle value) {
  TFE_Op *op = new_op("VarHandleOp", NULL, 0);
  TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
  TFE_OpSetAttrShape(op, "shape", UNKNOWN_RANK, status);
  set_text(op, "shared_name", shared_name);
  Handle variable = execute(op);
  if (value) RUN("AssignVariableOp", variable, value);
  CHECK_OK();
  return variable;
}

Handle value_of(Handle variable) {
  TFE_Op *op = NEW_OP("ReadVariableOp", variable);
  TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
  return execute(op);
}

float next_random(int seed) {
  TFE_Op *op = NEW_OP("RandomUniform", INTS(2));
  TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
  TFE_OpSetAttrInt(op, "seed", seed);
  return first_float(execute(op));
}

static TF_Tensor *resolve_floats(Handle handle) {
  return handle && TFE_TensorHandleDataType(handle) == TF_FLOAT ? keep(TFE_TensorHandleResolve(handle, status)) : NULL;
}

float first_float(Handle handle) {
  TF_Tensor *tensor = resolve_floats(handle);
  return tensor && TF_TensorElementCount(tensor) ? *(float *)TF_TensorData(tensor) : NAN;
}

int holds_floats(Handle handle, const float *values, int count) {
  TF_Tensor *tensor = resolve_floats(handle);
  int holds = tensor && TF_TensorElementCount(tensor) == count;
  for (int i = 0; holds && i < count; i++) holds = ((float *)TF_TensorData(tensor))[i] == values[i];
  return holds;
}

TF_Function *take_function(const char *name, const TF_Output *inputs, int ninputs, const TF_Output *outputs,
                           int count) {
  TF_Function *function =
      TF_GraphToFunction(graph, name, 0, -1, NULL, ninputs, inputs, count, outputs, NULL, NULL, NULL, status);
  CHECK_OK();
  TF_DeleteGraph(graph);
  graph = TF_NewGraph();
  return function;
}

void define(const char *name, const TF_Output *inputs, int ninputs, const TF_Output *outputs, int count) {
  TF_Function *function = take_function(name, inputs, ninputs, outputs, count);
  TFE_ContextAddFunction(context, function, status);
  CHECK_OK();
  TF_DeleteFunction(function);
}

void define_examples(void) {
  TF_Output x = placeholder("x", TF_FLOAT, UNKNOWN_RANK), factor;
  define("square", &x, 1, OUTPUTS(OP("Mul", x, x)));
  x = placeholder("x", TF_FLOAT, UNKNOWN_RANK);
  define("negate", &x, 1, OUTPUTS(OP("Neg", x)));
  x = placeholder("x", TF_FLOAT, SCALAR), factor = placeholder("factor", TF_FLOAT, SCALAR);
  define("is_small", OUTPUTS(x, factor), OUTPUTS(OP("Less", x, number(100))));
  x = placeholder("x", TF_FLOAT, SCALAR), factor = placeholder("factor", TF_FLOAT, SCALAR);
  define("grow", OUTPUTS(x, factor), OUTPUTS(OP("Mul", x, factor), OP("Identity", factor)));
}

Handle run_if(Handle condition, const char *then_branch, const char *else_branch, Handle x) {
  TFE_Op *op = NEW_OP("If", condition);
  TFE_OpAddInputList(op, &x, 1, status);
  TFE_OpSetAttrTypeList(op, "Tout", LIST(TF_DataType, TF_FLOAT));
  set_function(op, "then_branch", then_branch);
  set_function(op, "else_branch", else_branch);
  return execute(op);
}

Handle run_while(const char *test, const char *body, Handle *inputs, int count) {
  TFE_Op *op = new_op("While", NULL, 0);
  TFE_OpAddInputList(op, inputs, count, status);
  set_function(op, "cond", test);
  set_function(op, "body", body);
  return execute(op);
}
