/* The gradient tape. */
#include <pthread.h>

#include "eager_support.h"

static TNR_GradientTape *watching(bool persistent, Handle *values, int count) {
  TNR_GradientTape *tape = TNR_NewGradientTape(context, persistent, status);
  for (int i = 0; i < count; i++) TNR_GradientTapeWatch(tape, values[i], status);
  CHECK_OK();
  return tape;
}

static Handle slope(TNR_GradientTape *tape, Handle y, Handle x) {
  Handle gradient;
  TNR_GradientTapeGradients(tape, &y, 1, &x, 1, NULL, &gradient, status);
  return keep_handle(gradient);
}

EAGER_TEST(targets_are_summed_with_their_given_gradients) {
  Handle x = FLOATS(1, 2), y = real(3), idle = real(4), unwatched = real(5), gradients[5];
  TNR_GradientTape *tape = watching(false, HANDLES(x, y, idle));
  Handle product = RUN("Mul", x, y), sum = RUN("AddV2", RUN("Square", y), unwatched);
  TNR_GradientTapeGradients(tape, HANDLES(product, sum), HANDLES(x, y, product, idle, unwatched),
                            (Handle[]){FLOATS(10, 100), NULL}, gradients, status);
  CHECK_OK();
  CHECK_FLOATS(keep_handle(gradients[0]), 30, 300);
  CHECK_FLOATS(keep_handle(gradients[1]), 210 + 6);
  CHECK_FLOATS(keep_handle(gradients[2]), 10, 100);
  CHECK(!gradients[3] && !gradients[4]);
  CHECK(!slope(tape, product, x));
  CHECK_CODE(TF_FAILED_PRECONDITION);
  TNR_DeleteGradientTape(tape);
}

EAGER_TEST(mistakes_leave_the_tape_usable) {
  Handle x = real(3), gradient;
  TNR_GradientTape *tape = watching(false, &x, 1);
  TNR_GradientTapeWatch(tape, integer(1), status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  Handle y = RUN("Square", x), misfit = FLOATS(1, 2);
  TNR_GradientTapeGradients(tape, &y, 1, &x, 1, &misfit, &gradient, status);
  CHECK_SAYS("its given gradient is float[2]");
  CHECK(!slope(tape, NULL, x) && !slope(NULL, y, x));
  CHECK_CODE(TF_INVALID_ARGUMENT);
  CHECK_FLOATS(slope(tape, y, x), 6);
  TNR_DeleteGradientTape(tape);
}

EAGER_TEST(gradients_stop_where_they_should) {
  Handle x = real(3);
  TNR_GradientTape *tape = watching(true, &x, 1);
  CHECK_FLOATS(slope(tape, RUN("Mul", x, RUN("StopGradient", x)), x), 3);
  TNR_GradientTapeSetRecording(tape, false, status);
  Handle square = RUN("Square", x);
  TNR_GradientTapeSetRecording(tape, true, status);
  CHECK_FLOATS(slope(tape, RUN("Mul", x, square), x), 9);
  CHECK(!slope(tape, RUN("Mod", x, real(2)), x));
  CHECK_CODE(TF_NOT_FOUND);
  TNR_DeleteGradientTape(tape);
}

EAGER_TEST(a_variable_is_watched_through_any_handle) {
  Handle weights = new_variable("weights", FLOATS(1, 2, 3)), alias = new_variable("weights", NULL);
  TNR_GradientTape *tape = watching(false, &weights, 1);
  TFE_Op *gather = NEW_OP("ResourceGather", alias, INTS(2, 2, 0));
  TFE_OpSetAttrType(gather, "dtype", TF_FLOAT);
  Handle loss = RUN("AddV2", execute(gather), RUN("Square", value_of(weights)));
  RUN("AssignVariableOp", weights, FLOATS(0, 0, 0));
  CHECK_FLOATS(slope(tape, loss, alias), 1 + 2, 4, 2 + 6);
  TNR_DeleteGradientTape(tape);
}

EAGER_TEST(nested_and_persistent_tapes_give_higher_orders) {
  Handle x = real(2);
  TNR_GradientTape *outer = watching(true, &x, 1), *inner = watching(false, &x, 1);
  Handle first = slope(inner, RUN("Mul", RUN("Square", x), x), x), second = slope(outer, first, x);
  CHECK_FLOATS(first, 12);
  CHECK_FLOATS(second, 12);
  CHECK_FLOATS(slope(outer, second, x), 6);
  TNR_DeleteGradientTape(inner);
  TNR_DeleteGradientTape(outer);
}

EAGER_TEST(calls_branches_and_loops_have_gradients_of_each_order) {
  define_examples();
  Handle x = real(2), factor = real(3);
  TNR_GradientTape *tape = watching(true, HANDLES(x, factor));
  Handle first = slope(tape, RUN("square", RUN("square", x)), x), second = slope(tape, first, x);
  CHECK_FLOATS(first, 32);
  CHECK_FLOATS(second, 48);
  CHECK_FLOATS(slope(tape, second, x), 48);

  CHECK_FLOATS(slope(tape, run_if(truth(false), "square", "negate", x), x), -1);
  first = slope(tape, run_if(truth(true), "square", "negate", x), x);
  CHECK_FLOATS(first, 4);
  CHECK_FLOATS(slope(tape, first, x), 2);

  Handle grown = run_while("is_small", "grow", HANDLES(x, factor));
  CHECK_FLOATS(grown, 162);
  CHECK_FLOATS(slope(tape, grown, x), 81);
  first = slope(tape, grown, factor);
  CHECK_FLOATS(first, 2 * 4 * 27);
  CHECK_FLOATS(slope(tape, first, factor), 2 * 12 * 9);
  TNR_DeleteGradientTape(tape);
}

EAGER_TEST(a_function_that_draws_random_numbers_runs_once) {
  TF_Output input = placeholder("x", TF_FLOAT, DIMS(1));
  TF_OperationDescription *noise = describe("RandomUniform", NULL, OUTPUTS(INT32S(1)));
  TF_SetAttrType(noise, "dtype", TF_FLOAT);
  define("noisy", &input, 1, OUTPUTS(OP("Square", OP("Mul", input, finish(noise)))));
  Handle x = FLOATS(1);
  TNR_GradientTape *tape = watching(true, &x, 1);
  Handle y = RUN("noisy", x), first = slope(tape, y, x);
  CHECK_FLOATS(first, 2 * first_float(y));
  CHECK(!slope(tape, first, x));
  CHECK_SAYS("side effects");
  TNR_DeleteGradientTape(tape);
}

EAGER_TEST(a_function_is_differentiated_by_the_variable_that_it_read) {
  TF_Output input = placeholder("weight", TF_RESOURCE, SCALAR);
  define("penalty", &input, 1, OUTPUTS(OP("Square", read_variable(input))));
  Handle weight = new_variable(ANONYMOUS, real(3));
  TNR_GradientTape *tape = watching(true, &weight, 1);
  Handle y = RUN("penalty", weight);
  CHECK_FLOATS(slope(tape, slope(tape, y, weight), weight), 2);
  RUN("AssignVariableOp", weight, real(10));
  CHECK_FLOATS(slope(tape, y, weight), 6);
  TNR_DeleteGradientTape(tape);
}

EAGER_TEST(a_loop_is_not_run_again_with_other_weights) {
  TF_Output x = placeholder("x", TF_FLOAT, SCALAR), handle = placeholder("weight", TF_RESOURCE, SCALAR);
  define("test", OUTPUTS(x, handle), OUTPUTS(OP("Less", x, number(20))));
  x = placeholder("x", TF_FLOAT, SCALAR), handle = placeholder("weight", TF_RESOURCE, SCALAR);
  define("body", OUTPUTS(x, handle), OUTPUTS(OP("Mul", x, read_variable(handle)), OP("Identity", handle)));
  Handle weight = new_variable(ANONYMOUS, real(3));
  TNR_GradientTape *tape = watching(true, &weight, 1);
  Handle first = slope(tape, run_while("test", "body", HANDLES(real(1), weight)), weight);
  CHECK_FLOATS(first, 27);
  CHECK_FLOATS(slope(tape, first, weight), 18);
  RUN("AssignVariableOp", weight, real(10));
  CHECK(!slope(tape, first, weight));
  CHECK_SAYS("variables have changed");
  TNR_DeleteGradientTape(tape);
}

/* The incoming gradient times the op's output. */
static void times_output(TF_Graph *scratch, TF_Operation *oper, const TF_Output *given, TF_Output *results,
                         void *user_data, TF_Status *outcome) {
  (void)user_data, (void)outcome;
  TF_Graph *usual = graph;
  graph = scratch;
  results[0] = OP("Mul", given[0], (TF_Output){oper, 0});
  graph = usual;
}

EAGER_TEST(registered_gradients_are_used) {
  define_examples();
  Handle x = real(2.5f);
  TNR_GradientTape *tape = watching(true, &x, 1);
  CHECK_FLOATS(slope(tape, RUN("negate", x), x), -1);
  const char *names[] = {"Floor", "Neg", "ByOutput"};
  for (int i = 0; i < 3; i++) TNR_RegisterGradient(names[i], times_output, NULL, status);
  CHECK_FLOATS(slope(tape, RUN("Floor", x), x), 2);
  CHECK_FLOATS(slope(tape, RUN("negate", x), x), -2.5f);
  TFE_Op *op = NEW_OP("Identity", x);
  set_text(op, "_gradient_op_type", "ByOutput");
  CHECK_FLOATS(slope(tape, execute(op), x), 2.5f);
  for (int i = 0; i < 3; i++) TNR_RegisterGradient(names[i], NULL, NULL, status);
  CHECK(!slope(tape, RUN("Floor", x), x));
  CHECK_FLOATS(slope(tape, RUN("negate", x), x), -1);
  TNR_DeleteGradientTape(tape);
}

/* Negates the watched value an even number of times, with a tape of its own. */
static void *differentiate_a_long_chain(void *x) {
  status = TF_NewStatus();
  Handle y = TFE_TensorHandleCopySharingTensor(x, status);
  TNR_GradientTape *tape = watching(false, &y, 1);
  TFE_Op *op = NEW_OP("Neg", y);
  for (int i = 0, count = 1; i < 100000; i++) {
    TFE_DeleteTensorHandle(y);
    TFE_Execute(op, &y, &count, status);
    TFE_OpAddInput(op, y, status);
  }
  CHECK_FLOATS(slope(tape, y, x), 1);
  TNR_DeleteGradientTape(tape);
  TF_DeleteStatus(status);
  return y;
}

EAGER_TEST(a_tape_needs_little_stack_and_records_only_its_own_thread) {
  Handle x = real(3);
  TNR_GradientTape *tape = watching(false, &x, 1);
  pthread_attr_t small;
  pthread_t thread;
  void *y;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 256 << 10);
  pthread_create(&thread, &small, differentiate_a_long_chain, x);
  pthread_join(thread, &y);
  CHECK(!slope(tape, keep_handle(y), x));
  CHECK_OK();
  TNR_DeleteGradientTape(tape);
}
