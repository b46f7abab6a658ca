#include "platform/profilers.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <optional>

#include "base/files.hpp"
#include "base/forever.hpp"
#include "base/fork.hpp"
#include "base/printable.hpp"
#include "platform/jitdump.hpp"
#include "platform/log.hpp"
#include "platform/settings.hpp"

namespace plugdnn::core {
namespace {

std::string in_hex(uintptr_t number) {
    char digits[2 * sizeof number];
    return {digits, std::to_chars(digits, std::end(digits), number, 16).ptr};
}

// `perf` looks for it in /tmp alone. Other runtimes in the process append to it too.
void add_to_perf_map(const std::string& name, std::string_view code) {
    append_to_own_file(
        join("/tmp/perf-", getpid(), ".map"),
        join(in_hex(reinterpret_cast<uintptr_t>(code.data())), " ", in_hex(code.size()), " ", name, "\n"));
}

class Profilers {
public:
    void announce(const std::string& name, std::string_view code) {
        if (dumps) dumps = succeeds([&] { dump(name, code); });
        if (flags & DNNL_JIT_PROFILE_LINUX_PERFMAP && !succeeds([&] { add_to_perf_map(name, code); }))
            flags &= ~DNNL_JIT_PROFILE_LINUX_PERFMAP;
        if (flags & DNNL_JIT_PROFILE_LINUX_JITDUMP && !succeeds([&] { jitdump().add(name, code); }))
            flags &= ~DNNL_JIT_PROFILE_LINUX_JITDUMP;
    }

    Mutex mutex;
    bool dumps = onednn_number("JIT_DUMP", 0) != 0;
    unsigned flags = onednn_number("JIT_PROFILE", 0);
    std::string jitdump_folder;

private:
    static bool succeeds(const auto& write) {
        try {
            write();
            return true;
        } catch (const Error& error) {
            log_warning("generated code goes unrecorded: ", error.what());
            return false;
        }
    }

    void dump(std::string name, std::string_view code) {
        std::ranges::replace_if(
            name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
        replace_file(join("dnnl_dump_", name, ".", dumped_++, ".bin"), code);
    }

    Jitdump& jitdump() {
        if (jitdump_ && jitdump_->process() == getpid()) return *jitdump_;
        std::string folder = jitdump_folder;
        for (const char* variable : {"JITDUMPDIR", "HOME"})
            if (folder.empty()) folder = environment(variable);
        return jitdump_.emplace(folder, (flags & DNNL_JIT_PROFILE_LINUX_JITDUMP_USE_TSC) != 0);
    }

    int dumped_ = 0;
    std::optional<Jitdump> jitdump_;
};

Profilers& profilers() {
    static auto& instance = forever<Profilers>();
    return instance;
}

} // namespace

void set_code_dumping(bool is_on) {
    const std::lock_guard lock(profilers().mutex);
    profilers().dumps = is_on;
}

void set_code_profiling(unsigned flags) {
    constexpr unsigned known =
        DNNL_JIT_PROFILE_VTUNE | DNNL_JIT_PROFILE_LINUX_PERF | DNNL_JIT_PROFILE_LINUX_JITDUMP_USE_TSC;
    require((flags & ~known) == 0, "the profiling flags ", flags, " are not valid");
    const std::lock_guard lock(profilers().mutex);
    profilers().flags = flags;
}

void set_jitdump_folder(const char* folder) {
    const std::lock_guard lock(profilers().mutex);
    profilers().jitdump_folder = folder ? folder : "";
}

void announce_code(const char* name, const void* code, size_t size) noexcept {
    guarded([&] {
        const std::lock_guard lock(profilers().mutex);
        profilers().announce(printable(name), {static_cast<const char*>(code), size});
    });
}

} // namespace plugdnn::core
