/* TNR_WatchOutput. */
#include "support.h"
#include "tenrill.h"

typedef struct {
  int calls, inputs;
  float first_input, value;
  TF_Code answer;
} Seen;

static void note(TF_Tensor *const *inputs, int count, TF_Tensor *value, void *user_data, TF_Status *answer) {
  Seen *seen = user_data;
  float *shown = TF_TensorData(value);
  *seen = (Seen){seen->calls + 1, count, count ? *(float *)TF_TensorData(inputs[0]) : 0, *shown, seen->answer};
  *shown = -1;
  TF_SetStatus(answer, seen->answer, "stopped on purpose");
}

TEST(a_value_inside_a_fused_chain_is_seen) {
  TF_Output x = placeholder("x", TF_FLOAT, SCALAR), product = OP("Mul", x, number(3)), y = OP("AddV2", product, x);
  TF_Session *session = new_session();
  CHECK(fetch_float(session, y, x, float_scalar(2)) == 8);
  Seen seen = {0};
  TNR_WatchOutput(product, note, &seen, status);
  CHECK(fetch_float(session, y, x, float_scalar(2)) == 8);
  CHECK(seen.calls == 1 && seen.inputs == 2 && seen.first_input == 2 && seen.value == 6);
  TNR_WatchOutput(product, NULL, NULL, status);
  CHECK(fetch_float(session, y, x, float_scalar(2)) == 8 && seen.calls == 1);
}

TEST(a_constant_is_seen_in_each_run_that_needs_it) {
  TF_Output sum = OP("AddV2", number(1), number(2)), y = OP("Neg", sum);
  Seen seen = {0};
  TNR_WatchOutput(sum, note, &seen, status);
  TF_Session *session = new_session();
  CHECK(fetch_float(session, y, NO_FEED) == -3 && fetch_float(session, y, NO_FEED) == -3);
  CHECK(fetch_float(session, number(5), NO_FEED) == 5 && seen.calls == 2);
}

TEST(a_variable_is_shown_as_its_value) {
  TNR_Variable w = TNR_AddVariable(graph, "w", number(4), true, status);
  Seen seen = {0};
  TNR_WatchOutput(w.value, note, &seen, status);
  TF_Session *session = new_session();
  run_target(session, w.initializer, NO_FEED);
  CHECK(fetch_float(session, w.value, NO_FEED) == 4 && seen.first_input == 4 && seen.value == 4);
}

TEST(a_watcher_can_fail_the_run) {
  TF_Output y = OP("Neg", number(1));
  Seen seen = {.answer = TF_ABORTED};
  TNR_WatchOutput(y, note, &seen, status);
  TF_Session *session = new_session();
  CHECK(!fetch(session, y, NO_FEED));
  CHECK_CODE(TF_ABORTED);
  CHECK_SAYS("stopped on purpose");
  seen.answer = TF_OK;
  CHECK(fetch_float(session, y, NO_FEED) == -1);
  TNR_WatchOutput((TF_Output){y.oper, 1}, note, &seen, status);
  CHECK_CODE(TF_OUT_OF_RANGE);
}
