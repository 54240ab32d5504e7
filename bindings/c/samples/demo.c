/* demo MODEL: describes and runs a small graph, and then runs a SavedModel on made-up inputs. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tenrill.h"

enum { MOST_TENSORS = 256, MOST_AXES = 32, MOST_SHOWN = 12, BATCH = 4 };

static TF_Status *status;

static void check(void) {
  if (TF_GetCode(status) == TF_OK) return;
  fprintf(stderr, "demo: %s\n", TF_Message(status));
  exit(EXIT_FAILURE);
}

static TF_Output finish(TF_OperationDescription *description) {
  TF_Output output = {TF_FinishOperation(description, status), 0};
  check();
  return output;
}

static TF_Tensor *matrix(int64_t rows, int64_t columns, const float *values) {
  size_t bytes = (size_t)(rows * columns) * sizeof *values;
  TF_Tensor *tensor = TF_AllocateTensor(TF_FLOAT, (int64_t[]){rows, columns}, 2, bytes);
  memcpy(TF_TensorData(tensor), values, bytes);
  return tensor;
}

/* Keys and strings come from the model, so control characters are kept from the terminal. */
static void print_text(const char *text, size_t size) {
  for (size_t i = 0; i < size; i++) putchar(text[i] >= ' ' && text[i] <= '~' ? text[i] : '?');
}

static void print_element(const TF_Tensor *tensor, int64_t index) {
  const void *data = TF_TensorData(tensor);
  const TF_TString *strings = data;
  switch (TF_TensorType(tensor)) {
    case TF_FLOAT: printf("%.3g", ((const float *)data)[index]); break;
    case TF_DOUBLE: printf("%.3g", ((const double *)data)[index]); break;
    case TF_INT32: printf("%" PRId32, ((const int32_t *)data)[index]); break;
    case TF_INT64: printf("%" PRId64, ((const int64_t *)data)[index]); break;
    case TF_BOOL:
    case TF_UINT8: printf("%d", ((const uint8_t *)data)[index]); break;
    case TF_STRING: print_text(TF_StringGetDataPointer(&strings[index]), TF_StringGetSize(&strings[index])); break;
    default: printf("?");
  }
}

static void print_tensor(const char *name, const TF_Tensor *tensor) {
  printf("  ");
  print_text(name, strlen(name));
  printf(" [");
  for (int axis = 0; axis < TF_NumDims(tensor); axis++) printf("%s%" PRId64, axis ? ", " : "", TF_Dim(tensor, axis));
  printf("]:");
  for (int64_t i = 0; i < TF_TensorElementCount(tensor) && i < MOST_SHOWN; i++) {
    printf(" ");
    print_element(tensor, i);
  }
  puts(TF_TensorElementCount(tensor) > MOST_SHOWN ? " ..." : "");
}

static void describe_and_run(const TF_SessionOptions *options) {
  TF_Graph *graph = TF_NewGraph();
  TF_OperationDescription *description = TF_NewOperation(graph, "Placeholder", "x");
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_Output x = finish(description);

  TF_Tensor *weights = matrix(2, 2, (float[]){1, -2, 3, 4});
  description = TF_NewOperation(graph, "Const", "w");
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_SetAttrTensor(description, "value", weights, status);
  check();
  TF_Output w = finish(description);

  description = TF_NewOperation(graph, "MatMul", "y");
  TF_AddInput(description, x);
  TF_AddInput(description, w);
  TF_Output y = finish(description);

  TF_Session *session = TF_NewSession(graph, options, status);
  check();
  TF_Tensor *input = matrix(1, 2, (float[]){10, 1}), *output;
  TF_SessionRun(session, NULL, &x, &input, 1, &y, &output, 1, NULL, 0, NULL, status);
  check();
  puts("A graph described in C, y = x w:");
  print_tensor("x", input);
  print_tensor("w", weights);
  print_tensor("y", output);

  TF_DeleteTensor(output);
  TF_DeleteTensor(input);
  TF_DeleteTensor(weights);
  TF_DeleteSession(session, status);
  TF_DeleteGraph(graph);
}

/* Each row of a float input counts up in binary; other inputs are zeros or empty strings. */
static TF_Tensor *made_up_input(TF_Graph *graph, TF_Output input) {
  int64_t dims[MOST_AXES], count = 1;
  int rank = TF_GraphGetTensorNumDims(graph, input, status);
  rank = rank > MOST_AXES ? MOST_AXES : rank;
  TF_GraphGetTensorShape(graph, input, dims, rank, status);
  check();
  rank = rank < 0 ? 0 : rank;
  for (int axis = 0; axis < rank; axis++) count *= dims[axis] = dims[axis] >= 0 ? dims[axis] : axis ? 32 : BATCH;

  TF_DataType dtype = TF_OperationOutputType(input);
  size_t bytes = (size_t)count * (dtype == TF_STRING ? sizeof(TF_TString) : TF_DataTypeSize(dtype));
  TF_Tensor *tensor = TF_AllocateTensor(dtype, dims, rank, bytes);
  if (!tensor) TF_SetStatus(status, TF_RESOURCE_EXHAUSTED, "an input is too large");
  check();
  float *values = memset(TF_TensorData(tensor), 0, bytes);
  int64_t width = rank && count ? count / dims[0] : 1;
  for (int64_t i = 0; dtype == TF_FLOAT && i < count; i++) values[i] = (float)(i / width >> i % width % 2 & 1);
  return tensor;
}

static void load_and_predict(const TF_SessionOptions *options, const char *folder) {
  TF_Graph *graph = TF_NewGraph();
  TF_Session *session =
      TF_LoadSessionFromSavedModel(options, NULL, folder, (const char *[]){"serve"}, 1, graph, NULL, status);
  check();

  static TNR_SignatureTensor inputs[MOST_TENSORS], outputs[MOST_TENSORS];
  const char *key = "serving_default", *first_key = TNR_SessionSignatureKey(session, 0);
  if (TNR_SessionSignatureInputs(session, key, NULL, 0, status) < 0 && first_key) key = first_key;
  int input_count = TNR_SessionSignatureInputs(session, key, inputs, MOST_TENSORS, status);
  int output_count = TNR_SessionSignatureOutputs(session, key, outputs, MOST_TENSORS, status);
  if (input_count > MOST_TENSORS || output_count > MOST_TENSORS)
    TF_SetStatus(status, TF_OUT_OF_RANGE, "too many tensors");
  check();

  TF_Output feeds[MOST_TENSORS], fetches[MOST_TENSORS];
  TF_Tensor *values[MOST_TENSORS], *results[MOST_TENSORS];
  for (int i = 0; i < input_count; i++) values[i] = made_up_input(graph, feeds[i] = inputs[i].output);
  for (int i = 0; i < output_count; i++) fetches[i] = outputs[i].output;
  TF_SessionRun(session, NULL, feeds, values, input_count, fetches, results, output_count, NULL, 0, NULL, status);
  check();

  printf("The SavedModel in %s, given:\n", folder);
  for (int i = 0; i < input_count; i++) print_tensor(inputs[i].key, values[i]);
  puts("predicts:");
  for (int i = 0; i < output_count; i++) print_tensor(outputs[i].key, results[i]);

  for (int i = 0; i < input_count; i++) TF_DeleteTensor(values[i]);
  for (int i = 0; i < output_count; i++) TF_DeleteTensor(results[i]);
  TF_DeleteSession(session, status);
  TF_DeleteGraph(graph);
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fputs("usage: demo SAVED_MODEL_FOLDER\n", stderr);
    return EXIT_FAILURE;
  }
  status = TF_NewStatus();
  TF_SessionOptions *options = TF_NewSessionOptions();
  printf("Tenrill %s, with the C API of TensorFlow %s\n", TNR_Version(), TF_Version());
  describe_and_run(options);
  load_and_predict(options, argv[1]);
  TF_DeleteSessionOptions(options);
  TF_DeleteStatus(status);
  return EXIT_SUCCESS;
}
