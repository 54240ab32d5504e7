/* Each job runs under limits on the address space, from a little to enough. It must give a status, and leave the
 * session usable. A child process takes each limit, so that an abort is seen and the next one starts afresh. */
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "eager_support.h"

enum { NODES = 30000, MOST_MEGABYTES = 400 };
enum { FINISHED, EXHAUSTED, WRONG };

static TF_Session *session;
static TF_Output weight;

static void limit_growth_to(long megabytes) {
  long pages = 0;
  FILE *sizes = fopen("/proc/self/statm", "r");
  CHECK(fscanf(sizes, "%ld", &pages) == 1);
  fclose(sizes);
  struct rlimit limit;
  getrlimit(RLIMIT_AS, &limit);
  limit.rlim_cur = (rlim_t)(pages * getpagesize());
  setrlimit(RLIMIT_AS, &limit);
  /* What earlier tests freed would count as room too. */
  for (void *volatile block = &limit; block;) block = malloc(4096);
  limit.rlim_cur += (rlim_t)megabytes << 20;
  setrlimit(RLIMIT_AS, &limit);
}

static int outcome_within(long megabytes, void (*job)(void)) {
  pid_t child = fork();
  if (child == 0) {
    limit_growth_to(megabytes);
    job();
    TF_Code code = TF_GetCode(status);
    if (code != TF_OK && code != TF_RESOURCE_EXHAUSTED) fprintf(stderr, "%s\n", TF_Message(status));
    int is_usable = fetch_float(session, weight, NO_FEED) == 7;
    if (!is_usable) fprintf(stderr, "afterwards: %s\n", TF_Message(status));
    _exit(!is_usable ? WRONG : code == TF_OK ? FINISHED : code == TF_RESOURCE_EXHAUSTED ? EXHAUSTED : WRONG);
  }
  int ending = 0;
  waitpid(child, &ending, 0);
  if (!WIFEXITED(ending) || WEXITSTATUS(ending) == WRONG) fprintf(stderr, "with %ld MB left\n", megabytes);
  return WIFEXITED(ending) ? WEXITSTATUS(ending) : WRONG;
}

/* The outcome with the most memory. */
static int sweep(void (*job)(void), long most_megabytes) {
  TF_Output handle = variable("weight");
  weight = read_variable(handle);
  session = configured_session("\x10\x01", 2); /* intra_op_parallelism_threads: 1 */
  run_target(session, assign(handle, number(7)), NO_FEED);
  CHECK_EQUAL(fetch_float(session, weight, NO_FEED), 7);
  int outcome = EXHAUSTED;
  for (long megabytes = 3; megabytes < most_megabytes && outcome != FINISHED; megabytes += 1 + megabytes / 4) {
    outcome = outcome_within(megabytes, job);
    CHECK(outcome != WRONG);
  }
  return outcome;
}

#define CHECK_FINISHES(job) CHECK_EQUAL(sweep(job, MOST_MEGABYTES), FINISHED)
#define CHECK_FILLS_MEMORY(job) CHECK_EQUAL(sweep(job, 40), EXHAUSTED)
#define WHILE_OK while (TF_GetCode(status) == TF_OK)

static TF_Output first, last;
static TF_Operation *step;
static TF_Buffer *encoded;

static void add_nodes(void) {
  last = number(1);
  WHILE_OK last = OP("Sin", last);
}
TEST(a_graph_that_grows) { CHECK_FILLS_MEMORY(add_nodes); }

static void build_chain(void) {
  TF_Output axis = whole_number(0);
  first = last = placeholder("x", TF_FLOAT, UNKNOWN_RANK);
  for (int i = 0; i < NODES; i++) last = i % 2 ? OP("Sin", last) : OP("Cumsum", last, axis);
}

static void run_chain(void) { fetch_float(session, last, first, tensor_of(TF_FLOAT, DIMS(1), &(float){1})); }
TEST(compiling_a_run) {
  build_chain();
  CHECK_FINISHES(run_chain);
}

static void differentiate(void) { gradient(last, first); }
TEST(a_gradient) {
  build_chain();
  CHECK_FINISHES(differentiate);
}

static void export_graph(void) { TF_GraphToGraphDef(graph, encoded = TF_NewBuffer(), status); }
TEST(exporting) {
  build_chain();
  constant("large", keep(TF_AllocateTensor(TF_FLOAT, DIMS(8 << 20), 32 << 20)));
  CHECK_FINISHES(export_graph);
}

static void make_function(void) {
  TF_GraphToFunction(graph, "f", 1, -1, NULL, 1, &first, 1, &last, NULL, NULL, NULL, status);
}
TEST(making_a_function) {
  build_chain();
  CHECK_FINISHES(make_function);
}

static void import_graph(void) {
  TF_GraphImportGraphDef(TF_NewGraph(), encoded, TF_NewImportGraphDefOptions(), status);
}
TEST(importing) {
  build_chain();
  constant("large", keep(TF_AllocateTensor(TF_FLOAT, DIMS(8 << 20), 32 << 20)));
  export_graph();
  CHECK_FINISHES(import_graph);
  TF_DeleteBuffer(encoded);
}

TEST(a_file_of_empty_nodes) {
  enum { SIZE = 4 << 20 };
  char *nodes = calloc(SIZE, 1);
  for (int i = 0; i < SIZE; i += 2) nodes[i] = '\n';
  encoded = &(TF_Buffer){nodes, SIZE, NULL};
  CHECK_FILLS_MEMORY(import_graph);
  free(nodes);
}

static void repeat_step(void) {
  do run_target(session, step, NO_FEED);
  WHILE_OK;
}

static TF_Output typed(const char *type, const char *attr, const TF_Output *inputs, int count) {
  TF_OperationDescription *description = describe(type, NULL, inputs, count);
  TF_SetAttrType(description, attr, TF_FLOAT);
  return finish(description);
}

static void fetch_last(void) { fetch(session, last, NO_FEED); }
TEST(a_list_that_a_loop_fills) {
  TF_Graph *outer = graph;
  TF_WhileParams loop = begin_loop(
      1 << 30, OUTPUTS(typed("EmptyTensorList", "element_dtype", OUTPUTS(whole_number(-1), whole_number(-1)))));
  last =
      OP("TensorListLength", end_loop(&loop, outer, OUTPUTS(OP("TensorListPushBack", loop.body_inputs[1], number(1)))));
  CHECK_FILLS_MEMORY(fetch_last);
}

TEST(a_queue_that_runs_fill) {
  TF_OperationDescription *queue = describe("FIFOQueueV2", NULL, NULL, 0);
  TF_SetAttrTypeList(queue, "component_types", LIST(TF_DataType, TF_FLOAT));
  TF_Output handle = finish(queue), rows = OP("Fill", INT32S(1000), number(1));
  TF_OperationDescription *enqueue = describe("QueueEnqueueManyV2", NULL, OUTPUTS(handle));
  TF_AddInputList(enqueue, OUTPUTS(rows));
  step = finish(enqueue).oper;
  CHECK_FILLS_MEMORY(repeat_step);
}

static TF_Output table, keys, lengths;

/* Then every key has its value, or is missing. */
static void fill_table(void) {
  int start = -1000;
  TF_Tensor *feed = tensor_of(TF_INT32, SCALAR, &start);
  do {
    *(int *)TF_TensorData(feed) += 1000;
    run_target(session, step, first, feed);
  }
  WHILE_OK;
  TF_Code code = TF_GetCode(status);
  TF_SetStatus(status, fetch_float(session, lengths, first, feed) == 0 ? TF_DATA_LOSS : code, "");
}

TEST(a_table_that_runs_fill) {
  TF_OperationDescription *description = describe("MutableHashTableV2", NULL, NULL, 0);
  TF_SetAttrType(description, "key_dtype", TF_STRING);
  TF_SetAttrType(description, "value_dtype", TF_STRING);
  table = finish(description);
  first = placeholder("start", TF_INT32, SCALAR);
  description =
      describe("AsString", NULL, OUTPUTS(OP("Range", first, OP("AddV2", first, whole_number(1000)), whole_number(1))));
  TF_SetAttrInt(description, "width", 100);
  keys = finish(description);
  step = OP("LookupTableInsertV2", table, keys, keys).oper;
  TF_Output found = OP("LookupTableFindV2", table, keys, keys);
  lengths = typed("Cast", "DstT", OUTPUTS(OP("Min", OP("StringLength", found), whole_number(0))));
  CHECK_FILLS_MEMORY(fill_table);
}

static void save_model(void) {
  TNR_Signature signature = {"serving_default", LIST(TNR_SignatureTensor, {"x", first}),
                             LIST(TNR_SignatureTensor, {"y", last})};
  TNR_SessionSaveModel(session, "long_chain", &(TNR_SaveOptions){.signatures = &signature, .num_signatures = 1},
                       status);
}
TEST(saving) {
  build_chain();
  CHECK_FINISHES(save_model);
}

static void load_saved_model(void) {
  TF_LoadSessionFromSavedModel(TF_NewSessionOptions(), NULL, "long_chain", LIST(const char *, "serve"), TF_NewGraph(),
                               NULL, status);
}
TEST(loading) { CHECK_FINISHES(load_saved_model); }

static void record_and_reverse(void) {
  Handle x = real(1), y = x, slope;
  TFE_Op *op = new_op("Sin", NULL, 0);
  TNR_GradientTape *tape = TNR_NewGradientTape(context, false, status);
  TNR_GradientTapeWatch(tape, x, status);
  for (int i = 0, count = 1; i < 4 * NODES && TF_GetCode(status) == TF_OK; i++) {
    TFE_OpReset(op, "Sin", NULL, status);
    TFE_OpAddInput(op, y, status);
    TFE_Execute(op, &y, &count, status);
  }
  if (TF_GetCode(status) == TF_OK) TNR_GradientTapeGradients(tape, &y, 1, &x, 1, NULL, &slope, status);
  TNR_DeleteGradientTape(tape);
}
EAGER_TEST(a_long_tape) { CHECK_FINISHES(record_and_reverse); }
