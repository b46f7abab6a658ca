/* What plugdnn adds to oneDNN's C API: plugins, selection, refusals, and problems as text.
 *
 * After a failure, `plugdnn_last_error` says why. A string that a call returns through a pointer
 * lasts until the same thread calls that function again, unless stated otherwise. */
#ifndef PLUGDNN_PLUGDNN_H
#define PLUGDNN_PLUGDNN_H

#include <oneapi/dnnl/dnnl.h>
#include <plugdnn/problem.h>

#ifdef __cplusplus
extern "C" {
#endif

/* plugdnn's own version. `dnnl_version` gives the version of oneDNN whose API it has. */
DNNL_API const char* plugdnn_version(void);

/* An installed plugin. The struct and its strings last as long as the process. */
typedef struct plugdnn_plugin_info {
    size_t struct_size;
    const char* name;
    const char* version;
    const char* description;
    const char* manifest_path;
    dnnl_engine_kind_t engine_kind;
    int priority;
    int opt_in;
    const char* failure; /* Why it did not load, or null. */
    size_t implementation_count;
    const char* const* implementation_names;
    const dnnl_primitive_kind_t* implementation_kinds;
    size_t device_count;
    const char* const* device_names;
    size_t first_device;          /* The index of its first device among the gpu engines. */
    const char* no_device_reason; /* Why a plugin for devices has none, or null. */
} plugdnn_plugin_info;

/* Plugins are numbered in their default order. Asking for one's information loads it. */
DNNL_API size_t plugdnn_plugin_count(void);
DNNL_API dnnl_status_t plugdnn_get_plugin_info(size_t index, const plugdnn_plugin_info** info);

/* Selects back ends for descriptors made with these attributes, in place of PLUGDNN_BACKENDS and in
 * its grammar. Null or "" returns to the variable. */
DNNL_API dnnl_status_t plugdnn_primitive_attr_set_backends(dnnl_primitive_attr_t attr, const char* backends);

/* Stands in for PLUGDNN_BACKENDS in the whole process, for descriptors made from now on. Null or "" returns
 * to the variable. */
DNNL_API dnnl_status_t plugdnn_set_backends(const char* backends);
/* The selection in force. The text lasts as long as the process. */
DNNL_API const char* plugdnn_get_backends(void);

/* `dnnl_sgemm` with A and B in bf16. oneDNN exports it without declaring it, so programs bring declarations
 * of their own, with which one in dnnl.h would clash. */
DNNL_API dnnl_status_t dnnl_gemm_bf16bf16f32(char transa, char transb, dnnl_dim_t M, dnnl_dim_t N,
                                             dnnl_dim_t K, float alpha, const uint16_t* A, dnnl_dim_t lda,
                                             const uint16_t* B, dnnl_dim_t ldb, float beta, float* C,
                                             dnnl_dim_t ldc);

/* Validates a problem given as a trace line or in short form, and returns its one canonical text.
 * Two texts are the same problem exactly when these are equal. */
DNNL_API dnnl_status_t plugdnn_canonical_problem(const char* text, const char** canonical);

/* Makes a descriptor from a problem's text. `backends` may be null. A backward pass that needs a
 * workspace gets its forward pass from the same plugin. */
DNNL_API dnnl_status_t plugdnn_primitive_desc_create(dnnl_primitive_desc_t* primitive_desc,
                                                     dnnl_engine_t engine, const char* text,
                                                     const char* backends);

/* The canonical text of the problem as it was asked, before layouts were chosen. */
DNNL_API dnnl_status_t plugdnn_primitive_desc_get_text(const_dnnl_primitive_desc_t primitive_desc,
                                                       const char** text);

/* What runs beneath an implementation that wraps another library, as the plugin names it, or else "". It
 * lasts as long as the descriptor. */
DNNL_API dnnl_status_t plugdnn_primitive_desc_get_kernel(const_dnnl_primitive_desc_t primitive_desc,
                                                         const char** kernel);

/* The forward training pass that goes with a backward pass and writes its workspace, if it has one. */
DNNL_API dnnl_status_t plugdnn_primitive_desc_create_forward(dnnl_primitive_desc_t* forward,
                                                             const_dnnl_primitive_desc_t backward);

/* Receives each candidate in rank order: `refusal` is null if it accepts, and then `seconds` is its estimate.
 */
typedef void (*plugdnn_verdict_callback)(void* context, const char* implementation, const char* refusal,
                                         double seconds);

/* Asks every candidate about a problem. These succeed even if all of them decline. */
DNNL_API dnnl_status_t plugdnn_explain(dnnl_engine_t engine, const char* text, const char* backends,
                                       plugdnn_verdict_callback callback, void* context);
DNNL_API dnnl_status_t plugdnn_primitive_desc_explain(const_dnnl_primitive_desc_t primitive_desc,
                                                      plugdnn_verdict_callback callback, void* context);

/* For a tool that must name a plugin that crashes or hangs. `enter` gets a plugin's name before it is loaded,
 * and an implementation's before it plans. It returns null, and then `leave` follows the call; or it returns
 * a reason, and the plugin fails to load or declines. Set them before any other call of the library. */
typedef const char* (*plugdnn_enter_callback)(const char* name);
typedef void (*plugdnn_leave_callback)(void);
DNNL_API void plugdnn_watch_plugins(plugdnn_enter_callback enter, plugdnn_leave_callback leave);

#ifdef __cplusplus
}
#endif

#endif
