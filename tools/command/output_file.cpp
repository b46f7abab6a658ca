#include "command/output_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "base/files.hpp"
#include "command/output.hpp"

namespace plugdnn::command {
namespace {

namespace fs = std::filesystem;

constexpr size_t largest_file = size_t{256} << 20;

[[noreturn]] void refuse(const std::string& path, const std::string& cause) {
    throw std::runtime_error("cannot write " + path + ": " + cause);
}

fs::path folder_of(const std::string& path) { return fs::path(core::target_of(path)).parent_path(); }

// Two commands that write one file must not both start from its old contents. The file itself is
// replaced, so the lock is on its folder.
class FolderLock {
public:
    explicit FolderLock(const std::string& path)
        : descriptor_(open(folder_of(path).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
        if (descriptor_ < 0) refuse(path, std::strerror(errno));
        flock(descriptor_, LOCK_EX);
    }
    FolderLock(const FolderLock&) = delete;
    FolderLock& operator=(const FolderLock&) = delete;
    ~FolderLock() { close(descriptor_); }

private:
    int descriptor_;
};

bool is_open_as(int descriptor, const std::string& path) {
    struct stat opened {};
    struct stat named {};
    return fstat(descriptor, &opened) == 0 && stat(path.c_str(), &named) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

} // namespace

OutputFile::OutputFile(std::string path, const Update& check) : path_(std::move(path)) {
    // A reader that goes away, as `head` does, or a limit on file sizes must not end the work unsaved.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    if (path_.empty()) throw std::runtime_error("the name of the file to write is empty");
    if (fs::is_directory(path_) || path_.ends_with('/')) refuse(path_, "it is a folder");
    if (is_standard_output()) return;
    if (fs::exists(path_) && access(path_.c_str(), W_OK) != 0) refuse(path_, std::strerror(errno));
    if (is_stream()) return;
    if (access(folder_of(path_).c_str(), W_OK) != 0)
        refuse(path_, folder_of(path_).string() + ": " + std::strerror(errno));
    updated(check);
}

bool OutputFile::is_standard_output() const { return is_open_as(STDOUT_FILENO, path_); }

bool OutputFile::is_stream() const { return fs::is_other(path_) || is_open_as(STDERR_FILENO, path_); }

std::string OutputFile::updated(const Update& update) const {
    try {
        return update(fs::exists(path_) ? core::read_file(path_, largest_file) : "");
    } catch (const std::exception& error) {
        throw std::runtime_error(path_ + " is left untouched: " + error.what());
    }
}

void OutputFile::write(const Update& update) const {
    if (is_standard_output()) return print(update(""));
    if (is_stream()) {
        const std::string contents = update("");
        std::ofstream stream(path_, std::ios::app);
        if (!(stream << contents << std::flush)) refuse(path_, std::strerror(errno));
        return;
    }
    const FolderLock lock(path_);
    core::replace_file(path_, updated(update));
}

} // namespace plugdnn::command
