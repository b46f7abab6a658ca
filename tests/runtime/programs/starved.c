/* Makes each allocation of a primitive's whole life fail in turn. Every failure must be reported as
 * `dnnl_out_of_memory`, and leave nothing allocated. */
#include <dnnl_threadpool.h>
#include <errno.h>
#include <plugdnn/plugdnn.h>
#include <stdio.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): glibc's allocator under its other names. */
void* __libc_malloc(size_t size);
void* __libc_memalign(size_t alignment, size_t size);
void __libc_free(void* block);
/* NOLINTEND(bugprone-reserved-identifier) */

static long until_failure = -1, live_blocks;

static void* counted(void* block) {
    live_blocks += block != NULL;
    return block;
}

void* malloc(size_t size) { return until_failure-- == 0 ? NULL : counted(__libc_malloc(size)); }

void* aligned_alloc(size_t alignment, size_t size) {
    return until_failure-- == 0 ? NULL : counted(__libc_memalign(alignment, size));
}

int posix_memalign(void** block, size_t alignment, size_t size) {
    return (*block = aligned_alloc(alignment, size)) ? 0 : ENOMEM;
}

void free(void* block) {
    live_blocks -= block != NULL;
    __libc_free(block);
}

static dnnl_status_t live_once(const char* text) {
    enum { most_arguments = 32 };
    dnnl_engine_t engine = NULL;
    dnnl_stream_t stream = NULL;
    dnnl_primitive_desc_t descriptor = NULL;
    dnnl_primitive_t primitive = NULL;
    const plugdnn_problem* problem = NULL;
    dnnl_exec_arg_t arguments[most_arguments] = {{0}};
    size_t count = 0;

    dnnl_status_t status = dnnl_engine_create(&engine, dnnl_cpu, 0);
    if (!status) status = dnnl_stream_create(&stream, engine, dnnl_stream_default_flags);
    if (!status) status = plugdnn_primitive_desc_create(&descriptor, engine, text, NULL);
    if (!status) status = dnnl_primitive_create(&primitive, descriptor);
    if (!status) status = dnnl_primitive_desc_query(descriptor, dnnl_query_op_d, 0, (void*)&problem);
    for (; !status && count < problem->argument_count; ++count) {
        const int id = arguments[count].arg = problem->arguments[count].id;
        const_dnnl_memory_desc_t desc = dnnl_primitive_desc_query_md(descriptor, dnnl_query_exec_arg_md, id);
        status = dnnl_memory_create(&arguments[count].memory, desc, engine, DNNL_MEMORY_ALLOCATE);
    }
    if (!status) status = dnnl_primitive_execute(primitive, stream, (int)count, arguments);

    while (count > 0) dnnl_memory_destroy(arguments[--count].memory);
    dnnl_primitive_destroy(primitive);
    dnnl_primitive_desc_destroy(descriptor);
    dnnl_stream_destroy(stream);
    dnnl_engine_destroy(engine);
    return status;
}

/* Returns whether every life ended well, and, unless `settled` is negative, with that many blocks. */
static int starve(const char* text, long settled) {
    for (long failing = 0; until_failure < 0; ++failing) {
        until_failure = failing;
        const dnnl_status_t status = live_once(text);
        if ((status == dnnl_success || status == dnnl_out_of_memory) &&
            (settled < 0 || live_blocks == settled))
            continue;
        until_failure = -1;
        printf("allocation %ld: status %d (%s), %ld blocks for %ld\n", failing, status, plugdnn_last_error(),
               live_blocks, settled);
        return 0;
    }
    until_failure = -1;
    return 1;
}

int main(int count, char** words) {
    const char* text = words[count - 1];
    dnnl_set_primitive_cache_capacity(0);
    /* The first life loads plugins and generates code, the question finds the threading runtimes that came
     * with them, and the first exception sets up state. Those stay. */
    int threads = 0;
    if (live_once(text) || dnnl_threadpool_interop_get_max_concurrency(&threads)) return 1;
    return !(starve(text, -1) && starve(text, live_blocks));
}
