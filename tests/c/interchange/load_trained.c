/* Loads the networks that train_networks.c saved, and expects the answers that they gave there. */
#include "support.h"

static void gives_its_example_answers(const char *folder) {
  TF_Session *session = load_model(folder, LIST(const char *, "serve"), NULL);
  CHECK_OK();
  if (!session) return;
  TF_Tensor *x = keep(fetch(session, named("example_x"), NO_FEED));
  TF_Tensor *wanted = keep(fetch(session, named("example_logits"), NO_FEED));
  TF_Tensor *got = keep(fetch(session, named("logits"), named("x"), x));
  CHECK_EQUAL(TF_TensorElementCount(got), 256 * 4);
  int wrong = 0;
  for (int i = 0; i < 256 * 4; i++)
    wrong += !(fabsf(((float *)TF_TensorData(got))[i] - ((float *)TF_TensorData(wanted))[i]) < 1e-4f);
  CHECK_EQUAL(wrong, 0);
}

TEST(the_convolutional_classifier) { gives_its_example_answers(TRAINED "/convolutional"); }

TEST(the_recurrent_network) { gives_its_example_answers(TRAINED "/recurrent"); }
