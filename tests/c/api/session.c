#include <pthread.h>

#include "support.h"

TEST(feeds_may_land_anywhere) {
  TF_Output x = placeholder("x", TF_FLOAT, SCALAR), square = OP("Square", x), y = OP("Neg", square);
  TF_Session *session = new_session();
  CHECK(fetch_float(session, y, x, float_scalar(3)) == -9);
  CHECK(fetch_float(session, y, square, float_scalar(3)) == -3);
  TF_Tensor *results[2];
  TF_SessionRun(session, NULL, &x, LIST(TF_Tensor *, float_scalar(2)), (TF_Output[]){y, y}, results, 2, NULL, 0, NULL,
                status);
  CHECK(*(float *)TF_TensorData(keep(results[0])) == -4 && *(float *)TF_TensorData(keep(results[1])) == -4);
}

TEST(bad_runs_fail_and_leave_the_session_usable) {
  TF_Output x = placeholder("x", TF_FLOAT, UNKNOWN_RANK), y = OP("MatMul", x, x);
  TF_Session *session = new_session();
  TF_Tensor *one = tensor_of(TF_FLOAT, DIMS(1, 1), (float[]){2}), *result = one;
  CHECK(!fetch(session, y, NO_FEED));
  CHECK_CODE(TF_INVALID_ARGUMENT);
  CHECK_SAYS("You must feed a value for placeholder tensor 'x'");
  CHECK(!fetch(session, y, x, tensor_of(TF_FLOAT, DIMS(2, 3), NULL)));
  CHECK_CODE(TF_INVALID_ARGUMENT);
  CHECK(!fetch(session, y, x, tensor_of(TF_INT32, DIMS(1, 1), NULL)));
  CHECK_CODE(TF_INVALID_ARGUMENT);
  CHECK(!fetch(session, (TF_Output){y.oper, 1}, x, one));
  CHECK_CODE(TF_OUT_OF_RANGE);
  CHECK(!fetch(session, x, x, one));
  CHECK_CODE(TF_INVALID_ARGUMENT);
  TF_SessionRun(session, NULL, (TF_Output[]){x, x}, LIST(TF_Tensor *, one, one), &y, &result, 1, NULL, 0, NULL, status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  CHECK(!result);
  TF_SessionRun(session, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  CHECK(fetch_float(session, y, x, one) == 4);
  TF_CloseSession(session, status);
  CHECK(!fetch(session, y, x, one));
  CHECK_CODE(TF_CANCELLED);
}

TEST(bad_options_are_refused) {
  TF_SessionOptions *options = TF_NewSessionOptions();
  TF_SetConfig(options, "\xff", 1, status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  TF_SetTarget(options, "nowhere");
  CHECK(!TF_NewSession(graph, options, status));
  CHECK_CODE(TF_NOT_FOUND);
  TF_DeleteSessionOptions(options);
}

TEST(a_session_precedes_its_nodes_and_outlives_its_graph) {
  TF_Session *session = new_session();
  TF_Output two = constant("two", float_scalar(2));
  CHECK(fetch_float(session, two, NO_FEED) == 2);
  TF_Output four = OP("Square", two);
  TF_DeleteGraph(graph);
  graph = NULL;
  CHECK(fetch_float(session, four, NO_FEED) == 4);
}

TEST(each_session_has_its_own_variables_and_sees_every_write) {
  TF_Output v = variable("v"), x = placeholder("x", TF_FLOAT, SCALAR),
            doubled = OP("AddV2", read_variable(v), read_variable(v));
  TF_Operation *write = assign(v, x);
  TF_Session *session = new_session();
  for (int value = 0; value < 10; value++) {
    run_target(session, write, x, float_scalar((float)value));
    CHECK(fetch_float(session, doubled, NO_FEED) == 2 * value);
    CHECK(fetch_float(session, doubled, NO_FEED) == 2 * value);
  }
  CHECK(!fetch(new_session(), doubled, NO_FEED));
  CHECK_CODE(TF_FAILED_PRECONDITION);
}

TEST(one_request_serves_many_shapes) {
  TF_Output x = placeholder("x", TF_FLOAT, UNKNOWN_RANK), size = OP("Size", OP("Neg", x));
  TF_Session *session = new_session();
  for (int run = 0; run < 100; run++) {
    int rows = run < 50 ? run : 99;
    TF_Tensor *input = run == 30 ? tensor_of(TF_FLOAT, DIMS(rows * 2), NULL) : tensor_of(TF_FLOAT, DIMS(rows, 2), NULL);
    CHECK_EQUAL(*(int *)TF_TensorData(keep(fetch(session, size, x, input))), 2 * rows);
  }
}

static TF_Output waiting_forever(void) {
  TF_OperationDescription *description = describe("FIFOQueueV2", NULL, NULL, 0);
  TF_SetAttrTypeList(description, "component_types", LIST(TF_DataType, TF_FLOAT));
  description = describe("QueueDequeueV2", NULL, OUTPUTS(finish(description)));
  TF_SetAttrTypeList(description, "component_types", LIST(TF_DataType, TF_FLOAT));
  return finish(description);
}

TEST(timeouts_come_from_the_config_or_the_run) {
  TF_Output never = waiting_forever();
  CHECK(!fetch(configured_session("\x58\x32", 2), never, NO_FEED)); /* operation_timeout_in_ms: 50 */
  CHECK_CODE(TF_DEADLINE_EXCEEDED);
  TF_Tensor *result;
  TF_Buffer run_options = {"\x10\x32", 2, NULL}; /* timeout_in_ms: 50 */
  TF_SessionRun(new_session(), &run_options, NULL, NULL, 0, &never, &result, 1, NULL, 0, NULL, status);
  CHECK_CODE(TF_DEADLINE_EXCEEDED);
}

static struct {
  TF_Session *session;
  TF_Output x, total;
} shared;

static void *run_and_grow(void *argument) {
  status = TF_NewStatus();
  int side = 40 + 10 * (int)(size_t)argument;
  TF_Tensor *ones = TF_AllocateTensor(TF_FLOAT, DIMS(side, side), (size_t)(side * side) * sizeof(float));
  for (int i = 0; i < side * side; i++) ((float *)TF_TensorData(ones))[i] = 1;
  for (int run = 0; run < 100; run++) {
    int grows = run % 25 == 0;
    float total = fetch_float(shared.session, grows ? OP("Neg", shared.total) : shared.total, shared.x, ones);
    CHECK(total == (grows ? -1 : 1) * side * side * side);
  }
  TF_DeleteTensor(ones);
  TF_DeleteStatus(status);
  return NULL;
}

static void *count_up(void *step) {
  status = TF_NewStatus();
  for (int run = 0; run < 200; run++) {
    run_target(shared.session, step, NO_FEED);
    CHECK(fetch_float(shared.session, shared.total, NO_FEED) > run);
  }
  TF_DeleteStatus(status);
  return NULL;
}

TEST(no_concurrent_update_is_lost) {
  TF_Output counter = variable("counter");
  TF_Operation *step = OP("AssignAddVariableOp", counter, constant(NULL, float_scalar(1))).oper;
  shared.total = read_variable(counter);
  shared.session = new_session();
  run_target(shared.session, assign(counter, constant(NULL, float_scalar(0))), NO_FEED);
  pthread_t threads[8];
  for (int i = 0; i < 8; i++) pthread_create(&threads[i], NULL, count_up, step);
  for (int i = 0; i < 8; i++) pthread_join(threads[i], NULL);
  CHECK(fetch_float(shared.session, shared.total, NO_FEED) == 1600);
}

TEST(many_threads_run_while_the_graph_grows) {
  shared.x = placeholder("x", TF_FLOAT, UNKNOWN_RANK);
  shared.total = OP("Sum", OP("MatMul", shared.x, shared.x), INT32S(0, 1));
  shared.session = new_session();
  pthread_t threads[12];
  for (size_t i = 0; i < 12; i++) pthread_create(&threads[i], NULL, run_and_grow, (void *)i);
  for (size_t i = 0; i < 12; i++) pthread_join(threads[i], NULL);
}

TEST(run_metadata_is_filled_even_without_a_trace) {
  TF_Output x = number(1);
  TF_Tensor *result;
  TF_Buffer *metadata = TF_NewBuffer();
  TF_SessionRun(new_session(), NULL, NULL, NULL, 0, &x, &result, 1, NULL, 0, metadata, status);
  CHECK(keep(result) && metadata->data);
  TF_DeleteBuffer(metadata);
}

static int greetings;
static void count_greeting(const char *line) { greetings += strcmp(line, "hello\n") == 0; }

TEST(a_listener_hears_what_a_graph_prints) {
  TF_Tensor *text = keep(TF_AllocateTensor(TF_STRING, SCALAR, sizeof(TF_TString)));
  TF_StringInit(TF_TensorData(text));
  TF_StringCopy(TF_TensorData(text), "hello", 5);
  TF_RegisterLogListener(count_greeting);
  run_target(new_session(), OP("PrintV2", constant(NULL, text)).oper, NO_FEED);
  CHECK_OK();
  CHECK_EQUAL(greetings, 1);
}
