/* Contexts: their devices, settings, executors and resources, and their use by many threads. */
#include <pthread.h>

#include "eager_support.h"

/* TensorFlow's own header for these compiles only as C++. */
#ifndef TENRILL_H
typedef struct TFE_Executor TFE_Executor;
TFE_Executor *TFE_NewExecutor(bool is_async, bool enable_streaming_enqueue, int in_flight_nodes_limit);
void TFE_DeleteExecutor(TFE_Executor *executor);
bool TFE_ExecutorIsAsync(TFE_Executor *executor);
void TFE_ExecutorWaitForAllPendingNodes(TFE_Executor *executor, TF_Status *status);
void TFE_ExecutorClearError(TFE_Executor *executor);
void TFE_ContextSetExecutorForThread(TFE_Context *context, TFE_Executor *executor);
TFE_Executor *TFE_ContextGetExecutorForThread(TFE_Context *context);
void TFE_ContextSetLogDevicePlacement(TFE_Context *context, unsigned char enable, TF_Status *status);
bool TFE_IsCustomDevice(TFE_Context *context, const char *name);
void TFE_OpReset(TFE_Op *op, const char *name, const char *device, TF_Status *status);
void TFE_OpSetAttrValueProto(const TFE_Op *op, const char *name, const void *proto, size_t size, TF_Status *status);
#endif

static void check_devices(TF_DeviceList *devices) {
  CHECK_EQUAL(TF_DeviceListCount(devices), 1);
  CHECK_TEXT(TF_DeviceListName(devices, 0, status), CPU);
  CHECK_TEXT(TF_DeviceListType(devices, 0, status), "CPU");
  CHECK_EQUAL(TF_DeviceListMemoryBytes(devices, 0, status), 256 << 20);
  CHECK(TF_DeviceListIncarnation(devices, 0, status) != 0);
  CHECK(!TF_DeviceListName(devices, 1, status));
  CHECK_CODE(TF_INVALID_ARGUMENT);
  TF_DeleteDeviceList(devices);
}

EAGER_TEST(there_is_one_device) {
  check_devices(TFE_ContextListDevices(context, status));
  check_devices(TF_SessionListDevices(new_session(), status));
  CHECK(!TFE_IsCustomDevice(context, CPU));
}

static void *check_policy_is_explicit(void *configured) {
  CHECK_EQUAL(TFE_ContextGetDevicePlacementPolicy(configured), TFE_DEVICE_PLACEMENT_EXPLICIT);
  return NULL;
}

EAGER_TEST(options_reach_the_context) {
  enum { ALLOW_SOFT_PLACEMENT = 7 };
  CHECK_EQUAL(TFE_ContextGetDevicePlacementPolicy(context), TFE_DEVICE_PLACEMENT_SILENT);
  TFE_ContextOptions *options = TFE_NewContextOptions();
  TFE_ContextOptionsSetConfig(options, "\xff", 1, status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  Message config = {0};
  put_number(&config, ALLOW_SOFT_PLACEMENT, 1);
  TFE_ContextOptionsSetConfig(options, config.data, config.size, status);
  TFE_ContextOptionsSetAsync(options, 1);
  TFE_ContextOptionsSetDevicePlacementPolicy(options, TFE_DEVICE_PLACEMENT_EXPLICIT);
  TFE_DeleteContext(context);
  context = TFE_NewContext(options, status);
  TFE_DeleteContextOptions(options);

  TFE_Executor *executor = TFE_ContextGetExecutorForThread(context);
  CHECK(TFE_ExecutorIsAsync(executor));
  TFE_DeleteExecutor(executor);
  TFE_Op *op = NEW_OP("Neg", real(1));
  TFE_OpSetDevice(op, "/device:GPU:0", status);
  CHECK_FLOATS(execute(op), -1);

  TFE_ContextSetThreadLocalDevicePlacementPolicy(context, TFE_DEVICE_PLACEMENT_WARN);
  CHECK_EQUAL(TFE_ContextGetDevicePlacementPolicy(context), TFE_DEVICE_PLACEMENT_WARN);
  pthread_t other;
  pthread_create(&other, NULL, check_policy_is_explicit, context);
  pthread_join(other, NULL);
}

EAGER_TEST(an_asynchronous_executor_keeps_an_error_until_it_is_cleared) {
  TFE_Executor *usual = TFE_ContextGetExecutorForThread(context), *asynchronous = TFE_NewExecutor(true, true, 0);
  CHECK(!TFE_ExecutorIsAsync(usual));
  RUN("AddV2", FLOATS(1, 2), FLOATS(1, 2, 3));
  TFE_ExecutorWaitForAllPendingNodes(usual, status);
  CHECK_OK();

  TFE_ContextSetExecutorForThread(context, asynchronous);
  RUN("AddV2", FLOATS(1, 2), FLOATS(1, 2, 3));
  for (int i = 0; i < 2; i++) {
    TFE_ExecutorWaitForAllPendingNodes(asynchronous, status);
    CHECK_CODE(TF_INVALID_ARGUMENT);
  }
  TFE_ExecutorClearError(asynchronous);
  CHECK_FLOATS(RUN("Neg", real(1)), -1);
  TFE_ExecutorWaitForAllPendingNodes(asynchronous, status);
  CHECK_OK();
  TFE_ContextSetExecutorForThread(context, usual);
  TFE_DeleteExecutor(asynchronous);
  TFE_DeleteExecutor(usual);
}

EAGER_TEST(an_op_can_be_reset_and_given_encoded_attributes) {
  TFE_Op *op = NEW_OP("Neg", real(1));
  TFE_OpReset(op, "Cast", "/cpu:0", status);
  CHECK_TEXT(TFE_OpGetDevice(op, status), "/device:CPU:0");
  TFE_OpAddInput(op, integer(3), status);
  TFE_OpSetAttrValueProto(op, "DstT", "\xff", 1, status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  Message value = {0};
  put_number(&value, ATTR_TYPE, TF_FLOAT);
  TFE_OpSetAttrValueProto(op, "DstT", value.data, value.size, status);
  CHECK_FLOATS(execute(op), 3);
  TFE_OpReset(op, "Nope", NULL, status);
  CHECK_CODE(TF_NOT_FOUND);
}

EAGER_TEST(a_server_needs_a_valid_definition) {
  TFE_ContextSetServerDef(context, 0, "\xff", 1, status);
  CHECK(TF_GetCode(status) != TF_OK);
}

EAGER_TEST(logging_can_be_turned_off) {
  TFE_ContextSetLogDevicePlacement(context, 0, status);
  CHECK_OK();
  CHECK_FLOATS(RUN("Neg", real(1)), -1);
}

EAGER_TEST(variables_go_by_name_unless_they_are_anonymous) {
  Handle first = new_variable(ANONYMOUS, real(1)), second = new_variable(ANONYMOUS, real(2));
  Handle before = value_of(first);
  RUN("AssignAddVariableOp", first, real(10));
  CHECK_FLOATS(before, 1);
  CHECK_FLOATS(value_of(first), 11);
  CHECK_FLOATS(value_of(second), 2);

  new_variable("named", real(3));
  TFE_ContextClearCaches(context);
  CHECK_FLOATS(value_of(new_variable("named", NULL)), 3);
  value_of(new_variable("other", NULL));
  CHECK_CODE(TF_FAILED_PRECONDITION);
}

static Handle new_table(const char *name) {
  TFE_Op *op = new_op("MutableHashTableV2", NULL, 0);
  TFE_OpSetAttrType(op, "key_dtype", TF_INT32);
  TFE_OpSetAttrType(op, "value_dtype", TF_FLOAT);
  set_text(op, "shared_name", name);
  return execute(op);
}

EAGER_TEST(a_named_table_outlasts_a_step) {
  TFE_ContextStartStep(context);
  RUN("LookupTableInsertV2", new_table("prices"), INTS(4), FLOATS(9));
  TFE_ContextEndStep(context);
  CHECK_FLOATS(RUN("LookupTableFindV2", new_table("prices"), INTS(4, 5), real(-1)), 9, -1);
  CHECK_FLOATS(RUN("LookupTableFindV2", new_table("other"), INTS(4), real(-1)), -1);
}

EAGER_TEST(a_queue_gives_back_what_it_was_given) {
  TFE_Op *op = new_op("FIFOQueueV2", NULL, 0);
  TFE_OpSetAttrTypeList(op, "component_types", LIST(TF_DataType, TF_FLOAT));
  Handle queue = execute(op);
  op = NEW_OP("QueueEnqueueV2", queue);
  TFE_OpAddInputList(op, HANDLES(real(6)), status);
  execute(op);
  op = NEW_OP("QueueDequeueV2", queue);
  TFE_OpSetAttrTypeList(op, "component_types", LIST(TF_DataType, TF_FLOAT));
  CHECK_FLOATS(execute(op), 6);
}

EAGER_TEST(a_seeded_stream_goes_on_until_the_caches_are_cleared) {
  float first = next_random(1), other = next_random(2), second = next_random(1);
  CHECK(fabsf(first - 0.812696f) < 1e-6f && fabsf(second - 0.848943f) < 1e-6f && other != first);
  TFE_ContextClearCaches(context);
  CHECK(next_random(1) == first);
}

enum { THREADS = 32, ROUNDS = 200 };

/* Runs an op of two inputs, and gives its output, if it has one, to the caller. */
static Handle run_alone(const char *type, Handle x, Handle y) {
  Handle output = NULL;
  int count = 1;
  TFE_Op *op = TFE_NewOp(context, type, status);
  TFE_OpAddInput(op, x, status);
  TFE_OpAddInput(op, y, status);
  TFE_Execute(op, &output, &count, status);
  CHECK_OK();
  TFE_DeleteOp(op);
  return output;
}

/* Adds 2 * 2 + 2 to a variable in each round, with an op and a function. */
static void *add_often(void *argument) {
  Handle *variable_and_two = argument, two = variable_and_two[1];
  status = TF_NewStatus();
  for (int round = 0; round < ROUNDS; round++) {
    Handle product = run_alone("product", two, two), sum = run_alone("AddV2", product, two);
    run_alone("AssignAddVariableOp", variable_and_two[0], sum);
    TFE_DeleteTensorHandle(product);
    TFE_DeleteTensorHandle(sum);
  }
  TF_DeleteStatus(status);
  return NULL;
}

EAGER_TEST(one_context_serves_many_threads) {
  TF_Output x = placeholder("x", TF_FLOAT, SCALAR), y = placeholder("y", TF_FLOAT, SCALAR);
  define("product", OUTPUTS(x, y), OUTPUTS(OP("Mul", x, y)));
  Handle shared[] = {new_variable(ANONYMOUS, real(0)), real(2)};
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, add_often, shared);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  CHECK_FLOATS(value_of(shared[0]), 6 * THREADS * ROUNDS);
}
