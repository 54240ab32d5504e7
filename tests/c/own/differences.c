/* Where Tenrill differs from TensorFlow on purpose. */
#include <unistd.h>

#include "support.h"

#define MODELS ROOT "/tests/models/"
#define SERVE LIST(const char *, "serve")

TEST(null_handles_and_bad_sizes_do_not_crash) {
  CHECK(!TF_AllocateTensor(TF_FLOAT, DIMS(-1), 0) && !TF_AllocateTensor((TF_DataType)77, SCALAR, 8));
  CHECK(!TF_AllocateTensor(TF_FLOAT, DIMS(1LL << 40, 1LL << 40), 8) && !TF_AllocateTensor(TF_FLOAT, NULL, 2, 8));
  CHECK(!TF_AllocateTensor(TF_UINT8, DIMS(1LL << 60), 1ULL << 60));
  CHECK(TF_Dim(float_scalar(1), 3) == -1 && TF_NumDims(NULL) == -1 && !TF_TensorData(NULL) && !TF_OperationName(NULL));
  CHECK(!TF_NewOperation(NULL, "NoOp", "x") && !TF_FinishOperation(NULL, status));
  CHECK_CODE(TF_INVALID_ARGUMENT);
  CHECK(!OP("Neg", {NULL, 0}).oper);
  CHECK_SAYS("is NULL");
  CHECK(!placeholder("x", TF_FLOAT, DIMS(-2)).oper);
  CHECK(!fetch(NULL, placeholder("x", TF_FLOAT, SCALAR), NO_FEED));
  CHECK_SAYS("the session is NULL");
  CHECK(TF_OperationOutputType((TF_Output){named("x").oper, -5}) == 0 &&
        !TF_OperationInput((TF_Input){named("x").oper, 9}).oper);
}

TEST(operations_of_another_graph_are_refused) {
  TF_Output foreign = placeholder("x", TF_FLOAT, SCALAR);
  TF_Graph *other = graph;
  graph = TF_NewGraph();
  OP("Neg", foreign);
  CHECK_SAYS("another graph");
  fetch(new_session(), foreign, NO_FEED);
  CHECK_SAYS("another graph");
  TF_DeleteGraph(other);
}

TEST(messages_name_the_cause) {
  TF_Output x = placeholder("x", TF_BOOL, SCALAR), y = placeholder("y", TF_FLOAT, UNKNOWN_RANK);
  finish(describe("Sqrt", "root", &x, 1));
  CHECK_SAYS("node 'root' (Sqrt): attribute 'T': bool is not among the allowed values: bfloat16, half, float");
  fetch(new_session(), finish(describe("MatMul", "product", OUTPUTS(y, y))), y, tensor_of(TF_FLOAT, DIMS(2, 3), NULL));
  CHECK_SAYS("node 'product' (MatMul): cannot multiply float[2, 3] by float[2, 3]");
}

TEST(only_a_run_that_needs_missing_kernels_fails_and_it_names_them_all) {
  TF_Output x = placeholder("x", TF_FLOAT, SCALAR), v = variable("v"), first = OP("BesselK0", x);
  TF_OperationDescription *description = describe("Dawsn", NULL, &first, 1);
  TF_AddControlInput(description, assign(v, x));
  TF_Output second = finish(description);
  TF_Session *session = new_session();
  CHECK(fetch_float(session, OP("Neg", x), x, float_scalar(1)) == -1);
  fetch(session, second, x, float_scalar(1));
  CHECK_CODE(TF_UNIMPLEMENTED);
  CHECK(strstr(TF_Message(status), "BesselK0") && strstr(TF_Message(status), "Dawsn"));
  fetch(session, read_variable(v), NO_FEED);
  CHECK_CODE(TF_FAILED_PRECONDITION);
}

TEST(stale_shapes_and_unknown_empty_attributes_load) {
  Message def = {0}, node = node_def("x", "Placeholder", ""), rank = node_def("rank", "Rank", "x");
  Message dim = {0}, shape = {0}, list = {0}, shapes = {0};
  put_attr(&node, "dtype", ATTR_TYPE, TF_FLOAT);
  put_attr(&node, "new_flag", ATTR_BOOL, 0);
  put_message(&shape, 2, dim);
  put_message(&list, ATTR_SHAPE, shape);
  put_message(&shapes, ATTR_LIST, list);
  put_attr(&rank, "T", ATTR_TYPE, TF_FLOAT);
  put_attr_value(&rank, "_output_shapes", shapes);
  put_message(&def, 1, node);
  put_message(&def, 1, rank);
  import_bytes(def.data, def.size);
  CHECK_OK();
  CHECK_TEXT(shape_of(named("rank")), "");
}

TEST(other_formats_are_recognised) {
  const char *cases[][2] = {{"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
                            {"PK\x03\x04....", ".keras"},
                            {"\x89HDF\r\n", ".h5"},
                            {"\x1c...TFL3", ".tflite"},
                            {"node {\n  name: \"x\"\n}\n", "text form"},
                            {"\x0a\x03\x22\x01s\x12\x05\x0a\x03\x0a\x01x", "MetaGraphDef"},
                            {"\x08\x01\x12\x07\x12\x05\x0a\x03\x0a\x01x", "TF_LoadSessionFromSavedModel"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    import_bytes(cases[i][0], strlen(cases[i][0]));
    CHECK_CODE(TF_INVALID_ARGUMENT);
    CHECK_SAYS(cases[i][1]);
  }
}

TEST(a_wrong_tag_or_folder_gets_a_hint) {
  load_model(MODELS "vocabulary", LIST(const char *, "serving"), NULL);
  CHECK_SAYS("{\"serve\"}, {\"gpu\", \"train\"}");
  load_model(ROOT "/bindings/c/samples", SERVE, NULL);
  CHECK_SAYS("did you mean " ROOT "/bindings/c/samples");
  CHECK_SAYS("xor_model?");
}

TEST(loading_touches_no_other_files) {
  CHECK(!load_model(MODELS "writer", SERVE, NULL) && access("written", F_OK) != 0);
  CHECK_CODE(TF_PERMISSION_DENIED);
  CHECK(!load_model(MODELS "reader", SERVE, NULL) && count_operations() == 0);
  CHECK_CODE(TF_PERMISSION_DENIED);
}

TEST(the_callers_tensors_stay_the_callers) {
  TF_Output two = constant("two", float_scalar(2)), x = placeholder("x", TF_FLOAT, SCALAR), v = variable("v");
  TF_Session *session = new_session();
  *(float *)TF_TensorData(keep(fetch(session, two, NO_FEED))) = 9;
  CHECK(fetch_float(session, two, NO_FEED) == 2);

  TF_Tensor *fed = float_scalar(3);
  CHECK(TF_TensorData(keep(fetch(session, OP("Identity", x), x, fed))) != TF_TensorData(fed));
  run_target(session, assign(v, x), x, fed);
  *(float *)TF_TensorData(fed) = 9;
  *(float *)TF_TensorData(keep(fetch(session, read_variable(v), NO_FEED))) = 9;
  CHECK(fetch_float(session, read_variable(v), NO_FEED) == 3);
}

TEST(any_nonzero_byte_is_true) {
  TF_Output x = placeholder("x", TF_BOOL, SCALAR);
  CHECK_EQUAL(
      *(char *)TF_TensorData(keep(fetch(new_session(), OP("LogicalNot", x), x, tensor_of(TF_BOOL, SCALAR, "\x06")))),
      0);
}

static Message loop_node(const char *name, const char *type, const char *inputs) {
  Message node = node_def(name, type, inputs), frame = {0};
  put_attr(&node, strcmp(type, "Placeholder") ? "T" : "dtype", ATTR_TYPE, TF_BOOL);
  put_attr(&node, "N", ATTR_INT, 2);
  put_text(&frame, ATTR_STRING, "loop");
  put_attr_value(&node, "frame_name", frame);
  return node;
}

/* `while (go) {}`, under a prefix. */
static void import_loop(const char *prefix) {
  const char *nodes[][3] = {{"go", "Placeholder", ""},          {"enter", "Enter", "go"},
                            {"merge", "Merge", "enter next"},   {"test", "LoopCond", "merge"},
                            {"switch", "Switch", "merge test"}, {"next", "NextIteration", "switch:1"},
                            {"exit", "Exit", "switch"}};
  Message def = {0};
  for (size_t i = 0; i < sizeof nodes / sizeof *nodes; i++)
    put_message(&def, 1, loop_node(nodes[i][0], nodes[i][1], nodes[i][2]));
  TF_ImportGraphDefOptions *options = TF_NewImportGraphDefOptions();
  TF_ImportGraphDefOptionsSetPrefix(options, prefix);
  TF_GraphImportGraphDef(graph, &(TF_Buffer){def.data, def.size, NULL}, options, status);
  TF_DeleteImportGraphDefOptions(options);
}

TEST(a_next_value_may_come_from_the_loops_constants_alone) {
  Message def = {0};
  const char *nodes[][3] = {{"first", "Enter", "go"},
                            {"constant", "Enter", "go"},
                            {"merge", "Merge", "first next"},
                            {"test", "LoopCond", "merge"},
                            {"switch", "Switch", "merge test"},
                            {"flipped", "LogicalNot", "constant"},
                            {"next", "NextIteration", "flipped"},
                            {"exit", "Exit", "switch"}};
  Message go = node_def("go", "Placeholder", ""), frame = {0};
  put_attr(&go, "dtype", ATTR_TYPE, TF_BOOL);
  put_message(&def, 1, go);
  put_text(&frame, ATTR_STRING, "frame");
  for (int i = 0; i < 8; i++) {
    Message node = node_def(nodes[i][0], nodes[i][1], nodes[i][2]);
    if (nodes[i][1][0] != 'L') put_attr(&node, "T", ATTR_TYPE, TF_BOOL);
    if (i < 2) put_attr_value(&node, "frame_name", frame), put_attr(&node, "is_constant", ATTR_BOOL, i);
    if (i == 2) put_attr(&node, "N", ATTR_INT, 2);
    put_message(&def, 1, node);
  }
  import_bytes(def.data, def.size);
  TF_Tensor *last = keep(fetch(new_session(), named("exit"), named("go"), tensor_of(TF_BOOL, SCALAR, "\x01")));
  CHECK(last && !*(char *)TF_TensorData(last));
}

TEST(a_loop_can_be_imported_twice) {
  import_loop("a");
  import_loop("b");
  TF_Tensor *no = tensor_of(TF_BOOL, SCALAR, NULL), *result;
  TF_Output either = OP("LogicalOr", named("a/exit"), named("b/exit"));
  TF_SessionRun(new_session(), NULL, (TF_Output[]){named("a/go"), named("b/go")}, LIST(TF_Tensor *, no, no), &either,
                &result, 1, NULL, 0, NULL, status);
  CHECK_OK();
  CHECK_EQUAL(*(char *)TF_TensorData(keep(result)), 0);
}

static int logged_lines;
static void count_line(const char *line) { logged_lines += *line != '\0'; }

TEST(a_listener_hears_the_log) {
  TF_RegisterLogListener(count_line);
  fetch_float(new_session(), constant(NULL, float_scalar(1)), NO_FEED);
  CHECK(logged_lines > 0);
}
