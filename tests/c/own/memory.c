/* Memory stays flat in a program that runs for long. */
#include <unistd.h>

#include "support.h"

enum { MOST_GROWTH = 2 << 20 };

static long resident_bytes(void) {
  long pages = 0;
  FILE *sizes = fopen("/proc/self/statm", "r");
  CHECK(fscanf(sizes, "%*d %ld", &pages) == 1);
  fclose(sizes);
  return pages * getpagesize();
}

/* The first tenth of the rounds may grow the heap. */
static void stays_flat(int rounds, void (*work)(int round)) {
  long settled = 0;
  for (int round = 0; round < rounds; round++) {
    if (round == rounds / 10) settled = resident_bytes();
    work(round);
  }
  CHECK(resident_bytes() - settled < MOST_GROWTH);
}

static void load_run_and_delete(int round) {
  (void)round;
  TF_Graph *own = TF_NewGraph();
  TF_SessionOptions *options = TF_NewSessionOptions();
  TF_Session *session = TF_LoadSessionFromSavedModel(options, NULL, ROOT "/bindings/c/samples/xor_model",
                                                     LIST(const char *, "serve"), own, NULL, status);
  TF_Output input = {TF_GraphOperationByName(own, "serve_bits"), 0};
  TF_Output output = {TF_GraphOperationByName(own, "StatefulPartitionedCall"), 0};
  TF_Tensor *pair = TF_AllocateTensor(TF_FLOAT, DIMS(1, 2), 2 * sizeof(float));
  memcpy(TF_TensorData(pair), (float[]){0, 1}, 2 * sizeof(float));
  CHECK(fetch_float(session, output, input, pair) > 0.9f);
  TF_DeleteTensor(pair);
  TF_DeleteSession(session, status);
  TF_DeleteSessionOptions(options);
  TF_DeleteGraph(own);
}

TEST(over_many_loads) { stays_flat(1000, load_run_and_delete); }

static TF_Session *session;

static void run_another_shape(int round) {
  int64_t rows = 1 + round % 100, columns = 1 + round / 100;
  size_t bytes = (size_t)(rows * columns) * sizeof(float);
  TF_Tensor *zeros = TF_AllocateTensor(TF_FLOAT, DIMS(rows, columns), bytes);
  memset(TF_TensorData(zeros), 0, bytes);
  /* Some shapes come often enough in a row to earn a plan of their own. */
  for (int run = 0; run < (round % 7 ? 1 : 40); run++) {
    CHECK_EQUAL(fetch_float(session, named("sum"), named("x"), zeros), rows * columns);
  }
  TF_DeleteTensor(zeros);
}

TEST(over_many_shapes) {
  finish(describe("Sum", "sum", OUTPUTS(OP("Exp", placeholder("x", TF_FLOAT, DIMS(-1, -1))), INT32S(0, 1))));
  session = new_session();
  stays_flat(10000, run_another_shape);
}
