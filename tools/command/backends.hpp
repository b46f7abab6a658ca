// The engines that a selection of back ends runs on. A plugin for devices is judged on its own
// engine, with its data already there, and not as an offload from the CPU.
#pragma once

#include <plugdnn/plugdnn.hpp>

#include "harness/descriptors.hpp"

namespace plugdnn::command {

class Backends {
public:
    // Throws if the selection is not valid. Empty: PLUGDNN_BACKENDS.
    explicit Backends(std::string selection);

    const std::vector<dnnl::engine>& engines() const { return engines_; }

    // Whether the selection names one that did not load, or has no device.
    bool warn_of_absent_plugins() const;

    // Those that accept, in rank order: first on the CPU, and then on the device.
    std::vector<harness::Descriptor> candidates(const std::string& problem) const;

private:
    std::string selection_;
    std::vector<dnnl::engine> engines_;
};

// Throws unless the selection is valid, or, if it is empty, PLUGDNN_BACKENDS is.
void check_selection(const std::string& selection);

std::string plugin_name_of(const std::string& implementation);
// Null if it is not installed.
const plugdnn_plugin_info* find_plugin(const std::string& name);

} // namespace plugdnn::command
