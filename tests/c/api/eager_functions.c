/* Functions, branches and loops, run eagerly. */
#include "eager_support.h"

EAGER_TEST(a_function_runs_by_name_until_each_addition_is_removed) {
  TF_Output x = placeholder("x", TF_FLOAT, UNKNOWN_RANK);
  TF_Function *function = take_function("apply", &x, 1, OUTPUTS(OP("Square", x)));
  TF_Buffer *encoded = TF_NewBuffer();
  TF_FunctionToFunctionDef(function, encoded, status);
  CHECK(!TFE_ContextHasFunction(context, "apply"));
  TFE_ContextAddFunctionDef(context, encoded->data, encoded->length, status);
  TFE_ContextAddFunction(context, function, status);
  TF_DeleteFunction(function);
  TF_DeleteBuffer(encoded);
  CHECK_FLOATS(RUN("apply", real(3)), 9);
  CHECK_FLOATS(RUN("apply", FLOATS(1, 2)), 1, 4);
  RUN("apply", integer(3));
  CHECK_CODE(TF_INVALID_ARGUMENT);

  TFE_ContextRemoveFunction(context, "apply", status);
  CHECK(TFE_ContextHasFunction(context, "apply"));
  TFE_ContextRemoveFunction(context, "apply", status);
  CHECK(!TFE_ContextHasFunction(context, "apply"));
  TFE_ContextRemoveFunction(context, "apply", status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  TFE_ContextAddFunctionDef(context, "\xff", 1, status);
  CHECK_CODE(TF_INVALID_ARGUMENT);

  x = placeholder("x", TF_FLOAT, UNKNOWN_RANK);
  define("apply", &x, 1, OUTPUTS(OP("Neg", x)));
  CHECK_FLOATS(RUN("apply", real(3)), -3);
}

static Handle call(const char *function, Handle x) {
  TFE_Op *op = new_op("PartitionedCall", NULL, 0);
  TFE_OpAddInputList(op, &x, 1, status);
  TFE_OpSetAttrTypeList(op, "Tout", LIST(TF_DataType, TF_FLOAT));
  set_function(op, "f", function);
  return execute(op);
}

EAGER_TEST(a_call_finds_a_function_that_was_missing_before) {
  call("square", real(3));
  CHECK_CODE(TF_NOT_FOUND);
  define_examples();
  CHECK_FLOATS(call("square", real(3)), 9);
  CHECK_FLOATS(call("negate", real(3)), -3);
}

EAGER_TEST(branches_and_loops_run) {
  define_examples();
  CHECK_FLOATS(run_if(truth(true), "square", "negate", real(3)), 9);
  CHECK_FLOATS(run_if(truth(false), "square", "negate", real(3)), -3);
  CHECK_FLOATS(run_while("is_small", "grow", HANDLES(real(2), real(3))), 162);
}

EAGER_TEST(an_op_stands_for_its_function) {
  define_examples();
  const TFE_Op *branches[] = {new_op("square", NULL, 0), new_op("negate", NULL, 0)};
  for (int index = 0; index < 2; index++) {
    TFE_Op *ops[] = {NEW_OP("Case", integer(index)), new_op("PartitionedCall", NULL, 0)};
    TFE_OpSetAttrFunctionList(ops[0], "branches", branches, 2);
    TFE_OpSetAttrFunction(ops[1], "f", branches[index]);
    for (int i = 0; i < 2; i++) {
      TFE_OpAddInputList(ops[i], HANDLES(real(3)), status);
      TFE_OpSetAttrTypeList(ops[i], "Tout", LIST(TF_DataType, TF_FLOAT));
      CHECK_FLOATS(execute(ops[i]), index ? -3 : 9);
    }
  }
}

EAGER_TEST(a_function_shares_the_contexts_variables) {
  TF_Output x = placeholder("x", TF_FLOAT, SCALAR);
  TF_OperationDescription *description = describe("VarHandleOp", NULL, NULL, 0);
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_SetAttrShape(description, "shape", SCALAR);
  TF_SetAttrString(description, "shared_name", "scale", 5);
  define("scaled", &x, 1, OUTPUTS(OP("Mul", x, read_variable(finish(description)))));
  for (int scale = 1; scale <= 5; scale++) {
    new_variable("scale", real(scale));
    CHECK_FLOATS(RUN("scaled", real(3)), 3 * scale);
  }
}

static int metadata_mentions(const char *text) {
  TF_Buffer *metadata = TF_NewBuffer();
  TFE_ContextExportRunMetadata(context, metadata, status);
  CHECK_OK();
  int mentions = metadata->length && holds_text(metadata, text);
  TF_DeleteBuffer(metadata);
  return mentions;
}

EAGER_TEST(run_metadata_covers_the_calls_since_the_last_export) {
  define_examples();
  TFE_ContextEnableRunMetadata(context);
  RUN("square", real(3));
  CHECK(metadata_mentions("Mul"));
  CHECK(!metadata_mentions("Mul"));
  TFE_ContextDisableRunMetadata(context);
  RUN("negate", real(3));
  CHECK(!metadata_mentions("Neg"));
}
