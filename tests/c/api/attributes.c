/* Attributes whose names start with an underscore may have any type, on any op. */
#include "support.h"

static TF_OperationDescription *start(void) { return describe("NoOp", NULL, NULL, 0); }

#define CHECK_METADATA(node, name, wanted_type, wanted_list_size)          \
  do {                                                                     \
    TF_AttrMetadata got = TF_OperationGetAttrMetadata(node, name, status); \
    CHECK_OK();                                                            \
    CHECK_EQUAL(got.type, wanted_type);                                    \
    CHECK_EQUAL(got.is_list, wanted_list_size >= 0);                       \
    CHECK_EQUAL(got.list_size, wanted_list_size);                          \
  } while (0)

static long long total_size(TF_Operation *node, const char *name) {
  return TF_OperationGetAttrMetadata(node, name, status).total_size;
}

TEST(numbers_bools_and_types) {
  TF_OperationDescription *description = start();
  TF_SetAttrInt(description, "_i", -5);
  TF_SetAttrFloat(description, "_f", 1.5f);
  TF_SetAttrBool(description, "_b", 7);
  TF_SetAttrType(description, "_t", TF_HALF);
  TF_Operation *node = finish(description).oper;
  int64_t i;
  float f;
  unsigned char b;
  TF_DataType t;
  TF_OperationGetAttrInt(node, "_i", &i, status);
  TF_OperationGetAttrFloat(node, "_f", &f, status);
  TF_OperationGetAttrBool(node, "_b", &b, status);
  TF_OperationGetAttrType(node, "_t", &t, status);
  CHECK(i == -5 && f == 1.5f && b == 1 && t == TF_HALF);
  CHECK_METADATA(node, "_i", TF_ATTR_INT, -1);
  CHECK_METADATA(node, "_f", TF_ATTR_FLOAT, -1);
  CHECK_METADATA(node, "_b", TF_ATTR_BOOL, -1);
  CHECK_METADATA(node, "_t", TF_ATTR_TYPE, -1);
  TF_OperationGetAttrInt(node, "_f", &i, status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  TF_OperationGetAttrMetadata(node, "_absent", status);
  CHECK_CODE(TF_INVALID_ARGUMENT);

  char name[3] = {0};
  CHECK(TF_OperationGetNumAttrs(node) == 4 && TF_OperationGetAttrNameLength(node, 3) == 2);
  TF_OperationGetAttrName(node, 3, name, status);
  CHECK(name[0] == '_' && strchr("ifbt", name[1]));
  TF_OperationGetAttrName(node, 4, name, status);
  CHECK_CODE(TF_OUT_OF_RANGE);
}

TEST(lists_of_them) {
  TF_OperationDescription *description = start();
  TF_SetAttrIntList(description, "_i", LIST(int64_t, 1, 2, 3));
  TF_SetAttrFloatList(description, "_f", LIST(float, 0.5f, 4));
  TF_SetAttrBoolList(description, "_b", LIST(unsigned char, 0, 1));
  TF_SetAttrTypeList(description, "_t", LIST(TF_DataType, TF_BOOL, TF_STRING));
  TF_Operation *node = finish(description).oper;
  int64_t i[3] = {0};
  float f[2];
  unsigned char b[2];
  TF_DataType t[2];
  TF_OperationGetAttrIntList(node, "_i", i, 2, status);
  TF_OperationGetAttrFloatList(node, "_f", f, 2, status);
  TF_OperationGetAttrBoolList(node, "_b", b, 2, status);
  TF_OperationGetAttrTypeList(node, "_t", t, 2, status);
  CHECK(i[1] == 2 && i[2] == 0 && f[1] == 4 && b[1] == 1 && t[1] == TF_STRING);
  CHECK_METADATA(node, "_i", TF_ATTR_INT, 3);
  CHECK_METADATA(node, "_t", TF_ATTR_TYPE, 2);
  CHECK_EQUAL(total_size(node, "_i"), -1);
}

TEST(an_empty_list_takes_its_type_from_the_definition) {
  TF_Operation *node = OP("Squeeze", placeholder("x", TF_FLOAT, SCALAR)).oper;
  CHECK_METADATA(node, "squeeze_dims", TF_ATTR_INT, 0);
}

TEST(strings) {
  TF_OperationDescription *description = start();
  TF_SetAttrString(description, "_s", "a\0b", 3);
  TF_SetAttrStringList(description, "_l", (const void *[]){"one", "", "three"}, LIST(size_t, 3, 0, 5));
  TF_Operation *node = finish(description).oper;
  CHECK_METADATA(node, "_s", TF_ATTR_STRING, -1);
  CHECK_METADATA(node, "_l", TF_ATTR_STRING, 3);
  CHECK(total_size(node, "_s") == 3 && total_size(node, "_l") == 8);
  char storage[8];
  void *values[3];
  size_t lengths[3];
  TF_OperationGetAttrString(node, "_s", storage, sizeof storage, status);
  CHECK(memcmp(storage, "a\0b", 3) == 0);
  TF_OperationGetAttrStringList(node, "_l", values, lengths, 3, storage, 8, status);
  CHECK(lengths[1] == 0 && lengths[2] == 5 && memcmp(values[2], "three", 5) == 0);
  TF_OperationGetAttrStringList(node, "_l", values, lengths, 3, storage, 7, status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
}

TEST(shapes) {
  TF_OperationDescription *description = start();
  TF_SetAttrShape(description, "_s", DIMS(2, -1));
  TF_SetAttrShape(description, "_unknown", UNKNOWN_RANK);
  TF_SetAttrShapeList(description, "_l", (const int64_t *[]){(int64_t[]){4}, NULL, (int64_t[]){5, 6}},
                      LIST(int, 1, -1, 2));
  TF_Operation *node = finish(description).oper;
  CHECK_METADATA(node, "_l", TF_ATTR_SHAPE, 3);
  CHECK(total_size(node, "_s") == 2 && total_size(node, "_unknown") == -1 && total_size(node, "_l") == 3);
  int64_t storage[3], *dims[3];
  int ranks[3];
  TF_OperationGetAttrShape(node, "_s", storage, 2, status);
  CHECK(storage[0] == 2 && storage[1] == -1);
  TF_OperationGetAttrShapeList(node, "_l", dims, ranks, 3, storage, 3, status);
  CHECK(ranks[0] == 1 && ranks[1] == -1 && ranks[2] == 2 && dims[2][1] == 6);
  TF_OperationGetAttrShapeList(node, "_l", dims, ranks, 3, storage, 2, status);
  CHECK_CODE(TF_INVALID_ARGUMENT);

  TF_SetStatus(status, TF_OK, "");
  TF_Buffer *one = TF_NewBuffer(), *many[3];
  TF_OperationGetAttrTensorShapeProto(node, "_s", one, status);
  TF_OperationGetAttrTensorShapeProtoList(node, "_l", many, 3, status);
  TF_SetAttrTensorShapeProto(description = start(), "_s", one->data, one->length, status);
  TF_SetAttrTensorShapeProtoList(description, "_l", &many[2]->data, &many[2]->length, 1, status);
  TF_SetAttrTensorShapeProto(description, "_bad", "\xff", 1, status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  node = finish(description).oper;
  CHECK(total_size(node, "_s") == 2 && total_size(node, "_l") == 2);
  TF_DeleteBuffer(one);
  for (int i = 0; i < 3; i++) TF_DeleteBuffer(many[i]);
}

TEST(tensors_are_copied) {
  TF_Tensor *value = tensor_of(TF_INT16, DIMS(2), (short[]){3, -4}), *one, *many[2];
  TF_OperationDescription *description = start();
  TF_SetAttrTensor(description, "_t", value, status);
  TF_SetAttrTensorList(description, "_l", LIST(TF_Tensor *, value, float_scalar(2)), status);
  ((short *)TF_TensorData(value))[1] = 0;
  TF_Operation *node = finish(description).oper;
  CHECK_METADATA(node, "_t", TF_ATTR_TENSOR, -1);
  TF_OperationGetAttrTensor(node, "_t", &one, status);
  TF_OperationGetAttrTensorList(node, "_l", many, 2, status);
  CHECK(((short *)TF_TensorData(keep(one)))[1] == -4 && TF_Dim(keep(many[0]), 0) == 2);
  CHECK(*(float *)TF_TensorData(keep(many[1])) == 2);
}

TEST(functions_placeholders_and_protos) {
  TF_OperationDescription *description = start();
  TF_SetAttrFuncName(description, "_f", "helper", 6);
  TF_SetAttrPlaceholder(description, "_p", "outer");
  TF_SetAttrValueProto(description, "_i", "\x18\x09", 2, status);
  CHECK_OK();
  TF_SetAttrValueProto(description, "_bad", "\xff", 1, status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  TF_Operation *node = finish(description).oper;
  CHECK_METADATA(node, "_f", TF_ATTR_FUNC, -1);
  CHECK_METADATA(node, "_p", TF_ATTR_PLACEHOLDER, -1);
  TF_Buffer *function = TF_NewBuffer(), *number = TF_NewBuffer();
  TF_OperationGetAttrValueProto(node, "_f", function, status);
  TF_OperationGetAttrValueProto(node, "_i", number, status);
  CHECK(holds_text(function, "helper") && number->length == 2 && holds_text(number, "\x18\x09"));
  TF_DeleteBuffer(function);
  TF_DeleteBuffer(number);
}
