// Built programs outside the process: in an engine's cache blob, and in the cache on disk.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace plugdnn::opencl {

// Both are lists of fields, each behind its length and hash. Drivers trust their binaries, so a damaged one
// must not reach them.
void write_field(std::string& blob, std::string_view field);
std::string read_field(std::string_view& blob);

// One file for each program. Any number of processes may share the folder. It only saves time, so none of its
// failures is an error.
class DiskCache {
public:
    // `identity` tells apart the devices, drivers and kernel sources that cannot share binaries.
    explicit DiskCache(std::string identity);

    bool is_on() const { return !folder_.empty(); }
    // Empty if there is none, or if the file is damaged.
    std::string find(const std::string& key) const;
    void keep(const std::string& key, const std::string& binary) const;

private:
    std::filesystem::path file_for(const std::string& key) const;

    std::string identity_;
    std::filesystem::path folder_;
};

} // namespace plugdnn::opencl
