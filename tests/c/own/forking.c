/* A process forks, or ends, while its other threads are in runs. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

enum { PATIENCE_SECONDS = 120 };

static atomic_int is_done;
static TF_Output busy_work;

static void *run_until_done(void *session) {
  status = TF_NewStatus();
  while (!is_done) fetch_float(session, busy_work, NO_FEED);
  TF_DeleteStatus(status);
  return NULL;
}

static pthread_t start_running(void) {
  TF_OperationDescription *description = describe("RandomUniform", NULL, OUTPUTS(INT32S(200, 200)));
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_Output noise = finish(description);
  busy_work = OP("MatMul", noise, noise);
  TF_Session *session = new_session();
  CHECK(fetch_float(session, busy_work, NO_FEED) > 0);
  pthread_t runner;
  pthread_create(&runner, NULL, run_until_done, session);
  return runner;
}

static int ends_well(pid_t child) {
  int outcome = -1;
  return waitpid(child, &outcome, 0) == child && outcome == 0;
}

TEST(a_child_can_use_its_parents_session) {
  TF_Session *session = new_session();
  CHECK(runs_a_large_product(session));
  pid_t child = fork();
  if (child == 0) alarm(PATIENCE_SECONDS), _exit(!runs_a_large_product(session));
  CHECK(ends_well(child));
}

TEST(a_program_may_exit_during_a_run) {
  for (int round = 0; round < 10; round++) {
    pid_t child = fork();
    if (child == 0) {
      alarm(PATIENCE_SECONDS);
      start_running();
      usleep((useconds_t)round * 1000);
      exit(0);
    }
    CHECK(ends_well(child));
  }
}

TEST(a_child_can_work_though_its_parent_was_in_a_run) {
  pthread_t runner = start_running();
  for (int round = 0; round < 20; round++) {
    pid_t child = fork();
    if (child == 0) {
      alarm(PATIENCE_SECONDS);
      graph = TF_NewGraph();
      _exit(!runs_a_large_product(new_session()));
    }
    CHECK(ends_well(child));
  }
  is_done = 1;
  pthread_join(runner, NULL);
}

static TF_Session *saved_session(const char *prefix) {
  TF_Session *session = new_session();
  run_target(session, assign(variable("weight"), number(1)), NO_FEED);
  TNR_SessionSaveCheckpoint(session, prefix, status);
  return TF_GetCode(status) == TF_OK ? session : NULL;
}

static void *save_until_done(void *session) {
  status = TF_NewStatus();
  while (!is_done) TNR_SessionSaveCheckpoint(session, "forked/parent", status);
  TF_DeleteStatus(status);
  return NULL;
}

TEST(a_child_can_save_though_its_parent_was_saving) {
  TF_Session *session = saved_session("forked/parent");
  CHECK(session);
  pthread_t saver;
  is_done = 0;
  pthread_create(&saver, NULL, save_until_done, session);
  for (int round = 0; round < 20; round++) {
    pid_t child = fork();
    if (child == 0) {
      alarm(PATIENCE_SECONDS);
      graph = TF_NewGraph();
      _exit(!saved_session("forked/child"));
    }
    CHECK(ends_well(child));
  }
  is_done = 1;
  pthread_join(saver, NULL);
}
