/* A program with its own OpenMP threads. Prints the thread count that the library follows, the number
 * of threads in the process, and the count of right products: outside and inside a parallel region. */
#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <dirent.h>
#include <dnnl.h>
#include <dnnl_threadpool.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

void omp_set_num_threads(int threads);

enum { size = 192, threads = 3 };
static float ones[size * size], products[threads][size * size];

static int multiplies_right(float* product) {
    dnnl_sgemm('N', 'N', size, size, size, 1, ones, size, ones, size, 0, product, size);
    for (int index = 0; index < size * size; ++index)
        if (product[index] != size) return 0;
    return 1;
}

static int process_threads(void) {
    int count = 0;
    DIR* tasks = opendir("/proc/self/task");
    for (const struct dirent* task = readdir(tasks); task; task = readdir(tasks))
        count += task->d_name[0] != '.';
    closedir(tasks);
    return count;
}

int main(void) {
    for (int index = 0; index < size * size; ++index) ones[index] = 1;
    omp_set_num_threads(threads);
    int followed = 0;
    dnnl_threadpool_interop_get_max_concurrency(&followed);
    int right = multiplies_right(products[0]);
#pragma omp parallel for reduction(+ : right)
    for (int thread = 0; thread < threads; ++thread) right += multiplies_right(products[thread]);

    /* OpenMP's own threads do not survive a fork. */
    int status = 1;
    if (fork() == 0) _exit(!multiplies_right(products[0]));
    wait(&status);
    printf("%d %d %d\n", followed, process_threads(), right + (status == 0));
    return 0;
}
