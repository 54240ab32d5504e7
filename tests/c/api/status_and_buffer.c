#include <errno.h>

#include "support.h"

TEST(version) { CHECK_TEXT(TF_Version(), "2.22.1"); }

TEST(a_status_holds_a_code_and_a_message) {
  CHECK_OK();
  CHECK_TEXT(TF_Message(status), "");
  TF_SetStatus(status, TF_CANCELLED, "stopped");
  CHECK_CODE(TF_CANCELLED);
  CHECK_TEXT(TF_Message(status), "stopped");
  TF_SetStatus(status, TF_OK, "ignored");
  CHECK_OK();
  CHECK_TEXT(TF_Message(status), "");
}

TEST(success_resets_a_stale_status) {
  TF_SetStatus(status, TF_INTERNAL, "stale");
  placeholder("x", TF_FLOAT, SCALAR);
  CHECK_OK();
}

TEST(errno_becomes_a_code) {
  const int cases[][2] = {
      {ENOENT, TF_NOT_FOUND},          {EACCES, TF_PERMISSION_DENIED},   {EEXIST, TF_ALREADY_EXISTS},
      {EINVAL, TF_INVALID_ARGUMENT},   {EISDIR, TF_FAILED_PRECONDITION}, {EIO, TF_UNKNOWN},
      {ENOSPC, TF_RESOURCE_EXHAUSTED}, {EAGAIN, TF_UNAVAILABLE},         {ERANGE, TF_OUT_OF_RANGE}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    TF_SetStatusFromIOError(status, cases[i][0], "some/file");
    CHECK_CODE(cases[i][1]);
    CHECK_SAYS("some/file");
  }
}

static void sum_payload(const char *key, const char *value, void *total) { *(int *)total += atoi(key) * atoi(value); }

static int payload_sum(void) {
  int total = 0;
  TF_ForEachPayload(status, sum_payload, &total);
  return total;
}

TEST(payloads_belong_to_an_error) {
  TF_SetPayload(status, "1", "5");
  CHECK_EQUAL(payload_sum(), 0);
  TF_SetStatus(status, TF_ABORTED, "");
  TF_SetPayload(status, "1", "9");
  TF_SetPayload(status, "10", "2");
  TF_SetPayload(status, "1", "3");
  CHECK_EQUAL(payload_sum(), 23);
  TF_SetStatus(status, TF_UNKNOWN, "");
  CHECK_EQUAL(payload_sum(), 0);
}

static size_t freed_length;
static void note_free(void *data, size_t length) { freed_length = data ? length : 0; }

TEST(buffers) {
  char text[] = "a\0b";
  TF_Buffer *copy = TF_NewBufferFromString(text, 3), *own = TF_NewBuffer();
  CHECK(copy->data != text && copy->length == 3 && memcmp(TF_GetBuffer(copy).data, text, 3) == 0);
  CHECK(!own->data && !own->length && !own->data_deallocator);
  *own = (TF_Buffer){text, 2, note_free};
  TF_GraphToGraphDef(graph, own, status);
  CHECK_CODE(TF_INVALID_ARGUMENT);
  TF_DeleteBuffer(copy);
  TF_DeleteBuffer(own);
  CHECK_EQUAL(freed_length, 2);
}

TEST(deleting_null_does_nothing) {
  TF_DeleteStatus(NULL);
  TF_DeleteBuffer(NULL);
  TF_DeleteTensor(NULL);
  TF_DeleteGraph(NULL);
  TF_DeleteSessionOptions(NULL);
  TF_DeleteImportGraphDefOptions(NULL);
  TF_DeleteImportGraphDefResults(NULL);
  TF_DeleteSession(NULL, status);
  CHECK_OK();
}
