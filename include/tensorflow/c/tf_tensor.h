/* One of TensorFlow's header paths. */
#ifndef TENSORFLOW_C_TF_TENSOR_H_
#define TENSORFLOW_C_TF_TENSOR_H_
#include "../../tenrill.h"
#endif
