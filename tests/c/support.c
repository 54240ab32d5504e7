#include "support.h"

#include <stdatomic.h>

enum { MOST = 1024 };

TF_Graph *graph;
_Thread_local TF_Status *status;

static struct {
  const char *name;
  void (*run)(void);
} tests[MOST];
static TF_Tensor *tensors[MOST];
static TF_Session *sessions[MOST];
static int test_count, tensor_count, session_count;
static atomic_int failed_checks, unnamed_nodes;

void register_test(const char *name, void (*test)(void)) {
  tests[test_count].name = name;
  tests[test_count++].run = test;
}

void check(int holds, const char *text, const char *file, int line) {
  if (holds) return;
  failed_checks++;
  printf("%s:%d: %s (status: %s)\n", file, line, text, TF_Message(status));
}

void check_equal(long long got, long long wanted, const char *text, const char *file, int line) {
  char described[512];
  snprintf(described, sizeof described, "%s is %lld, not %lld", text, got, wanted);
  check(got == wanted, described, file, line);
}

int main(void) {
  int failed = 0;
  setvbuf(stdout, NULL, _IONBF, 0);
  for (int i = 0; i < test_count; i++) {
    int before = failed_checks;
    graph = TF_NewGraph();
    status = TF_NewStatus();
    tests[i].run();
    while (session_count) TF_DeleteSession(sessions[--session_count], status);
    while (tensor_count) TF_DeleteTensor(tensors[--tensor_count]);
    TF_DeleteGraph(graph);
    TF_DeleteStatus(status);
    if (failed_checks == before) continue;
    failed++;
    printf("FAILED %s\n", tests[i].name);
  }
  printf("%d passed, %d failed\n", test_count - failed, failed);
  return failed != 0;
}

TF_Tensor *keep(TF_Tensor *tensor) { return tensors[tensor_count++] = tensor; }

TF_Tensor *tensor_of(TF_DataType dtype, const int64_t *dims, int rank, const void *values) {
  size_t bytes = TF_DataTypeSize(dtype);
  for (int axis = 0; axis < rank; axis++) bytes *= (size_t)dims[axis];
  TF_Tensor *tensor = TF_AllocateTensor(dtype, dims, rank, bytes);
  if (bytes) values ? memcpy(TF_TensorData(tensor), values, bytes) : memset(TF_TensorData(tensor), 0, bytes);
  return keep(tensor);
}

TF_Tensor *float_scalar(float value) { return tensor_of(TF_FLOAT, SCALAR, &value); }

TF_Session *keep_session(TF_Session *session) { return session ? sessions[session_count++] = session : NULL; }

TF_Session *configured_session(const void *config, size_t size) {
  TF_SessionOptions *options = TF_NewSessionOptions();
  TF_SetConfig(options, config, size, status);
  TF_Session *session = TF_NewSession(graph, options, status);
  CHECK_OK();
  TF_DeleteSessionOptions(options);
  return keep_session(session);
}

TF_Session *new_session(void) { return configured_session("", 0); }

TF_Session *load_model(const char *folder, const char *const *tags, int count, TF_Buffer *meta_graph) {
  TF_SessionOptions *options = TF_NewSessionOptions();
  TF_Session *session = TF_LoadSessionFromSavedModel(options, NULL, folder, tags, count, graph, meta_graph, status);
  TF_DeleteSessionOptions(options);
  return keep_session(session);
}

TF_OperationDescription *describe(const char *type, const char *name, const TF_Output *inputs, int count) {
  char made_up[32];
  snprintf(made_up, sizeof made_up, "node%d", unnamed_nodes++);
  TF_OperationDescription *description = TF_NewOperation(graph, type, name ? name : made_up);
  for (int i = 0; i < count; i++) TF_AddInput(description, inputs[i]);
  return description;
}

TF_Output finish(TF_OperationDescription *description) {
  return (TF_Output){TF_FinishOperation(description, status), 0};
}

TF_Output placeholder(const char *name, TF_DataType dtype, const int64_t *dims, int rank) {
  TF_OperationDescription *description = describe("Placeholder", name, NULL, 0);
  TF_SetAttrType(description, "dtype", dtype);
  TF_SetAttrShape(description, "shape", dims, rank);
  return finish(description);
}

TF_Output constant(const char *name, TF_Tensor *value) {
  TF_OperationDescription *description = describe("Const", name, NULL, 0);
  TF_SetAttrType(description, "dtype", TF_TensorType(value));
  TF_SetAttrTensor(description, "value", value, status);
  return finish(description);
}

TF_Output variable(const char *name) {
  TF_OperationDescription *description = describe("VarHandleOp", name, NULL, 0);
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_SetAttrShape(description, "shape", UNKNOWN_RANK);
  TF_SetAttrString(description, "shared_name", name, strlen(name));
  return finish(description);
}

TF_Operation *assign(TF_Output variable, TF_Output value) { return OP("AssignVariableOp", variable, value).oper; }

TF_Output read_variable(TF_Output variable) {
  TF_OperationDescription *description = describe("ReadVariableOp", NULL, &variable, 1);
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  return finish(description);
}

TF_Output named(const char *name) { return (TF_Output){TF_GraphOperationByName(graph, name), 0}; }

TF_Output number(float value) { return constant(NULL, float_scalar(value)); }

TF_Output whole_number(int value) { return constant(NULL, tensor_of(TF_INT32, SCALAR, &value)); }

TF_Output gradient(TF_Output y, TF_Output x) {
  TF_Output result = {NULL, 0};
  TF_AddGradients(graph, &y, 1, &x, 1, NULL, status, &result);
  return result;
}

TF_WhileParams begin_loop(int count, const TF_Output *inputs, int ninputs) {
  TF_Output all[8] = {whole_number(0)};
  memcpy(all + 1, inputs, sizeof *inputs * (size_t)ninputs);
  TF_WhileParams loop = TF_NewWhile(graph, all, ninputs + 1, status);
  CHECK_OK();
  graph = loop.cond_graph;
  loop.cond_output = OP("Less", loop.cond_inputs[0], whole_number(count));
  graph = loop.body_graph;
  loop.body_outputs[0] = OP("AddV2", loop.body_inputs[0], whole_number(1));
  loop.name = "loop";
  return loop;
}

TF_Output end_loop(TF_WhileParams *loop, TF_Graph *outer, const TF_Output *next, int count) {
  TF_Output last[8] = {{NULL, 0}};
  memcpy(loop->body_outputs + 1, next, sizeof *next * (size_t)count);
  graph = outer;
  TF_FinishWhile(loop, status, last);
  return last[1];
}

TF_Tensor *fetch(TF_Session *session, TF_Output output, TF_Output feed, TF_Tensor *value) {
  TF_Tensor *result = NULL;
  TF_SessionRun(session, NULL, &feed, &value, value != NULL, &output, &result, 1, NULL, 0, NULL, status);
  return result;
}

float fetch_float(TF_Session *session, TF_Output output, TF_Output feed, TF_Tensor *value) {
  TF_Tensor *result = fetch(session, output, feed, value);
  float first = result ? *(float *)TF_TensorData(result) : NAN;
  TF_DeleteTensor(result);
  return first;
}

void run_target(TF_Session *session, TF_Operation *target, TF_Output feed, TF_Tensor *value) {
  TF_SessionRun(session, NULL, &feed, &value, value != NULL, NULL, NULL, 0, (const TF_Operation *[]){target}, 1, NULL,
                status);
}

const char *shape_of(TF_Output output) {
  static char text[256];
  int64_t dims[8];
  int rank = TF_GraphGetTensorNumDims(graph, output, status), length = 0;
  if (rank < 0) return "unknown";
  TF_GraphGetTensorShape(graph, output, dims, rank, status);
  text[1] = '\0';
  for (int axis = 0; axis < rank; axis++) {
    length += dims[axis] < 0 ? sprintf(text + length, ",?") : sprintf(text + length, ",%lld", (long long)dims[axis]);
  }
  return text + 1;
}

int count_operations(void) {
  int count = 0;
  for (size_t position = 0; TF_GraphNextOperation(graph, &position);) count++;
  return count;
}

int holds_text(const TF_Buffer *buffer, const char *text) {
  for (size_t start = 0; start + strlen(text) <= buffer->length; start++) {
    if (memcmp((const char *)buffer->data + start, text, strlen(text)) == 0) return 1;
  }
  return 0;
}

static void put_varint(Message *message, unsigned long long value) {
  for (; value > 127; value >>= 7) message->data[message->size++] = (unsigned char)(value | 128);
  message->data[message->size++] = (unsigned char)value;
}

void put_number(Message *message, int field, long long value) {
  put_varint(message, (unsigned)field << 3);
  put_varint(message, (unsigned long long)value);
}

static void put_bytes(Message *message, int field, const void *data, size_t size) {
  put_varint(message, (unsigned)field << 3 | 2);
  put_varint(message, size);
  memcpy(message->data + message->size, data, size);
  message->size += size;
}

void put_text(Message *message, int field, const char *text) { put_bytes(message, field, text, strlen(text)); }

void put_message(Message *message, int field, Message inner) { put_bytes(message, field, inner.data, inner.size); }

Message node_def(const char *name, const char *type, const char *inputs) {
  Message node = {0};
  put_text(&node, 1, name);
  put_text(&node, 2, type);
  for (size_t length; (length = strcspn(inputs, " ")); inputs += length + (inputs[length] == ' ')) {
    put_bytes(&node, 3, inputs, length);
  }
  return node;
}

void put_attr_value(Message *node, const char *name, Message value) {
  Message entry = {0};
  put_text(&entry, 1, name);
  put_message(&entry, 2, value);
  put_message(node, 5, entry);
}

void put_attr(Message *node, const char *name, int field, long long number) {
  Message value = {0};
  put_number(&value, field, number);
  put_attr_value(node, name, value);
}

void import_bytes(const void *data, size_t size) {
  TF_ImportGraphDefOptions *options = TF_NewImportGraphDefOptions();
  TF_GraphImportGraphDef(graph, &(TF_Buffer){data, size, NULL}, options, status);
  TF_DeleteImportGraphDefOptions(options);
}

int runs_a_large_product(TF_Session *session) {
  TF_Output x = placeholder(NULL, TF_FLOAT, UNKNOWN_RANK), ones = OP("Exp", x);
  return fetch_float(session, OP("MatMul", ones, ones), x, tensor_of(TF_FLOAT, DIMS(300, 300), NULL)) == 300;
}
