/* Opens the library, makes its threads work, and closes it, many times over. */
#include <stdio.h>

#ifdef _WIN32
#include <windows.h>
#define OPEN() LoadLibraryA("tensorflow.dll")
#define dlsym (void *)GetProcAddress
#define dlclose !FreeLibrary
#else
#include <dlfcn.h>
#define OPEN() dlopen("libtenrill.so", RTLD_NOW)
#endif

#include "tenrill.h"

#define API(name) ((__typeof__(name) *)dlsym(library, #name))

static int adds_large_tensors(void *library) {
  enum { COUNT = 1 << 18 };
  TF_Status *status = API(TF_NewStatus)();
  TF_Tensor *ones = API(TF_AllocateTensor)(TF_FLOAT, (int64_t[]){COUNT}, 1, COUNT * sizeof(float));
  float *values = API(TF_TensorData)(ones);
  for (int i = 0; i < COUNT; i++) values[i] = 1;
  TFE_ContextOptions *options = API(TFE_NewContextOptions)();
  TFE_Context *context = API(TFE_NewContext)(options, status);
  TFE_TensorHandle *term = API(TFE_NewTensorHandle)(ones, status), *sum = NULL;
  TFE_Op *op = API(TFE_NewOp)(context, "AddV2", status);
  for (int i = 0; i < 2; i++) API(TFE_OpAddInput)(op, term, status);
  API(TFE_Execute)(op, &sum, &(int){1}, status);
  TF_Tensor *twos = API(TFE_TensorHandleResolve)(sum, status);
  int is_right = twos && ((float *)API(TF_TensorData)(twos))[COUNT - 1] == 2;
  API(TF_DeleteTensor)(twos);
  API(TF_DeleteTensor)(ones);
  API(TFE_DeleteTensorHandle)(sum);
  API(TFE_DeleteTensorHandle)(term);
  API(TFE_DeleteOp)(op);
  API(TFE_DeleteContext)(context);
  API(TFE_DeleteContextOptions)(options);
  API(TF_DeleteStatus)(status);
  return is_right;
}

int main(void) {
  for (int round = 0; round < 200; round++) {
    void *library = OPEN();
    if (!library || !adds_large_tensors(library) || dlclose(library)) return printf("round %d failed\n", round), 1;
  }
  return 0;
}
