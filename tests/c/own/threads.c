/* Many threads on shared handles, each with a small stack. */
#include <pthread.h>

#include "eager_support.h"

#define MODEL ROOT "/bindings/c/samples/xor_model"

static void on_threads(int count, size_t stack_bytes, void *(*work)(void *)) {
  pthread_t threads[32];
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  for (intptr_t i = 0; i < count; i++) CHECK(pthread_create(&threads[i], &attributes, work, (void *)i) == 0);
  for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
  pthread_attr_destroy(&attributes);
}

static TF_Session *session;
static TF_Output input, product, weight_value;
static TF_Operation *training_step;
static TF_Tensor *zeros;
static Handle shared_handle;

/* `product` is 200 everywhere, and uses the pool. A training step adds one to the weight. */
static void build(void) {
  input = placeholder("input", TF_FLOAT, UNKNOWN_RANK);
  product = OP("MatMul", OP("Exp", input), OP("Exp", input));
  TF_Output weight = variable("weight");
  weight_value = read_variable(weight);
  TNR_Optimizer *descent = TNR_NewOptimizer("sgd", status);
  TNR_OptimizerSet(descent, "learning_rate", 1, status);
  training_step = TNR_AddTrainingStep(graph, NULL, descent, OP("Neg", weight_value), &weight, 1, status).step;
  TNR_DeleteOptimizer(descent);
  zeros = tensor_of(TF_FLOAT, DIMS(200, 200), NULL);
  run_target(session = new_session(), assign(weight, number(0)), NO_FEED);
  CHECK_OK();
}

static float negate_eagerly(void) {
  TFE_Op *op = TFE_NewOp(context, "Neg", status);
  TFE_OpAddInput(op, shared_handle, status);
  Handle result = NULL;
  TFE_Execute(op, &result, &(int){1}, status);
  float value = first_float(result);
  TFE_DeleteTensorHandle(result);
  TFE_DeleteOp(op);
  return value;
}

enum { ROUNDS = 20 };

static void *do_everything(void *number) {
  status = TF_NewStatus();
  for (int round = 0; round < 4 * ROUNDS; round++) {
    switch (((intptr_t)number + round) % 4) {
      case 0: CHECK_EQUAL(fetch_float(session, product, input, zeros), 200); break;
      case 1: run_target(session, training_step, NO_FEED); break;
      case 2: CHECK_EQUAL(fetch_float(session, gradient(OP("Exp", input), input), input, zeros), 1); break;
      default: CHECK_EQUAL(negate_eagerly(), -5);
    }
    CHECK_OK();
  }
  TF_DeleteStatus(status);
  return NULL;
}

EAGER_TEST(many_threads_run_train_build_and_call_eagerly) {
  build();
  shared_handle = real(5);
  on_threads(32, 256 << 10, do_everything);
  CHECK_EQUAL(fetch_float(session, weight_value, NO_FEED), 32 * ROUNDS);
}

static void *load_nest_and_save(void *unused) {
  enum { DEPTH = 195 };
  status = TF_NewStatus();
  TF_Graph *own = graph = TF_NewGraph();
  TF_SessionOptions *options = TF_NewSessionOptions();
  TF_Session *loaded =
      TF_LoadSessionFromSavedModel(options, NULL, MODEL, LIST(const char *, "serve"), own, NULL, status);
  TNR_SessionSaveCheckpoint(loaded, "small_stack/checkpoint", status);
  CHECK_OK();

  TF_Graph *outer[DEPTH];
  TF_WhileParams loops[DEPTH];
  TF_Output x = placeholder("deep", TF_FLOAT, SCALAR), value = x;
  for (int level = 0; level < DEPTH; level++) {
    outer[level] = graph;
    loops[level] = begin_loop(1, &value, 1);
    value = loops[level].body_inputs[1];
  }
  value = OP("Square", value);
  for (int level = DEPTH; level--;) value = end_loop(&loops[level], outer[level], &value, 1);
  CHECK_EQUAL(fetch_float(loaded, value, x, float_scalar(3)), 9);
  TF_DeleteSession(loaded, status);
  TF_DeleteSessionOptions(options);
  TF_DeleteGraph(own);
  TF_DeleteStatus(status);
  return unused;
}

TEST(a_small_stack_is_enough) {
  TF_Graph *original = graph;
  on_threads(1, 256 << 10, load_nest_and_save);
  graph = original;
}
