#include "command/backends.hpp"

#include <algorithm>

#include "base/split.hpp"
#include "command/output.hpp"
#include "harness/isolation.hpp"

namespace plugdnn::command {

void check_selection(const std::string& selection) {
    const char* variable = secure_getenv("PLUGDNN_BACKENDS");
    const dnnl::primitive_attr attributes;
    if (plugdnn_primitive_attr_set_backends(attributes.get(),
                                            selection.empty() ? variable : selection.c_str()) != dnnl_success)
        throw std::runtime_error((selection.empty() ? "PLUGDNN_BACKENDS: " : "") +
                                 std::string(plugdnn_last_error()));
}

std::string plugin_name_of(const std::string& implementation) {
    return implementation.substr(0, implementation.find(':'));
}

const plugdnn_plugin_info* find_plugin(const std::string& name) {
    static const std::vector<plugdnn_plugin_info> installed = plugins();
    for (const plugdnn_plugin_info& plugin : installed)
        if (plugin.name == name) return &plugin;
    return nullptr;
}

Backends::Backends(std::string selection) : selection_(std::move(selection)) {
    check_selection(selection_);
    engines_.emplace_back(dnnl::engine::kind::cpu, 0);
    for (const plugdnn_plugin_info& plugin : plugins()) {
        if (plugin.device_count == 0) continue;
        const harness::Suspect suspect(plugin.name, "while opening its device");
        try {
            engines_.emplace_back(dnnl::engine::kind::gpu, plugin.first_device);
        } catch (const dnnl::error& error) { // A broken driver must not hide the other plugins.
            warn(error.what());
        }
    }
}

bool Backends::warn_of_absent_plugins() const {
    const char* variable = secure_getenv("PLUGDNN_BACKENDS");
    std::string entries = selection_.empty() && variable ? variable : selection_;
    std::erase(entries, ' ');
    for (char& letter : entries) letter = letter == ';' || letter == '=' ? ',' : char(std::tolower(letter));
    bool found = false;
    for (const plugdnn_plugin_info& plugin : plugins()) {
        const char* absence = plugin.failure ? plugin.failure : plugin.no_device_reason;
        const auto names_it = [&](std::string_view entry) {
            return entry.substr(0, entry.find(':')) == plugin.name;
        };
        if (!absence || std::ranges::none_of(core::split_list(entries, ','), names_it)) continue;
        // The library itself reports an opt-in plugin that is named and did not load.
        if (!plugin.opt_in || !plugin.failure) warn(std::string(plugin.name) + " cannot run: " + absence);
        found = true;
    }
    return found;
}

std::vector<harness::Descriptor> Backends::candidates(const std::string& problem) const {
    std::vector<harness::Descriptor> all;
    for (const dnnl::engine& engine : engines_)
        for (harness::Descriptor& candidate : harness::ranked_list(engine, problem, selection_))
            if (find_plugin(plugin_name_of(candidate.impl_info_str()))->engine_kind ==
                dnnl::convert_to_c(engine.get_kind()))
                all.push_back(std::move(candidate));
    return all;
}

} // namespace plugdnn::command
