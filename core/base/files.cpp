#include "base/files.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>

#include "base/error.hpp"

namespace plugdnn::core {
namespace {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

File open_file(const std::string& path, const char* mode) {
    File file(std::fopen(path.c_str(), mode), std::fclose);
    if (!file) fail(dnnl_invalid_arguments, "cannot open ", path, ": ", std::strerror(errno));
    return file;
}

} // namespace

std::string read_file(const std::string& path, size_t limit) {
    std::error_code error;
    const auto size = std::filesystem::file_size(path, error);
    require(!error, "cannot read ", path, ": ", error.message());
    require(size <= limit, path, " is larger than ", limit, " bytes");
    std::string contents(size, '\0');
    contents.resize(std::fread(contents.data(), 1, size, open_file(path, "rbe").get()));
    return contents;
}

void replace_file(const std::string& path, std::string_view contents) {
    const std::string target = std::filesystem::weakly_canonical(path); // Keeps a link a link.
    const std::string draft = join(target, ".", getpid(), ".tmp");
    const File file = open_file(draft, "wbe");
    if (std::fwrite(contents.data(), 1, contents.size(), file.get()) == contents.size() &&
        std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0 &&
        std::rename(draft.c_str(), target.c_str()) == 0)
        return;
    const std::string cause = std::strerror(errno);
    unlink(draft.c_str());
    fail(dnnl_runtime_error, "cannot write ", path, ": ", cause);
}

} // namespace plugdnn::core
