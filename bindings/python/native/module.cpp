// plugdnn._native: the library's calls for Python. `_native.pyi` describes them.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <oneapi/dnnl/dnnl_debug.h>
#include <plugdnn/plugdnn.hpp>

#include "partition.hpp"

namespace nb = nanobind;
using namespace nb::literals;

namespace plugdnn::python {
namespace {

nb::object text_or_none(const char* text) { return text ? nb::object(nb::str(text)) : nb::none(); }

nb::dict describe(const plugdnn_plugin_info& plugin) {
    nb::list implementations;
    for (size_t index = 0; index < plugin.implementation_count; ++index)
        implementations.append(nb::make_tuple(dnnl_prim_kind2str(plugin.implementation_kinds[index]),
                                              plugin.implementation_names[index]));
    nb::list devices;
    for (size_t index = 0; index < plugin.device_count; ++index) devices.append(plugin.device_names[index]);

    nb::dict fields;
    fields["name"] = plugin.name;
    fields["version"] = plugin.version;
    fields["description"] = plugin.description;
    fields["manifest"] = nb::steal(PyUnicode_DecodeFSDefault(plugin.manifest_path));
    fields["engine"] = dnnl_engine_kind2str(plugin.engine_kind);
    fields["priority"] = plugin.priority;
    fields["opt_in"] = plugin.opt_in != 0;
    fields["failure"] = text_or_none(plugin.failure);
    fields["implementations"] = nb::tuple(implementations);
    fields["devices"] = nb::tuple(devices);
    return fields;
}

nb::list list_plugins() {
    nb::list all;
    for (const plugdnn_plugin_info& plugin : plugins()) all.append(describe(plugin));
    return all;
}

nb::list explain_problem(const std::string& problem, const std::string& backends, bool on_gpu) {
    const dnnl::engine engine(on_gpu ? dnnl::engine::kind::gpu : dnnl::engine::kind::cpu, 0);
    nb::list verdicts;
    for (const Verdict& verdict : explain(engine, problem, backends))
        verdicts.append(nb::make_tuple(verdict.implementation,
                                       text_or_none(verdict.accepts ? nullptr : verdict.refusal.c_str()),
                                       verdict.seconds));
    return verdicts;
}

void select_backends(const std::string& backends) {
    dnnl::error::wrap_c_api(plugdnn_set_backends(backends.c_str()), "cannot select back ends");
}

} // namespace
} // namespace plugdnn::python

NB_MODULE(_native, module) {
    using namespace plugdnn::python;
    nb::set_leak_warnings(false); // PyTorch keeps compiled graphs beyond the interpreter's end.
    const nb::exception<dnnl::error> error(module, "Error", PyExc_RuntimeError);
    module.def("version", plugdnn_version);
    module.def("plugins", list_plugins);
    module.def("explain", explain_problem, "problem"_a, "backends"_a, "on_gpu"_a);
    module.def("get_backends", plugdnn_get_backends);
    module.def("set_backends", select_backends, "backends"_a);
    bind_partition(module);
}
