#include "runtime/saved_programs.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <plugdnn/sdk/host.hpp>
#include <random>
#include <sstream>
#include <vector>

namespace plugdnn::opencl {
namespace {

namespace fs = std::filesystem;
using FieldHeader = std::array<size_t, 2>;

constexpr std::string_view extension = ".plugdnn-program";
constexpr uintmax_t most_bytes = 256 << 20;

fs::path cache_folder() {
    if (const char* chosen = secure_getenv("PLUGDNN_OPENCL_CACHE")) return chosen;
    if (const char* caches = secure_getenv("XDG_CACHE_HOME"); caches && *caches)
        return fs::path(caches) / "plugdnn/opencl";
    const char* home = secure_getenv("HOME");
    return home && *home ? fs::path(home) / ".cache/plugdnn/opencl" : fs::path();
}

// Removes the files that were used longest ago. The folder may hold others' files too.
void trim(const fs::path& folder) {
    std::vector<std::pair<fs::file_time_type, fs::path>> files;
    std::error_code gone;
    for (const fs::directory_entry& file : fs::directory_iterator(folder))
        if (file.path().extension() == extension) files.emplace_back(file.last_write_time(gone), file.path());
    std::ranges::sort(files, std::greater());
    uintmax_t total = 0;
    for (const auto& [time, path] : files) {
        const uintmax_t size = fs::file_size(path, gone);
        if (!gone) total += size;
        if (total > most_bytes) fs::remove(path, gone);
    }
}

} // namespace

void write_field(std::string& blob, std::string_view field) {
    const FieldHeader header{field.size(), std::hash<std::string_view>()(field)};
    blob.append(reinterpret_cast<const char*>(header.data()), sizeof header).append(field);
}

std::string read_field(std::string_view& blob) {
    FieldHeader header{};
    if (blob.size() >= sizeof header) {
        std::memcpy(header.data(), blob.data(), sizeof header);
        const std::string_view field = blob.substr(sizeof header, header[0]);
        blob.remove_prefix(sizeof header + field.size());
        if (header == FieldHeader{field.size(), std::hash<std::string_view>()(field)})
            return std::string(field);
    }
    throw Error(dnnl_invalid_arguments, "the cache blob is damaged");
}

DiskCache::DiskCache(std::string identity) : identity_(std::move(identity)), folder_(cache_folder()) {}

fs::path DiskCache::file_for(const std::string& key) const {
    return folder_ / std::to_string(std::hash<std::string>()(identity_ + key)).append(extension);
}

std::string DiskCache::find(const std::string& key) const {
    if (!is_on()) return {};
    const fs::path path = file_for(key);
    std::ostringstream contents;
    contents << std::ifstream(path, std::ios::binary).rdbuf();
    std::string_view fields = contents.view();
    try {
        if (read_field(fields) != identity_ + key) return {};
        std::error_code read_only;
        fs::last_write_time(path, fs::file_time_type::clock::now(), read_only);
        return read_field(fields);
    } catch (const Error&) {
        return {};
    }
}

// Readers see a whole file or none, since it gets its name only when it is complete.
void DiskCache::keep(const std::string& key, const std::string& binary) const {
    std::string fields;
    write_field(fields, identity_ + key);
    write_field(fields, binary);
    try {
        if (fs::create_directories(folder_)) fs::permissions(folder_, fs::perms::owner_all);
        const fs::path draft = file_for(key + std::to_string(std::random_device()()));
        std::ofstream(draft, std::ios::binary) << fields;
        fs::rename(draft, file_for(key));
        trim(folder_);
    } catch (const fs::filesystem_error& error) {
        log_message(plugdnn_log_info, std::string("a program is not kept on disk: ") + error.what());
    }
}

} // namespace plugdnn::opencl
