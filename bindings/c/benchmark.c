/* What the other bindings' benchmarks time, through the C API alone. */
#include <time.h>

#include "tenrill/builder.h"

enum { ROUNDS = 7, LARGE = 25000000 };

static TF_Status *status;
static TNR_Builder builder;
static TF_Session *session;
static TFE_Context *context;
static TFE_TensorHandle *operand;
static TF_Output x, y;
static float *values;
static volatile float sink;

static void run(int64_t count) {
  TF_Tensor *input = tnr_tensor(TF_FLOAT, &count, 1, values), *output;
  TF_SessionRun(session, NULL, &x, &input, 1, &y, &output, 1, NULL, 0, NULL, status);
  TNR_EXIT_IF_FAILED(status);
  sink = ((float *)TF_TensorData(output))[count - 1];
  TF_DeleteTensor(output);
  TF_DeleteTensor(input);
}

static void small_run(void) { run(4); }

static void large_run(void) { run(LARGE); }

static void large_copy(void) { TF_DeleteTensor(tnr_tensor(TF_FLOAT, TNR_SHAPE(LARGE), values)); }

static void eager_add(void) {
  TFE_Op *op = TFE_NewOp(context, "AddV2", status);
  TFE_TensorHandle *sum;
  TFE_OpAddInput(op, operand, status);
  TFE_OpAddInput(op, operand, status);
  TFE_Execute(op, &sum, &(int){1}, status);
  TNR_EXIT_IF_FAILED(status);
  TFE_DeleteTensorHandle(sum);
  TFE_DeleteOp(op);
}

static void build_op(void) { TNR_OP(builder, "AddV2", x, x); }

static double microseconds(void) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static void report(const char *title, void (*work)(void), int repeats) {
  double best = 1e300;
  for (int round = 0; round < ROUNDS; round++) {
    double start = microseconds();
    for (int done = 0; done < repeats; done++) work();
    double each = (microseconds() - start) / repeats;
    best = each < best ? each : best;
  }
  printf("%-24s %12.2f us\n", title, best);
}

int main(void) {
  status = TF_NewStatus();
  builder = (TNR_Builder){TF_NewGraph(), status};
  x = TNR_PLACEHOLDER(builder, TF_FLOAT, TNR_SHAPE(-1));
  y = TNR_OP(builder, "Mul", x, x);
  session = TF_NewSession(builder.graph, TF_NewSessionOptions(), status);
  context = TFE_NewContext(TFE_NewContextOptions(), status);
  values = malloc(LARGE * sizeof *values);
  for (int i = 0; i < LARGE; i++) values[i] = (float)i;
  operand = TFE_NewTensorHandle(tnr_tensor(TF_FLOAT, TNR_SHAPE(4), values), status);
  report("small run", small_run, 100000);
  report("100 MB in and out", large_run, 1);
  report("100 MB copied once", large_copy, 1);
  report("eager add", eager_add, 100000);
  report("building an op", build_op, 5000);
  TNR_EXIT_IF_FAILED(status);
}
