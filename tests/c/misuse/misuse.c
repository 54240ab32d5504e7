/* Makes each call that calls.py writes, in a process of its own. None may crash, hang or panic. */
#include <limits.h>
#include <sys/wait.h>
#include <unistd.h>

#include "eager_support.h"

typedef enum { OUTSIDE, INFERRING, CREATING, COMPUTING, STAGES } Stage;
enum { PANICKED = 3, PATIENCE_SECONDS = 20 };

#define HANDLE(type) static type *the_##type;
HANDLE(TF_ApiDefMap)
HANDLE(TF_Buffer)
HANDLE(TF_CheckpointReader)
HANDLE(TF_DeviceList)
HANDLE(TF_DimensionHandle)
HANDLE(TF_Function)
HANDLE(TF_FunctionOptions)
HANDLE(TF_Graph)
HANDLE(TF_ImportGraphDefOptions)
HANDLE(TF_ImportGraphDefResults)
HANDLE(TF_KernelBuilder)
HANDLE(TF_Library)
HANDLE(TF_OpDefinitionBuilder)
HANDLE(TF_OpKernelConstruction)
HANDLE(TF_OpKernelContext)
HANDLE(TF_Operation)
HANDLE(TF_OperationDescription)
HANDLE(TF_Session)
HANDLE(TF_SessionOptions)
HANDLE(TF_ShapeHandle)
HANDLE(TF_ShapeInferenceContext)
HANDLE(TF_Status)
HANDLE(TF_Tensor)
HANDLE(TF_WhileParams)
HANDLE(TFE_Context)
HANDLE(TFE_ContextOptions)
HANDLE(TFE_Executor)
HANDLE(TFE_Op)
HANDLE(TFE_TensorDebugInfo)
HANDLE(TFE_TensorHandle)
HANDLE(TNR_GradientTape)
HANDLE(TNR_ModelListing)
HANDLE(TNR_Optimizer)

#define REPEATED(type, ...) ((type[]){__VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__})
static void *zeros(void) { return calloc(1, 4096); }

static int calls_made[STAGES];

static void hear(const char *line) {
  if (!strstr(line, "panicked")) return;
  puts(line);
  _exit(PANICKED);
}

/* Whether this is the new process. The old one waits for it, and checks how it ended. */
static int is_child(Stage stage, const char *call) {
  pid_t child = fork();
  if (child == 0) return alarm(PATIENCE_SECONDS), 1;
  int outcome = -1;
  waitpid(child, &outcome, 0);
  check_equal(outcome, 0, call, __FILE__, __LINE__);
  calls_made[stage]++;
  return 0;
}

static void make_calls(Stage now) {
  if (calls_made[now]) return;
#define CALL(stage, ...) \
  if (stage == now && is_child(now, #__VA_ARGS__)) (void)__VA_ARGS__, _exit(0);
#include "calls.inc"
}

static void infer(TF_ShapeInferenceContext *inference, TF_Status *unused) {
  (void)unused;
  the_TF_ShapeInferenceContext = inference;
  make_calls(INFERRING);
}

static void *create(TF_OpKernelConstruction *construction) {
  the_TF_OpKernelConstruction = construction;
  make_calls(CREATING);
  return NULL;
}

static void compute(void *state, TF_OpKernelContext *kernel) {
  (void)state;
  the_TF_OpKernelContext = kernel;
  make_calls(COMPUTING);
  TF_SetOutput(kernel, 0, the_TF_Tensor, the_TF_Status);
}

static TF_OpDefinitionBuilder *define_op(const char *name) {
  TF_OpDefinitionBuilder *op = TF_NewOpDefinitionBuilder(name);
  TF_OpDefinitionBuilderAddInput(op, "input: float");
  TF_OpDefinitionBuilderAddOutput(op, "output: float");
  TF_OpDefinitionBuilderAddAttr(op, "x: list(int) = [1, 2]");
  TF_OpDefinitionBuilderSetShapeInferenceFunction(op, infer);
  return op;
}

static void make_graph_handles(void) {
  static TF_WhileParams loop;
  TF_Output argument = placeholder("argument", TF_FLOAT, SCALAR);
  the_TF_Function = take_function("x", OUTPUTS(argument), OUTPUTS(OP("Neg", argument)));
  the_TF_Graph = graph;
  the_TF_Tensor = tensor_of(TF_FLOAT, DIMS(1), NULL);
  TF_Output value = constant("value", the_TF_Tensor);
  TF_OperationDescription *negation = describe("Neg", "x", &value, 1);
  TF_SetAttrIntList(negation, "x", DIMS(1, 2));
  the_TF_Operation = finish(negation).oper;
  the_TF_OperationDescription = describe("Identity", "unfinished", NULL, 0);
  the_TF_Session = new_session();
  the_TF_DeviceList = TF_SessionListDevices(the_TF_Session, status);
  the_TF_Buffer = TF_NewBuffer();
  the_TF_ApiDefMap = TF_NewApiDefMap(the_TF_Buffer, status);
  the_TF_ImportGraphDefOptions = TF_NewImportGraphDefOptions();
  the_TF_ImportGraphDefResults =
      TF_GraphImportGraphDefWithResults(graph, the_TF_Buffer, the_TF_ImportGraphDefOptions, status);
  loop = TF_NewWhile(graph, &value, 1, status);
  the_TF_WhileParams = &loop;
}

static void make_other_handles(void) {
  the_TF_Status = TF_NewStatus();
  the_TF_SessionOptions = TF_NewSessionOptions();
  the_TF_CheckpointReader = TF_NewCheckpointReader(ROOT "/tests/models/counter/variables/variables", status);
  the_TNR_ModelListing = TNR_ListSavedModel(ROOT "/tests/models/counter", status);
  the_TNR_Optimizer = TNR_NewOptimizer("adam", status);
  the_TF_Library = TF_LoadLibrary(PLUGIN, status);
  the_TF_ShapeHandle = TF_NewShapeHandle();
  the_TF_DimensionHandle = TF_NewDimensionHandle();
  the_TF_OpDefinitionBuilder = define_op("Unregistered");
  the_TF_KernelBuilder = TF_NewKernelBuilder("Unregistered", "CPU", create, compute, NULL);
  the_TFE_Context = context;
  the_TFE_ContextOptions = TFE_NewContextOptions();
  the_TFE_Executor = TFE_NewExecutor(false, false, 0);
  the_TFE_TensorHandle = FLOATS(1);
  the_TFE_Op = NEW_OP("Neg", the_TFE_TensorHandle);
  the_TFE_TensorDebugInfo = TFE_TensorHandleTensorDebugInfo(the_TFE_TensorHandle, status);
  the_TNR_GradientTape = TNR_NewGradientTape(context, true, status);
  CHECK(the_TF_CheckpointReader && the_TNR_ModelListing && the_TF_Library && the_TFE_TensorDebugInfo);
}

EAGER_TEST(no_call_crashes_on_a_wrong_argument) {
  TF_RegisterLogListener(hear);
  make_graph_handles();
  make_other_handles();
  make_calls(OUTSIDE);
  TF_RegisterOpDefinition(define_op("Misused"), status);
  TF_RegisterKernelBuilder("Misused", TF_NewKernelBuilder("Misused", "CPU", create, compute, NULL), status);
  TF_AbortWhile(the_TF_WhileParams);
  CHECK_EQUAL(fetch_float(the_TF_Session, OP("Misused", named("x")), NO_FEED), 0);
  for (Stage stage = OUTSIDE; stage < STAGES; stage++) CHECK(calls_made[stage] > 20);
}
