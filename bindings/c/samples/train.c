/* train FOLDER: teaches a small network exclusive or, and saves it as a SavedModel that `predict` can load. */
#include "tenrill/builder.h"

enum { STEPS = 500 };

static TF_Output dense(TNR_Builder b, TF_Output x, int inputs, int units) {
  TNR_FUNCTION_SCOPE();
  TF_Output shape = TNR_CONSTANT(b, TF_INT32, TNR_SHAPE(2), (int32_t[]){inputs, units});
  TF_Output width = TNR_CONSTANT(b, TF_INT32, TNR_SHAPE(1), &units);
  TF_Output zero = TNR_CONSTANT(b, TF_FLOAT, TNR_SHAPE(), &(float){0});
  TNR_LET(kernel, TNR_VARIABLE(b, TNR_OP_WITH(b, "RandomStandardNormal", "dtype = DT_FLOAT, seed = 1", shape)));
  TNR_LET(bias, TNR_VARIABLE(b, TNR_OP(b, "Fill", width, zero)));
  return TNR_OP(b, "BiasAdd", TNR_OP(b, "MatMul", x, kernel.value), bias.value);
}

int main(int argc, char **argv) {
  TF_Status *status = TF_NewStatus();
  TNR_Builder b = {TF_NewGraph(), status};
  TNR_LET(bits, TNR_PLACEHOLDER(b, TF_FLOAT, TNR_SHAPE(-1, 2)));
  TNR_LET(labels, TNR_PLACEHOLDER(b, TF_FLOAT, TNR_SHAPE(-1, 1)));
  TNR_LET(hidden, TNR_OP(b, "Tanh", dense(b, bits, 2, 8)));
  TNR_LET(chance, TNR_OP(b, "Sigmoid", dense(b, hidden, 8, 1)));
  TNR_LET(loss, TNR_OP(b, "L2Loss", TNR_OP(b, "Sub", chance, labels)));
  TNR_EXIT_IF_FAILED(status);

  TNR_Optimizer *adam = TNR_NewOptimizer("adam", status);
  TNR_OptimizerSet(adam, "learning_rate", 0.05, status);
  TNR_EXIT_IF_FAILED(status);
  const TF_Operation *step = TNR_HERE(TNR_AddTrainingStep(b.graph, NULL, adam, loss, NULL, 0, status)).step;
  TNR_EXIT_IF_FAILED(status);
  const TF_Operation *initializer = TNR_AddInitializer(b.graph, status);
  TNR_EXIT_IF_FAILED(status);

  TF_SessionOptions *options = TF_NewSessionOptions();
  TF_Session *session = TF_NewSession(b.graph, options, status);
  TNR_EXIT_IF_FAILED(status);
  TF_SessionRun(session, NULL, NULL, NULL, 0, NULL, NULL, 0, &initializer, 1, NULL, status);
  TNR_EXIT_IF_FAILED(status);
  TF_Tensor *batch[] = {tnr_tensor(TF_FLOAT, TNR_SHAPE(4, 2), (float[]){0, 0, 0, 1, 1, 0, 1, 1}),
                        tnr_tensor(TF_FLOAT, TNR_SHAPE(4, 1), (float[]){0, 1, 1, 0})};
  float last_loss = 1;
  for (int done = 0; done < STEPS; done++) {
    TF_Tensor *fetched;
    TF_SessionRun(session, NULL, (TF_Output[]){bits, labels}, batch, 2, &loss, &fetched, 1, &step, 1, NULL, status);
    TNR_EXIT_IF_FAILED(status);
    last_loss = *(float *)TF_TensorData(fetched);
    TF_DeleteTensor(fetched);
  }
  printf("The loss after %d steps is %.5f\n", STEPS, last_loss);

  TNR_SignatureTensor input = {"bits", bits}, output = {"chance", chance};
  TNR_Signature serving = {"serving_default", &input, 1, &output, 1};
  TNR_SaveOptions contents = {.signatures = &serving, .num_signatures = 1};
  TNR_SessionSaveModel(session, argc > 1 ? argv[1] : "trained_model", &contents, status);
  TNR_EXIT_IF_FAILED(status);

  TF_DeleteTensor(batch[0]);
  TF_DeleteTensor(batch[1]);
  TF_DeleteSession(session, status);
  TF_DeleteSessionOptions(options);
  TNR_DeleteOptimizer(adam);
  TF_DeleteGraph(b.graph);
  TF_DeleteStatus(status);
  return last_loss < 0.01 ? EXIT_SUCCESS : EXIT_FAILURE;
}
