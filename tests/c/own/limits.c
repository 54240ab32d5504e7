/* Work that is too large, too deep or endless gets a status, and leaves the session usable. */
#include <pthread.h>
#include <unistd.h>

#include "support.h"

TEST(a_rank_past_the_limit_is_refused) {
  int64_t ones[255];
  for (int axis = 0; axis < 255; axis++) ones[axis] = 1;
  CHECK(!TF_AllocateTensor(TF_FLOAT, ones, 255, 4));
  TF_Output x = placeholder("x", TF_FLOAT, UNKNOWN_RANK);
  CHECK(!fetch(new_session(), OP("ExpandDims", x, whole_number(0)), x, tensor_of(TF_FLOAT, ones, 254, NULL)));
  CHECK_SAYS("254");
}

TEST(a_few_nodes_cannot_have_endless_outputs) {
  TF_Output x = placeholder("x", TF_FLOAT, UNKNOWN_RANK);
  int count = 0;
  for (; count < 100 && TF_GetCode(status) == TF_OK; count++) {
    TF_OperationDescription *description = describe("Unpack", NULL, &x, 1);
    TF_SetAttrInt(description, "num", 250000);
    finish(description);
  }
  CHECK_CODE(TF_RESOURCE_EXHAUSTED);
  CHECK_EQUAL(count, 5);
}

/* Adds a function of no arguments that calls `callee` as many times as `calls` says. */
static void put_function(Message *library, const char *name, const char *callee, int calls) {
  Message signature = {0}, function = {0};
  put_text(&signature, 1, name);
  put_number(&signature, 17, 1); /* is_stateful */
  put_message(&function, 1, signature);
  for (int i = 0; i < calls; i++) put_message(&function, 3, node_def(i ? "b" : "a", callee, i ? "^a" : ""));
  put_message(library, 1, function);
}

static void run_call_of(Message library, const char *function) {
  Message def = {0};
  put_message(&def, 1, node_def("call", function, ""));
  put_message(&def, 2, library);
  import_bytes(def.data, def.size);
  if (TF_GetCode(status) == TF_OK) run_target(new_session(), named("call").oper, NO_FEED);
}

TEST(endless_recursion_is_refused) {
  Message library = {0};
  put_function(&library, "Again", "Again", 1);
  run_call_of(library, "Again");
  CHECK_SAYS("200");
}

TEST(calls_that_double_at_each_level_are_refused) {
  Message library = {0};
  char name[8], callee[8] = "NoOp";
  for (int level = 0; level < 40; level++) {
    snprintf(name, sizeof name, "F%d", level);
    put_function(&library, name, callee, 2);
    strcpy(callee, name);
  }
  run_call_of(library, name);
  CHECK_CODE(TF_RESOURCE_EXHAUSTED);
}

static TF_Output dequeue_from_an_empty_queue(void) {
  TF_OperationDescription *description = describe("FIFOQueueV2", NULL, NULL, 0);
  TF_SetAttrTypeList(description, "component_types", LIST(TF_DataType, TF_FLOAT));
  TF_Output queue = finish(description);
  description = describe("QueueDequeueV2", NULL, &queue, 1);
  TF_SetAttrTypeList(description, "component_types", LIST(TF_DataType, TF_FLOAT));
  return finish(description);
}

static TF_Output endless_loop(void) {
  TF_Graph *outer = graph;
  TF_WhileParams loop = begin_loop(1, OUTPUTS(number(0)));
  loop.body_outputs[0] = loop.body_inputs[0];
  return end_loop(&loop, outer, OUTPUTS(OP("Cos", loop.body_inputs[1])));
}

static void *close_soon(void *session) {
  usleep(20000);
  TF_CloseSession(session, NULL);
  return NULL;
}

TEST(a_timeout_or_closing_ends_a_wait) {
  TF_Output waits[] = {dequeue_from_an_empty_queue(), endless_loop()};
  for (int i = 0; i < 2; i++) {
    TF_Session *session = configured_session("\x58\xc8\x01", 3); /* operation_timeout_in_ms: 200 */
    CHECK(!fetch(session, waits[i], NO_FEED));
    CHECK_CODE(TF_DEADLINE_EXCEEDED);
    CHECK_EQUAL(fetch_float(session, number(3), NO_FEED), 3);

    pthread_t closer;
    pthread_create(&closer, NULL, close_soon, session = new_session());
    CHECK(!fetch(session, waits[i], NO_FEED));
    CHECK_CODE(TF_CANCELLED);
    pthread_join(closer, NULL);
  }
}
