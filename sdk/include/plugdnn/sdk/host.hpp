// The plugin's link to the core: its services, and how a C++ failure crosses the C boundary.
#pragma once

#include <plugdnn/plugin.h>

#include <new>
#include <stdexcept>
#include <string>

namespace plugdnn {

namespace detail {
inline const plugdnn_host* host_table = nullptr;
}

// Valid from the moment the plugin starts.
inline const plugdnn_host& host() { return *detail::host_table; }

inline void log_message(plugdnn_log_level level, const std::string& message) {
    host().log(level, message.c_str());
}

// Gives generated code a name in `perf`. A core of ABI 1.0 has no such service.
inline void announce_code(const std::string& name, const void* code, size_t size) {
    if (detail::host_table && host().abi_minor >= 1) host().announce_code(name.c_str(), code, size);
}

// A failure with the status that the application will see.
class Error : public std::runtime_error {
public:
    Error(dnnl_status_t status, const std::string& reason) : std::runtime_error(reason), status_(status) {}
    dnnl_status_t status() const { return status_; }

private:
    dnnl_status_t status_;
};

// Runs `body`, and turns whatever it throws into a status and a reason.
template <class Body>
dnnl_status_t catching(Body&& body, void (*set_reason)(const char*) = host().set_reason) noexcept {
    try {
        if constexpr (std::is_void_v<decltype(body())>) {
            body();
            return dnnl_success;
        } else {
            return body();
        }
    } catch (const Error& error) {
        set_reason(error.what());
        return error.status();
    } catch (const std::bad_alloc&) {
        set_reason("out of memory");
        return dnnl_out_of_memory;
    } catch (const std::exception& error) {
        set_reason(error.what());
    } catch (...) {
        set_reason("unknown exception");
    }
    return dnnl_runtime_error;
}

} // namespace plugdnn
