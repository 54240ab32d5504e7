#include "support.h"

/* A function `name` that squares its argument or, given `factor`, multiplies its second argument by that. */
static TF_Function *make_function(const char *name, float factor) {
  TF_Graph *outer = graph;
  graph = TF_NewGraph();
  TF_Output inputs[2] = {placeholder("X", TF_FLOAT, SCALAR)};
  if (factor) inputs[1] = placeholder("upstream", TF_FLOAT, SCALAR);
  TF_Output y = factor ? OP("Mul", inputs[1], number(factor)) : OP("Mul", inputs[0], inputs[0]);
  TF_Function *function = TF_GraphToFunction(graph, name, 0, -1, NULL, factor ? 2 : 1, inputs, 1, &y,
                                             (const char *[]){"result"}, NULL, "a test", status);
  CHECK_OK();
  TF_DeleteGraph(graph);
  graph = outer;
  return function;
}

TEST(a_function_is_called_by_its_name) {
  TF_Function *square = make_function("square", 0), *listed[2];
  CHECK_TEXT(TF_FunctionName(square), "square");
  for (int times = 0; times < 2; times++) TF_GraphCopyFunction(graph, square, NULL, status);
  CHECK_OK();
  TF_DeleteFunction(square);
  TF_Output y = OP("square", OP("square", number(3)));
  CHECK_EQUAL(TF_OperationOutputListLength(y.oper, "result", status), 1);
  CHECK_EQUAL(fetch_float(new_session(), y, NO_FEED), 81);
  CHECK_EQUAL(TF_GraphNumFunctions(graph), 1);
  CHECK_EQUAL(TF_GraphGetFunctions(graph, listed, 2, status), 1);
  CHECK_TEXT(TF_FunctionName(listed[0]), "square");
  TF_DeleteFunction(listed[0]);
}

TEST(a_function_and_its_attributes_are_exported_and_imported) {
  TF_Function *square = make_function("square", 0);
  Message value = {0};
  put_text(&value, ATTR_STRING, "by hand");
  TF_FunctionSetAttrValueProto(square, "_made", value.data, value.size, status);
  TF_Buffer *def = TF_NewBuffer(), *found = TF_NewBuffer(), *missing = TF_NewBuffer();
  TF_FunctionToFunctionDef(square, def, status);
  CHECK(holds_text(def, "a test"));
  TF_Function *copy = TF_FunctionImportFunctionDef(def->data, def->length, status);
  TF_FunctionGetAttrValueProto(copy, "_made", found, status);
  CHECK(holds_text(found, "by hand"));
  TF_FunctionGetAttrValueProto(copy, "_other", missing, status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  TF_GraphCopyFunction(graph, copy, NULL, status);
  TF_Output y = OP("square", number(3));
  CHECK_EQUAL(fetch_float(new_session(), y, NO_FEED), 9);
  CHECK(TF_FunctionImportFunctionDef("\xff", 1, status) == NULL);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  TF_DeleteBuffer(def), TF_DeleteBuffer(found), TF_DeleteBuffer(missing);
  TF_DeleteFunction(square), TF_DeleteFunction(copy);
}

TEST(a_name_keeps_its_meaning_and_its_gradient) {
  TF_Function *functions[] = {make_function("square", 0), make_function("first", 2), make_function("second", 3),
                              make_function("square", 4)};
  TF_GraphCopyFunction(graph, functions[0], functions[1], status);
  CHECK_OK();
  TF_GraphCopyFunction(graph, functions[0], functions[2], status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  TF_GraphCopyFunction(graph, functions[3], NULL, status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  for (int i = 0; i < 4; i++) TF_DeleteFunction(functions[i]);
}

TEST(a_function_must_be_closed) {
  TF_Output x = placeholder("x", TF_FLOAT, SCALAR), two = number(2), y = OP("Mul", x, two);
  const TF_Operation *body[] = {y.oper, two.oper};
  CHECK(TF_GraphToFunction(graph, "f", 0, 1, body, 1, &x, 1, &y, NULL, NULL, NULL, status) == NULL);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  CHECK(TF_GraphToFunction(graph, "f", 0, 2, body, 2, (TF_Output[]){x, x}, 1, &y, NULL, NULL, NULL, status) == NULL);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  TF_Function *hashed = TF_GraphToFunction(graph, "f", 1, 2, body, 1, &x, 1, &y, NULL, NULL, NULL, status);
  CHECK(strncmp(TF_FunctionName(hashed), "f_", 2) == 0);
  TF_DeleteFunction(hashed);
}

TEST(a_control_output_runs_on_every_call) {
  TF_Graph *outer = graph;
  graph = TF_NewGraph();
  TF_Output inputs[] = {placeholder("handle", TF_RESOURCE, SCALAR), placeholder("value", TF_FLOAT, SCALAR)};
  const TF_Operation *set = assign(inputs[0], inputs[1]);
  TF_Function *store = TF_GraphToFunctionWithControlOutputs(graph, "store", 0, -1, NULL, 2, inputs, 1, &inputs[1], NULL,
                                                            1, &set, (const char *[]){"stored"}, NULL, NULL, status);
  TF_DeleteGraph(graph);
  graph = outer;
  TF_GraphCopyFunction(graph, store, NULL, status);
  TF_DeleteFunction(store);
  TF_Output weight = variable("weight"), call = OP("store", weight, number(6)), value = read_variable(weight);
  TF_Session *session = new_session();
  run_target(session, call.oper, NO_FEED);
  CHECK_EQUAL(fetch_float(session, value, NO_FEED), 6);
}
