#include "registry/plugin.hpp"

#include <cstring>

#include "base/forever.hpp"
#include "base/fork.hpp"
#include "base/printable.hpp"
#include "base/sized.hpp"
#include "base/split.hpp"
#include "platform/features.hpp"
#include "platform/location.hpp"
#include "platform/log.hpp"
#include "platform/settings.hpp"
#include "registry/shared_library.hpp"
#include "registry/watcher.hpp"

namespace plugdnn::core {
namespace {

bool all_set(auto... functions) { return (... && (functions != nullptr)); }

void check_processor(const Manifest& manifest) {
    for (const std::string& feature : manifest.cpu_features) {
        const std::optional<bool> present = has_cpu_feature(feature);
        require(present.has_value(), "its manifest asks for the unknown processor feature ", feature);
        require_support(*present, "the processor lacks ", feature);
    }
}

std::vector<std::string> plugin_folders() {
    std::vector<std::string> folders;
    for (const std::string_view folder : split_list(settings().plugin_path, ':'))
        folders.emplace_back(folder);
    if (!bundled_plugin_folder().empty()) folders.push_back(bundled_plugin_folder());
    return folders;
}

std::vector<Plugin*> discover() {
    std::vector<Plugin*> plugins;
    for (Manifest& manifest : find_manifests(plugin_folders())) {
        log_debug("found ", manifest.name, " in ", manifest.path);
        plugins.push_back(&forever<Plugin>(std::move(manifest)));
    }
    std::sort(plugins.begin(), plugins.end(), [](const Plugin* a, const Plugin* b) {
        return std::tie(b->manifest().priority, a->name()) < std::tie(a->manifest().priority, b->name());
    });
    return plugins;
}

} // namespace

Plugin& Plugin::loaded() {
    if (tried_.load(std::memory_order_acquire)) return *this;
    const std::lock_guard lock(loading_);
    if (!tried_) try_to_load();
    tried_ = true;
    return *this;
}

void Plugin::try_to_load() {
    const dnnl_status_t status = guarded([this] { load(); });
    wait_before_other_fork_handlers();
    if (status == dnnl_success)
        return log_info("loaded ", name(), " ", manifest_.version, " from ", manifest_.library);
    failure_ = last_error();
    implementations_.clear();
    devices_.reset();
    // A plugin for another processor is no fault, and one that is opt-in concerns only those who name it.
    log_at(status == dnnl_unimplemented || manifest_.opt_in ? plugdnn_log_info : plugdnn_log_warn, "plugin ",
           name(), " did not load: ", failure_);
}

void Plugin::note_that_it_is_named() {
    if (manifest_.opt_in && !failure().empty() && !reported_.exchange(true))
        log_warning("plugin ", name(), " is selected, but did not load: ", failure_);
}

void Plugin::load() {
    require(manifest_.fault.empty(), manifest_.fault);
    check_processor(manifest_);
    const WatchedCall call(name());
    if (call.refusal()) fail(dnnl_runtime_error, call.refusal());
    const auto start = reinterpret_cast<decltype(&plugdnn_plugin_start)>(
        load_symbol(manifest_.library, "plugdnn_plugin_start"));
    set_last_error("it gave no reason");
    const plugdnn_plugin* description = start(&host_services());
    require(description != nullptr, "it failed to start: ", last_error());
    adopt(copy_sized(description, "its description"));
}

void Plugin::adopt(const plugdnn_plugin& description) {
    require(description.abi_major == PLUGDNN_ABI_MAJOR, "it was built for plugin ABI ", description.abi_major,
            ", and this library has ", PLUGDNN_ABI_MAJOR);
    require(description.implementations || description.implementation_count == 0,
            "its list of implementations is null");
    for (const plugdnn_implementation* theirs :
         std::span(description.implementations, description.implementation_count)) {
        const plugdnn_implementation calls = copy_sized(theirs, "one of its implementations");
        require(all_set(calls.name, calls.plan, calls.execute),
                "an implementation lacks its name, `plan` or `execute`");
        // A name goes into comma-separated traces and into the selection grammar.
        require(
            *calls.name && !std::strpbrk(calls.name, ",;= \t\r\n*?[") && printable(calls.name) == calls.name,
            "'", calls.name, "' is not a valid implementation name");
        const std::string full_name = join(name(), ":", calls.name);
        for (const Implementation& other : implementations_)
            require(other.calls.kind != calls.kind || other.name != full_name, "it lists ", full_name,
                    " twice");
        implementations_.push_back({this, full_name, calls});
    }
    const auto has = [&](dnnl_primitive_kind_t kind) {
        return std::ranges::any_of(implementations_, [&](const auto& one) { return one.calls.kind == kind; });
    };
    // On a device, no other plugin may be there to take what its own attention declines.
    if (has(dnnl_matmul) && has(dnnl_softmax) && (!has(plugdnn_attention) || runs_on_device()))
        implementations_.push_back({this, name() + ":lowered", lowered_attention(*this), true});
    release_hardware_context_ = description.release_hardware_context;
    if (!description.devices) return;
    const plugdnn_device_api& api = devices_.emplace(copy_sized(description.devices, "its device table"));
    require(runs_on_device(), "it provides devices, but its manifest names no runtime");
    require(all_set(api.count, api.name, api.open, api.adopt, api.close, api.open_queue, api.close_queue,
                    api.finish, api.wait_for_events, api.record_event, api.allocate, api.retain, api.release,
                    api.write, api.read, api.map, api.unmap),
            "its device table lacks a function");
}

const std::vector<Plugin*>& installed_plugins() {
    static const auto& plugins = forever<std::vector<Plugin*>>(discover());
    return plugins;
}

Plugin* find_plugin(std::string_view name) {
    for (Plugin* plugin : installed_plugins())
        if (plugin->name() == name) return plugin;
    return nullptr;
}

} // namespace plugdnn::core
