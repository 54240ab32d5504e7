/* Tensor handles, and ops with their inputs and attributes. */
#include "eager_support.h"

EAGER_TEST(a_handle_describes_its_tensor) {
  Handle matrix = handle_of(TF_FLOAT, DIMS(2, 3), (float[]){1, 2, 3, 4, 5, 6});
  CHECK_EQUAL(TFE_TensorHandleDataType(matrix), TF_FLOAT);
  CHECK_EQUAL(TFE_TensorHandleNumDims(matrix, status), 2);
  CHECK_EQUAL(TFE_TensorHandleDim(matrix, 1, status), 3);
  CHECK_EQUAL(TFE_TensorHandleNumElements(matrix, status), 6);
  CHECK_TEXT(TFE_TensorHandleDeviceName(matrix, status), CPU);
  CHECK_TEXT(TFE_TensorHandleBackingDeviceName(matrix, status), CPU);
  TFE_TensorDebugInfo *info = TFE_TensorHandleTensorDebugInfo(matrix, status);
  CHECK_EQUAL(TFE_TensorDebugInfoOnDeviceNumDims(info), 2);
  CHECK_EQUAL(TFE_TensorDebugInfoOnDeviceDim(info, 0), 2);
  TFE_DeleteTensorDebugInfo(info);
  CHECK_EQUAL(TFE_TensorHandleNumDims(NULL, status), -1);
  CHECK_CODE(TF_INVALID_ARGUMENT);
}

EAGER_TEST(a_handle_shares_its_tensor_and_outlives_it) {
  TF_Tensor *tensor = TF_AllocateTensor(TF_FLOAT, SCALAR, sizeof(float));
  Handle first = TFE_NewTensorHandle(tensor, status);
  *(float *)TF_TensorData(tensor) = 7;
  TF_DeleteTensor(tensor);
  Handle second = keep_handle(TFE_TensorHandleCopySharingTensor(first, status));
  Handle third = keep_handle(TFE_TensorHandleCopyToDevice(first, context, "CPU:0", status));
  CHECK(!TFE_TensorHandleCopyToDevice(first, context, "GPU:0", status));
  CHECK_CODE(TF_INVALID_ARGUMENT);
  TFE_DeleteTensorHandle(first);
  CHECK_FLOATS(second, 7);
  CHECK_FLOATS(third, 7);
}

EAGER_TEST(a_resolved_tensor_shares_its_handles_numbers) {
  Handle result = RUN("Neg", real(1));
  *(float *)TF_TensorData(keep(TFE_TensorHandleResolve(result, status))) = 5;
  CHECK_FLOATS(result, 5);
}

EAGER_TEST(the_strings_of_a_resolved_tensor_may_be_freed_in_place) {
  TFE_Op *op = NEW_OP("AsString", integer(7));
  TFE_OpSetAttrInt(op, "width", 40);
  TF_TString *text = TF_TensorData(keep(TFE_TensorHandleResolve(execute(op), status)));
  CHECK_EQUAL(TF_TString_GetSize(text), 40);
  CHECK_EQUAL(TF_TString_GetDataPointer(text)[39], '7');
  TF_TString_Dealloc(text);
}

EAGER_TEST(an_op_reports_what_it_was_given) {
  Handle x = real(2), y = real(3);
  TFE_Op *op = NEW_OP("AddV2", x, y);
  CHECK_TEXT(TFE_OpGetName(op, status), "AddV2");
  CHECK(TFE_OpGetContext(op, status) == context);
  CHECK_EQUAL(TFE_OpGetFlatInputCount(op, status), 2);
  CHECK(TFE_OpGetFlatInput(op, 1, status) == y);
  CHECK_TEXT(TFE_OpGetDevice(op, status), "");
  CHECK_FLOATS(execute(op), 5);
  CHECK_TEXT(TFE_OpGetDevice(op, status), CPU);
  CHECK_EQUAL(TFE_OpGetFlatInputCount(op, status), 0);
  TFE_OpAddInput(op, y, status);
  TFE_OpAddInput(op, y, status);
  CHECK_FLOATS(execute(op), 6);
}

EAGER_TEST(only_real_outputs_are_written) {
  Handle outputs[2] = {NULL, real(0)}, beyond = outputs[1];
  int count = 0;
  TFE_Op *op = NEW_OP("Neg", real(2));
  TFE_Execute(op, outputs, &count, status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  count = 100;
  TFE_Execute(op, outputs, &count, status);
  CHECK_EQUAL(count, 1);
  CHECK_FLOATS(keep_handle(outputs[0]), -2);
  CHECK(outputs[1] == beyond);
  TFE_Execute(new_op("NoOp", NULL, 0), NULL, &count, status);
  CHECK_OK();
  CHECK_EQUAL(count, 0);
}

EAGER_TEST(mistakes_have_tensorflows_codes) {
  CHECK(!new_op("Nope", NULL, 0));
  CHECK_CODE(TF_NOT_FOUND);
  TFE_Op *invalid[] = {NEW_OP("AddV2", real(1), integer(1)),
                       NEW_OP("AddV2", real(1)),
                       NEW_OP("Neg", real(1), real(1)),
                       NEW_OP("Sqrt", integer(4)),
                       NEW_OP("AddV2", FLOATS(1, 2), FLOATS(1, 2, 3)),
                       NEW_OP("AddN", real(1), real(2))};
  for (size_t i = 0; i < sizeof invalid / sizeof *invalid; i++) {
    execute(invalid[i]);
    CHECK_CODE(TF_INVALID_ARGUMENT);
  }
  RUN("Cast", real(1));
  CHECK_CODE(TF_NOT_FOUND);
  RUN("BatchMatrixInverse", real(1));
  CHECK_CODE(TF_UNIMPLEMENTED);
}

EAGER_TEST(an_attribute_keeps_its_first_value_and_unknown_ones_are_ignored) {
  TFE_Op *op = NEW_OP("Cast", integer(3));
  TFE_OpSetAttrType(op, "SrcT", TF_DOUBLE);
  TFE_OpSetAttrType(op, "DstT", TF_FLOAT);
  TFE_OpSetAttrType(op, "DstT", TF_INT64);
  TFE_OpSetAttrInt(op, "unknown", 1);
  CHECK_FLOATS(execute(op), 3);
}

EAGER_TEST(a_list_comes_whole_or_one_tensor_at_a_time) {
  TFE_Op *op = new_op("ConcatV2", NULL, 0);
  CHECK_EQUAL(TFE_OpGetInputLength(op, "values", status), -1);
  CHECK_CODE(TF_NOT_FOUND);
  TFE_OpAddInputList(op, HANDLES(FLOATS(1), FLOATS(2, 3)), status);
  TFE_OpAddInput(op, integer(0), status);
  CHECK_EQUAL(TFE_OpGetInputLength(op, "values", status), 2);
  CHECK_EQUAL(TFE_OpGetOutputLength(op, "output", status), 1);
  CHECK_EQUAL(TFE_OpGetOutputLength(op, "values", status), -1);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  CHECK_FLOATS(execute(op), 1, 2, 3);

  op = NEW_OP("AddN", real(1), real(2));
  TFE_OpSetAttrInt(op, "N", 2);
  TFE_OpSetAttrType(op, "T", TF_FLOAT);
  CHECK_FLOATS(execute(op), 3);

  op = new_op("IdentityN", NULL, 0);
  TFE_OpAddInputList(op, HANDLES(real(4), integer(1), truth(true)), status);
  CHECK_EQUAL(TFE_OpGetOutputLength(op, "output", status), 3);
  CHECK_FLOATS(execute(op), 4);
  TFE_OpAddInputList(new_op("AddV2", NULL, 0), HANDLES(real(1), real(2)), status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
}

EAGER_TEST(attribute_types_come_from_the_signature) {
  unsigned char is_list = 9;
  TFE_Op *op = new_op("Conv2D", NULL, 0);
  CHECK_EQUAL(TFE_OpGetAttrType(op, "strides", &is_list, status), TF_ATTR_INT);
  CHECK_EQUAL(is_list, 1);
  CHECK_EQUAL(TFE_OpNameGetAttrType(context, "If", "then_branch", &is_list, status), TF_ATTR_FUNC);
  CHECK_EQUAL(is_list, 0);
  TFE_OpGetAttrType(op, "nope", &is_list, status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  TFE_OpNameGetAttrType(context, "Nope", "T", &is_list, status);
  CHECK_CODE(TF_NOT_FOUND);
}

EAGER_TEST(single_attributes_reach_the_kernel) {
  for (int slope = 1; slope <= 2; slope++) {
    TFE_Op *op = NEW_OP("LeakyRelu", real(-8));
    TFE_OpSetAttrFloat(op, "alpha", slope / 4.0f);
    CHECK_FLOATS(execute(op), -2 * slope);
  }
  TFE_Op *op = NEW_OP("Cumsum", FLOATS(1, 2), integer(0));
  TFE_OpSetAttrBool(op, "reverse", 1);
  CHECK_FLOATS(execute(op), 3, 2);
  for (int value = 1; value <= 2; value++) {
    op = new_op("Const", NULL, 0);
    TFE_OpSetAttrTensor(op, "value", float_scalar(value), status);
    TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
    CHECK_FLOATS(execute(op), value);
  }
  for (int size = 2; size <= 3; size++) {
    op = NEW_OP("EnsureShape", FLOATS(1, 2));
    TFE_OpSetAttrShape(op, "shape", DIMS(size), status);
    execute(op);
    CHECK_CODE(size == 2 ? TF_OK : TF_INVALID_ARGUMENT);
  }
}

EAGER_TEST(list_attributes_reach_the_kernel) {
  TFE_Op *op = NEW_OP("Squeeze", handle_of(TF_FLOAT, DIMS(1, 1, 1), NULL));
  TFE_OpSetAttrIntList(op, "squeeze_dims", LIST(int64_t, 0, 2));
  CHECK_EQUAL(TFE_TensorHandleNumDims(execute(op), status), 1);

  op = NEW_OP("Bucketize", real(2.5f));
  TFE_OpSetAttrFloatList(op, "boundaries", LIST(float, 1, 2, 3));
  CHECK_EQUAL(*(int *)TF_TensorData(keep(TFE_TensorHandleResolve(execute(op), status))), 2);

  TF_Tensor *empty = keep(TF_AllocateTensor(TF_STRING, SCALAR, sizeof(TF_TString)));
  TF_TString_Init(TF_TensorData(empty));
  op = NEW_OP("ParseSingleExample", keep_handle(TFE_NewTensorHandle(empty, status)));
  TFE_OpAddInputList(op, HANDLES(FLOATS(5, 6)), status);
  TFE_OpSetAttrInt(op, "num_sparse", 0);
  TFE_OpSetAttrStringList(op, "sparse_keys", NULL, NULL, 0);
  TFE_OpSetAttrTypeList(op, "sparse_types", NULL, 0);
  TFE_OpSetAttrStringList(op, "dense_keys", (const void *[]){"key"}, (size_t[]){3}, 1);
  TFE_OpSetAttrShapeList(op, "dense_shapes", (const int64_t *[]){(int64_t[]){2}}, (int[]){1}, 1, status);
  CHECK_FLOATS(execute(op), 5, 6);

  /* No op that runs has a list of bools, so this only shows that it is taken for one. */
  op = NEW_OP("Cumsum", FLOATS(1, 2), integer(0));
  TFE_OpSetAttrBoolList(op, "reverse", LIST(unsigned char, 1));
  execute(op);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  CHECK_SAYS("list(bool)");
}

EAGER_TEST(an_op_whose_shape_function_needs_known_sizes_runs) {
  Handle rows = handle_of(TF_FLOAT, DIMS(2, 1), (float[]){1, 2}), crops = handle_of(TF_INT32, DIMS(1, 2), NULL);
  CHECK_FLOATS(RUN("BatchToSpaceND", rows, INTS(2), crops), 1, 2);
}

EAGER_TEST(an_op_may_ask_for_the_cpu_alone) {
  struct {
    const char *name, *spelling;
    TF_Code code;
  } cases[] = {{CPU, CPU, TF_OK},
               {"/cpu:0", "/device:CPU:0", TF_OK},
               {"/device:CPU:*", "/device:CPU:*", TF_OK},
               {"/job:localhost", "/job:localhost", TF_OK},
               {"/gpu:0", "/device:GPU:0", TF_INVALID_ARGUMENT},
               {"/device:CPU:1", "/device:CPU:1", TF_INVALID_ARGUMENT},
               {"/job:local/device:CPU:0", "/job:local/device:CPU:0", TF_INVALID_ARGUMENT}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    TFE_Op *op = NEW_OP("Neg", real(1));
    TFE_OpSetDevice(op, cases[i].name, status);
    CHECK_TEXT(TFE_OpGetDevice(op, status), cases[i].spelling);
    execute(op);
    CHECK_CODE(cases[i].code);
  }
  TFE_OpSetDevice(new_op("Neg", NULL, 0), "CPU:0", status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
}
