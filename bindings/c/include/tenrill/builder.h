/* Conveniences for C: status checks, name scopes, and operations that name themselves. They need C11 with the
 * extensions that GCC and Clang share. */
#ifndef TENRILL_BUILDER_H
#define TENRILL_BUILDER_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tenrill.h"

/* Status checks. */

#define TNR_FAILED(status) (TF_GetCode(status) != TF_OK)

/* Returns from the function, with the value if one is given. */
#define TNR_RETURN_IF_FAILED(status, ...)       \
  do {                                          \
    if (TNR_FAILED(status)) return __VA_ARGS__; \
  } while (0)

/* Prints the place and the message, and ends the program. */
#define TNR_EXIT_IF_FAILED(status) tnr_exit_if_failed(status, __FILE__, __LINE__)

/* Name scopes. Each lasts until its block is left, by any way but longjmp. */

#define TNR_SCOPE(name)                                                                           \
  __attribute__((cleanup(tnr_close_scope), unused)) uint64_t TNR_JOIN_(tnr_scope_, __COUNTER__) = \
      TNR_PushNameScope(name, __func__, NULL)

/* A scope named after the function. */
#define TNR_FUNCTION_SCOPE() TNR_SCOPE(NULL)

/* Tensors. */

/* The sizes of a shape and their number, as two arguments. With no sizes it is a scalar's. */
#define TNR_SHAPE(...) TNR_LIST_(int64_t, __VA_ARGS__)

/* A tensor of numbers or bools, with a copy of `values`; NULL if the shape is invalid or memory runs out. */
static inline TF_Tensor *tnr_tensor(TF_DataType dtype, const int64_t *dims, int rank, const void *values) {
  size_t bytes = TF_DataTypeSize(dtype);
  for (int axis = 0; axis < rank; axis++) bytes *= (size_t)dims[axis];
  TF_Tensor *tensor = TF_AllocateTensor(dtype, dims, rank, bytes);
  if (tensor && bytes) memcpy(TF_TensorData(tensor), values, bytes);
  return tensor;
}

/* Operations. Each records its file and line, and gives its first output. */

/* Where operations go. Once `status` holds a failure the macros do nothing, so one check serves a whole graph. */
typedef struct {
  TF_Graph *graph;
  TF_Status *status;
} TNR_Builder;

/* TNR_OP(builder, "MatMul", x, w). The inputs are grouped as by TNR_AddInputs. */
#define TNR_OP(...) TNR_OP_AS(NULL, __VA_ARGS__)
/* TNR_OP_WITH(builder, "MatMul", "transpose_b = true", x, w). The attributes are read by TNR_SetAttrs. */
#define TNR_OP_WITH(...) TNR_OP_WITH_AS(NULL, __VA_ARGS__)
/* TNR_PLACEHOLDER(builder, TF_FLOAT, TNR_SHAPE(-1, 3)) */
#define TNR_PLACEHOLDER(...) TNR_PLACEHOLDER_AS(NULL, __VA_ARGS__)
/* TNR_CONSTANT(builder, TF_FLOAT, TNR_SHAPE(2), (float[]){1, 2}) */
#define TNR_CONSTANT(...) TNR_CONSTANT_AS(NULL, __VA_ARGS__)
/* TNR_VARIABLE(builder, initial_value) gives a trainable TNR_Variable. */
#define TNR_VARIABLE(...) TNR_VARIABLE_AS(NULL, __VA_ARGS__)

/* TNR_LET(hidden, TNR_OP(builder, "Relu", x)) declares `hidden`, and gives the operation that name. */
#define TNR_LET(variable, call) __auto_type variable = TNR_NAME_(#variable, TNR_UNNAMED_##call)

/* The same macros, with a name first. */
#define TNR_OP_AS(name, builder, type, ...) TNR_OP_WITH_AS(name, builder, type, "", __VA_ARGS__)
#define TNR_OP_WITH_AS(name, builder, type, attrs, ...) \
  tnr_op(TNR_SITE_(name, builder), type, attrs, TNR_LIST_(TF_Output, __VA_ARGS__))
#define TNR_PLACEHOLDER_AS(name, builder, ...) tnr_placeholder(TNR_SITE_(name, builder), __VA_ARGS__)
#define TNR_CONSTANT_AS(name, builder, ...) tnr_constant(TNR_SITE_(name, builder), tnr_tensor(__VA_ARGS__))
#define TNR_VARIABLE_AS(name, builder, ...) tnr_variable(TNR_SITE_(name, builder), __VA_ARGS__)

/* Records the file and line in the operations of a call such as TF_AddGradients or TNR_AddTrainingStep. */
#define TNR_HERE(...) (TNR_SetSource(__FILE__, __LINE__), __VA_ARGS__)

/* The rest serves the macros above. */

#define TNR_JOIN_(a, b) TNR_PASTE_(a, b)
#define TNR_PASTE_(a, b) a##b
/* C has no empty arrays, so this one has a spare element in front. */
#define TNR_LIST_(type, ...) \
  (type[]){(type){0}, __VA_ARGS__} + 1, (int)(sizeof((type[]){(type){0}, __VA_ARGS__}) / sizeof(type)) - 1
#define TNR_SITE_(name, builder) ((TNR_Site){builder, name, __FILE__, __LINE__})
#define TNR_NAME_(name, ...) TNR_CALL_(name, __VA_ARGS__)
#define TNR_CALL_(name, macro, ...) macro(name, __VA_ARGS__)
#define TNR_UNNAMED_TNR_OP(...) TNR_OP_AS, __VA_ARGS__
#define TNR_UNNAMED_TNR_OP_WITH(...) TNR_OP_WITH_AS, __VA_ARGS__
#define TNR_UNNAMED_TNR_PLACEHOLDER(...) TNR_PLACEHOLDER_AS, __VA_ARGS__
#define TNR_UNNAMED_TNR_CONSTANT(...) TNR_CONSTANT_AS, __VA_ARGS__
#define TNR_UNNAMED_TNR_VARIABLE(...) TNR_VARIABLE_AS, __VA_ARGS__

typedef struct {
  TNR_Builder builder;
  const char *name, *file;
  int line;
} TNR_Site;

static inline void tnr_exit_if_failed(const TF_Status *status, const char *file, int line) {
  if (!TNR_FAILED(status)) return;
  fprintf(stderr, "%s:%d: %s\n", file, line, TF_Message(status));
  exit(EXIT_FAILURE);
}

static inline void tnr_close_scope(const uint64_t *token) { TNR_PopNameScope(*token, NULL); }

/* NULL after a failure. The calls that describe an operation ignore NULL. */
static inline TF_OperationDescription *tnr_start(TNR_Site site, const char *type) {
  TNR_RETURN_IF_FAILED(site.builder.status, NULL);
  TNR_SetSource(site.file, site.line);
  return TNR_NewOperation(site.builder.graph, type, site.name);
}

static inline TF_Output tnr_finish(TNR_Site site, TF_OperationDescription *description) {
  TNR_RETURN_IF_FAILED(site.builder.status, (TF_Output){NULL, 0});
  return (TF_Output){TF_FinishOperation(description, site.builder.status), 0};
}

static inline TF_Output tnr_op(TNR_Site site, const char *type, const char *attrs, const TF_Output *inputs, int count) {
  TF_OperationDescription *description = tnr_start(site, type);
  TNR_AddInputs(description, inputs, count);
  TNR_SetAttrs(description, attrs);
  return tnr_finish(site, description);
}

static inline TF_Output tnr_placeholder(TNR_Site site, TF_DataType dtype, const int64_t *dims, int rank) {
  TF_OperationDescription *description = tnr_start(site, "Placeholder");
  TF_SetAttrType(description, "dtype", dtype);
  TF_SetAttrShape(description, "shape", dims, rank);
  return tnr_finish(site, description);
}

/* Deletes `value`. */
static inline TF_Output tnr_constant(TNR_Site site, TF_Tensor *value) {
  if (!value && !TNR_FAILED(site.builder.status)) {
    TF_SetStatus(site.builder.status, TF_INVALID_ARGUMENT, "a constant's shape is invalid, or too large for memory");
  }
  TF_OperationDescription *description = tnr_start(site, "Const");
  TF_SetAttrType(description, "dtype", TF_TensorType(value));
  TF_SetAttrTensor(description, "value", value, NULL);
  TF_DeleteTensor(value);
  return tnr_finish(site, description);
}

static inline TNR_Variable tnr_variable(TNR_Site site, TF_Output initial_value) {
  TNR_RETURN_IF_FAILED(site.builder.status, (TNR_Variable){{NULL, 0}, {NULL, 0}, NULL});
  TNR_SetSource(site.file, site.line);
  return TNR_AddVariable(site.builder.graph, site.name, initial_value, true, site.builder.status);
}

#endif
