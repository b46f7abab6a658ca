#include "platform/location.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "base/forever.hpp"

namespace plugdnn::core {

const std::string& bundled_plugin_folder() {
    static const std::string& folder = []() -> const std::string& {
        Dl_info library{};
        dladdr(reinterpret_cast<void*>(&bundled_plugin_folder), &library);
        std::error_code ignored; // A library that was deleted meanwhile has no plugins beside it.
        const auto file = std::filesystem::canonical(library.dli_fname, ignored);
        return forever<std::string>(file.empty() ? "" : (file.parent_path() / "plugdnn").string());
    }();
    return folder;
}

namespace {

// The library may have been loaded by a relative path, which a later `chdir` would spoil.
[[gnu::constructor]] void locate_at_load() { bundled_plugin_folder(); }

} // namespace
} // namespace plugdnn::core
