#include "support.h"

static TF_Buffer *exported;
static TF_ImportGraphDefOptions *options;

/* Exports `scope/a = 3; b = -a; c = a * b`, where c also waits for b and lies with a. */
static void prepare(void) {
  TF_Output a = constant("scope/a", float_scalar(3)), b = finish(describe("Neg", "b", &a, 1));
  TF_OperationDescription *description = describe("Mul", "c", OUTPUTS(a, b));
  TF_AddControlInput(description, b.oper);
  TF_ColocateWith(description, a.oper);
  finish(description);
  TF_DeleteBuffer(exported);
  TF_DeleteImportGraphDefOptions(options);
  TF_GraphToGraphDef(graph, exported = TF_NewBuffer(), status);
  options = TF_NewImportGraphDefOptions();
}

static void import(void) { TF_GraphImportGraphDef(graph, exported, options, status); }

static TF_Operation *control_input(const char *name) {
  TF_Operation *found = NULL;
  return TF_OperationGetControlInputs(named(name).oper, &found, 1) == 1 ? found : NULL;
}

TEST(an_export_runs_in_another_graph) {
  prepare();
  TF_DeleteGraph(graph);
  graph = TF_NewGraph();
  import();
  CHECK(count_operations() == 3 && fetch_float(new_session(), named("c"), NO_FEED) == -9);
}

TEST(names_that_are_taken_need_a_prefix) {
  prepare();
  import();
  CHECK_CODE(TF_INVALID_ARGUMENT);
  TF_ImportGraphDefOptionsSetPrefix(options, "bad prefix");
  import();
  CHECK_CODE(TF_INVALID_ARGUMENT);
  TF_ImportGraphDefOptionsSetPrefix(options, "copy");
  TF_ImportGraphDefOptionsSetDefaultDevice(options, "/device:CPU:0");
  import();
  CHECK(count_operations() == 6 && control_input("copy/c") == named("copy/b").oper);
  CHECK_TEXT(TF_OperationDevice(named("copy/b").oper), "/device:CPU:0");
  TF_Buffer *node = TF_NewBuffer();
  TF_OperationToNodeDef(named("copy/c").oper, node, status);
  CHECK(holds_text(node, "loc:@copy/scope/a"));
  TF_DeleteBuffer(node);
}

TEST(names_and_prefixes_can_be_made_unique) {
  prepare();
  TF_ImportGraphDefOptionsSetUniquifyNames(options, 1);
  import();
  import();
  CHECK(named("scope/a_1").oper && control_input("c_2") == named("b_2").oper);
  TF_ImportGraphDefOptionsSetPrefix(options, "scope");
  TF_ImportGraphDefOptionsSetUniquifyPrefix(options, 1);
  import();
  CHECK(named("scope_1/c").oper);
}

TEST(inputs_can_be_mapped_and_results_returned) {
  prepare();
  TF_Output five = constant("five", float_scalar(5));
  TF_ImportGraphDefOptionsSetPrefix(options, "p");
  TF_ImportGraphDefOptionsAddInputMapping(options, "scope/a", 0, five);
  TF_ImportGraphDefOptionsAddInputMapping(options, "absent", 2, five);
  TF_ImportGraphDefOptionsRemapControlDependency(options, "b", five.oper);
  TF_ImportGraphDefOptionsAddReturnOutput(options, "c", 0);
  TF_ImportGraphDefOptionsAddReturnOutput(options, "scope/a", 0);
  TF_ImportGraphDefOptionsAddReturnOperation(options, "b");
  CHECK(TF_ImportGraphDefOptionsNumReturnOutputs(options) == 2 &&
        TF_ImportGraphDefOptionsNumReturnOperations(options) == 1);
  TF_ImportGraphDefResults *results = TF_GraphImportGraphDefWithResults(graph, exported, options, status);
  CHECK_OK();

  int count, *indices;
  TF_Output *outputs;
  TF_Operation **operations;
  const char **names;
  TF_ImportGraphDefResultsReturnOutputs(results, &count, &outputs);
  CHECK(count == 2 && outputs[0].oper == named("p/c").oper && outputs[1].oper == five.oper);
  TF_ImportGraphDefResultsReturnOperations(results, &count, &operations);
  CHECK(count == 1 && operations[0] == named("p/b").oper);
  TF_ImportGraphDefResultsMissingUnusedInputMappings(results, &count, &names, &indices);
  CHECK(count == 1 && strcmp(names[0], "absent") == 0 && indices[0] == 2);
  CHECK(control_input("p/c") == five.oper && fetch_float(new_session(), outputs[0], NO_FEED) == -25);
  TF_DeleteImportGraphDefResults(results);
}

TEST(control_dependencies_go_on_the_sources) {
  prepare();
  TF_Output returned;
  TF_ImportGraphDefOptionsSetPrefix(options, "p");
  TF_ImportGraphDefOptionsAddControlDependency(options, named("c").oper);
  TF_ImportGraphDefOptionsAddReturnOutput(options, "b", 0);
  TF_GraphImportGraphDefWithReturnOutputs(graph, exported, options, &returned, 0, status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  TF_GraphImportGraphDefWithReturnOutputs(graph, exported, options, &returned, 1, status);
  CHECK(returned.oper == named("p/b").oper && control_input("p/scope/a") == named("c").oper && !control_input("p/b"));
}

TEST(a_failed_import_adds_nothing) {
  prepare();
  TF_ImportGraphDefOptionsSetPrefix(options, "p");
  TF_ImportGraphDefOptionsAddInputMapping(options, "scope/a", 0, named("b"));
  TF_ImportGraphDefOptionsAddInputMapping(options, "b", 0, INT32S(1));
  import();
  CHECK_CODE(TF_INVALID_ARGUMENT);
  CHECK(count_operations() == 4 && TF_OperationOutputNumConsumers(named("b")) == 1);
}

TEST(what_is_to_be_returned_must_exist) {
  prepare();
  TF_ImportGraphDefOptionsSetPrefix(options, "p");
  TF_ImportGraphDefOptionsAddReturnOutput(options, "b", 1);
  CHECK(!TF_GraphImportGraphDefWithResults(graph, exported, options, status) && count_operations() == 3);
  CHECK_CODE(TF_INVALID_ARGUMENT);
}

static Message typed(const char *name, const char *type, const char *inputs) {
  Message node = node_def(name, type, inputs);
  put_attr(&node, strcmp(type, "Placeholder") ? "T" : "dtype", ATTR_TYPE, TF_FLOAT);
  return node;
}

static void import_nodes(const Message *nodes, int count) {
  Message def = {0};
  for (int i = 0; i < count; i++) put_message(&def, 1, nodes[i]);
  import_bytes(def.data, def.size);
}
#define IMPORT(...) import_nodes(LIST(Message, __VA_ARGS__))

TEST(broken_graphs_are_refused) {
  Message x = typed("x", "Placeholder", "");
  const Message broken[] = {x,
                            typed("y", "Neg", "absent"),
                            typed("y", "Neg", "y"),
                            typed("y", "Neg", "x:1"),
                            typed("y", "Neg", "x x"),
                            typed("y", "Neg", "^x x"),
                            node_def("y", "Neg", "x"),
                            typed("a name", "Neg", "x")};
  for (size_t i = 0; i < sizeof broken / sizeof *broken; i++) {
    IMPORT(x, broken[i]);
    CHECK_CODE(TF_INVALID_ARGUMENT);
  }
  IMPORT(x, typed("y", "NoSuchOp", "x"));
  CHECK_CODE(TF_NOT_FOUND);
  import_bytes("\xff\xff", 2);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  import_bytes("\x22\x04\x10\xff\xff\x03", 6); /* versions { min_consumer: 65535 } */
  CHECK_CODE(TF_INVALID_ARGUMENT);
  CHECK_EQUAL(count_operations(), 0);
}

TEST(old_graphs_get_defaults_and_open_placeholders) {
  Message x = typed("x", "Placeholder", ""), scalar = {0};
  put_text(&scalar, ATTR_SHAPE, "");
  put_attr_value(&x, "shape", scalar);
  IMPORT(typed("y", "MatMul", "x x:0"), x);
  CHECK_OK();
  CHECK_TEXT(shape_of(named("x")), "unknown");
  CHECK(fetch_float(new_session(), named("y"), named("x"), tensor_of(TF_FLOAT, DIMS(1, 1), (float[]){3})) == 9);
  TF_Buffer *versions = TF_NewBuffer();
  TF_GraphVersions(graph, versions, status);
  CHECK_EQUAL(versions->length, 0);
  TF_DeleteBuffer(versions);
}

TEST(recorded_shapes_are_used) {
  Message x = typed("x", "Placeholder", ""), dim = {0}, shape = {0}, list = {0}, value = {0};
  put_number(&dim, 1, 7);
  put_message(&shape, 2, dim);
  put_message(&list, ATTR_SHAPE, shape);
  put_message(&value, ATTR_LIST, list);
  put_attr_value(&x, "_output_shapes", value);
  IMPORT(x, typed("y", "Neg", "x"));
  CHECK_TEXT(shape_of(named("y")), "7");
}
