/* Name scopes, sources, and the macros of tenrill/builder.h. */
#include <pthread.h>
#include <unistd.h>

#include "support.h"
#include "tenrill/builder.h"

#define B ((TNR_Builder){graph, status})
#define CHECK_NAME(output, name) CHECK_TEXT(TF_OperationName((output).oper), name)

static bool says(TF_Buffer *text, const char *wanted) {
  bool matches = text && text->length == strlen(wanted) && strcmp(text->data, wanted) == 0;
  TF_DeleteBuffer(text);
  return matches;
}

static TF_Output no_op(const char *name) { return TNR_OP_AS(name, B, "NoOp"); }

TEST(scopes_nest_and_are_unique) {
  TNR_SCOPE("outer");
  {
    TNR_SCOPE("dense");
  }
  for (int i = 0; i < 2; i++) {
    TNR_SCOPE("dense");
    CHECK_NAME(no_op(NULL), i ? "outer/dense_1/NoOp" : "outer/dense/NoOp");
    CHECK_NAME(no_op(""), i ? "outer/dense_1/NoOp_1" : "outer/dense/NoOp_1");
  }
  CHECK_NAME(no_op("dense"), "outer/dense_2");
  CHECK(says(TNR_GraphNameScope(graph, status), "outer/"));
}

TEST(a_slash_enters_a_scope_again) {
  {
    TNR_SCOPE("dense");
    no_op("w");
  }
  TNR_SCOPE("elsewhere");
  TNR_SCOPE("dense/");
  CHECK_NAME(no_op("w"), "dense/w_1");
  TNR_SCOPE("/");
  CHECK_NAME(no_op("w"), "w");
}

TEST(an_empty_name_is_the_default) {
  TNR_FUNCTION_SCOPE();
  uint64_t token = TNR_PushNameScope("", NULL, status);
  CHECK(says(TNR_GraphNameScope(graph, status), "an_empty_name_is_the_default/scope/"));
  TNR_PopNameScope(token, status);
  CHECK_OK();
  TNR_PopNameScope(token, status);
  CHECK_CODE(TF_FAILED_PRECONDITION);
}

TEST(names_from_other_calls_are_avoided) {
  no_op("first");
  placeholder("dense/x", TF_FLOAT, SCALAR);
  placeholder("dense_1", TF_FLOAT, SCALAR);
  TNR_SCOPE("dense");
  CHECK_NAME(no_op("x"), "dense_2/x");
  CHECK_NAME(placeholder("as_given", TF_FLOAT, SCALAR), "as_given");
}

TEST(an_op_that_fails_or_is_aborted_takes_no_name) {
  TNR_AbortOperation(TNR_NewOperation(graph, "NoOp", "step"));
  CHECK(!TF_FinishOperation(TNR_NewOperation(graph, "Neg", "step"), NULL));
  CHECK_NAME(no_op("step"), "step");
}

TEST(each_graph_has_its_own_numbers) {
  no_op("dense");
  TNR_SCOPE("dense");
  TF_Graph *other = TF_NewGraph();
  CHECK(says(TNR_GraphNameScope(graph, status), "dense_1/") && says(TNR_GraphNameScope(other, status), "dense/"));
  TF_DeleteGraph(other);
}

static void *name_on_another_thread(void *token) {
  status = TF_NewStatus();
  CHECK_NAME(no_op("free"), "free");
  TNR_PopNameScope(*(uint64_t *)token, status);
  CHECK_CODE(TF_FAILED_PRECONDITION);
  TF_DeleteStatus(status);
  return NULL;
}

TEST(scopes_are_per_thread) {
  uint64_t token = TNR_PushNameScope("mine", NULL, status);
  pthread_t thread;
  pthread_create(&thread, NULL, name_on_another_thread, &token);
  pthread_join(thread, NULL);
  CHECK_NAME(no_op("held"), "mine/held");
  TNR_PopNameScope(token, status);
}

TEST(names_are_escaped) {
  const char *cases[][2] = {{"_hidden", ".hidden"}, {"A::B", "A.B"},    {"valid?", "valid_"}, {"<Main>$", ".Main>_"},
                            {"-x/y-z", ".x/y-z"},   {"größe", "gr__e"}, {"a_b.c", "a_b.c"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    CHECK(says(TNR_EscapeName(cases[i][0], status), cases[i][1]));
    CHECK_NAME(no_op(cases[i][0]), cases[i][1]);
  }
}

TEST(only_the_outermost_op_takes_the_variables_name) {
  TNR_LET(x, TNR_PLACEHOLDER(B, TF_FLOAT, TNR_SHAPE()));
  TNR_LET(wave, TNR_OP(B, "Sin", TNR_OP(B, "Neg", x)));
  CHECK_NAME(wave, "wave");
  CHECK_NAME(TF_OperationInput((TF_Input){wave.oper, 0}), "Neg");
}

/* The macros go through TNR_AddInputs and TNR_SetAttrs. */
TEST(calls_for_all_inputs_and_attributes) {
  TF_OperationDescription *description = TNR_NewOperation(graph, "Pack", NULL);
  TNR_AddInputs(description, OUTPUTS(INT32S(1, 2, 3), INT32S(4, 5, 6)));
  TNR_SetAttrs(description, "axis = 1");
  CHECK_TEXT(shape_of(finish(description)), "3,2");
}

TEST(inputs_are_grouped_and_attributes_are_read) {
  TF_Output row = TNR_CONSTANT(B, TF_FLOAT, TNR_SHAPE(1, 2), (float[]){1, 2});
  TF_Output rows = TNR_OP(B, "ConcatV2", row, row, row, whole_number(0));
  CHECK_TEXT(shape_of(rows), "3,2");
  CHECK_TEXT(shape_of(TNR_OP_WITH(B, "MatMul", "transpose_a = true, transpose_b = false", rows, rows)), "2,2");
  CHECK_TEXT(shape_of(TNR_OP_WITH(B, "Squeeze", "squeeze_dims = [0]", row)), "2");
  TNR_OP(B, "Neg", row, row);
  CHECK_SAYS("cannot take 2 inputs");
  TNR_OP_WITH(B, "MatMul", "transposed = true", row, row);
  CHECK_SAYS("cannot take 2 inputs");
  TF_SetStatus(status, TF_OK, "");
  TNR_OP_WITH(B, "MatMul", "transposed = true", row, row);
  CHECK_SAYS("no attribute 'transposed'");
}

static TF_Output add_at(const char *file, TF_Output a, TF_Output b) {
  TNR_SetSource(file, 12);
  return finish(describe("AddV2", "sum", OUTPUTS(a, b)));
}

TEST(errors_quote_the_source_even_after_export) {
  TF_Output x = placeholder("x", TF_INT32, UNKNOWN_RANK);
  CHECK(!add_at("model.c", INT32S(1, 2), INT32S(1, 2, 3)).oper);
  CHECK_SAYS("node 'sum' (AddV2, made at model.c:12): ");
  add_at("model.c", x, INT32S(1, 2, 3));
  CHECK_TEXT(TNR_OperationSource(number(1).oper), "");

  TF_Buffer *exported = TF_NewBuffer();
  TF_GraphToGraphDef(graph, exported, status);
  TF_DeleteGraph(graph);
  graph = TF_NewGraph();
  import_bytes(exported->data, exported->length);
  TF_DeleteBuffer(exported);
  CHECK_TEXT(TNR_OperationSource(named("sum").oper), "model.c:12");
  CHECK(!fetch(new_session(), named("sum"), named("x"), tensor_of(TF_INT32, DIMS(2), (int[]){1, 2})));
  CHECK_SAYS("node 'sum' (AddV2, made at model.c:12): ");
}

TEST(the_working_directory_is_left_out) {
  char path[4096];
  CHECK(getcwd(path, sizeof path - 16));
  CHECK_TEXT(TNR_OperationSource(add_at(strcat(path, "/src/model.c"), number(1), number(2)).oper), "src/model.c:12");
}

TEST(gradients_and_steps_have_a_scope_and_a_source) {
  TNR_SCOPE("model");
  TNR_LET(w, TNR_VARIABLE(B, number(3)));
  TF_Output loss = TNR_OP(B, "Square", w.value), slope;
  TNR_HERE(TF_AddGradients(graph, &loss, 1, &w.handle, 1, NULL, status, &slope));
  CHECK(strstr(TF_OperationName(slope.oper), "model/gradients/") &&
        strstr(TNR_OperationSource(slope.oper), "naming.c:"));
  TNR_Optimizer *sgd = TNR_NewOptimizer("sgd", status);
  TF_Operation *step = TNR_HERE(TNR_AddTrainingStep(graph, NULL, sgd, loss, NULL, 0, status)).step;
  CHECK(strstr(TF_OperationName(step), "model/train") && strstr(TNR_OperationSource(step), "naming.c:"));
  TNR_DeleteOptimizer(sgd);
}

TEST(one_op_initializes_variables_in_order) {
  TNR_Variable first = TNR_AddVariable(graph, NULL, number(3), true, status);
  TNR_Variable second = TNR_AddVariable(graph, NULL, OP("Square", first.value), false, status);
  CHECK_NAME(second.handle, "Variable_1");
  CHECK_EQUAL(TNR_GraphTrainableVariables(graph, NULL, 0), 1);
  TNR_Optimizer *momentum = TNR_NewOptimizer("momentum", status);
  TF_Output loss = OP("Mul", first.value, second.value);
  TF_Operation *step = TNR_AddTrainingStep(graph, NULL, momentum, loss, NULL, 0, status).step;
  TNR_DeleteOptimizer(momentum);
  TF_Session *session = new_session();
  run_target(session, TNR_AddInitializer(graph, status), NO_FEED);
  run_target(session, step, NO_FEED);
  CHECK(fetch_float(session, second.value, NO_FEED) == 9);
  CHECK(fabsf(fetch_float(session, first.value, NO_FEED) - 2.91f) < 1e-6);
}

TEST(formulas) {
  TF_Output x = placeholder("x", TF_FLOAT, SCALAR), two = constant("two", float_scalar(2));
  TF_Output w = TNR_AddVariable(graph, "w", two, true, status).value;
  TF_Output y = OP("Sub", OP("Sin", OP("Mul", x, two)), OP("Sub", w, OP("Neg", OP("AddV2", x, x))));
  CHECK(says(TNR_OutputFormula(y, false, -1, status), "sin(x * 2.0) - (w - -(x + x))"));
  CHECK(says(TNR_OutputFormula(y, true, -1, status), "sin(x * two) - (w - -(x + x))"));
  TNR_LET(gate, TNR_OP_WITH(B, "LeakyRelu", "alpha = 0.5", y));
  CHECK(says(TNR_OutputFormula(OP("Pow", gate, two), false, 1, status), "gate ** 2.0"));
  CHECK(says(TNR_OutputFormula(TNR_OP_WITH(B, "LeakyRelu", "alpha = 0.5", x), true, 9, status),
             "leaky_relu(x, alpha: 0.5)"));
  for (int i = 0; i < 500; i++) y = OP("AddV2", y, y);
  TF_Buffer *doubling = TNR_OutputFormula(y, false, -1, status);
  CHECK(doubling->length < 1000000);
  TF_DeleteBuffer(doubling);
}

TEST(protobufs_to_and_from_json) {
  const char *json = "{\"list\":{\"i\":[\"1\",\"2\"]}}";
  TF_Buffer *encoded = TNR_ProtoFromJson("AttrValue", json, status);
  CHECK(encoded->length == 6 && memcmp(encoded->data, "\x0a\x04\x1a\x02\x01\x02", 6) == 0);
  CHECK(says(TNR_ProtoToJson("AttrValue", encoded->data, encoded->length, status), json));
  CHECK(!TNR_ProtoToJson("AttrValue", encoded->data, 3, status));
  CHECK_CODE(TF_INVALID_ARGUMENT);
  TF_DeleteBuffer(encoded);
  CHECK(!TNR_ProtoFromJson("AttrValue", "{\"j\":1}", status));
  CHECK_SAYS("'j'");
  CHECK(!TNR_ProtoFromJson("Value", "{}", status));
  CHECK_CODE(TF_NOT_FOUND);
}
