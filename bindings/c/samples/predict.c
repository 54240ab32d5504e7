/* predict MODEL: loads a SavedModel that computes exclusive or, and runs it by signature key. */
#include "tenrill/builder.h"

int main(int argc, char **argv) {
  TF_Status *status = TF_NewStatus();
  TF_Graph *graph = TF_NewGraph();
  TF_SessionOptions *options = TF_NewSessionOptions();
  const char *folder = argc > 1 ? argv[1] : "xor_model", *tag = "serve", *signature = "serving_default";
  TF_Session *session = TF_LoadSessionFromSavedModel(options, NULL, folder, &tag, 1, graph, NULL, status);
  TNR_EXIT_IF_FAILED(status);
  TNR_SignatureTensor input;
  TNR_SessionSignatureInputs(session, signature, &input, 1, status);
  TNR_EXIT_IF_FAILED(status);

  TF_Tensor *bits = tnr_tensor(TF_FLOAT, TNR_SHAPE(4, 2), (float[]){0, 0, 0, 1, 1, 0, 1, 1}), *output;
  TNR_SessionRunSignature(session, signature, &input.key, &bits, 1, NULL, &output, 1, status);
  TNR_EXIT_IF_FAILED(status);

  const float *chances = TF_TensorData(output);
  bool is_right = true;
  for (int row = 0; row < 4; row++) {
    printf("%d xor %d: %.3f\n", row / 2, row % 2, chances[row]);
    is_right &= (chances[row] > 0.5) == (row / 2 != row % 2);
  }

  TF_DeleteTensor(output);
  TF_DeleteTensor(bits);
  TF_DeleteSession(session, status);
  TF_DeleteSessionOptions(options);
  TF_DeleteGraph(graph);
  TF_DeleteStatus(status);
  return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
