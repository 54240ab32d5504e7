/* A plug-in with one op, LeakyClip. Build it as a shared library, and load that with TF_LoadLibrary:
 *
 *     cc -shared -fPIC plugin.c $(pkg-config --cflags --libs tenrill) -o libleaky_clip.so
 */
#include <stdio.h>
#include <stdlib.h>

#include "tensorflow/c/kernels.h"
#include "tensorflow/c/ops.h"

static void infer_shape(TF_ShapeInferenceContext *context, TF_Status *status) {
  TF_ShapeHandle *shape = TF_NewShapeHandle();
  TF_ShapeInferenceContextGetInput(context, 0, shape, status);
  if (TF_GetCode(status) == TF_OK) TF_ShapeInferenceContextSetOutput(context, 0, shape, status);
  TF_DeleteShapeHandle(shape);
}

/* The kernel's state is its `limit`. */
static void *create(TF_OpKernelConstruction *context) {
  TF_Status *status = TF_NewStatus();
  float *limit = malloc(sizeof *limit);
  TF_OpKernelConstruction_GetAttrFloat(context, "limit", limit, status);
  if (TF_GetCode(status) == TF_OK && *limit < 0) TF_SetStatus(status, TF_INVALID_ARGUMENT, "the limit is negative");
  if (TF_GetCode(status) != TF_OK) TF_OpKernelConstruction_Failure(context, status);
  TF_DeleteStatus(status);
  return limit;
}

static TF_Tensor *allocate_like(TF_OpKernelContext *context, const TF_Tensor *input, TF_Status *status) {
  int64_t dims[256];
  for (int axis = 0; axis < TF_NumDims(input); axis++) dims[axis] = TF_Dim(input, axis);
  return TF_AllocateOutput(context, 0, TF_FLOAT, dims, TF_NumDims(input), TF_TensorByteSize(input), status);
}

/* Past the limit, a value grows only a tenth as fast. */
static void compute(void *state, TF_OpKernelContext *context) {
  TF_Status *status = TF_NewStatus();
  TF_Tensor *input = NULL, *output = NULL;
  TF_GetInput(context, 0, &input, status);
  if (TF_GetCode(status) == TF_OK) output = allocate_like(context, input, status);
  if (output) {
    const float limit = *(float *)state, *x = TF_TensorData(input);
    float *y = TF_TensorData(output);
    for (int64_t i = 0, count = TF_TensorElementCount(input); i < count; i++) {
      float clipped = x[i] > limit ? limit : x[i] < -limit ? -limit : x[i];
      y[i] = clipped + (x[i] - clipped) / 10;
    }
  } else {
    TF_OpKernelContext_Failure(context, status);
  }
  TF_DeleteTensor(input);
  TF_DeleteTensor(output);
  TF_DeleteStatus(status);
}

__attribute__((constructor)) static void register_op(void) {
  TF_Status *status = TF_NewStatus();
  TF_OpDefinitionBuilder *op = TF_NewOpDefinitionBuilder("LeakyClip");
  TF_OpDefinitionBuilderAddInput(op, "x: float");
  TF_OpDefinitionBuilderAddOutput(op, "y: float");
  TF_OpDefinitionBuilderAddAttr(op, "limit: float = 1.0");
  TF_OpDefinitionBuilderSetShapeInferenceFunction(op, infer_shape);
  TF_RegisterOpDefinition(op, status);
  if (TF_GetCode(status) == TF_OK) {
    TF_RegisterKernelBuilder("LeakyClip", TF_NewKernelBuilder("LeakyClip", "CPU", create, compute, free), status);
  }
  if (TF_GetCode(status) != TF_OK) fprintf(stderr, "LeakyClip: %s\n", TF_Message(status));
  TF_DeleteStatus(status);
}
