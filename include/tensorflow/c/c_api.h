/* One of TensorFlow's header paths. */
#ifndef TENSORFLOW_C_C_API_H_
#define TENSORFLOW_C_C_API_H_
#include "tf_tstring.h"
#endif
