#include "support.h"

static _Alignas(64) float memory[32] = {1, 2, 3, 4, 5, 6, 7};

static void count_call(void *data, size_t length, void *calls) { *(int *)calls += data && length; }

TEST(every_dtype_has_a_size_and_can_be_allocated) {
  const size_t sizes[] = {0, 4,  8, 4, 1, 2, 1, 0, 8, 8, 1, 1, 1, 4, 2, 2, 2,
                          2, 16, 2, 0, 0, 4, 8, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
  for (int dtype = TF_FLOAT; dtype <= TF_FLOAT4_E2M1FN; dtype++) {
    CHECK_EQUAL(TF_DataTypeSize((TF_DataType)dtype), sizes[dtype]);
    size_t bytes = 6 * (dtype == TF_STRING ? sizeof(TF_TString) : sizes[dtype]);
    if (!bytes) continue;
    TF_Tensor *tensor = keep(TF_AllocateTensor((TF_DataType)dtype, DIMS(2, 3), bytes));
    CHECK(TF_TensorType(tensor) == (TF_DataType)dtype && TF_NumDims(tensor) == 2 && TF_Dim(tensor, 1) == 3);
    CHECK(TF_TensorElementCount(tensor) == 6 && TF_TensorIsAligned(tensor));
    if (dtype != TF_STRING) CHECK_EQUAL(TF_TensorByteSize(tensor), bytes);
  }
}

TEST(aligned_data_is_borrowed_until_deletion) {
  int calls = 0;
  TF_Tensor *tensor = TF_NewTensor(TF_FLOAT, DIMS(2, 3), memory, 24, count_call, &calls);
  CHECK(TF_TensorData(tensor) == memory && calls == 0 && !TF_TensorMaybeMove(tensor));
  TF_DeleteTensor(tensor);
  CHECK_EQUAL(calls, 1);
}

TEST(unaligned_data_is_copied) {
  int calls = 0;
  TF_Tensor *tensor = TF_NewTensor(TF_FLOAT, DIMS(6), memory + 1, 24, count_call, &calls);
  CHECK(calls == 1 && (size_t)TF_TensorData(tensor) % TF_TensorDefaultAlignment() == 0);
  CHECK(memcmp(TF_TensorData(tensor), memory + 1, 24) == 0);
  TF_DeleteTensor(tensor);
  CHECK_EQUAL(calls, 1);
}

TEST(a_length_may_be_long_but_not_short) {
  int calls = 0;
  CHECK(!TF_NewTensor(TF_FLOAT, DIMS(6), memory, 23, count_call, &calls));
  CHECK(!TF_AllocateTensor(TF_FLOAT, DIMS(6), 23));
  CHECK_EQUAL(calls, 1);
  TF_Tensor *tensor = keep(TF_AllocateTensor(TF_FLOAT, DIMS(6), 100));
  CHECK_EQUAL(TF_TensorElementCount(tensor), 6);
  CHECK_EQUAL(TF_TensorByteSize(tensor), 100);
}

TEST(an_empty_tensor_has_an_address) {
  TF_Output x = placeholder("x", TF_FLOAT, UNKNOWN_RANK);
  TF_Tensor *result = keep(fetch(new_session(), OP("Neg", x), x, tensor_of(TF_FLOAT, DIMS(0, 3), NULL)));
  CHECK(TF_TensorData(result) && TF_TensorByteSize(result) == 0 && TF_Dim(result, 1) == 3);
}

TEST(an_allocated_tensor_can_be_moved_and_reshaped) {
  TF_Tensor *tensor = tensor_of(TF_FLOAT, DIMS(6), memory);
  CHECK(TF_TensorMaybeMove(tensor) == tensor);
  TF_SetShape(tensor, DIMS(3, 2));
  CHECK(TF_NumDims(tensor) == 2 && TF_Dim(tensor, 0) == 3 && ((float *)TF_TensorData(tensor))[5] == 6);
}

TEST(bitcasts_share_memory) {
  TF_Tensor *from = tensor_of(TF_FLOAT, DIMS(2), memory), *to = tensor_of(TF_INT8, DIMS(0), NULL);
  TF_TensorBitcastFrom(from, TF_UINT16, to, DIMS(2, 2), status);
  CHECK_OK();
  CHECK(TF_TensorData(to) == TF_TensorData(from) && TF_TensorType(to) == TF_UINT16 && !TF_TensorMaybeMove(from));
  TF_TensorBitcastFrom(from, TF_INT64, from, SCALAR, status);
  CHECK(TF_NumDims(from) == 0 && TF_TensorData(to) == TF_TensorData(from));
  TF_TensorBitcastFrom(from, TF_FLOAT, to, DIMS(3), status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
}

TEST(a_tensor_comes_from_a_proto) {
  Message proto = {0};
  put_number(&proto, 1, TF_INT32);
  put_number(&proto, 7, 42);
  TF_Tensor *tensor = tensor_of(TF_INT32, SCALAR, NULL);
  TF_TensorFromProto(&(TF_Buffer){proto.data, proto.size, NULL}, tensor, status);
  CHECK_OK();
  CHECK_EQUAL(*(int *)TF_TensorData(tensor), 42);
}

static const char LONG_TEXT[] = "a text that is too long to fit in the element";

static int holds(const TF_TString *string, const char *text, TF_TString_Type type) {
  return TF_StringGetType(string) == type && TF_StringGetSize(string) == strlen(text) &&
         memcmp(TF_TString_GetDataPointer(string), text, strlen(text) + 1) == 0;
}

TEST(exported_and_inline_string_functions_agree) {
  TF_TString string, other;
  TF_StringInit(&string);
  TF_TString_Init(&other);
  TF_StringCopy(&string, "short", 5);
  CHECK(holds(&string, "short", TF_TSTR_SMALL) && TF_StringGetCapacity(&string) == 22);
  TF_StringCopy(&string, LONG_TEXT, 23);
  TF_TString_AppendN(&string, LONG_TEXT + 23, strlen(LONG_TEXT) - 23);
  CHECK(holds(&string, LONG_TEXT, TF_TSTR_LARGE));
  TF_TString_Move(&other, &string);
  CHECK(holds(&other, LONG_TEXT, TF_TSTR_LARGE) && holds(&string, "", TF_TSTR_SMALL));
  TF_TString_Resize(&other, 1, 'x');
  TF_TString_Resize(&other, 3, 'x');
  CHECK(holds(&other, "axx", TF_TSTR_SMALL));
  TF_StringAssignView(&string, LONG_TEXT, strlen(LONG_TEXT));
  TF_TString_Assign(&other, &string);
  CHECK(holds(&other, LONG_TEXT, TF_TSTR_VIEW) && TF_StringGetDataPointer(&other) == LONG_TEXT);
  CHECK(TF_TString_GetMutableDataPointer(&other) != LONG_TEXT && holds(&other, LONG_TEXT, TF_TSTR_LARGE));
  TF_StringDealloc(&other);
  CHECK(holds(&other, "", TF_TSTR_SMALL));
}

TEST(strings_of_each_form_pass_through_a_run) {
  TF_Tensor *input = keep(TF_AllocateTensor(TF_STRING, DIMS(3), 3 * sizeof(TF_TString)));
  TF_TString *strings = TF_TensorData(input);
  for (int i = 0; i < 3; i++) TF_TString_Init(&strings[i]);
  TF_TString_Copy(&strings[0], "small", 5);
  TF_TString_Copy(&strings[1], LONG_TEXT, strlen(LONG_TEXT));
  TF_TString_AssignView(&strings[2], LONG_TEXT, 30);
  TF_Output x = placeholder("x", TF_STRING, DIMS(3)), reversed = OP("Gather", x, INT32S(2, 1, 0));
  TF_TString *results = TF_TensorData(keep(fetch(new_session(), reversed, x, input)));
  CHECK(TF_StringGetSize(&results[0]) == 30 && memcmp(TF_StringGetDataPointer(&results[0]), LONG_TEXT, 30) == 0);
  CHECK(holds(&results[1], LONG_TEXT, TF_TSTR_LARGE) && holds(&results[2], "small", TF_TSTR_SMALL));
  TF_TString_Dealloc(&strings[1]);
}
