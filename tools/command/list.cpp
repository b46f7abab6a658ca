// `plugdnn list`: the installed plugins and their devices.
#include <oneapi/dnnl/dnnl_debug.h>

#include <set>

#include "base/printable.hpp"
#include "command/commands.hpp"
#include "command/json_reports.hpp"
#include "command/output.hpp"
#include "harness/isolation.hpp"

namespace plugdnn::command {
namespace {

std::string status_of(const plugdnn_plugin_info& plugin) {
    if (plugin.failure) return std::string("not loaded: ") + plugin.failure;
    if (plugin.no_device_reason) return std::string("no device: ") + plugin.no_device_reason;
    const std::set kinds(plugin.implementation_kinds,
                         plugin.implementation_kinds + plugin.implementation_count);
    return count_text(plugin.implementation_count, "implementation") + " of " +
           count_text(kinds.size(), "primitive") + (plugin.opt_in ? ", opt-in" : "");
}

std::string table_of(const std::vector<plugdnn_plugin_info>& installed) {
    if (installed.empty())
        return "No plugins are installed. They are looked for in PLUGDNN_PLUGIN_PATH, and in the folder "
               "plugdnn beside the library.\n";
    Table table({"plugin", "version", ">priority", "engine", "status"});
    std::string devices = std::string("cpu 0: ") + dnnl_cpu_isa2str(dnnl_get_effective_cpu_isa()) + "\n";
    for (const plugdnn_plugin_info& plugin : installed) {
        table.add({plugin.name, plugin.version, std::to_string(plugin.priority),
                   dnnl_engine_kind2str(plugin.engine_kind), status_of(plugin)});
        for (size_t device = 0; device < plugin.device_count; ++device)
            devices += formatted("gpu %zu: ", plugin.first_device + device) +
                       core::printable(plugin.device_names[device]) + " (" + plugin.name + ")\n";
    }
    return table.text() + "\n" + devices;
}

} // namespace

int list(const Options& options) {
    const auto describe = [&](const harness::Send& send) {
        send({options.json ? json_of(plugins()) : table_of(plugins())});
    };
    const harness::Findings findings = harness::Isolation(options.timeout, warn).run_one(describe);
    for (const harness::Message& text : findings.messages) print(text[0]);
    return fine;
}

} // namespace plugdnn::command
