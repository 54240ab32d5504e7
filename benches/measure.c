/* Times one workload on one library, which it opens by path, and prints JSON.
 *
 *   measure LIBRARY SECONDS build_graph|import_graph
 *   measure LIBRARY SECONDS MODEL INPUT OUTPUT     reads input.pb, a TensorProto, and writes the result to output.bin
 *
 * With RUN_INLINE set, sessions get inter_op_parallelism_threads = -1. */
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

#include "tenrill.h"

enum { NODES = 2000, MOST_SAMPLES = 8192 };

static void *library;
static TF_Status *status;
static TF_Graph *graph;
static TF_Session *session;
static TF_Buffer *graph_def;
static TF_Output input, output;
static TF_Tensor *fed, *fetched;

static void fail(const char *message) {
  fprintf(stderr, "%s\n", message);
  exit(EXIT_FAILURE);
}

/* The library's function of this name, looked up once. */
#define API(name)                                                                     \
  ({                                                                                  \
    static __typeof__(name) *function;                                                \
    if (!function && !(function = dlsym(library, #name))) fail("no function " #name); \
    function;                                                                         \
  })

static void check(void) {
  if (API(TF_GetCode)(status) != TF_OK) fail(API(TF_Message)(status));
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void build_graph(void) {
  API(TF_DeleteGraph)(graph);
  graph = API(TF_NewGraph)();
  for (int node = 0; node < NODES; node++) {
    char name[32];
    snprintf(name, sizeof name, "layer_%d/op", node);
    TF_OperationDescription *description = API(TF_NewOperation)(graph, node ? "AddV2" : "Placeholder", name);
    if (node) {
      API(TF_AddInput)(description, output);
      API(TF_AddInput)(description, input);
    }
    API(TF_SetAttrType)(description, node ? "T" : "dtype", TF_FLOAT);
    output.oper = API(TF_FinishOperation)(description, status);
    check();
    if (!node) input = output;
  }
}

static void import_graph(void) {
  if (!graph_def) {
    build_graph();
    API(TF_GraphToGraphDef)(graph, graph_def = API(TF_NewBuffer)(), status);
  }
  TF_Graph *copy = API(TF_NewGraph)();
  TF_ImportGraphDefOptions *options = API(TF_NewImportGraphDefOptions)();
  API(TF_GraphImportGraphDef)(copy, graph_def, options, status);
  check();
  API(TF_DeleteImportGraphDefOptions)(options);
  API(TF_DeleteGraph)(copy);
}

static TF_Output find(const char *name) {
  TF_Output found = {API(TF_GraphOperationByName)(graph, name), 0};
  if (!found.oper) fail(name);
  return found;
}

static void load_model(const char *folder, const char *input_name, const char *output_name) {
  static char encoded[64 << 20];
  FILE *file = fopen("input.pb", "rb");
  if (!file) fail("no input.pb");
  TF_Buffer proto = {encoded, fread(encoded, 1, sizeof encoded, file), NULL};
  fclose(file);
  API(TF_TensorFromProto)(&proto, fed = API(TF_AllocateTensor)(TF_FLOAT, NULL, 0, sizeof(float)), status);
  check();

  TF_SessionOptions *options = API(TF_NewSessionOptions)();
  if (getenv("RUN_INLINE")) API(TF_SetConfig)(options, "\x28\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", 11, status);
  graph = API(TF_NewGraph)();
  session = API(TF_LoadSessionFromSavedModel)(options, NULL, folder, (const char *[]){"serve"}, 1, graph, NULL, status);
  check();
  input = find(input_name);
  output = find(output_name);
}

static void run_model(void) {
  API(TF_DeleteTensor)(fetched);
  API(TF_SessionRun)(session, NULL, &input, &fed, 1, &output, &fetched, 1, NULL, 0, NULL, status);
  check();
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median time of a step, from batches that double until one takes two milliseconds. */
static double median_seconds(void (*step)(void), double seconds) {
  static double samples[MOST_SAMPLES];
  int count = 0, batch = 1;
  for (double start = now(); count < MOST_SAMPLES && (count < 5 || now() - start < seconds);) {
    double begin = now();
    for (int i = 0; i < batch; i++) step();
    double took = now() - begin;
    if (count == 0 && took < 2e-3) {
      batch *= 2;
    } else {
      samples[count++] = took / batch;
    }
  }
  qsort(samples, (size_t)count, sizeof *samples, ascending);
  return samples[count / 2];
}

static double peak_megabytes(void) {
  char line[256];
  double kilobytes = 0;
  FILE *file = fopen("/proc/self/status", "r");
  while (file && fgets(line, sizeof line, file)) sscanf(line, "VmHWM: %lf", &kilobytes);
  if (file) fclose(file);
  return kilobytes / 1024;
}

int main(int argc, char **argv) {
  if (argc != 4 && argc != 6) fail("wrong number of arguments");
  double start = now();
  if (!(library = dlopen(argv[1], RTLD_LAZY))) fail(dlerror());
  status = API(TF_NewStatus)();
  void (*step)(void) = argc == 6 ? run_model : strcmp(argv[3], "build_graph") ? import_graph : build_graph;
  if (argc == 6) load_model(argv[3], argv[4], argv[5]);
  step();
  double first = now() - start, warm = median_seconds(step, atof(argv[2]));
  printf("{\"warm\": %g, \"first\": %g, \"megabytes\": %g}\n", warm, first, peak_megabytes());

  FILE *file = fetched ? fopen("output.bin", "wb") : NULL;
  if (!file) return EXIT_SUCCESS;
  fwrite(API(TF_TensorData)(fetched), 1, API(TF_TensorByteSize)(fetched), file);
  return fclose(file);
}
