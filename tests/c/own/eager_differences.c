/* Where eager execution differs from TensorFlow's on purpose, and DLPack, which there only C++ can call. */
#include "eager_support.h"
#include "tensorflow/c/eager/c_api_experimental.h"
#include "tensorflow/c/eager/dlpack.h"

EAGER_TEST(bad_arguments_give_a_status) {
  CHECK_EQUAL(TFE_TensorHandleDim(FLOATS(1, 2), 1, status), -1);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  CHECK(!TFE_NewOp(NULL, "Neg", status) && !TFE_NewContext(NULL, status) && !TFE_NewTensorHandle(NULL, status));
  CHECK(!execute(NULL) && !TFE_OpGetFlatInput(NEW_OP("Neg", real(1)), 1, status));
  CHECK_CODE(TF_INVALID_ARGUMENT);
  TFE_Op *op = NEW_OP("Squeeze", real(1));
  TFE_OpSetAttrIntList(op, "squeeze_dims", NULL, 2);
  execute(op);
  CHECK_SAYS("attribute 'squeeze_dims': the list is NULL");
  TFE_ContextSetServerDef(context, 0, "", 0, status);
  CHECK_CODE(TF_UNIMPLEMENTED);
}

EAGER_TEST(a_write_to_a_resolved_tensor_never_reaches_a_variable) {
  Handle variable = new_variable(ANONYMOUS, real(1)), result = RUN("Neg", real(2));
  *(float *)TF_TensorData(keep(TFE_TensorHandleResolve(value_of(variable), status))) = 5;
  CHECK_FLOATS(value_of(variable), 1);
  float *shared = TF_TensorData(keep(TFE_TensorHandleResolve(result, status)));
  RUN("AssignVariableOp", variable, result);
  *shared = 5;
  CHECK_FLOATS(value_of(variable), -2);
}

EAGER_TEST(an_op_outlives_its_context) {
  TFE_Op *op = NEW_OP("Neg", real(1));
  TFE_DeleteContext(context);
  context = NULL;
  CHECK_FLOATS(execute(op), -1);
}

EAGER_TEST(an_asynchronous_op_fails_at_once_and_stops_no_other) {
  TFE_Executor *executor = TFE_NewExecutor(true, true, 0);
  TFE_ContextSetExecutorForThread(context, executor);
  TFE_DeleteExecutor(executor);
  RUN("AddV2", FLOATS(1, 2), FLOATS(1, 2, 3));
  CHECK_CODE(TF_INVALID_ARGUMENT);
  CHECK_FLOATS(RUN("Neg", real(1)), -1);
}

static int placements;

static void count_placements(const char *line) { placements += strstr(line, "Executing op Neg") != NULL; }

EAGER_TEST(single_ops_are_logged_and_timed_on_request) {
  TF_RegisterLogListener(count_placements);
  TFE_ContextEnableRunMetadata(context);
  for (int is_logging = 1; is_logging >= 0; is_logging--) {
    TFE_ContextSetLogDevicePlacement(context, is_logging, status);
    RUN("Neg", real(1));
    CHECK_EQUAL(placements, 1);
  }
  TF_Buffer *metadata = TF_NewBuffer();
  TFE_ContextExportRunMetadata(context, metadata, status);
  CHECK(holds_text(metadata, "Neg"));
  TF_DeleteBuffer(metadata);
}

EAGER_TEST(a_seeded_stream_survives_a_full_cache) {
  float first = next_random(1), second = next_random(1);
  TFE_ContextClearCaches(context);
  CHECK(next_random(1) == first);
  Handle x = real(-1), y;
  TFE_Op *op = new_op("LeakyRelu", NULL, 0);
  for (int alpha = 0, count = 1; alpha < 10000; alpha++) {
    TFE_OpReset(op, "LeakyRelu", NULL, status);
    TFE_OpAddInput(op, x, status);
    TFE_OpSetAttrFloat(op, "alpha", alpha);
    TFE_Execute(op, &y, &count, status);
    if (alpha % 1000 == 0) CHECK_FLOATS(y, -alpha);
    TFE_DeleteTensorHandle(y);
  }
  CHECK(next_random(1) == second);
}

/* DLPack's DLManagedTensor. */
typedef struct Managed {
  void *data;
  int32_t device_type, device_number, rank;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides;
  uint64_t byte_offset;
  void *manager;
  void (*deleter)(struct Managed *);
} Managed;
enum { DL_CPU = 1, DL_CUDA = 2, DL_FLOAT = 2 };

EAGER_TEST(a_result_is_lent_without_a_copy) {
  Handle matrix = RUN("Neg", handle_of(TF_FLOAT, DIMS(2, 3), (float[]){1, 2, 3, 4, 5, 6}));
  Managed *lent = TFE_HandleToDLPack(matrix, status);
  CHECK(lent->device_type == DL_CPU && lent->code == DL_FLOAT && lent->bits == 32 && lent->lanes == 1);
  CHECK(lent->rank == 2 && lent->shape[1] == 3 && lent->strides[0] == 3 && lent->strides[1] == 1);
  Handle kept = new_variable(ANONYMOUS, matrix);
  *(float *)lent->data = 9;
  CHECK_EQUAL(first_float(matrix), 9);
  CHECK_EQUAL(first_float(value_of(kept)), -1);
  CHECK_FLOATS(keep_handle(TFE_HandleFromDLPack(lent, status, context)), 9, -2, -3, -4, -5, -6);
}

EAGER_TEST(a_variables_memory_is_never_lent) {
  Handle variable = new_variable(ANONYMOUS, real(1));
  Managed *lent = TFE_HandleToDLPack(value_of(variable), status);
  CHECK_EQUAL(*(float *)lent->data, 1);
  *(float *)lent->data = 9;
  CHECK_FLOATS(value_of(variable), 1);
  TFE_CallDLManagedTensorDeleter(lent);
  CHECK(!TFE_HandleToDLPack(variable, status));
  CHECK_CODE(TF_INVALID_ARGUMENT);
}

EAGER_TEST(every_dtype_of_dlpack_comes_back) {
  TF_DataType dtypes[] = {TF_INT8, TF_INT64, TF_UINT16, TF_HALF, TF_BFLOAT16, TF_DOUBLE, TF_COMPLEX128, TF_BOOL};
  for (size_t i = 0; i < sizeof dtypes / sizeof *dtypes; i++) {
    Managed *lent = TFE_HandleToDLPack(handle_of(dtypes[i], DIMS(i % 3, 2), NULL), status);
    CHECK_EQUAL(lent->bits, 8 * TF_DataTypeSize(dtypes[i]));
    Handle back = keep_handle(TFE_HandleFromDLPack(lent, status, context));
    CHECK_EQUAL(TFE_TensorHandleDataType(back), dtypes[i]);
    CHECK_EQUAL(TFE_TensorHandleNumElements(back, status), i % 3 * 2);
  }
}

static void count_deletion(Managed *managed) { ++*(int *)managed->manager; }

EAGER_TEST(borrowed_memory_is_shared_and_given_back_once) {
  int deletions = 0;
  float values[] = {0, 1, 2, 3, 4};
  const Managed valid = {values, DL_CPU, 0, 2, DL_FLOAT, 32, 1, (int64_t[]){2, 2}, NULL, 4, &deletions, count_deletion};
  Managed invalid[] = {valid, valid, valid, valid, valid}, managed = valid;
  invalid[0].device_type = DL_CUDA;
  invalid[1].lanes = 4;
  invalid[2].strides = (int64_t[]){1, 2};
  invalid[3].shape = (int64_t[]){2, -2};
  invalid[4].data = NULL;
  for (int i = 0; i < 5; i++) {
    CHECK(!TFE_HandleFromDLPack(&invalid[i], status, context));
    CHECK_CODE(TF_INVALID_ARGUMENT);
  }
  Handle borrowed = TFE_HandleFromDLPack(&managed, status, context);
  values[1] = 7;
  Handle variable = new_variable(ANONYMOUS, borrowed);
  RUN("AssignAddVariableOp", variable, borrowed);
  CHECK_FLOATS(value_of(variable), 14, 4, 6, 8);
  CHECK_EQUAL(values[1], 7);
  CHECK_EQUAL(deletions, 0);
  TFE_DeleteTensorHandle(borrowed);
  CHECK_EQUAL(deletions, 1);
}
