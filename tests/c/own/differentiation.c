/* Gradients and loops that TensorFlow's C API lacks, and custom gradients. */
#include <pthread.h>

#include "support.h"

/* x to the power of 2 * 3 + 1, by two loops that both read x from outside. */
static TF_Output seventh_power(TF_Output x) {
  TF_Graph *outermost = graph;
  TF_WhileParams outer = begin_loop(2, &x, 1);
  TF_WhileParams inner = begin_loop(3, &outer.body_inputs[1], 1);
  TF_Output product = end_loop(&inner, outer.body_graph, OUTPUTS(OP("Mul", inner.body_inputs[1], x)));
  return end_loop(&outer, outermost, &product, 1);
}

TEST(nested_loops_read_outer_tensors_and_have_gradients_of_any_order) {
  TF_Output x = placeholder("x", TF_FLOAT, SCALAR), y = seventh_power(x);
  CHECK_OK();
  TF_Session *session = new_session();
  const float derivatives[] = {128, 448, 1344, 3360};
  for (int order = 0; order < 4; order++) {
    if (order) y = gradient(y, x);
    CHECK_EQUAL(fetch_float(session, y, x, float_scalar(2)), derivatives[order]);
  }
}

TEST(an_integer_loop_is_differentiated) {
  TF_Graph *outer = graph;
  TF_Output x = whole_number(2);
  TF_WhileParams loop = begin_loop(4, &x, 1);
  TF_Output slope = gradient(end_loop(&loop, outer, OUTPUTS(OP("Add", loop.body_inputs[1], loop.body_inputs[1]))), x);
  TF_Tensor *found = keep(fetch(new_session(), slope, NO_FEED));
  CHECK(found && *(int *)TF_TensorData(found) == 16);
}

TEST(a_loop_waits_for_an_outer_operation) {
  TF_Graph *outer = graph;
  TF_Output weight = variable("weight"), start = number(0);
  TF_Operation *set = assign(weight, number(5));
  TF_WhileParams loop = begin_loop(3, &start, 1);
  TF_OperationDescription *description = describe("ReadVariableOp", NULL, &weight, 1);
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_AddControlInput(description, set);
  TF_Output sum = end_loop(&loop, outer, OUTPUTS(OP("AddV2", loop.body_inputs[1], finish(description))));
  TF_Session *session = new_session();
  CHECK_EQUAL(fetch_float(session, sum, NO_FEED), 15);
  CHECK_EQUAL(fetch_float(session, gradient(sum, weight), NO_FEED), 3);
}

TEST(a_gradient_sees_the_random_numbers_that_the_loop_drew) {
  TF_Graph *outer = graph;
  TF_Output x = number(1), values[2];
  TF_WhileParams loop = begin_loop(4, &x, 1);
  TF_OperationDescription *description = describe("RandomUniform", NULL, OUTPUTS(INT32S(1)));
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  values[0] = end_loop(&loop, outer, OUTPUTS(OP("Mul", loop.body_inputs[1], finish(description))));
  values[1] = gradient(values[0], x);
  TF_Tensor *found[2];
  TF_SessionRun(new_session(), NULL, NULL, NULL, 0, values, found, 2, NULL, 0, NULL, status);
  CHECK_OK();
  CHECK(fabsf(*(float *)TF_TensorData(keep(found[0])) / *(float *)TF_TensorData(keep(found[1])) - 1) < 1e-5f);
}

TEST(a_failed_differentiation_leaves_the_graph_as_it_was) {
  TF_Output x = constant(NULL, tensor_of(TF_FLOAT, DIMS(1), (float[]){2})), y = seventh_power(OP("Unique", x));
  TF_Buffer *before = TF_NewBuffer(), *after = TF_NewBuffer();
  TF_GraphToGraphDef(graph, before, status);
  gradient(y, x);
  CHECK_CODE(TF_NOT_FOUND);
  TF_GraphToGraphDef(graph, after, status);
  CHECK(before->length == after->length && memcmp(before->data, after->data, after->length) == 0);
  CHECK_EQUAL(TF_OperationOutputNumConsumers(y), 0);
  CHECK_EQUAL(fetch_float(new_session(), y, NO_FEED), 128);
  TF_DeleteBuffer(before);
  TF_DeleteBuffer(after);
}

static void *differentiate_a_long_chain(void *result) {
  status = TF_NewStatus();
  TF_Output x = placeholder("x", TF_FLOAT, SCALAR), y = x;
  for (int i = 0; i < 100000; i++) y = OP("Neg", y);
  *(float *)result = fetch_float(new_session(), gradient(y, x), x, float_scalar(1));
  TF_DeleteStatus(status);
  return NULL;
}

TEST(a_long_chain_needs_no_deep_stack) {
  pthread_attr_t small;
  pthread_t thread;
  float slope = 0;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 256 << 10);
  pthread_create(&thread, &small, differentiate_a_long_chain, &slope);
  pthread_join(thread, NULL);
  CHECK_EQUAL(slope, 1);
}

/* The incoming gradient times the op's output, times *user_data. */
static void scaled_by_output(TF_Graph *scratch, TF_Operation *oper, const TF_Output *given, TF_Output *results,
                             void *user_data, TF_Status *outcome) {
  TF_Graph *differentiated = graph;
  CHECK(TF_GraphOperationByName(differentiated, "x") == NULL);
  graph = scratch;
  results[0] = OP("Mul", OP("Mul", given[0], (TF_Output){oper, 0}), number(*(float *)user_data));
  graph = differentiated;
  if (*(float *)user_data == 0) TF_SetStatus(outcome, TF_ABORTED, "no scale");
}

TEST(a_custom_gradient_replaces_an_ops_own) {
  float scale = 10;
  TF_Output x = placeholder("x", TF_FLOAT, SCALAR), y = OP("Floor", x);
  TNR_RegisterGradient("Floor", scaled_by_output, &scale, status);
  CHECK_EQUAL(fetch_float(new_session(), gradient(y, x), x, float_scalar(2.5f)), 20);
  scale = 0;
  gradient(y, x);
  CHECK_CODE(TF_ABORTED);
  CHECK_SAYS("no scale");
  TNR_RegisterGradient("Floor", NULL, NULL, status);
  CHECK(gradient(y, x).oper == NULL);
}

TEST(one_operation_asks_for_a_custom_gradient_inside_a_loop) {
  float scale = 1;
  TNR_RegisterGradient("ByOutput", scaled_by_output, &scale, status);
  TF_Graph *outer = graph;
  TF_Output x = placeholder("x", TF_FLOAT, SCALAR);
  TF_WhileParams loop = begin_loop(2, &x, 1);
  TF_OperationDescription *description =
      describe("Identity", NULL, OUTPUTS(OP("AddV2", loop.body_inputs[1], number(1))));
  TF_SetAttrString(description, "_gradient_op_type", "ByOutput", 8);
  TF_Output slope = gradient(end_loop(&loop, outer, OUTPUTS(finish(description))), x);
  TF_Session *session = new_session();
  CHECK_EQUAL(fetch_float(session, slope, x, float_scalar(2)), 3 * 4);
}
