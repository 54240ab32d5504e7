#include <float.h>

#include "support.h"

TEST(denormals_are_zero_only_during_a_run) {
  enum { COUNT = 1 << 18 };
  TF_Tensor *input = tensor_of(TF_FLOAT, DIMS(COUNT), NULL);
  for (int i = 0; i < COUNT; i++) ((float *)TF_TensorData(input))[i] = FLT_MIN;
  TF_Output x = placeholder("x", TF_FLOAT, DIMS(COUNT)), half = OP("Mul", x, constant(NULL, float_scalar(0.5f)));
  TF_Tensor *halves = keep(fetch(new_session(), half, x, input));
  CHECK(memcmp(TF_TensorData(halves), TF_TensorData(tensor_of(TF_FLOAT, DIMS(COUNT), NULL)), COUNT * sizeof(float)) ==
        0);
  volatile float least = FLT_MIN;
  CHECK(least / 2 > 0);
}
