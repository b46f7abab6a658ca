// What plugdnn adds to oneDNN's C++ API: plugins, selection, refusals, and problems as text.
// Failures are `dnnl::error`.
#pragma once

#include <plugdnn/plugdnn.h>

#include <oneapi/dnnl/dnnl.hpp>
#include <string>
#include <vector>

namespace plugdnn {

// One candidate's answer to a problem.
struct Verdict {
    std::string implementation;
    bool accepts;
    std::string refusal; // Why not.
    double seconds;      // Its estimate, or 0.
};

namespace detail {

inline void collect_verdict(void* verdicts, const char* implementation, const char* refusal, double seconds) {
    static_cast<std::vector<Verdict>*>(verdicts)->push_back(
        {implementation, !refusal, refusal ? refusal : "", seconds});
}

} // namespace detail

// Every installed plugin, loaded, in the default order.
inline std::vector<plugdnn_plugin_info> plugins() {
    std::vector<plugdnn_plugin_info> all;
    for (size_t index = 0; index < plugdnn_plugin_count(); ++index) {
        const plugdnn_plugin_info* info = nullptr;
        dnnl::error::wrap_c_api(plugdnn_get_plugin_info(index, &info), "cannot read a plugin's information");
        all.push_back(*info);
    }
    return all;
}

// Selects back ends for the descriptors made with `attr`, in the grammar of PLUGDNN_BACKENDS.
inline void set_backends(dnnl::primitive_attr& attr, const std::string& backends) {
    dnnl::error::wrap_c_api(plugdnn_primitive_attr_set_backends(attr.get(), backends.c_str()),
                            "cannot select back ends");
}

// The same for the whole process. An empty text returns to the variable.
inline void set_backends(const std::string& backends) {
    dnnl::error::wrap_c_api(plugdnn_set_backends(backends.c_str()), "cannot select back ends");
}

// Two texts are the same problem exactly when their canonical texts are equal.
inline std::string canonical_problem(const std::string& text) {
    const char* canonical = nullptr;
    dnnl::error::wrap_c_api(plugdnn_canonical_problem(text.c_str(), &canonical), "cannot read the problem");
    return canonical;
}

// A descriptor for a trace line or a problem in short form. Empty `backends`: PLUGDNN_BACKENDS.
inline dnnl::primitive_desc from_text(const dnnl::engine& engine, const std::string& text,
                                      const std::string& backends = {}) {
    dnnl_primitive_desc_t made = nullptr;
    dnnl::error::wrap_c_api(
        plugdnn_primitive_desc_create(&made, engine.get(), text.c_str(), backends.c_str()),
        "cannot describe the problem");
    return dnnl::primitive_desc(made);
}

inline std::string to_text(const dnnl::primitive_desc_base& desc) {
    const char* text = nullptr;
    dnnl::error::wrap_c_api(plugdnn_primitive_desc_get_text(desc.get(), &text), "cannot print the problem");
    return text;
}

// What runs beneath an implementation that wraps another library, or else "".
inline std::string kernel_of(const dnnl::primitive_desc_base& desc) {
    const char* kernel = nullptr;
    dnnl::error::wrap_c_api(plugdnn_primitive_desc_get_kernel(desc.get(), &kernel), "cannot name the kernel");
    return kernel;
}

// Every candidate's answer, in rank order.
inline std::vector<Verdict> explain(const dnnl::engine& engine, const std::string& text,
                                    const std::string& backends = {}) {
    std::vector<Verdict> verdicts;
    dnnl::error::wrap_c_api(
        plugdnn_explain(engine.get(), text.c_str(), backends.c_str(), detail::collect_verdict, &verdicts),
        "cannot explain the problem");
    return verdicts;
}

inline std::vector<Verdict> explain(const dnnl::primitive_desc_base& desc) {
    std::vector<Verdict> verdicts;
    dnnl::error::wrap_c_api(plugdnn_primitive_desc_explain(desc.get(), detail::collect_verdict, &verdicts),
                            "cannot explain the problem");
    return verdicts;
}

} // namespace plugdnn
