// An installed plugin. It is opened the first time that something needs it, and never closed.
#pragma once

#include <plugdnn/plugin.h>

#include <atomic>
#include <optional>
#include <span>

#include "base/fork.hpp"
#include "registry/manifest.hpp"

namespace plugdnn::core {

class Plugin;

struct Implementation {
    Plugin* plugin;
    std::string name; // With the plugin's name in front.
    plugdnn_implementation calls;
    bool is_lowering = false; // The core's own, made of the plugin's other primitives.
};

class Plugin {
public:
    explicit Plugin(Manifest manifest) : manifest_(std::move(manifest)) {}

    const Manifest& manifest() const { return manifest_; }
    const std::string& name() const { return manifest_.name; }
    bool runs_on_device() const { return !manifest_.runtime.empty(); }

    // These load it. One that fails to load has no implementations and no devices.
    std::span<const Implementation> implementations() { return loaded().implementations_; }
    const std::optional<plugdnn_device_api>& devices() { return loaded().devices_; }
    const std::string& failure() { return loaded().failure_; }
    // A selection asks for it. If it is opt-in and does not load, this tells the user, once.
    void note_that_it_is_named();

    // Does nothing if the plugin has not been loaded.
    void release_hardware_context() const {
        if (tried_ && release_hardware_context_) release_hardware_context_();
    }

private:
    Plugin& loaded();
    void try_to_load();
    void load();
    void adopt(const plugdnn_plugin& description);

    Manifest manifest_;
    Mutex loading_;
    std::atomic<bool> tried_ = false;
    std::atomic<bool> reported_ = false;
    std::vector<Implementation> implementations_;
    std::optional<plugdnn_device_api> devices_;
    void (*release_hardware_context_)() = nullptr;
    std::string failure_;
};

// Every installed plugin, by priority and then by name.
const std::vector<Plugin*>& installed_plugins();
Plugin* find_plugin(std::string_view name);

// The table that plugins start with.
const plugdnn_host& host_services();
// Attention as steps that run on this plugin.
plugdnn_implementation lowered_attention(Plugin& plugin);

} // namespace plugdnn::core
