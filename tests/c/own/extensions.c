/* The TNR_ calls. */
#include "support.h"
#include "tenrill.h"

TEST(own_version) { CHECK(strchr(TNR_Version(), '.') && strcmp(TNR_Version(), TF_Version()) != 0); }

TEST(op_summary) {
  TF_Buffer *summary = TNR_OpSummary("Assign", status);
  CHECK_TEXT(summary->data,
             "Op<name=Assign; signature=ref:Ref(T), value:T -> output_ref:Ref(T); attr=T:type; "
             "attr=validate_shape:bool,default=true; attr=use_locking:bool,default=true; "
             "allows_uninitialized_input=true>");
  CHECK_EQUAL(summary->length, strlen(summary->data));
  TF_DeleteBuffer(summary);
  CHECK(!TNR_OpSummary("Asign", status));
  CHECK_CODE(TF_NOT_FOUND);
}

TEST(signatures) {
  TF_Session *session = load_model(ROOT "/tests/models/counter", LIST(const char *, "serve"), NULL);
  CHECK_TEXT(TNR_SessionSignatureKey(session, 0), "add");
  CHECK_TEXT(TNR_SessionSignatureKey(session, 1), "scale");
  CHECK(!TNR_SessionSignatureKey(session, 2) && !TNR_SessionSignatureKey(new_session(), 0));
  TNR_SignatureTensor input, output;
  CHECK_EQUAL(TNR_SessionSignatureInputs(session, "scale", &input, 1, status), 1);
  CHECK_EQUAL(TNR_SessionSignatureOutputs(session, "scale", &output, 1, status), 1);
  CHECK_TEXT(input.key, "x");
  CHECK(fetch_float(session, output.output, input.output, tensor_of(TF_FLOAT, DIMS(1, 2), (float[]){1, 0})) == 2);
  CHECK_EQUAL(TNR_SessionSignatureInputs(session, "predict", NULL, 0, status), -1);
  CHECK_SAYS("add, scale");
}
