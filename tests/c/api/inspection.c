/* Calls that look into graphs, runs, checkpoints and op definitions. */
#include "support.h"
#include "tensorflow/c/c_api_experimental.h"

static float constant_value(TF_Output output) {
  TF_Tensor *value = NULL;
  int is_constant = TF_TryEvaluateConstant(graph, output, &value, status);
  CHECK_OK();
  return is_constant ? *(float *)TF_TensorData(keep(value)) : NAN;
}

TEST(only_what_cannot_change_is_evaluated) {
  TF_Output x = placeholder("x", TF_FLOAT, DIMS(3));
  CHECK_EQUAL(constant_value(OP("Mul", number(2), number(4))), 8);
  CHECK_EQUAL(constant_value(OP("Sum", OP("Fill", INT32S(1000), number(2)), whole_number(0))), 2000);
  CHECK_EQUAL(constant_value(OP("Fill", OP("Shape", x), number(7))), 7);
  CHECK(isnan(constant_value(OP("Neg", x))));
  CHECK(isnan(constant_value(read_variable(variable("weight")))));
}

TEST(a_graph_is_printed) {
  finish(describe("Neg", "negated", OUTPUTS(number(1))));
  size_t length;
  const char *text = TF_GraphDebugString(graph, &length);
  CHECK(strlen(text) == length && strstr(text, "negated"));
  free((void *)text);
}

TEST(a_traced_run_times_its_operations) {
  TF_Output x = placeholder("x", TF_FLOAT, SCALAR), y = finish(describe("Exp", "timed_exp", &x, 1));
  TF_Tensor *fed = float_scalar(0), *result;
  TF_Buffer *metadata = TF_NewBuffer();
  TF_SessionRun(new_session(), &(TF_Buffer){"\x08\x03", 2, NULL}, &x, &fed, 1, &y, &result, 1, NULL, 0, metadata,
                status);
  CHECK(keep(result) && holds_text(metadata, "timed_exp = Exp(") && holds_text(metadata, "device:CPU:0"));
  TF_DeleteBuffer(metadata);
}

TEST(a_checkpoint_is_read_tensor_by_tensor) {
  TF_CheckpointReader *reader =
      TF_NewCheckpointReader(ROOT "/bindings/c/samples/xor_model/variables/variables", status);
  int matrices = 0;
  for (int i = 0; i < TF_CheckpointReaderSize(reader); i++) {
    const char *name = TF_CheckpointReaderGetVariable(reader, i);
    CHECK(TF_CheckpointReaderHasTensor(reader, name));
    if (TF_CheckpointReaderGetVariableNumDims(reader, name) != 2) continue;
    int64_t dims[2];
    TF_CheckpointReaderGetVariableShape(reader, name, dims, 2, status);
    TF_Tensor *value = keep(TF_CheckpointReaderGetTensor(reader, name, status));
    CHECK(TF_TensorType(value) == TF_CheckpointReaderGetVariableDataType(reader, name) &&
          TF_TensorElementCount(value) == dims[0] * dims[1]);
    TF_CheckpointReaderGetVariableShape(reader, name, dims, 1, status);
    CHECK_CODE(TF_INVALID_ARGUMENT);
    TF_SetStatus(status, TF_OK, "");
    matrices++;
  }
  CHECK(matrices >= 2 && !TF_CheckpointReaderHasTensor(reader, "nothing"));
  CHECK(TF_CheckpointReaderGetTensor(reader, "nothing", status) == NULL);
  CHECK_CODE(TF_NOT_FOUND);
  TF_DeleteCheckpointReader(reader);
  CHECK(TF_NewCheckpointReader(ROOT "/tests/models/none", status) == NULL);
  CHECK_CODE(TF_NOT_FOUND);
}

TEST(api_definitions_are_laid_over_op_definitions) {
  const char *text =
      "op {\n graph_op_name: 'Neg'\n in_arg { name: 'x' rename_to: 'operand' }\n summary: <<END\nFlips "
      "\"signs\".\nEND\n}";
  TF_Buffer *ops = TF_GetAllOpList();
  TF_ApiDefMap *map = TF_NewApiDefMap(ops, status);
  TF_ApiDefMapPut(map, text, strlen(text), status);
  CHECK_OK();
  TF_Buffer *def = TF_ApiDefMapGet(map, "Neg", 3, status);
  CHECK(holds_text(def, "operand") && holds_text(def, "Flips \"signs\"."));
  CHECK(TF_ApiDefMapGet(map, "Nothing", 7, status) == NULL);
  TF_ApiDefMapPut(map, text, strlen(text), status);
  CHECK_CODE(TF_FAILED_PRECONDITION);
  TF_DeleteBuffer(def), TF_DeleteBuffer(ops);
  TF_DeleteApiDefMap(map);
}

TEST(a_colocation_with_nothing_may_be_let_through) {
  Message node = node_def("idle", "NoOp", ""), groups = {0}, value = {0}, def = {0};
  put_text(&groups, ATTR_STRING, "loc:@absent");
  put_message(&value, ATTR_LIST, groups);
  put_attr_value(&node, "_class", value);
  put_message(&def, 1, node);
  TF_ImportGraphDefOptions *options = TF_NewImportGraphDefOptions();
  TF_ImportGraphDefOptionsSetValidateColocationConstraints(options, 0);
  TF_GraphImportGraphDef(graph, &(TF_Buffer){def.data, def.size, NULL}, options, status);
  CHECK_OK();
  TF_ImportGraphDefOptionsSetValidateColocationConstraints(options, 1);
  TF_ImportGraphDefOptionsSetPrefix(options, "again");
  TF_GraphImportGraphDef(graph, &(TF_Buffer){def.data, def.size, NULL}, options, status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  TF_DeleteImportGraphDefOptions(options);
}
