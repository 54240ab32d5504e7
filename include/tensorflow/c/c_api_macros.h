/* One of TensorFlow's header paths. */
#ifndef TENSORFLOW_C_C_API_MACROS_H_
#define TENSORFLOW_C_C_API_MACROS_H_
#include "c_api.h"
#endif
