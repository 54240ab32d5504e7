/* What the C tests are written with. Each TEST gets a fresh `graph` and `status`. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/c/c_api.h"

extern TF_Graph *graph;
extern _Thread_local TF_Status *status;

void register_test(const char *name, void (*test)(void));
#define TEST(name)                                                                               \
  static void name(void);                                                                        \
  __attribute__((constructor)) static void register_##name(void) { register_test(#name, name); } \
  static void name(void)

/* A failed check is reported, and the test goes on. */
void check(int holds, const char *text, const char *file, int line);
void check_equal(long long got, long long wanted, const char *text, const char *file, int line);
#define CHECK(condition) check(!!(condition), #condition, __FILE__, __LINE__)
#define CHECK_EQUAL(got, wanted) check_equal((long long)(got), (long long)(wanted), #got, __FILE__, __LINE__)
#define CHECK_TEXT(got, wanted) CHECK(strcmp(got, wanted) == 0)
#define CHECK_CODE(code) CHECK_EQUAL(TF_GetCode(status), code)
#define CHECK_OK() CHECK_CODE(TF_OK)
#define CHECK_SAYS(phrase) CHECK(strstr(TF_Message(status), phrase))

/* An array literal and its length, as two arguments. */
#define LIST(type, ...) (type[]){__VA_ARGS__}, (int)(sizeof((type[]){__VA_ARGS__}) / sizeof(type))
#define DIMS(...) LIST(int64_t, __VA_ARGS__)
#define SCALAR NULL, 0
#define UNKNOWN_RANK NULL, -1
#define OUTPUTS(...) LIST(TF_Output, __VA_ARGS__)

/* Tensors and sessions from these functions are deleted when the test ends. */
TF_Tensor *keep(TF_Tensor *tensor);
TF_Tensor *tensor_of(TF_DataType dtype, const int64_t *dims, int rank, const void *values);
TF_Tensor *float_scalar(float value);
TF_Session *keep_session(TF_Session *session);
/* `config` is an encoded ConfigProto. */
TF_Session *configured_session(const void *config, size_t size);
TF_Session *new_session(void);
TF_Session *load_model(const char *folder, const char *const *tags, int count, TF_Buffer *meta_graph);

/* These add a node with a made-up name if `name` is NULL, and set `status`. */
TF_OperationDescription *describe(const char *type, const char *name, const TF_Output *inputs, int count);
TF_Output finish(TF_OperationDescription *description);
TF_Output placeholder(const char *name, TF_DataType dtype, const int64_t *dims, int rank);
TF_Output constant(const char *name, TF_Tensor *value);
TF_Output variable(const char *name);
TF_Operation *assign(TF_Output variable, TF_Output value);
TF_Output read_variable(TF_Output variable);
#define OP(type, ...) finish(describe(type, NULL, OUTPUTS(__VA_ARGS__)))
#define INT32S(...) \
  constant(NULL, tensor_of(TF_INT32, DIMS(sizeof((int[]){__VA_ARGS__}) / sizeof(int)), (int[]){__VA_ARGS__}))
TF_Output named(const char *name);
TF_Output number(float value);
TF_Output whole_number(int value);
/* The gradient of `y` by `x`. */
TF_Output gradient(TF_Output y, TF_Output x);

/* Between these two, new nodes go to the body of a loop that runs `count` times. Its variable 0 counts the iterations,
 * and those after it start as `inputs`. `end_loop` takes their next values, and gives the last value of the first. */
TF_WhileParams begin_loop(int count, const TF_Output *inputs, int ninputs);
TF_Output end_loop(TF_WhileParams *loop, TF_Graph *outer, const TF_Output *next, int count);

/* Fetches one output, with `value` fed for `feed` unless it is NULL. The caller deletes the result. */
TF_Tensor *fetch(TF_Session *session, TF_Output output, TF_Output feed, TF_Tensor *value);
/* The same, giving the first float; NaN on failure. */
float fetch_float(TF_Session *session, TF_Output output, TF_Output feed, TF_Tensor *value);
void run_target(TF_Session *session, TF_Operation *target, TF_Output feed, TF_Tensor *value);
/* Adds and runs a product that is worth the pool's threads, and says whether it was right. */
int runs_a_large_product(TF_Session *session);
#define NO_FEED (TF_Output){NULL, 0}, NULL

/* An output's static shape as text, such as "2,?" or "unknown". It lasts until the next call. */
const char *shape_of(TF_Output output);
int count_operations(void);
int holds_text(const TF_Buffer *buffer, const char *text);

/* A protobuf, written field by field. */
typedef struct {
  unsigned char data[2048];
  size_t size;
} Message;
void put_number(Message *message, int field, long long value);
void put_text(Message *message, int field, const char *text);
void put_message(Message *message, int field, Message inner);
/* A NodeDef; `inputs` are separated by spaces. */
Message node_def(const char *name, const char *type, const char *inputs);
/* Adds an attribute whose AttrValue has one number in `field`. */
void put_attr(Message *node, const char *name, int field, long long value);
void put_attr_value(Message *node, const char *name, Message value);
enum { ATTR_LIST = 1, ATTR_STRING, ATTR_INT, ATTR_BOOL = 5, ATTR_TYPE, ATTR_SHAPE };
void import_bytes(const void *data, size_t size);

#endif
