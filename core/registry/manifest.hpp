// The JSON file beside a plugin. It tells the core enough to rank or rule out the plugin unopened.
#pragma once

#include <string>
#include <vector>

namespace plugdnn::core {

struct Manifest {
    std::string path;
    std::string name; // The file's own name, if the manifest is broken.
    std::string version;
    std::string layout_version; // Changes when an opaque layout does. By default, `version`.
    std::string description;
    std::string library; // An absolute path.
    std::string runtime; // Of the devices that its kernels run on. Empty for the CPU.
    int priority = 0;
    bool opt_in = false;
    std::vector<std::string> cpu_features;
    std::string fault; // Why it cannot be used, or empty.
};

// Never fails: a broken manifest comes back with its `fault`.
Manifest parse_manifest(const std::string& path, std::string_view text);

// The manifests in these folders, in order. The first to use a name hides later ones.
std::vector<Manifest> find_manifests(const std::vector<std::string>& folders);

} // namespace plugdnn::core
