#include "support.h"

static long long int_attr(TF_Output output, const char *name) {
  int64_t value = -1;
  TF_OperationGetAttrInt(output.oper, name, &value, status);
  return value;
}

static TF_DataType type_attr(TF_Output output, const char *name) {
  TF_DataType value = TF_VARIANT;
  TF_OperationGetAttrType(output.oper, name, &value, status);
  return value;
}

TEST(types_lengths_and_defaults_are_filled_in) {
  TF_Output x = placeholder("x", TF_DOUBLE, DIMS(-1, 3));
  TF_OperationDescription *description = describe("Pack", "stack", NULL, 0);
  TF_AddInputList(description, OUTPUTS(x, x));
  TF_Output stack = finish(description);
  CHECK_OK();
  CHECK(type_attr(stack, "T") == TF_DOUBLE && int_attr(stack, "N") == 2 && int_attr(stack, "axis") == 0);
  CHECK_TEXT(shape_of(stack), "2,?,3");
  CHECK_TEXT(TF_OperationName(stack.oper), "stack");
  CHECK_TEXT(TF_OperationOpType(stack.oper), "Pack");
  CHECK_EQUAL(TF_OperationInputListLength(stack.oper, "values", status), 2);
  CHECK_EQUAL(TF_OperationOutputListLength(stack.oper, "output", status), 1);
  CHECK_EQUAL(TF_OperationOutputListLength(stack.oper, "values", status), -1);
  CHECK_CODE(TF_INVALID_ARGUMENT);
}

TEST(a_type_list_is_inferred) {
  TF_OperationDescription *description = describe("IdentityN", NULL, NULL, 0);
  TF_AddInputList(description, OUTPUTS(placeholder("a", TF_BOOL, SCALAR), placeholder("b", TF_INT64, DIMS(4))));
  TF_Output second = {finish(description).oper, 1};
  CHECK(TF_OperationNumOutputs(second.oper) == 2 && TF_OperationOutputType(second) == TF_INT64);
  CHECK_TEXT(shape_of(second), "4");
}

TEST(a_reference_serves_as_a_value) {
  TF_OperationDescription *description = describe("VariableV2", NULL, NULL, 0);
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_SetAttrShape(description, "shape", SCALAR);
  TF_Output reference = finish(description), negated = OP("Neg", reference);
  CHECK_EQUAL(TF_OperationOutputType(reference), TF_FLOAT + 100);
  CHECK_EQUAL(TF_OperationInputType((TF_Input){negated.oper, 0}), TF_FLOAT);
  OP("Assign", negated, negated);
  CHECK_CODE(TF_INVALID_ARGUMENT);
}

static void check_refused(TF_OperationDescription *description, TF_Code code, int line) {
  int before = count_operations();
  check(!TF_FinishOperation(description, status) && count_operations() == before, "the graph is untouched", __FILE__,
        line);
  check_equal(TF_GetCode(status), code, "the code", __FILE__, line);
}
#define CHECK_REFUSED(description) check_refused(description, TF_INVALID_ARGUMENT, __LINE__)

TEST(a_failure_leaves_the_graph_untouched) {
  TF_Output x = placeholder("x", TF_FLOAT, DIMS(2, 3)), n = placeholder("n", TF_INT32, SCALAR);
  TF_Output flag = placeholder("flag", TF_BOOL, SCALAR);
  CHECK_REFUSED(describe("NoSuchOp", "y", NULL, 0));
  CHECK_REFUSED(describe("Neg", "x", &x, 1));
  CHECK_REFUSED(describe("Neg", "y", NULL, 0));
  CHECK_REFUSED(describe("Neg", "y", OUTPUTS(x, x)));
  CHECK_REFUSED(describe("Neg", "y", &flag, 1));
  CHECK_REFUSED(describe("Neg", "y", OUTPUTS({x.oper, 1})));
  CHECK_REFUSED(describe("Mul", "y", OUTPUTS(x, n)));
  CHECK_REFUSED(describe("LogicalNot", "y", &x, 1));
  CHECK_REFUSED(describe("MatMul", "y", OUTPUTS(x, x)));
  CHECK_REFUSED(describe("Pack", "y", &x, 1));
  CHECK_REFUSED(describe("Placeholder", "y", NULL, 0));
  check_refused(describe("BatchFFT", "y", OUTPUTS(placeholder("z", TF_COMPLEX64, DIMS(2)))), TF_UNIMPLEMENTED,
                __LINE__);

  TF_OperationDescription *description = describe("Neg", "y", NULL, 0);
  TF_AddInputList(description, &x, 1);
  CHECK_REFUSED(description);
  TF_SetAttrType(description = describe("Neg", "y", &x, 1), "T", TF_DOUBLE);
  CHECK_REFUSED(description);
  TF_SetAttrInt(description = describe("Placeholder", "y", NULL, 0), "dtype", 1);
  CHECK_REFUSED(description);
  TF_SetAttrString(description = describe("BiasAdd", "y", OUTPUTS(x, x)), "data_format", "HW", 2);
  CHECK_REFUSED(description);
  TF_SetAttrType(description = describe("Placeholder", "y", NULL, 0), "dtype", TF_FLOAT);
  TF_SetAttrType(description, "dtype", TF_INT32);
  CHECK_REFUSED(description);

  CHECK_EQUAL(TF_OperationOutputNumConsumers(x), 0);
  CHECK(finish(describe("Neg", "y", &x, 1)).oper);
}

TEST(an_unknown_attribute_is_kept) {
  TF_OperationDescription *description = describe("NoOp", NULL, NULL, 0);
  TF_SetAttrInt(description, "from_the_future", 3);
  TF_Output node = finish(description);
  CHECK_OK();
  if (node.oper) CHECK_EQUAL(int_attr(node, "from_the_future"), 3);
}

TEST(edges_can_be_followed_both_ways) {
  TF_Output a = placeholder("a", TF_FLOAT, SCALAR), b = placeholder("b", TF_FLOAT, SCALAR), inputs[2];
  TF_OperationDescription *description = describe("Sub", "difference", OUTPUTS(a, b));
  TF_AddControlInput(description, a.oper);
  TF_AddControlInput(description, a.oper);
  TF_Operation *difference = finish(description).oper, *square = OP("Mul", b, b).oper, *found[2];
  CHECK(TF_OperationNumInputs(difference) == 2 && TF_OperationInput((TF_Input){difference, 1}).oper == b.oper);
  TF_OperationAllInputs(difference, inputs, 2);
  CHECK(inputs[0].oper == a.oper && inputs[1].oper == b.oper);
  CHECK(TF_OperationNumControlInputs(difference) == 1 && TF_OperationNumControlInputs(a.oper) == 0);
  CHECK(TF_OperationGetControlInputs(difference, found, 2) == 1 && found[0] == a.oper);
  CHECK(TF_OperationNumControlOutputs(a.oper) == 1 && TF_OperationNumControlOutputs(difference) == 0);
  CHECK(TF_OperationGetControlOutputs(a.oper, found, 2) == 1 && found[0] == difference);

  TF_Input consumers[3];
  CHECK(TF_OperationOutputNumConsumers(a) == 1 && TF_OperationOutputConsumers(b, consumers, 1) == 3);
  TF_OperationOutputConsumers(b, consumers, 3);
  int seen = 0;
  for (int i = 0; i < 3; i++) seen |= 1 << (2 * (consumers[i].oper == square) + consumers[i].index);
  CHECK_EQUAL(seen, 2 | 4 | 8);
  CHECK(named("difference").oper == difference && !named("nothing").oper && count_operations() == 4);
}

TEST(devices_and_colocation_are_recorded) {
  TF_Output a = placeholder("a", TF_FLOAT, SCALAR);
  TF_OperationDescription *description = describe("Neg", "b", &a, 1);
  TF_SetDevice(description, "/device:CPU:0");
  TF_ColocateWith(description, a.oper);
  TF_ColocateWith(description, a.oper);
  TF_Operation *b = finish(description).oper;
  CHECK_TEXT(TF_OperationDevice(a.oper), "");
  CHECK_TEXT(TF_OperationDevice(b), "/device:CPU:0");
  CHECK_EQUAL(TF_OperationGetAttrMetadata(b, "_class", status).list_size, 1);
  TF_Buffer *node = TF_NewBuffer();
  TF_OperationToNodeDef(b, node, status);
  CHECK(holds_text(node, "loc:@a") && holds_text(node, "CPU:0") && holds_text(node, "Neg"));
  TF_DeleteBuffer(node);
}

TEST(shapes_can_be_refined_but_not_contradicted) {
  TF_Output x = placeholder("x", TF_FLOAT, UNKNOWN_RANK);
  CHECK_TEXT(shape_of(x), "unknown");
  TF_GraphSetTensorShape(graph, x, DIMS(2, -1), status);
  TF_GraphSetTensorShape(graph, x, DIMS(-1, 3), status);
  TF_GraphSetTensorShape(graph, x, UNKNOWN_RANK, status);
  CHECK_OK();
  CHECK_TEXT(shape_of(OP("Neg", x)), "2,3");
  TF_GraphSetTensorShape(graph, x, DIMS(2, 4), status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  TF_GraphGetTensorShape(graph, x, DIMS(0, 0, 0), status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
}

TEST(shapes_flow_through_arithmetic_on_shapes) {
  TF_Output x = placeholder("x", TF_FLOAT, DIMS(-1, 6, 4)), sizes = OP("Shape", x);
  TF_Output batch = OP("StridedSlice", sizes, INT32S(0), INT32S(1), INT32S(1));
  TF_OperationDescription *description = describe("ConcatV2", NULL, NULL, 0);
  TF_AddInputList(description, OUTPUTS(batch, OP("Mul", INT32S(2, 4), INT32S(3, 1))));
  TF_AddInput(description, constant(NULL, tensor_of(TF_INT32, SCALAR, NULL)));
  CHECK_TEXT(shape_of(OP("Reshape", x, finish(description))), "?,6,4");
}

TEST(op_definitions_can_be_read) {
  TF_Buffer *definition = TF_NewBuffer(), *absent = TF_NewBuffer(), *all = TF_GetAllOpList();
  TF_GraphGetOpDef(graph, "MatMul", definition, status);
  CHECK(holds_text(definition, "transpose_b") && holds_text(all, "ZipDataset"));
  TF_GraphGetOpDef(graph, "NoSuchOp", absent, status);
  CHECK_CODE(TF_NOT_FOUND);
  TF_Buffer *kernels = TF_GetRegisteredKernelsForOp("MatMul", status),
            *none = TF_GetRegisteredKernelsForOp("No", status);
  TF_Buffer *every = TF_GetAllRegisteredKernels(status);
  CHECK(holds_text(kernels, "CPU") && none->length == 0 && holds_text(every, "Conv2D"));
  TF_Buffer *buffers[] = {definition, absent, all, kernels, none, every};
  for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++) TF_DeleteBuffer(buffers[i]);
}

TEST(the_locked_calls_are_the_ordinary_ones) {
  TF_Operation *idle = TF_FinishOperationLocked(TF_NewOperationLocked(graph, "NoOp", "idle"), status);
  CHECK(idle && idle == named("idle").oper);
}
