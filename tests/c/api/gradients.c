#include "support.h"

static int starts_with(TF_Output output, const char *prefix) {
  return output.oper && strncmp(TF_OperationName(output.oper), prefix, strlen(prefix)) == 0;
}

TEST(results_come_in_the_order_asked) {
  TF_Output a = number(3), b = number(5), y = OP("Mul", OP("Mul", a, a), b), found[2];
  TF_AddGradients(graph, &y, 1, OUTPUTS(b, a), NULL, status, found);
  CHECK_OK();
  TF_Session *session = new_session();
  CHECK_EQUAL(fetch_float(session, found[0], NO_FEED), 9);
  CHECK_EQUAL(fetch_float(session, found[1], NO_FEED), 30);
}

TEST(outputs_are_summed_with_their_given_gradients) {
  TF_Output x = number(3), given[] = {number(10), number(100)}, found;
  TF_AddGradients(graph, OUTPUTS(OP("Square", x), OP("Neg", x)), &x, 1, given, status, &found);
  CHECK_EQUAL(fetch_float(new_session(), found, NO_FEED), -40);
}

TEST(each_differentiation_gets_a_scope_of_its_own) {
  TF_Output x = number(3), y = OP("Square", x), found;
  CHECK(starts_with(gradient(y, x), "gradients/"));
  CHECK(starts_with(gradient(y, x), "gradients_1/"));
  TF_AddGradientsWithPrefix(graph, "slope", &y, 1, &x, 1, NULL, status, &found);
  CHECK(starts_with(found, "slope/"));
  TF_AddGradientsWithPrefix(graph, "slo", &y, 1, &x, 1, NULL, status, &found);
  CHECK_OK();
  TF_AddGradientsWithPrefix(graph, "slope", &y, 1, &x, 1, NULL, status, &found);
  CHECK_CODE(TF_INVALID_ARGUMENT);
}

TEST(a_stopped_gradient_is_null) {
  TF_Output x = number(3);
  CHECK(gradient(OP("Square", OP("StopGradient", x)), x).oper == NULL);
  CHECK_OK();
}

TEST(an_index_has_no_gradient) {
  TF_Output x = placeholder("x", TF_FLOAT, DIMS(3));
  gradient(OP("ArgMax", x, whole_number(0)), x);
  CHECK_CODE(TF_NOT_FOUND);
}

TEST(an_unrelated_source_is_refused) {
  gradient(OP("Square", number(3)), constant("aside", float_scalar(1)));
  CHECK_CODE(TF_INVALID_ARGUMENT);
  CHECK_SAYS("aside");
}

TEST(an_op_without_a_gradient_is_named) {
  TF_Output x = constant(NULL, tensor_of(TF_FLOAT, DIMS(2), NULL));
  gradient(OP("Unique", x), x);
  CHECK_CODE(TF_NOT_FOUND);
  CHECK_SAYS("No gradient defined for op: Unique");
}

TEST(a_consumer_that_leads_elsewhere_is_ignored) {
  TF_OperationDescription *description = describe("VariableV2", "weight", NULL, 0);
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_SetAttrShape(description, "shape", SCALAR);
  TF_Output weight = finish(description), set = OP("Assign", weight, number(4));
  TF_Output slope = gradient(OP("Mul", number(8), OP("Identity", weight)), weight);
  TF_Session *session = new_session();
  run_target(session, set.oper, NO_FEED);
  CHECK_EQUAL(fetch_float(session, slope, NO_FEED), 8);
}

TEST(a_loop_runs_until_its_condition_fails) {
  TF_Graph *outer = graph;
  TF_Output x = placeholder("x", TF_FLOAT, SCALAR), last;
  TF_WhileParams loop = TF_NewWhile(graph, &x, 1, status);
  graph = loop.cond_graph;
  loop.cond_output = OP("Less", loop.cond_inputs[0], number(30));
  graph = loop.body_graph;
  loop.body_outputs[0] = OP("Add", loop.body_inputs[0], number(7));
  loop.name = "loop";
  graph = outer;
  TF_FinishWhile(&loop, status, &last);
  CHECK_OK();
  TF_Session *session = new_session();
  CHECK_EQUAL(fetch_float(session, last, x, float_scalar(5)), 33);
  CHECK_EQUAL(fetch_float(session, last, x, float_scalar(31)), 31);
}

TEST(an_incomplete_loop_is_refused) {
  TF_Output x = number(1), last;
  TF_NewWhile(graph, &x, 0, status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  for (int omitted = 0; omitted < 3; omitted++) {
    TF_Graph *outer = graph;
    TF_WhileParams loop = TF_NewWhile(graph, &x, 1, status);
    graph = loop.cond_graph;
    if (omitted != 0) loop.cond_output = OP("Less", loop.cond_inputs[0], number(0));
    if (omitted != 1) loop.body_outputs[0] = loop.body_inputs[0];
    if (omitted != 2) loop.name = "loop";
    graph = outer;
    TF_FinishWhile(&loop, status, &last);
    CHECK_CODE(TF_INVALID_ARGUMENT);
  }
}

TEST(an_aborted_loop_adds_nothing) {
  TF_Output x = number(1);
  TF_WhileParams loop = TF_NewWhile(graph, &x, 1, status);
  TF_AbortWhile(&loop);
  CHECK_EQUAL(count_operations(), 1);
}
