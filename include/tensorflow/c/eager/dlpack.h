/* One of TensorFlow's header paths. There these calls are C++'s, in a namespace; here C has them too. */
#ifndef TENSORFLOW_C_EAGER_DLPACK_H_
#define TENSORFLOW_C_EAGER_DLPACK_H_
#include "c_api.h"

#ifdef __cplusplus
namespace tensorflow {
const char *const kDlTensorCapsuleName = "dltensor";
using ::TFE_CallDLManagedTensorDeleter;
using ::TFE_HandleFromDLPack;
using ::TFE_HandleToDLPack;
}  // namespace tensorflow
#endif
#endif
