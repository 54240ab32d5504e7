// The headers compile as C++ under each of TensorFlow's paths, and the static library links by itself.
#include <string>

#include "tensorflow/c/c_api.h"
#include "tensorflow/c/c_api_experimental.h"
#include "tensorflow/c/eager/c_api.h"
#include "tensorflow/c/tf_buffer.h"
#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"
#include "tensorflow/c/tf_tensor.h"
#include "tensorflow/core/platform/ctstring_internal.h"

#ifndef TENSORFLOW_C_TF_TSTRING_H_
#error "clients test this guard to learn which string layout the library has"
#endif

int main() {
  TF_Status *status = TF_NewStatus();
  TF_Graph *graph = TF_NewGraph();
  TF_FinishOperation(TF_NewOperation(graph, "Matmul", "x"), status);
  bool reported = std::string(TF_Message(status)).find("did you mean 'MatMul'") != std::string::npos;
  TF_DeleteGraph(graph);
  TF_DeleteStatus(status);
  return reported ? 0 : 1;
}
