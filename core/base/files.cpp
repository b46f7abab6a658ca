#include "base/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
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

bool copy_permissions(const std::string& model, int file) {
    struct stat old {};
    if (stat(model.c_str(), &old) != 0) return true;
    // Only root may give a file away, but anyone may choose among their own groups.
    const bool keeps_group =
        fchown(file, old.st_uid, old.st_gid) == 0 || fchown(file, uid_t(-1), old.st_gid) == 0;
    return fchmod(file, old.st_mode & (keeps_group ? 07777 : 07707)) == 0;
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

std::string target_of(const std::string& path) {
    std::filesystem::path target = std::filesystem::weakly_canonical(std::filesystem::absolute(path));
    // A link to a file that is yet to be made is left as it is. One in a loop has thrown by now.
    while (std::filesystem::is_symlink(target))
        target =
            std::filesystem::weakly_canonical(target.parent_path() / std::filesystem::read_symlink(target));
    return target;
}

void replace_file(const std::string& path, std::string_view contents) {
    const std::string target = target_of(path);
    const std::string draft = std::filesystem::path(target).replace_filename(
        join(".plugdnn-", getpid(), "-", std::chrono::steady_clock::now().time_since_epoch().count()));
    const File file = open_file(draft, "wbxe");
    if (copy_permissions(target, fileno(file.get())) &&
        std::fwrite(contents.data(), 1, contents.size(), file.get()) == contents.size() &&
        std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0 &&
        std::rename(draft.c_str(), target.c_str()) == 0)
        return;
    const std::string cause = std::strerror(errno);
    unlink(draft.c_str());
    fail(dnnl_runtime_error, "cannot write ", path, ": ", cause);
}

void append_to_own_file(const std::string& path, std::string_view contents) {
    const int file =
        open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (file < 0) fail(dnnl_runtime_error, "cannot open ", path, ": ", std::strerror(errno));
    struct stat status {};
    const bool is_own = fstat(file, &status) == 0 && status.st_uid == geteuid();
    errno = ENOSPC; // A short write sets none.
    const bool is_written =
        is_own && write(file, contents.data(), contents.size()) == ssize_t(contents.size());
    const char* cause = is_own ? std::strerror(errno) : "it is another user's";
    close(file);
    if (!is_written) fail(dnnl_runtime_error, "cannot write ", path, ": ", cause);
}

} // namespace plugdnn::core
