/* Times TF_SessionRun from C, so that Python's own cost stays out of the figure. */
#include <stdlib.h>
#include <time.h>

typedef void (*Run)(void *, void *, void *, void *, int, void *, void **, int, void *, int, void *, void *);

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median time of a run, from batches that double until one takes a millisecond. */
double median_seconds(Run run, void (*delete_tensor)(void *), double seconds, void *session, void *options,
                      void *inputs, void *input_values, int input_count, void *outputs, void **output_values,
                      int output_count, void *targets, int target_count, void *metadata, void *status) {
  enum { MOST = 4096 };
  static double samples[MOST];
  int count = 0, batch = 1;
  for (double start = now(); count < MOST && (count < 3 || now() - start < seconds);) {
    double begin = now();
    for (int i = 0; i < batch; i++) {
      run(session, options, inputs, input_values, input_count, outputs, output_values, output_count, targets,
          target_count, metadata, status);
      for (int output = 0; output < output_count; output++) delete_tensor(output_values[output]);
    }
    double took = now() - begin;
    if (count == 0 && took < 1e-3) {
      batch *= 2;
    } else {
      samples[count++] = took / batch;
    }
  }
  qsort(samples, (size_t)count, sizeof *samples, ascending);
  return samples[count / 2];
}
