/* custom_op PLUGIN: loads the op of plugin.c, and runs it eagerly. */
#include "tenrill/builder.h"

int main(int argc, char **argv) {
  TF_Status *status = TF_NewStatus();
  TF_Library *plugin = TF_LoadLibrary(argc > 1 ? argv[1] : "./libplugin.so", status);
  TNR_EXIT_IF_FAILED(status);
  TFE_ContextOptions *options = TFE_NewContextOptions();
  TFE_Context *context = TFE_NewContext(options, status);
  TNR_EXIT_IF_FAILED(status);

  TF_Tensor *input = tnr_tensor(TF_FLOAT, TNR_SHAPE(2), (float[]){1, 12});
  TFE_TensorHandle *x = TFE_NewTensorHandle(input, status), *y;
  TNR_EXIT_IF_FAILED(status);
  TFE_Op *op = TFE_NewOp(context, "LeakyClip", status);
  TNR_EXIT_IF_FAILED(status);
  TFE_OpSetAttrFloat(op, "limit", 2);
  TFE_OpAddInput(op, x, status);
  TNR_EXIT_IF_FAILED(status);
  TFE_Execute(op, &y, &(int){1}, status);
  TNR_EXIT_IF_FAILED(status);
  TF_Tensor *output = TFE_TensorHandleResolve(y, status);
  TNR_EXIT_IF_FAILED(status);

  const float *values = TF_TensorData(output);
  printf("LeakyClip([1, 12]) = [%g, %g]\n", values[0], values[1]);
  bool is_right = values[0] == 1 && values[1] == 3;

  TF_DeleteTensor(output);
  TF_DeleteTensor(input);
  TFE_DeleteTensorHandle(y);
  TFE_DeleteTensorHandle(x);
  TFE_DeleteOp(op);
  TFE_DeleteContext(context);
  TFE_DeleteContextOptions(options);
  TF_DeleteLibraryHandle(plugin);
  TF_DeleteStatus(status);
  return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
