/* Checkpoints and SavedModels, whole whatever happens to the process that writes them. */
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

enum { WEIGHTS = 50000, CRASHED = 77 };

/* Stands in for the C library's, so that a save can end after any of its renames. */
static int renames_left = -1;
int rename(const char *from, const char *to) {
  if (renames_left-- == 0) _exit(CRASHED);
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
  (void)info, (void)kind, (void)place;
  return remove(path);
}

static void remove_folder(const char *folder) { nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

/* y = x * mean(weights) + shift, in a new graph whose variable has the given name and value. */
static TF_Session *model(const char *variable_name, float value, float shift) {
  TF_DeleteGraph(graph);
  graph = TF_NewGraph();
  TF_Output weights = variable(variable_name), x = placeholder("x", TF_FLOAT, SCALAR);
  TF_Output product = OP("Mul", x, OP("Mean", read_variable(weights), INT32S(0)));
  finish(describe("AddV2", "y", OUTPUTS(product, number(shift))));
  TF_Session *session = new_session();
  run_target(session, assign(weights, OP("Fill", INT32S(WEIGHTS), number(value))), NO_FEED);
  return session;
}

static float answer(TF_Session *session) {
  return session ? fetch_float(session, named("y"), named("x"), float_scalar(1)) : NAN;
}

static void save_model(TF_Session *session) {
  TNR_Signature signature = {"serving_default", LIST(TNR_SignatureTensor, {"x", named("x")}),
                             LIST(TNR_SignatureTensor, {"y", named("y")})};
  TNR_SessionSaveModel(session, "saved", &(TNR_SaveOptions){.signatures = &signature, .num_signatures = 1}, status);
}

static TF_Session *reload(void) {
  TF_DeleteGraph(graph);
  graph = TF_NewGraph();
  return load_model("saved", LIST(const char *, "serve"), NULL);
}

static float loaded_answer(void) { return answer(reload()); }

static void save_checkpoint(TF_Session *session) { TNR_SessionSaveCheckpoint(session, "saved/checkpoint", status); }

static float restored_answer(void) {
  TF_Session *session = model("weights", 0, 0);
  TNR_SessionRestoreCheckpoint(session, "saved/checkpoint", status);
  return answer(session);
}

/* Ends the second of two saves at each rename in turn. The first model answers 1, and the second 2 + `shift`. */
static void survives_any_crash(void (*save)(TF_Session *), float (*read_back)(void), const char *new_name,
                               float shift) {
  int crashes = 0;
  for (int outcome = CRASHED; outcome == CRASHED; crashes += outcome == CRASHED) {
    remove_folder("saved");
    save(model("weights", 1, 0));
    TF_Session *second = model(new_name, 2, shift);
    if (fork() == 0) {
      renames_left = crashes;
      save(second);
      _exit(TF_GetCode(status));
    }
    wait(&outcome);
    outcome = WEXITSTATUS(outcome);
    float found = read_back();
    CHECK(found == 2 + shift || (found == 1 && outcome == CRASHED));
    /* What the crash left does not hinder the next save. */
    save(model("weights", 3, 0));
    CHECK_EQUAL(read_back(), 3);
  }
  CHECK(crashes >= 3);
  remove_folder("saved");
}

TEST(a_checkpoint_survives_a_crash) { survives_any_crash(save_checkpoint, restored_answer, "weights", 0); }

TEST(a_model_survives_a_crash) { survives_any_crash(save_model, loaded_answer, "weights", 10); }

TEST(a_model_with_other_variables_survives_a_crash) { survives_any_crash(save_model, loaded_answer, "other", 10); }

TEST(a_save_that_is_killed_at_any_moment_leaves_one_of_the_models) {
  save_model(model("weights", 1, 0));
  srand(1);
  for (int round = 0; round < 40; round++) {
    pid_t saver = fork();
    for (int save = 0; saver == 0; save++) save_model(save % 2 ? model("weights", 1, 0) : model("other", 2, 10));
    usleep((useconds_t)(rand() % 30000));
    kill(saver, SIGKILL);
    waitpid(saver, NULL, 0);
    float found = loaded_answer();
    CHECK(found == 1 || found == 12);
  }
  remove_folder("saved");
}

TEST(a_full_disk_leaves_the_previous_save) {
  struct rlimit usual;
  getrlimit(RLIMIT_FSIZE, &usual);
  signal(SIGXFSZ, SIG_IGN);
  TF_Session *session = model("weights", 1, 0);
  save_model(session);
  save_checkpoint(session);
  session = model("weights", 2, 10);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){WEIGHTS, usual.rlim_max});
  save_model(session);
  TF_Code model_code = TF_GetCode(status);
  save_checkpoint(session);
  setrlimit(RLIMIT_FSIZE, &usual);
  CHECK(model_code != TF_OK && TF_GetCode(status) != TF_OK);
  CHECK_EQUAL(loaded_answer(), 1);
  CHECK_EQUAL(restored_answer(), 1);
  remove_folder("saved");
}

TEST(a_model_is_saved_over_the_folder_that_it_came_from) {
  save_model(model("weights", 1, 0));
  fclose(fopen("saved/notes.txt", "w"));
  TF_Session *session = reload();
  run_target(session, assign(named("weights"), OP("Fill", INT32S(3), number(7))), NO_FEED);
  TNR_SessionSaveModel(session, "saved", NULL, status);
  CHECK_OK();
  CHECK_EQUAL(answer(session), 7);
  CHECK_EQUAL(loaded_answer(), 7);
  CHECK(access("saved/notes.txt", F_OK) == 0);
  remove_folder("saved");
}

TEST(a_checkpoint_that_does_not_fit_changes_nothing) {
  save_checkpoint(model("weights", 1, 0));
  TF_Session *session = model("weights", 5, 0);
  variable("extra");
  TNR_SessionRestoreCheckpoint(session, "saved/checkpoint", status);
  CHECK_CODE(TF_NOT_FOUND);
  CHECK_SAYS("'extra'");
  CHECK_EQUAL(answer(session), 5);
  save_checkpoint(session);
  CHECK_CODE(TF_FAILED_PRECONDITION);
  CHECK_SAYS("'extra' is uninitialized");
  remove_folder("saved");
}

TEST(a_variable_added_to_a_loaded_model_must_be_in_the_checkpoint) {
  save_model(model("weights", 1, 0));
  TF_Session *session = reload();
  save_checkpoint(session);
  variable("head");
  TNR_SessionRestoreCheckpoint(session, "saved/checkpoint", status);
  CHECK_SAYS("'head'");
  remove_folder("saved");
}

TEST(a_signature_that_could_not_run_is_refused) {
  TF_Session *session = model("weights", 1, 0);
  TNR_Signature signature = {"serving_default", NULL, 0, LIST(TNR_SignatureTensor, {"y", named("y")})};
  TNR_SessionSaveModel(session, "saved", &(TNR_SaveOptions){.signatures = &signature, .num_signatures = 1}, status);
  CHECK_SAYS("placeholder 'x'");
  TNR_SessionSaveModel(session, "saved", NULL, status);
  CHECK_SAYS("needs a signature");
  CHECK(access("saved", F_OK) != 0);
}

TEST(a_model_is_listed_and_run_by_key) {
  save_model(model("weights", 3, 1));
  TNR_ModelListing *listing = TNR_ListSavedModel("saved", status);
  CHECK(listing->num_meta_graphs == 1 && listing->meta_graphs->num_tags == 1 &&
        listing->meta_graphs->num_signatures == 1);
  const TNR_SignatureListing *signature = listing->meta_graphs->signatures;
  CHECK_TEXT(listing->meta_graphs->tags[0], "serve");
  CHECK_TEXT(signature->key, "serving_default");
  CHECK_TEXT(signature->inputs->name, "x:0");
  CHECK(signature->inputs->dtype == TF_FLOAT && signature->inputs->num_dims == 0 && signature->outputs->num_dims == -1);
  TNR_DeleteModelListing(listing);
  CHECK(TNR_ListSavedModel("saved/variables", status) == NULL);
  CHECK_CODE(TF_NOT_FOUND);

  TF_Session *session = reload();
  TF_Tensor *x = float_scalar(2), *y;
  TNR_SessionRunSignature(session, "serving_default", (const char *[]){"x"}, &x, 1, NULL, &y, 1, status);
  CHECK(y && *(float *)TF_TensorData(keep(y)) == 7);
  TNR_SessionRunSignature(session, "serving_default", (const char *[]){"input"}, &x, 1, NULL, &y, 1, status);
  CHECK_SAYS("no input 'input', only: [x]");
  TNR_SessionRunSignature(session, "serving_default", NULL, NULL, 0, (const char *[]){"y"}, &y, 1, status);
  CHECK_SAYS("no value for [x]");
  CHECK(y == NULL);
  remove_folder("saved");
}
