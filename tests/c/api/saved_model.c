#include "support.h"

#define MODELS ROOT "/tests/models/"
#define SERVE LIST(const char *, "serve")

TEST(a_keras_model_predicts_and_hands_back_its_meta_graph) {
  TF_Buffer *meta_graph = TF_NewBuffer();
  TF_Session *session = load_model(ROOT "/bindings/c/samples/xor_model", SERVE, meta_graph);
  CHECK_OK();
  CHECK(holds_text(meta_graph, "serving_default_bits:0"));
  TF_Output bits = named("serve_bits"), answer = named("StatefulPartitionedCall");
  CHECK_TEXT(shape_of(bits), "?,2");
  CHECK_TEXT(shape_of(answer), "?,1");
  float *got = TF_TensorData(
      keep(fetch(session, answer, bits, tensor_of(TF_FLOAT, DIMS(4, 2), (float[]){0, 0, 1, 0, 0, 1, 1, 1}))));
  CHECK(got[0] < 0.01 && got[1] > 0.99 && got[2] > 0.99 && got[3] < 0.01);
  TF_DeleteBuffer(meta_graph);
}

TEST(one_signature_sees_what_another_writes) {
  TF_Session *session = load_model(MODELS "counter", SERVE, NULL);
  TF_Output add = named("StatefulPartitionedCall"), scale = named("StatefulPartitionedCall_1");
  TF_Tensor *x = tensor_of(TF_FLOAT, DIMS(1, 2), (float[]){1, 10});
  for (int steps = 0; steps < 6; steps++) {
    CHECK(fetch_float(session, scale, named("scale_x"), x) == 32 + 11 * steps);
    CHECK(fetch_float(session, add, named("add_step"), float_scalar(1)) == 2 + steps);
  }
  CHECK(!fetch(new_session(), scale, named("scale_x"), x));
  CHECK_CODE(TF_FAILED_PRECONDITION);
}

TEST(a_text_model_has_tags_assets_tables_and_partitions) {
  TF_Session *session = load_model(MODELS "vocabulary", LIST(const char *, "gpu", "train"), NULL);
  CHECK_OK();
  TF_Tensor *word = keep(TF_AllocateTensor(TF_STRING, SCALAR, sizeof(TF_TString)));
  TF_StringInit(TF_TensorData(word));
  TF_StringCopy(TF_TensorData(word), "two", 3);
  CHECK(fetch_float(session, named("score"), named("word"), word) == 10);
}

TEST(a_wrong_folder_or_tag_is_not_found) {
  CHECK(!load_model(MODELS "absent", SERVE, NULL));
  CHECK_CODE(TF_NOT_FOUND);
  CHECK(!load_model(MODELS "vocabulary", LIST(const char *, "train"), NULL));
  CHECK_CODE(TF_NOT_FOUND);
  CHECK_EQUAL(count_operations(), 0);
}

TEST(the_graph_must_be_empty) {
  placeholder("x", TF_FLOAT, SCALAR);
  CHECK(!load_model(MODELS "counter", SERVE, NULL));
  CHECK_CODE(TF_INVALID_ARGUMENT);
}
