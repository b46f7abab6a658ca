// Tells `plugdnn_watch_plugins` when a plugin is loaded or asked to plan.
#pragma once

#include <plugdnn/plugdnn.h>

#include <string>

namespace plugdnn::core {

class WatchedCall {
public:
    static inline plugdnn_enter_callback enter = nullptr;
    static inline plugdnn_leave_callback leave = nullptr;

    explicit WatchedCall(const std::string& name) : refusal_(enter ? enter(name.c_str()) : nullptr) {}
    WatchedCall(const WatchedCall&) = delete;
    WatchedCall& operator=(const WatchedCall&) = delete;
    ~WatchedCall() {
        if (leave && !refusal_) leave();
    }

    // Why the call must not be made, or null.
    const char* refusal() const { return refusal_; }

private:
    const char* refusal_;
};

} // namespace plugdnn::core
