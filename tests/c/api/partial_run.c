#include "support.h"

static const char *handle;

/* Feeds `input` unless `value` is NULL, and fetches `output`. */
static float advance(TF_Session *session, TF_Output input, TF_Tensor *value, TF_Output output) {
  TF_Tensor *result = NULL;
  TF_SessionPRun(session, handle, &input, &value, value != NULL, &output, &result, 1, NULL, 0, status);
  return result ? *(float *)TF_TensorData(keep(result)) : NAN;
}

TEST(a_run_is_fed_and_fetched_in_instalments) {
  TF_Output a = placeholder("a", TF_FLOAT, SCALAR), b = placeholder("b", TF_FLOAT, SCALAR);
  TF_Output early = OP("AddV2", a, number(2)), late = OP("Mul", early, b);
  TF_Session *session = new_session();
  for (int value = 1; value < 3; value++) {
    TF_SessionPRunSetup(session, OUTPUTS(a, b), OUTPUTS(early, late), NULL, 0, &handle, status);
    CHECK_EQUAL(advance(session, a, float_scalar((float)value), early), value + 2);
    CHECK_EQUAL(advance(session, b, float_scalar(10), late), (value + 2) * 10);
    advance(session, NO_FEED, late);
    CHECK_CODE(TF_INVALID_ARGUMENT);
    TF_DeletePRunHandle(handle);
  }
}

TEST(what_has_run_does_not_run_again) {
  TF_Output a = placeholder("a", TF_FLOAT, SCALAR), b = placeholder("b", TF_FLOAT, SCALAR), count = variable("count");
  TF_Operation *reset = assign(count, number(0)), *increment = OP("AssignAddVariableOp", count, a).oper;
  TF_OperationDescription *description = describe("RandomUniform", NULL, OUTPUTS(INT32S(1)));
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_Output noise = finish(description), outputs[2], total = read_variable(count);
  for (int i = 0; i < 2; i++) {
    description = describe("Mul", NULL, OUTPUTS(noise, i ? b : a));
    TF_AddControlInput(description, increment);
    outputs[i] = finish(description);
  }
  TF_Session *session = new_session();
  run_target(session, reset, NO_FEED);
  TF_SessionPRunSetup(session, OUTPUTS(a, b), outputs, 2, NULL, 0, &handle, status);
  float first = advance(session, a, float_scalar(1), outputs[0]);
  CHECK(advance(session, b, float_scalar(1), outputs[1]) == first);
  CHECK_EQUAL(fetch_float(session, total, NO_FEED), 1);
  TF_DeletePRunHandle(handle);
}

TEST(a_fetch_that_lacks_a_feed_is_refused) {
  TF_Output a = placeholder("a", TF_FLOAT, SCALAR), b = placeholder("b", TF_FLOAT, SCALAR), sum = OP("AddV2", a, b);
  TF_Session *session = new_session();
  TF_SessionPRunSetup(session, OUTPUTS(a, b), &sum, 1, NULL, 0, &handle, status);
  advance(session, a, float_scalar(1), sum);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  TF_DeletePRunHandle(handle);
}
