/* The calls around a training step. tests/conformance/training.py compares the optimizers' values with Keras. */
#include "support.h"

static TNR_TrainingStep train(const char *kind, TF_Output loss, const TF_Output *variables, int count) {
  TNR_Optimizer *optimizer = TNR_NewOptimizer(kind, status);
  TNR_TrainingStep training = TNR_AddTrainingStep(graph, NULL, optimizer, loss, variables, count, status);
  TNR_DeleteOptimizer(optimizer);
  return training;
}

static TF_Output frozen_variable(const char *name) {
  TF_OperationDescription *description = describe("VarHandleOp", name, NULL, 0);
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_SetAttrShape(description, "shape", SCALAR);
  TF_SetAttrBool(description, "_trainable", 0);
  return finish(description);
}

TEST(neither_frozen_variables_nor_an_optimizers_are_trainable) {
  TF_Output weight = variable("weight"), frozen = frozen_variable("frozen"), found[4];
  train("adam", OP("Mul", read_variable(weight), read_variable(frozen)), NULL, 0);
  CHECK_OK();
  CHECK(named("train/weight/m").oper && !named("train/frozen/m").oper);
  CHECK_EQUAL(TNR_GraphTrainableVariables(graph, found, 4), 1);
  CHECK(found[0].oper == weight.oper);
}

TEST(the_rate_may_be_fed_and_the_loss_is_that_before_the_step) {
  TF_Output weight = variable("weight"), loss = OP("Square", read_variable(weight)),
            rate = placeholder("rate", TF_FLOAT, SCALAR);
  TNR_Optimizer *descent = TNR_NewOptimizer("SGD", status);
  TNR_OptimizerSetTensor(descent, "learning_rate", rate, status);
  TNR_TrainingStep training = TNR_AddTrainingStep(graph, "fit", descent, loss, &weight, 1, status);
  TNR_DeleteOptimizer(descent);
  CHECK_TEXT(TF_OperationName(training.step), "fit/step");
  TF_Session *session = new_session();
  run_target(session, assign(weight, number(4)), NO_FEED);
  TF_Tensor *fed = float_scalar(0.25f), *before;
  TF_SessionRun(session, NULL, &rate, &fed, 1, &loss, &before, 1, (const TF_Operation *[]){training.step}, 1, NULL,
                status);
  CHECK_EQUAL(*(float *)TF_TensorData(keep(before)), 16);
  CHECK_EQUAL(fetch_float(session, loss, NO_FEED), 4);
}

TEST(mistakes_are_named_and_add_nothing) {
  CHECK(TNR_NewOptimizer("lion", status) == NULL);
  CHECK_SAYS("adamw");
  TNR_Optimizer *adam = TNR_NewOptimizer("adam", status);
  TNR_OptimizerSet(adam, "momentum", 0.5, status);
  CHECK_SAYS("beta_1");
  TNR_OptimizerSet(adam, "beta_1", 1, status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  TNR_DeleteOptimizer(adam);

  TF_Output value = read_variable(variable("weight")), loss = OP("StopGradient", value);
  int count = count_operations();
  CHECK(train("adam", loss, NULL, 0).step == NULL);
  CHECK_SAYS("has no gradient");
  train("adam", value, &value, 1);
  CHECK_SAYS("is not a variable");
  CHECK_EQUAL(count_operations(), count);
}

TEST(a_look_up_makes_no_tensor_as_large_as_its_table) {
  TF_OperationDescription *description = describe("VarHandleOp", "table", NULL, 0);
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_SetAttrShape(description, "shape", DIMS(1000000, 8));
  TF_Output table = finish(description), values = read_variable(table), start = number(0);
  TF_Graph *outer = graph;
  TF_WhileParams loop = begin_loop(3, &start, 1);
  TF_Output row = OP("GatherV2", values, loop.body_inputs[0], whole_number(0));
  TF_Output loss = end_loop(&loop, outer, OUTPUTS(OP("AddV2", loop.body_inputs[1], row)));
  const char *kinds[] = {"sgd", "momentum", "nesterov", "adam", "adamw", "adagrad", "adadelta", "rmsprop"};
  for (int kind = 0; kind < 8; kind++) {
    size_t position = (size_t)count_operations();
    train(kinds[kind], loss, NULL, 0);
    CHECK_OK();
    /* Only the first values of the optimizer's state are that large. */
    for (TF_Operation *added; (added = TF_GraphNextOperation(graph, &position));) {
      int is_large = TF_OperationNumOutputs(added) && strstr(shape_of((TF_Output){added, 0}), "1000000");
      CHECK(!is_large || strcmp(TF_OperationOpType(added), "Fill") == 0);
      CHECK(!strstr(TF_OperationOpType(added), "ResourceApply"));
    }
  }
}

TEST(the_thread_count_is_checked) {
  TF_SessionOptions *options = TF_NewSessionOptions();
  TNR_SetThreadCount(options, -1, status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  TNR_SetThreadCount(options, 1, status);
  CHECK_OK();
  TF_DeleteSessionOptions(options);
}
