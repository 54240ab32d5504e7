/* Builds a graph, and runs it. */
#include "tenrill/builder.h"

int main(void) {
  TF_Status *status = TF_NewStatus();
  TNR_Builder b = {TF_NewGraph(), status};
  TNR_LET(x, TNR_PLACEHOLDER(b, TF_FLOAT, TNR_SHAPE(-1, 2)));
  TNR_LET(weights, TNR_CONSTANT(b, TF_FLOAT, TNR_SHAPE(2, 2), (float[]){1, -2, 3, 4}));
  TNR_LET(y, TNR_OP(b, "Relu", TNR_OP(b, "MatMul", x, weights)));
  TNR_EXIT_IF_FAILED(status);

  TF_SessionOptions *options = TF_NewSessionOptions();
  TF_Session *session = TF_NewSession(b.graph, options, status);
  TNR_EXIT_IF_FAILED(status);
  TF_Tensor *input = tnr_tensor(TF_FLOAT, TNR_SHAPE(1, 2), (float[]){10, 1}), *output;
  TF_SessionRun(session, NULL, &x, &input, 1, &y, &output, 1, NULL, 0, NULL, status);
  TNR_EXIT_IF_FAILED(status);

  const float *values = TF_TensorData(output);
  printf("%s = [%g, %g]\n", TF_OperationName(y.oper), values[0], values[1]);
  bool is_right = values[0] == 13 && values[1] == 0;

  TF_DeleteTensor(output);
  TF_DeleteTensor(input);
  TF_DeleteSession(session, status);
  TF_DeleteSessionOptions(options);
  TF_DeleteGraph(b.graph);
  TF_DeleteStatus(status);
  return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
