#include "search.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

namespace plugdnn::onednn {
namespace {

namespace fs = std::filesystem;

// LD_LIBRARY_PATH, the program's own paths and the system's folders.
std::vector<fs::path> loader_folders() {
    void* program = dlopen(nullptr, RTLD_LAZY);
    Dl_serinfo size{};
    if (dlinfo(program, RTLD_DI_SERINFOSIZE, &size) != 0) return {};
    std::vector<Dl_serinfo> buffer(size.dls_size / sizeof size + 1, size);
    if (dlinfo(program, RTLD_DI_SERINFO, buffer.data()) != 0) return {};
    std::vector<fs::path> folders;
    for (const Dl_serpath* entry = buffer[0].dls_serpath; folders.size() < size.dls_cnt; ++entry)
        folders.emplace_back(entry->dls_name);
    return folders;
}

} // namespace

// The loader cannot be asked by name, since under `plugdnn run` it would answer with plugdnn's alias.
std::vector<std::string> candidate_files() {
    if (const char* named = secure_getenv("PLUGDNN_ONEDNN"); named && *named) return {named};
    std::vector<fs::path> folders;
    for (const char* variable : {"DNNLROOT", "VIRTUAL_ENV", "CONDA_PREFIX"})
        if (const char* prefix = secure_getenv(variable)) folders.push_back(fs::path(prefix) / "lib");
    for (const fs::path& folder : loader_folders()) folders.push_back(folder);
    folders.emplace_back("/usr/local/lib");

    std::vector<std::string> files;
    for (const fs::path& folder : folders) {
        std::error_code absent;
        const fs::path file = fs::canonical(folder / "libdnnl.so.3", absent);
        if (!absent && folder.is_absolute() && !folder.string().ends_with("/plugdnn/dnnl"))
            files.push_back(file);
    }
    return files;
}

} // namespace plugdnn::onednn
