/* Paths are UTF-8 on every platform. */
#include "support.h"

#define FOLDER "mod\xc3\xa8le \xe6\xa8\xa1\xe5\x9e\x8b [\xf0\x9f\x99\x82]"

TEST(a_model_is_saved_to_and_loaded_from_a_path_that_is_not_ascii) {
  TF_Output weight = variable("weight");
  finish(describe("Neg", "y", OUTPUTS(read_variable(weight))));
  TF_Session *session = new_session();
  TNR_Signature signature = {"serving_default", NULL, 0, LIST(TNR_SignatureTensor, {"y", named("y")})};
  for (int value = 1; value <= 2; value++) {
    run_target(session, assign(weight, number((float)value)), NO_FEED);
    TNR_SessionSaveModel(session, FOLDER, &(TNR_SaveOptions){.signatures = &signature, .num_signatures = 1}, status);
    CHECK_OK();
  }
  TF_DeleteGraph(graph);
  graph = TF_NewGraph();
  session = load_model(FOLDER, LIST(const char *, "serve"), NULL);
  CHECK_OK();
  CHECK_EQUAL(fetch_float(session, named("y"), NO_FEED), -2);
#ifdef _WIN32
  FILE *file = _wfopen(L"mod\u00e8le \u6a21\u578b [\U0001f642]/saved_model.pb", L"rb");
#else
  FILE *file = fopen(FOLDER "/saved_model.pb", "rb");
#endif
  CHECK(file && fclose(file) == 0);
}
