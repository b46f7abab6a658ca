/* The plugin ABI: plain C, with one exported function, `plugdnn_plugin_start`.
 *
 * The core asks an implementation to *plan* a problem, *prepares* the plan once when a primitive is
 * made from it, and *executes* it any number of times. Every function may be called from several
 * threads at once, and no exception may leave one.
 *
 * A struct that starts with `struct_size` grows at its end in minor versions. Each side reads only
 * the fields that the other's size covers, and takes the rest as zero. */
#ifndef PLUGDNN_PLUGIN_H
#define PLUGDNN_PLUGIN_H

#include <plugdnn/problem.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PLUGDNN_ABI_MAJOR 1
#define PLUGDNN_ABI_MINOR 1

/* An open device. The handles are its runtime's own, so any plugin for that runtime can use them.
 * For "opencl": cl_device_id, cl_context, and elsewhere cl_command_queue, cl_mem and cl_event. */
typedef struct plugdnn_device {
    void* device;
    void* context;
    void* state; /* Private to the plugin that opened it. */
} plugdnn_device;

/* A question to an implementation, and room for its answer. The answer's fields start as zero. */
typedef struct plugdnn_plan {
    size_t struct_size;

    /* Stays valid as long as the plan's state. To accept, overwrite each tensor whose format is
     * `dnnl_format_kind_any` with a layout of the same shape and type. Change no other tensor. */
    const plugdnn_problem* problem;
    const plugdnn_device* device; /* Null on the CPU. */
    int32_t threads;              /* The most workers that an execution will have. */
    int32_t wants_reason;         /* Whether anyone will read why a problem was declined. */

    void* state;         /* Passed to the implementation's other functions. */
    size_t scratch_size; /* Bytes of temporary memory that an execution needs. */
    double seconds;      /* The estimated time of one execution, or 0. */
    /* Forward training: what the backward pass needs kept, or null. Only this plugin is asked for that
     * backward pass. The core copies the tensor, and adds DNNL_ARG_WORKSPACE as the last argument. */
    const plugdnn_tensor* workspace;
    int32_t workspace_format;
    dnnl_alg_kind_t algorithm; /* What `dnnl_convolution_auto` became. Zero is direct. */
    int32_t zeroes_padding;    /* Unless set, the core zeroes the padding of outputs after each call. */

    /* Since 1.1. A wrapper names what runs beneath it, or leaves this null. The core copies the text. */
    const char* kernel;
} plugdnn_plan;

typedef struct plugdnn_execution {
    size_t struct_size;
    /* One per argument of the problem, in its order: the first element's address, or a device buffer.
     * An output may be the same buffer as an input of the same layout, where oneDNN allows it. */
    void* const* data;
    const size_t* offsets; /* On a device, where in its buffer each tensor starts, in bytes. */
    void* scratch;         /* Aligned to 64 bytes, or a device buffer. Its contents are undefined. */
    void* queue;           /* On a device: enqueue the work here, in order, and return. */
    void* pool;            /* The core's own. */
    int32_t threads;       /* The plan's. */
} plugdnn_execution;

typedef void (*plugdnn_write_bytes)(void* sink, const void* bytes, size_t size);

/* One call of a `plugdnn_brgemm` without attributes. `c` is null unless the problem adds C. */
typedef struct plugdnn_brgemm_call {
    const void *a, *b, *c;
    void* d;
    const int64_t* offsets;
} plugdnn_brgemm_call;
typedef void (*plugdnn_brgemm_function)(const plugdnn_brgemm_call* call);

typedef struct plugdnn_implementation {
    size_t struct_size;
    const char* name; /* "kernel" or "kernel:detail". The core puts the plugin's name in front. */
    dnnl_primitive_kind_t kind;
    uint32_t features; /* The plugdnn_feature_... values that it understands. */
    void* context;     /* Passed to `plan`. */

    /* Accepts the problem, or declines it with `dnnl_unimplemented` after the host's `set_reason`. */
    dnnl_status_t (*plan)(void* context, plugdnn_plan* plan);
    /* Optional: the costly set-up, such as generating code. `blob` is null, or what `save` once wrote. */
    dnnl_status_t (*prepare)(void* state, const void* blob, size_t blob_size);
    dnnl_status_t (*execute)(const void* state, const plugdnn_execution* execution);
    void (*destroy)(void* state); /* Optional. */
    /* Optional: writes what would let `prepare` skip its work in another process. */
    dnnl_status_t (*save)(const void* state, plugdnn_write_bytes write, void* sink);
    /* Optional: for a prepared `plugdnn_brgemm` without attributes, a function that the core may call instead
     * of `execute`, until `destroy`; or null. */
    plugdnn_brgemm_function (*brgemm_function)(const void* state);
} plugdnn_implementation;

/* What a plugin provides to be an engine. A function that fails calls the host's `set_reason`. */
typedef struct plugdnn_device_api {
    size_t struct_size;
    size_t (*count)(void); /* When zero, `set_reason` says why. */
    const char* (*name)(size_t index);
    dnnl_status_t (*open)(size_t index, plugdnn_device* device);
    /* Opens the application's own device and context, which are already in `device`. */
    dnnl_status_t (*adopt)(plugdnn_device* device);
    void (*close)(const plugdnn_device* device);

    /* Makes an in-order queue, or retains the application's own if `*queue` is not null. */
    dnnl_status_t (*open_queue)(const plugdnn_device* device, void** queue);
    void (*close_queue)(void* queue);
    dnnl_status_t (*finish)(void* queue);
    dnnl_status_t (*wait_for_events)(void* queue, size_t count, void* const* events);
    dnnl_status_t (*record_event)(void* queue, void** event);

    dnnl_status_t (*allocate)(const plugdnn_device* device, size_t size, void** buffer);
    dnnl_status_t (*retain)(void* buffer, size_t* size); /* Shares the application's buffer. */
    void (*release)(void* buffer);                       /* Work already enqueued keeps it alive. */
    /* These four return when they are done. */
    dnnl_status_t (*write)(void* queue, void* buffer, size_t offset, size_t size, const void* from);
    dnnl_status_t (*read)(void* queue, void* buffer, size_t offset, size_t size, void* to);
    dnnl_status_t (*map)(void* queue, void* buffer, size_t size, void** mapped);
    dnnl_status_t (*unmap)(void* queue, void* buffer, void* mapped);

    /* Optional: the device's compiled programs, and a key that tells which devices can load them. */
    dnnl_status_t (*identify)(void* native_device, plugdnn_write_bytes write, void* sink);
    dnnl_status_t (*save)(const plugdnn_device* device, plugdnn_write_bytes write, void* sink);
    dnnl_status_t (*load)(const plugdnn_device* device, const void* blob, size_t blob_size);

    /* Optional, since 1.1: as `write` and `read`, but they only enqueue the copy. */
    dnnl_status_t (*enqueue_write)(void* queue, void* buffer, size_t offset, size_t size, const void* from);
    dnnl_status_t (*enqueue_read)(void* queue, void* buffer, size_t offset, size_t size, void* to);

    /* Optional, since 1.1, for runtimes whose applications hold pointers to device memory. Kernels still get
     * buffers. Both give a buffer to release, and the pointer to its first byte; or they leave both null, if
     * the device has no pointers or `handle` is none. A new allocation lasts as long as its buffer. */
    dnnl_status_t (*allocate_pointer)(const plugdnn_device* device, size_t size, void** buffer, void** base);
    dnnl_status_t (*find_pointer)(const plugdnn_device* device, void* handle, void** buffer, void** base);
    void (*release_event)(void* event); /* Optional, since 1.1. */
} plugdnn_device_api;

typedef enum {
    plugdnn_log_debug = 1,
    plugdnn_log_info,
    plugdnn_log_warn,
    plugdnn_log_error
} plugdnn_log_level;

/* A primitive that a plugin runs as a step of its own. */
typedef struct plugdnn_nested plugdnn_nested;

/* The core's services. The table lasts as long as the process. */
typedef struct plugdnn_host {
    size_t struct_size;
    int32_t abi_major, abi_minor;
    dnnl_cpu_isa_t max_isa; /* The instruction sets that the processor has and the user allows. */

    void (*log)(plugdnn_log_level level, const char* message);
    /* Says why the call now in progress on this thread fails or declines. The text is copied. */
    void (*set_reason)(const char* reason);

    /* Calls `task` once for each worker number below `workers`, at most the execution's threads, and
     * returns when all are done. They may run one after another, so none may wait for another that
     * has not started. Worker 0 is the caller, and a number tends to stay on one core. */
    void (*parallel)(const plugdnn_execution* execution, int32_t workers,
                     void (*task)(void* context, int32_t worker), void* context);

    /* Plans a problem as a step of `parent`, on its device, with `backends` in the grammar of
     * PLUGDNN_BACKENDS. The core chooses the `any` layouts of `problem` in place. The problem lists
     * its arguments by ascending id. Since 1.1 it may have post-ops, scales and zero points. */
    dnnl_status_t (*plan_nested)(const plugdnn_plan* parent, const plugdnn_problem* problem,
                                 const char* backends, plugdnn_nested** nested, size_t* scratch_size);
    /* `execution` is the parent's, with the step's data, offsets and scratch memory. */
    dnnl_status_t (*execute_nested)(plugdnn_nested* nested, const plugdnn_execution* execution);
    void (*destroy_nested)(plugdnn_nested* nested);

    /* Since 1.1. Names a function that the plugin has just generated, for users who profile or dump code. */
    void (*announce_code)(const char* name, const void* code, size_t size);
} plugdnn_host;

typedef struct plugdnn_plugin {
    size_t struct_size;
    int32_t abi_major, abi_minor;
    size_t implementation_count;
    const plugdnn_implementation* const* implementations; /* Best first. */
    const plugdnn_device_api* devices;                    /* Null unless the plugin provides an engine. */

    /* Since 1.1. Optional: frees the processor state that ukernels have left on the calling thread. */
    void (*release_hardware_context)(void);
} plugdnn_plugin;

/* Called once. Returns a description that lasts as long as the process, or null after `set_reason`. */
__attribute__((visibility("default"))) const plugdnn_plugin* plugdnn_plugin_start(const plugdnn_host* host);

#ifdef __cplusplus
}
#endif

#endif
