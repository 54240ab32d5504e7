/* One of TensorFlow's header paths. */
#ifndef TENSORFLOW_C_KERNELS_H_
#define TENSORFLOW_C_KERNELS_H_
#include "c_api.h"
#endif
