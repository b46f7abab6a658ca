#include "platform/jitdump.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "base/error.hpp"
#include "base/files.hpp"
#include "platform/instructions.hpp"

namespace plugdnn::core {
namespace {

// The layouts are those of the jitdump specification in Linux's perf.
struct FileHeader {
    uint32_t magic = 0x4A695444, version = 1, size = sizeof(FileHeader), machine = elf_machine, padding = 0;
    uint32_t process;
    uint64_t time, in_ticks;
};

// The name and the code follow it.
struct CodeLoad {
    uint32_t kind = 0, size;
    uint64_t time;
    uint32_t process, thread;
    uint64_t mapped_at, address, code_size, index;
};

std::string_view bytes_of(const auto& record) {
    return {reinterpret_cast<const char*>(&record), sizeof record};
}

std::string make_folder_under(const std::string& parent) {
    std::error_code reported_below;
    std::filesystem::create_directories(parent, reported_below);
    std::string folder = parent + "/dnnl.XXXXXX";
    if (!mkdtemp(folder.data()))
        fail(dnnl_runtime_error, "cannot make a folder in ", parent, ": ", std::strerror(errno));
    return folder;
}

// perf finds the file by seeing it mapped as code.
void show_to_perf(const std::string& path) {
    const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    const void* page = mmap(nullptr, sizeof(FileHeader), PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
    const int error = errno;
    close(file);
    if (page == MAP_FAILED) fail(dnnl_runtime_error, "cannot map ", path, ": ", std::strerror(error));
}

} // namespace

Jitdump::Jitdump(const std::string& folder, bool in_ticks)
    : process_(getpid()),
      in_ticks_(in_ticks),
      path_(join(make_folder_under(folder + "/.debug/jit"), "/jit-", process_, ".dump")) {
    append_to_own_file(
        path_, bytes_of(FileHeader{.process = uint32_t(process_), .time = now(), .in_ticks = in_ticks}));
    show_to_perf(path_);
}

void Jitdump::add(const std::string& name, std::string_view code) {
    const std::string rest = join(std::string_view(name.c_str(), name.size() + 1), code);
    const auto address = reinterpret_cast<uint64_t>(code.data());
    const CodeLoad load{.size = uint32_t(sizeof load + rest.size()),
                        .time = now(),
                        .process = uint32_t(process_),
                        .thread = uint32_t(gettid()),
                        .mapped_at = address,
                        .address = address,
                        .code_size = code.size(),
                        .index = functions_++};
    append_to_own_file(path_, join(bytes_of(load), rest));
}

uint64_t Jitdump::now() const {
    return in_ticks_ ? ticks()
                     : std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

} // namespace plugdnn::core
