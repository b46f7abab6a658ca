// The file from which `perf inject --jit` learns generated code: its name, its bytes, and when it appeared.
// So `perf annotate` can show instructions, and code that takes another's address is told apart from it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

namespace plugdnn::core {

class Jitdump {
public:
    // Makes FOLDER/.debug/jit/dnnl.XXXXXX/jit-PID.dump. Its times are the processor's ticks, or else
    // monotonic.
    Jitdump(const std::string& folder, bool in_ticks);

    pid_t process() const { return process_; }
    void add(const std::string& name, std::string_view code);

private:
    uint64_t now() const;

    pid_t process_;
    bool in_ticks_;
    std::string path_;
    uint64_t functions_ = 0;
};

} // namespace plugdnn::core
