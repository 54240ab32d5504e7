/* What the library takes from its process: threads, CPU time and memory. The tests' order matters. */
#include <dirent.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "support.h"

static int count_threads(void) {
  int count = 0;
  DIR *tasks = opendir("/proc/self/task");
  for (struct dirent *entry; (entry = readdir(tasks));) count += entry->d_name[0] != '.';
  closedir(tasks);
  return count;
}

TEST(one_thread_means_none_is_started) {
  CHECK(runs_a_large_product(configured_session("\x10\x01", 2))); /* intra_op_parallelism_threads: 1 */
  CHECK_EQUAL(count_threads(), 1);
}

TEST(an_idle_library_uses_no_cpu) {
  CHECK(runs_a_large_product(new_session()));
  usleep(200000);
  clock_t before = clock();
  usleep(500000);
  CHECK(clock() - before < CLOCKS_PER_SEC / 100);
}

static long peak_megabytes(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss >> 10;
}

/* A constant of `count` elements that lists none of them. */
static Message vast_constant(const char *name, TF_DataType dtype, long long count) {
  Message node = node_def(name, "Const", ""), dim = {0}, shape = {0}, tensor = {0}, value = {0};
  put_number(&dim, 1, count);
  put_message(&shape, 2, dim);
  put_number(&tensor, 1, dtype);
  put_message(&tensor, 2, shape);
  put_message(&value, 8, tensor);
  put_attr(&node, "dtype", ATTR_TYPE, dtype);
  put_attr_value(&node, "value", value);
  return node;
}

static Message vast_graph(void) {
  Message nodes = {0}, negation = node_def("init", "Neg", "vast");
  put_attr(&negation, "T", ATTR_TYPE, TF_INT32);
  put_message(&nodes, 1, vast_constant("vast", TF_INT32, 1LL << 30));
  put_message(&nodes, 1, negation);
  return nodes;
}

TEST(a_small_file_cannot_make_loading_take_gigabytes) {
  Message nodes = vast_graph(), info = {0}, names = {0}, list = {0}, collection = {0}, meta = {0}, model = {0};
  put_text(&info, 4, "serve");
  put_text(&names, 1, "init");
  put_message(&list, 1, names);
  put_text(&collection, 1, "saved_model_main_op");
  put_message(&collection, 2, list);
  put_message(&meta, 1, info);
  put_message(&meta, 2, nodes);
  put_message(&meta, 4, collection);
  put_message(&model, 2, meta);
  mkdir("vast", 0700);
  FILE *file = fopen("vast/saved_model.pb", "wb");
  fwrite(model.data, 1, model.size, file);
  fclose(file);
  CHECK(!load_model("vast", LIST(const char *, "serve"), NULL));
  CHECK_CODE(TF_RESOURCE_EXHAUSTED);
  CHECK_SAYS("may take 512 MiB");

  import_bytes(nodes.data, nodes.size);
  CHECK_OK();
  OP("Reshape", named("vast"), named("vast"));
  OP("Fill", named("init"), number(1));
  for (int i = 0; i < 4; i++) {
    TF_OperationDescription *padded = describe("AsString", NULL, OUTPUTS(OP("Fill", INT32S(200), number(1))));
    TF_SetAttrInt(padded, "width", 1 << 20);
    CHECK(finish(padded).oper);
  }
  CHECK(peak_megabytes() < 300);
}

static TF_Output long_text(size_t length) {
  char *text = calloc(1, length);
  TF_Tensor *tensor = keep(TF_AllocateTensor(TF_STRING, DIMS(1), sizeof(TF_TString)));
  TF_TString_AssignView(TF_TensorData(tensor), text, length);
  TF_Output result = constant(NULL, tensor);
  free(text);
  return result;
}

TEST(a_lack_of_memory_is_a_status) {
  TF_Output weight = variable("weight"), count = placeholder("count", TF_INT32, DIMS(1));
  TF_Output ones = OP("Fill", count, number(1)), texts = OP("Tile", long_text(1 << 20), count);
  TF_Output greedy[] = {ones, OP("Cumsum", ones, whole_number(0)), OP("Unique", ones), texts};
  int counts[] = {1 << 30, 100 << 20, 100 << 20, 1 << 12};
  TF_Session *session = new_session();
  run_target(session, assign(weight, number(7)), NO_FEED);

  long pages = 0;
  FILE *sizes = fopen("/proc/self/statm", "r");
  CHECK(fscanf(sizes, "%ld", &pages) == 1);
  fclose(sizes);
  struct rlimit usual;
  getrlimit(RLIMIT_AS, &usual);
  setrlimit(RLIMIT_AS, &(struct rlimit){(rlim_t)(pages * getpagesize() + (600L << 20)), usual.rlim_max});
  for (int i = 0; i < 4; i++) {
    CHECK(!fetch(session, greedy[i], count, tensor_of(TF_INT32, DIMS(1), &counts[i])));
    CHECK_CODE(TF_RESOURCE_EXHAUSTED);
    run_target(session, assign(weight, OP("Fill", INT32S(1 << 30), number(1))), NO_FEED);
    CHECK_CODE(TF_RESOURCE_EXHAUSTED);
    CHECK_EQUAL(fetch_float(session, read_variable(weight), NO_FEED), 7);
  }
  setrlimit(RLIMIT_AS, &usual);
}
