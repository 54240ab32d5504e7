/* Changed graphs, custom ops and unsupported calls, where Tenrill differs from TensorFlow. */
#include "support.h"

TEST(a_session_sees_a_change_to_what_it_has_run) {
  TF_Output y = OP("Square", OP("Neg", number(3)));
  TF_Session *session = new_session();
  CHECK_EQUAL(fetch_float(session, y, NO_FEED), 9);
  TF_UpdateEdge(graph, number(5), (TF_Input){TF_OperationInput((TF_Input){y.oper, 0}).oper, 0}, status);
  CHECK_EQUAL(fetch_float(session, y, NO_FEED), 25);
  TF_Tensor *value;
  CHECK(TF_TryEvaluateConstant(graph, y, &value, status) && *(float *)TF_TensorData(keep(value)) == 25);
}

TEST(an_invalid_change_fails_only_the_runs_that_need_it) {
  TF_Output x = number(3), y = OP("Neg", x);
  TF_Session *session = new_session();
  TF_UpdateEdge(graph, whole_number(1), (TF_Input){y.oper, 0}, status);
  fetch(session, y, NO_FEED);
  CHECK_SAYS("must be float, but is int32");
  CHECK_EQUAL(fetch_float(session, x, NO_FEED), 3);
  TF_UpdateEdge(graph, y, (TF_Input){y.oper, 0}, status);
  fetch(session, y, NO_FEED);
  CHECK_SAYS("cycle");
  TF_UpdateEdge(graph, x, (TF_Input){y.oper, 0}, status);
  CHECK_EQUAL(fetch_float(session, y, NO_FEED), -3);
}

TEST(a_change_reaches_an_operation_that_is_older_than_its_input) {
  TF_Output x = placeholder("x", TF_FLOAT, DIMS(2)), sum = OP("AddV2", x, x);
  TF_UpdateEdge(graph, OP("Neg", x), (TF_Input){sum.oper, 1}, status);
  const char three_long[] = {ATTR_SHAPE << 3 | 2, 4, 2 << 3 | 2, 2, 1 << 3, 3};
  TF_SetAttr(graph, x.oper, "shape", &(TF_Buffer){three_long, sizeof three_long, NULL}, status);
  CHECK_TEXT(shape_of(sum), "3");
}

TEST(an_invalid_definition_is_refused_at_once) {
  const char *cases[][3] = {{"Odd", "x float", "expected ':'"},
                            {"Odd", "x: T", "'T'"},
                            {"odd", "x: float", "not a valid op name"},
                            {"Neg", "x: float", "already registered"}};
  for (int i = 0; i < 4; i++) {
    TF_OpDefinitionBuilder *op = TF_NewOpDefinitionBuilder(cases[i][0]);
    TF_OpDefinitionBuilderAddInput(op, cases[i][1]);
    TF_RegisterOpDefinition(op, status);
    CHECK_SAYS(cases[i][2]);
  }
}

static void doubled(TF_Graph *scratch, TF_Operation *oper, const TF_Output *given, TF_Output *results, void *unused,
                    TF_Status *outcome) {
  (void)oper, (void)unused, (void)outcome;
  TF_Graph *differentiated = graph;
  graph = scratch;
  results[0] = OP("AddV2", given[0], given[0]);
  graph = differentiated;
}

TEST(a_custom_op_runs_eagerly_and_takes_a_custom_gradient) {
  TF_DeleteLibraryHandle(TF_LoadLibrary(PLUGIN, status));
  TFE_ContextOptions *options = TFE_NewContextOptions();
  TFE_Context *context = TFE_NewContext(options, status);
  TFE_TensorHandle *input = TFE_NewTensorHandle(float_scalar(22), status);
  for (int limit = 2; limit <= 12; limit += 10) {
    TFE_Op *op = TFE_NewOp(context, "LeakyClip", status);
    TFE_TensorHandle *output = NULL;
    TFE_OpSetAttrFloat(op, "limit", (float)limit);
    TFE_OpAddInput(op, input, status);
    TFE_Execute(op, &output, (int[]){1}, status);
    CHECK(output && *(float *)TF_TensorData(keep(TFE_TensorHandleResolve(output, status))) == (limit == 2 ? 4 : 13));
    TFE_DeleteTensorHandle(output);
    TFE_DeleteOp(op);
  }
  TFE_DeleteTensorHandle(input);
  TFE_DeleteContext(context);
  TFE_DeleteContextOptions(options);

  TF_Output x = number(1), y = OP("LeakyClip", x);
  gradient(y, x);
  CHECK_SAYS("No gradient defined for op: LeakyClip");
  TNR_RegisterGradient("LeakyClip", doubled, NULL, status);
  TF_Output slope = gradient(y, x);
  CHECK_EQUAL(fetch_float(new_session(), slope, NO_FEED), 2);
}

TEST(a_graph_is_imported_only_from_its_encoding) {
  TF_Buffer *def = TF_NewBuffer();
  number(1);
  TF_GraphToGraphDef(graph, def, status);
  TF_ImportGraphDefOptions *options = TF_NewImportGraphDefOptions();
  TF_ImportGraphDefOptionsSetPrefix(options, "copy");
  TF_DeleteImportGraphDefResults(TF_GraphImportGraphDefWithResultsNoSerialization(graph, def, options, status));
  CHECK_EQUAL(count_operations(), 2);
  TF_GraphImportGraphDefWithResultsNoSerialization(graph, &(TF_Buffer){def, 0, NULL}, options, status);
  CHECK_SAYS("C++ object");
  TF_DeleteImportGraphDefOptions(options);
  TF_DeleteBuffer(def);
}

#define REFUSED(call) (TF_SetStatus(status, TF_OK, ""), call, CHECK_CODE(TF_UNIMPLEMENTED))

TEST(servers_plug_in_devices_and_the_oldest_sessions_are_unimplemented) {
  REFUSED(CHECK(!TF_NewServer("", 0, status)));
  REFUSED(TF_ServerStart(NULL, status));
  REFUSED(TF_ServerStop(NULL, status));
  REFUSED(TF_ServerJoin(NULL, status));
  CHECK(TF_ServerTarget(NULL) == NULL);
  TF_DeleteServer(NULL);
  REFUSED(CHECK(!TF_LoadPluggableDeviceLibrary("device.so", status)));
  TF_DeletePluggableDeviceLibraryHandle(NULL);
  REFUSED(TF_RegisterFilesystemPlugin("files.so", status));
  REFUSED(CHECK(!TF_NewDeprecatedSession(NULL, status)));
  REFUSED(TF_CloseDeprecatedSession(NULL, status));
  REFUSED(TF_DeleteDeprecatedSession(NULL, status));
  REFUSED(TF_Reset(NULL, NULL, 0, status));
  REFUSED(TF_ExtendGraph(NULL, "", 0, status));
  REFUSED(TF_Run(NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, status));
  REFUSED(TF_PRunSetup(NULL, NULL, 0, NULL, 0, NULL, 0, NULL, status));
  REFUSED(TF_PRun(NULL, "", NULL, NULL, 0, NULL, NULL, 0, NULL, 0, status));
  REFUSED(CHECK(!TF_DeprecatedSessionListDevices(NULL, status)));
}
