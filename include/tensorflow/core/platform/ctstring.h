/* One of TensorFlow's header paths. */
#ifndef TENSORFLOW_CORE_PLATFORM_CTSTRING_H_
#define TENSORFLOW_CORE_PLATFORM_CTSTRING_H_
#include "../../../tenrill/tstring.h"
#endif
