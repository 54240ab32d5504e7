/* Builds two networks through the C API alone, trains each to 95% on examples that it has not seen, and saves it. */
#include "support.h"

enum { BATCH = 32, TESTED = 256, CLASSES = 4, SIDE = 8, LENGTH = 8, WORDS = 16, WIDTH = 24 };

static TF_Operation *initializers[16];
static int initializer_count;

static unsigned random_below(unsigned end) {
  static unsigned long long state = 1;
  state = state * 6364136223846793005ULL + 1442695040888963407ULL;
  return (unsigned)(state >> 33) % end;
}

static float noise(void) { return (float)random_below(2001) / 1000 - 1; }

static TF_Output weights(const char *name, float scale, const int64_t *dims, int rank) {
  TF_OperationDescription *description = describe("VarHandleOp", name, NULL, 0);
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_SetAttrShape(description, "shape", dims, rank);
  TF_Output handle = finish(description);
  TF_Tensor *first = tensor_of(TF_FLOAT, dims, rank, NULL);
  for (int i = 0; i < TF_TensorElementCount(first); i++) ((float *)TF_TensorData(first))[i] = scale * noise();
  initializers[initializer_count++] = assign(handle, constant(NULL, first));
  return handle;
}

static TF_Output sliding(const char *type, const TF_Output *inputs, int count, int stride) {
  TF_OperationDescription *description = describe(type, NULL, inputs, count);
  if (count == 1) TF_SetAttrIntList(description, "ksize", DIMS(1, stride, stride, 1));
  TF_SetAttrIntList(description, "strides", DIMS(1, stride, stride, 1));
  TF_SetAttrString(description, "padding", "SAME", 4);
  return finish(description);
}

/* Noise with one bar in it: across, down, or along either diagonal. */
static int draw_bar(void *example) {
  float *pixels = example;
  int kind = (int)random_below(CLASSES), row = 2 + (int)random_below(4), column = 2 + (int)random_below(4);
  int down = kind != 0, right = (int[]){1, 0, 1, -1}[kind];
  for (int i = 0; i < SIDE * SIDE; i++) pixels[i] = 0.3f * noise();
  for (int i = -2; i <= 2; i++) pixels[(row + i * down) * SIDE + column + i * right] += 1;
  return kind;
}

/* Words whose class is that of the first, which must be remembered to the end. */
static int draw_words(void *example) {
  int *words = example;
  for (int i = 0; i < LENGTH; i++) words[i] = (int)random_below(WORDS);
  return words[0] % CLASSES;
}

static void draw(int (*draw_one)(void *), TF_Tensor *examples, TF_Tensor *labels) {
  size_t count = (size_t)TF_Dim(examples, 0), size = TF_TensorByteSize(examples) / count;
  for (size_t i = 0; i < count; i++)
    ((int *)TF_TensorData(labels))[i] = draw_one((char *)TF_TensorData(examples) + i * size);
}

/* `dims` is the shape of the input `x`, with any batch size. */
static void train_and_save(const char *folder, TF_Output scores, int (*draw_one)(void *), int64_t *dims, int rank) {
  TF_Output x = named("x"), labels = placeholder("labels", TF_INT32, DIMS(-1));
  TF_Output logits = finish(describe("Identity", "logits", &scores, 1));
  TF_Output loss = OP("Mean", OP("SparseSoftmaxCrossEntropyWithLogits", logits, labels), INT32S(0));
  TNR_Optimizer *adam = TNR_NewOptimizer("adam", status);
  TNR_OptimizerSet(adam, "learning_rate", 0.01, status);
  TNR_TrainingStep training = TNR_AddTrainingStep(graph, NULL, adam, loss, NULL, 0, status);
  CHECK_OK();
  TNR_DeleteOptimizer(adam);

  TF_Session *session = new_session();
  while (initializer_count) run_target(session, initializers[--initializer_count], NO_FEED);
  run_target(session, training.initializer, NO_FEED);
  dims[0] = BATCH;
  TF_Tensor *batch[] = {tensor_of(TF_OperationOutputType(x), dims, rank, NULL), tensor_of(TF_INT32, DIMS(BATCH), NULL)};
  for (int step = 0; step < 400; step++) {
    draw(draw_one, batch[0], batch[1]);
    TF_SessionRun(session, NULL, (TF_Output[]){x, labels}, batch, 2, NULL, NULL, 0,
                  (const TF_Operation *[]){training.step}, 1, NULL, status);
  }
  CHECK_OK();

  dims[0] = TESTED;
  TF_Tensor *unseen = tensor_of(TF_OperationOutputType(x), dims, rank, NULL),
            *truth = tensor_of(TF_INT32, DIMS(TESTED), NULL);
  draw(draw_one, unseen, truth);
  int64_t *guesses = TF_TensorData(keep(fetch(session, OP("ArgMax", logits, whole_number(1)), x, unseen))), right = 0;
  for (int i = 0; i < TESTED; i++) right += guesses[i] == ((int *)TF_TensorData(truth))[i];
  CHECK(right >= TESTED * 0.95);

  /* The second signature tells other loaders what to expect of the first. */
  TF_Output answers = constant("example_logits", keep(fetch(session, logits, x, unseen)));
  TNR_Signature signatures[] = {
      {"serving_default", LIST(TNR_SignatureTensor, {"x", x}), LIST(TNR_SignatureTensor, {"logits", logits})},
      {"example", NULL, 0, LIST(TNR_SignatureTensor, {"x", constant("example_x", unseen)}, {"logits", answers})},
  };
  TNR_SessionSaveModel(session, folder, &(TNR_SaveOptions){.signatures = signatures, .num_signatures = 2}, status);
  CHECK_OK();
}

TEST(a_convolutional_classifier_tells_bars_apart) {
  int64_t dims[] = {-1, SIDE, SIDE, 1};
  TF_Output x = placeholder("x", TF_FLOAT, dims, 4), filter = read_variable(weights("filter", 0.3f, DIMS(3, 3, 1, 8)));
  TF_Output features =
      OP("BiasAdd", sliding("Conv2D", OUTPUTS(x, filter), 1), read_variable(weights("bias", 0, DIMS(8))));
  TF_Output pooled = OP("Reshape", sliding("MaxPool", OUTPUTS(OP("Relu", features)), 4), INT32S(-1, 32));
  TF_Output scores = OP("MatMul", pooled, read_variable(weights("dense", 0.2f, DIMS(32, CLASSES))));
  train_and_save(TRAINED "/convolutional", scores, draw_bar, dims, 4);
}

TEST(a_recurrent_network_remembers_the_first_word) {
  int64_t dims[] = {-1, LENGTH};
  TF_Graph *outer = graph;
  TF_Output x = placeholder("x", TF_INT32, dims, 2), table = weights("embedding", 0.3f, DIMS(WORDS, WIDTH));
  TF_Output recurrence = weights("recurrence", 0.3f, DIMS(WIDTH, WIDTH));
  TF_Output start = constant(NULL, tensor_of(TF_FLOAT, DIMS(1, WIDTH), NULL));
  TF_WhileParams loop = begin_loop(LENGTH, &start, 1);
  TF_Output words = OP("GatherV2", x, loop.body_inputs[0], whole_number(1));
  TF_OperationDescription *lookup = describe("ResourceGather", NULL, OUTPUTS(table, words));
  TF_SetAttrType(lookup, "dtype", TF_FLOAT);
  TF_Output mixed = OP("AddV2", finish(lookup), OP("MatMul", loop.body_inputs[1], read_variable(recurrence)));
  TF_Output state = end_loop(&loop, outer, OUTPUTS(OP("Tanh", mixed)));
  TF_Output scores = OP("MatMul", state, read_variable(weights("dense", 0.2f, DIMS(WIDTH, CLASSES))));
  train_and_save(TRAINED "/recurrent", scores, draw_words, dims, 2);
}
