// The real oneDNN, in a link namespace of its own.
//
// It exports the same names as plugdnn, so each function is looked up in it by name. The declarations
// are plugdnn's, which has the same binary interface. The namespace also gives it its own C++ and
// OpenMP runtimes, whichever the application uses.
#pragma once

#include <oneapi/dnnl/dnnl.h>

#include <memory>

#define ONEDNN(function)                                                                   \
    [] {                                                                                   \
        static const auto found =                                                          \
            reinterpret_cast<decltype(&(function))>(::plugdnn::onednn::symbol(#function)); \
        return found;                                                                      \
    }()

namespace plugdnn::onednn {

void* find_symbol(const char* name); // Null if there is none.
void* symbol(const char* name);
dnnl_engine_t engine();

// Makes this thread fit to call the library, which may then use so many threads.
void enter(int threads);

// Throws a `plugdnn::Error` that says what oneDNN would not do, unless the status is success.
void check(dnnl_status_t status, const char* action);

struct Destroy {
    void operator()(dnnl_memory_desc_t handle) const { ONEDNN(dnnl_memory_desc_destroy)(handle); }
    void operator()(dnnl_memory_t handle) const { ONEDNN(dnnl_memory_destroy)(handle); }
    void operator()(dnnl_post_ops_t handle) const { ONEDNN(dnnl_post_ops_destroy)(handle); }
    void operator()(dnnl_primitive_attr_t handle) const { ONEDNN(dnnl_primitive_attr_destroy)(handle); }
    void operator()(dnnl_primitive_desc_t handle) const { ONEDNN(dnnl_primitive_desc_destroy)(handle); }
    void operator()(dnnl_primitive_t handle) const { ONEDNN(dnnl_primitive_destroy)(handle); }
    void operator()(dnnl_stream_t handle) const { ONEDNN(dnnl_stream_destroy)(handle); }
};

template <class Object>
using Owned = std::unique_ptr<Object, Destroy>;

// Calls a function whose first parameter receives a new object.
template <class Object, class... Parameters, class... Arguments>
Owned<Object> create(const char* action, dnnl_status_t (*function)(Object**, Parameters...),
                     const Arguments&... arguments) {
    Object* made = nullptr;
    check(function(&made, arguments...), action);
    return Owned<Object>(made);
}

} // namespace plugdnn::onednn
