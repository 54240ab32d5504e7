/* Where Tenrill differs from TensorFlow on purpose. */
#include <unistd.h>
#ifdef __linux__
#include <fcntl.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/wait.h>
#endif

#include "support.h"

#define MODELS ROOT "/tests/models/"
#define SERVE LIST(const char *, "serve")

#ifdef __linux__
/* The library reads its environment once. So these tests come first, and each runs in a child. */
static int holds_in_a_child(int (*claim)(void)) {
  int outcome = -1;
  pid_t child = fork();
  if (child == 0) _exit(!claim());
  return waitpid(child, &outcome, 0) == child && outcome == 0;
}

static void write_file(const char *path, const char *text) {
  FILE *file = fopen(path, "w");
  CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int logs_when_asked(void) {
  char line[256] = "";
  FILE *errors = tmpfile();
  dup2(fileno(errors), STDERR_FILENO);
  setenv("TENRILL_LOG", "1", 1);
  fetch_float(new_session(), number(1), NO_FEED);
  rewind(errors);
  return fgets(line, sizeof line, errors) && strstr(line, "tenrill: ") == line;
}

TEST(the_environment_can_ask_for_the_log) { CHECK(holds_in_a_child(logs_when_asked)); }

/* A folder of tasks has a link for each thread. */
static int starts_no_thread(void) {
  struct stat before, after;
  return stat("/proc/self/task", &before) == 0 && runs_a_large_product(new_session()) &&
         stat("/proc/self/task", &after) == 0 && after.st_nlink == before.st_nlink;
}

static int keeps_to_its_one_core(void) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(sched_getcpu(), &cores);
  return sched_setaffinity(0, sizeof cores, &cores) == 0 && starts_no_thread();
}

TEST(threads_follow_the_affinity) { CHECK(holds_in_a_child(keeps_to_its_one_core)); }

#ifdef __GLIBC__
static int has_mock_cgroup;

/* Making a real cgroup takes privileges, so the library is shown a mock of one. */
int open64(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
  va_end(rest);
  if (has_mock_cgroup && strcmp(path, "/proc/self/cgroup") == 0) path = "quota/cgroup";
  if (has_mock_cgroup && strcmp(path, "/proc/self/mountinfo") == 0) path = "quota/mountinfo";
  return openat(AT_FDCWD, path, flags, mode);
}

static int keeps_to_its_quota(void) {
  has_mock_cgroup = 1;
  return starts_no_thread();
}

TEST(threads_follow_the_cgroup_quota) {
  mkdir("quota", 0700);
  mkdir("quota/mock", 0700);
  write_file("quota/cgroup", "1:cpu:/mock\n");
  write_file("quota/mountinfo", "1 1 0:1 / quota rw - cgroup cgroup rw,cpu\n");
  write_file("quota/mock/cpu.cfs_period_us", "100000\n");
  write_file("quota/mock/cpu.cfs_quota_us", "100000\n");
  CHECK(holds_in_a_child(keeps_to_its_quota));
}
#endif

/* Loads a model whose initializer reads `path`. */
static TF_Session *load_reader_of(const char *path) {
  char text[512];
  snprintf(text, sizeof text,
           "meta_graphs { meta_info_def { tags: 'serve' } graph_def {"
           " node { name: 'path' op: 'Const' attr { key: 'dtype' value { type: DT_STRING } }"
           "  attr { key: 'value' value { tensor { dtype: DT_STRING string_val: '%s' } } } }"
           " node { name: 'read' op: 'ReadFile' input: 'path' } }"
           " collection_def { key: 'saved_model_main_op' value { node_list { value: 'read' } } } }",
           path);
  write_file("linked/saved_model.pbtxt", text);
  return load_model("linked", SERVE, NULL);
}

TEST(loading_leaves_the_folder_only_by_a_link_in_it) {
  mkdir("linked", 0700);
  write_file("outside.txt", "text");
  unlink("linked/inside.txt");
  CHECK(symlink("../outside.txt", "linked/inside.txt") == 0);
  CHECK(!load_reader_of("linked/../outside.txt"));
  CHECK_CODE(TF_PERMISSION_DENIED);
  CHECK(load_reader_of("linked/inside.txt"));
}
#endif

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

TEST(a_graph_with_a_missing_kernel_and_unknown_empty_attributes_is_imported) {
  Message def = {0}, x = node_def("x", "Placeholder", ""), missing = node_def("missing", "Dawsn", "x");
  Message no_text = {0}, no_items = {0};
  put_text(&no_text, ATTR_STRING, "");
  put_message(&no_items, ATTR_LIST, (Message){0});
  put_attr(&x, "dtype", ATTR_TYPE, TF_FLOAT);
  put_attr_value(&x, "new_text", no_text);
  put_attr_value(&x, "new_list", no_items);
  put_attr(&missing, "T", ATTR_TYPE, TF_FLOAT);
  put_message(&def, 1, x);
  put_message(&def, 1, missing);
  import_bytes(def.data, def.size);
  CHECK_OK();
  TF_Session *session = new_session();
  CHECK(fetch_float(session, OP("Neg", named("x")), named("x"), float_scalar(1)) == -1);
  fetch(session, named("missing"), named("x"), float_scalar(1));
  CHECK_CODE(TF_UNIMPLEMENTED);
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

TEST(a_wrong_name_gets_the_nearest_ones) {
  TF_Output x = placeholder("x", TF_FLOAT, UNKNOWN_RANK);
  OP("Matmul", x, x);
  CHECK_SAYS("did you mean 'MatMul'");

  Message def = {0};
  put_message(&def, 1, node_def("prepare", "NoOp", ""));
  put_message(&def, 1, node_def("last", "NoOp", "^prepaer"));
  import_bytes(def.data, def.size);
  CHECK_SAYS("did you mean 'prepare'");

  TF_CheckpointReader *reader = TF_NewCheckpointReader(MODELS "counter/variables/variables", status);
  CHECK(!TF_CheckpointReaderGetTensor(reader, "_CHECKPOINTABLE_OBJECT_GRAHP", status));
  CHECK_SAYS("did you mean '_CHECKPOINTABLE_OBJECT_GRAPH'");
  TF_DeleteCheckpointReader(reader);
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

TEST(a_fed_tensor_is_not_written_over) {
  enum { COUNT = 1 << 18 };
  TF_Output x = placeholder("x", TF_FLOAT, DIMS(COUNT)), v = variable("v");
  TF_Tensor *zeros = tensor_of(TF_FLOAT, DIMS(COUNT), NULL);
  TF_Session *session = new_session();
  CHECK(fetch_float(session, OP("Exp", x), x, zeros) == 1);
  TF_Output first = constant(NULL, tensor_of(TF_INT32, DIMS(1, 1), NULL));
  TF_Output five = constant(NULL, tensor_of(TF_FLOAT, DIMS(1), (float[]){5}));
  CHECK(fetch_float(session, OP("TensorScatterUpdate", x, first, five), x, zeros) == 5);
  run_target(session, assign(v, x), x, zeros);
  run_target(session, OP("AssignAddVariableOp", v, OP("OnesLike", x)).oper, x, zeros);
  CHECK(fetch_float(session, read_variable(v), NO_FEED) == 1);
  int written = 0;
  for (int i = 0; i < COUNT; i++) written += ((float *)TF_TensorData(zeros))[i] != 0;
  CHECK_EQUAL(written, 0);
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

/* `while (y < 100) y *= y`, as TensorFlow 1 writes it. Asking TensorFlow for its gradient ends the process. */
TEST(an_imported_loop_is_differentiated) {
  const char *nodes[][3] = {
      {"enter", "Enter", "x"},          {"bound", "Enter", "limit"},         {"merge", "Merge", "enter next"},
      {"less", "Less", "merge bound"},  {"test", "LoopCond", "less"},        {"switch", "Switch", "merge test"},
      {"square", "Square", "switch:1"}, {"next", "NextIteration", "square"}, {"exit", "Exit", "switch"}};
  Message def = {0}, frame = {0};
  put_text(&frame, ATTR_STRING, "frame");
  for (int i = 0; i < 9; i++) {
    Message node = node_def(nodes[i][0], nodes[i][1], nodes[i][2]);
    if (strcmp(nodes[i][1], "LoopCond")) put_attr(&node, "T", ATTR_TYPE, TF_FLOAT);
    if (i < 2) put_attr_value(&node, "frame_name", frame), put_attr(&node, "is_constant", ATTR_BOOL, i);
    if (i == 2) put_attr(&node, "N", ATTR_INT, 2);
    put_message(&def, 1, node);
  }
  TF_Output x = placeholder("x", TF_FLOAT, SCALAR);
  TF_ImportGraphDefOptions *options = TF_NewImportGraphDefOptions();
  TF_ImportGraphDefOptionsAddInputMapping(options, "x", 0, x);
  TF_ImportGraphDefOptionsAddInputMapping(options, "limit", 0, number(100));
  TF_GraphImportGraphDef(graph, &(TF_Buffer){def.data, def.size, NULL}, options, status);
  TF_DeleteImportGraphDefOptions(options);
  CHECK_OK();
  CHECK_EQUAL(fetch_float(new_session(), gradient(named("exit"), x), x, float_scalar(2)), 1024);
}

TEST(ops_have_the_gradients_that_only_python_has) {
  TF_Output x = constant(NULL, tensor_of(TF_FLOAT, DIMS(2), (float[]){2, 3}));
  TF_Session *session = new_session();
  CHECK_EQUAL(fetch_float(session, gradient(OP("Cumprod", x, whole_number(0)), x), NO_FEED), 4);
  CHECK_EQUAL(fetch_float(session, gradient(OP("TopKV2", x, whole_number(2)), x), NO_FEED), 1);
  CHECK_EQUAL(fetch_float(session, gradient(OP("FloorMod", number(7), x), x), NO_FEED), -3);
}

static int logged_lines;
static void count_line(const char *line) { logged_lines += *line != '\0'; }

TEST(a_listener_hears_the_log) {
  TF_RegisterLogListener(count_line);
  fetch_float(new_session(), constant(NULL, float_scalar(1)), NO_FEED);
  CHECK(logged_lines > 0);
}
