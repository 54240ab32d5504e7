#include "support.h"

static void set_attr(TF_Operation *operation, const char *name, Message value) {
  TF_SetAttr(graph, operation, name, &(TF_Buffer){value.data, value.size, NULL}, status);
}

TEST(an_edge_is_moved) {
  TF_Output one = number(1), two = number(2), y = OP("Neg", one);
  TF_UpdateEdge(graph, two, (TF_Input){y.oper, 0}, status);
  CHECK(TF_OperationOutputNumConsumers(one) == 0 && TF_OperationOutputNumConsumers(two) == 1);
  CHECK_EQUAL(fetch_float(new_session(), y, NO_FEED), -2);
  TF_UpdateEdge(graph, placeholder(NULL, TF_FLOAT, DIMS(2)), (TF_Input){y.oper, 0}, status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  TF_UpdateEdge(graph, (TF_Output){two.oper, 1}, (TF_Input){y.oper, 0}, status);
  CHECK_CODE(TF_OUT_OF_RANGE);
}

TEST(control_edges_are_added_and_removed) {
  TF_Output weight = variable("weight"), value = read_variable(weight);
  TF_Operation *set = assign(weight, number(4));
  TF_AddOperationControlInput(graph, value.oper, set);
  CHECK_EQUAL(fetch_float(new_session(), value, NO_FEED), 4);
  TF_RemoveAllControlInputs(graph, value.oper);
  CHECK(TF_OperationNumControlInputs(value.oper) == 0 && TF_OperationNumControlOutputs(set) == 0);
}

TEST(attributes_devices_and_full_types_are_changed) {
  TF_Output y = OP("LeakyRelu", number(-8));
  Message half = {{4 << 3 | 5, 0, 0, 0, 0x3f}, 5}, note = {0}, full_type = {0};
  set_attr(y.oper, "alpha", half);
  CHECK_OK();
  put_text(&note, ATTR_STRING, "passing remark");
  set_attr(y.oper, "_note", note);
  TF_ClearAttr(graph, y.oper, "_note", status);
  TF_SetRequestedDevice(graph, y.oper, "/device:CPU:0");
  CHECK_TEXT(TF_OperationDevice(y.oper), "/device:CPU:0");
  TF_SetRequireShapeInferenceFns(graph, false);
  TF_Session *session = new_session();
  TF_ExtendSession(session, status);
  CHECK_OK();
  CHECK_EQUAL(fetch_float(session, y, NO_FEED), -4);

  put_text(&full_type, 3, "a type");
  TF_SetFullType(graph, y.oper, &(TF_Buffer){full_type.data, full_type.size, NULL});
  TF_Buffer *def = TF_NewBuffer();
  TF_OperationToNodeDef(y.oper, def, status);
  CHECK(holds_text(def, "a type") && !holds_text(def, "passing remark"));
  TF_DeleteBuffer(def);
}

TEST(what_a_handle_holds_is_read_and_set) {
  TF_OperationDescription *description = describe("VarHandleOp", NULL, NULL, 0);
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_SetAttrShape(description, "shape", DIMS(2, 3));
  TF_Buffer *held = TF_GetHandleShapeAndType(graph, finish(description));
  TF_Output handle = placeholder(NULL, TF_RESOURCE, SCALAR);
  CHECK(TF_GetHandleShapeAndType(graph, handle) == NULL);
  TF_SetHandleShapeAndType(graph, handle, held->data, held->length, status);
  CHECK_TEXT(shape_of(read_variable(handle)), "2,3");
  TF_DeleteBuffer(held);
}

static Message float_types(int count) {
  Message list = {0}, value = {0};
  while (count--) put_number(&list, ATTR_TYPE, TF_FLOAT);
  put_message(&value, ATTR_LIST, list);
  return value;
}

TEST(a_while_gets_another_input) {
  TF_OperationDescription *description = describe("While", NULL, NULL, 0);
  TF_AddInputList(description, OUTPUTS(number(1)));
  TF_SetAttrFuncName(description, "cond", "test", 4);
  TF_SetAttrFuncName(description, "body", "body", 4);
  TF_Operation *loop = finish(description).oper;
  set_attr(loop, "T", float_types(2));
  TF_Output second = number(2);
  TF_AddWhileInputHack(graph, second, loop, status);
  CHECK_OK();
  CHECK(TF_OperationNumOutputs(loop) == 2 && TF_OperationInput((TF_Input){loop, 1}).oper == second.oper);
}
