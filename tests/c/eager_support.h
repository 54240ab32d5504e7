/* What the tests of eager execution are written with. Each EAGER_TEST also gets a fresh `context`. */
#ifndef EAGER_SUPPORT_H
#define EAGER_SUPPORT_H

#include "support.h"
#include "tensorflow/c/eager/c_api.h"

typedef TFE_TensorHandle *Handle;

extern TFE_Context *context;

void with_context(void (*test)(void));
#define EAGER_TEST(name)                    \
  static void name##_body(void);            \
  TEST(name) { with_context(name##_body); } \
  static void name##_body(void)

#define CPU "/job:localhost/replica:0/task:0/device:CPU:0"
/* The `shared_name` of a resource that is new each time. */
#define ANONYMOUS "cd2c89b7-88b7-44c8-ad83-06c2a9158347"
#define HANDLES(...) LIST(Handle, __VA_ARGS__)

/* Handles and ops from these functions are deleted when the test ends. They are for one thread. */
Handle keep_handle(Handle handle);
Handle handle_of(TF_DataType dtype, const int64_t *dims, int rank, const void *values);
Handle real(float value);
Handle integer(int value);
Handle truth(bool value);
#define FLOATS(...) handle_of(TF_FLOAT, DIMS(sizeof((float[]){__VA_ARGS__}) / sizeof(float)), (float[]){__VA_ARGS__})
#define INTS(...) handle_of(TF_INT32, DIMS(sizeof((int[]){__VA_ARGS__}) / sizeof(int)), (int[]){__VA_ARGS__})

/* An op with these single inputs. */
TFE_Op *new_op(const char *type, Handle *inputs, int count);
#define NEW_OP(type, ...) new_op(type, HANDLES(__VA_ARGS__))
/* The first output; NULL if there is none, or on failure. */
Handle execute(TFE_Op *op);
#define RUN(type, ...) execute(NEW_OP(type, __VA_ARGS__))
void set_text(TFE_Op *op, const char *name, const char *text);
void set_function(TFE_Op *op, const char *name, const char *function);

/* A handle on a float variable, which is given `value` unless that is NULL. */
Handle new_variable(const char *shared_name, Handle value);
Handle value_of(Handle variable);
/* A seeded random op's next float. */
float next_random(int seed);

/* The first float; NaN if there is none. */
float first_float(Handle handle);
int holds_floats(Handle handle, const float *values, int count);
#define CHECK_FLOATS(handle, ...) CHECK(holds_floats(handle, LIST(float, __VA_ARGS__)))

/* Makes a function of all of `graph`, which then starts afresh. The caller deletes it. */
TF_Function *take_function(const char *name, const TF_Output *inputs, int ninputs, const TF_Output *outputs, int count);
/* The same, adding it to the context. */
void define(const char *name, const TF_Output *inputs, int ninputs, const TF_Output *outputs, int count);
/* Defines `square` and `negate`, and `is_small` and `grow` for a loop on (x, factor) that multiplies x up to 100. */
void define_examples(void);
Handle run_if(Handle condition, const char *then_branch, const char *else_branch, Handle x);
Handle run_while(const char *test, const char *body, Handle *inputs, int count);

#endif
