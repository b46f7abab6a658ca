// Failures inside the core are exceptions. `guarded` turns them into a status at the C boundary.
#pragma once

#include <concepts>
#include <plugdnn/sdk/host.hpp>
#include <plugdnn/sdk/tensor.hpp>
#include <string>
#include <string_view>

namespace plugdnn::core {

inline void append_text(std::string& text, std::string_view part) { text += part; }
void append_text(std::string& text, Shape shape); // As "2x3x4".
void append_text(std::string& text, double number);
void append_text(std::string& text, std::integral auto number) { text += std::to_string(number); }

// Joins strings, numbers and shapes.
std::string join(const auto&... parts) {
    std::string text;
    (append_text(text, parts), ...);
    return text;
}

[[noreturn, gnu::cold, gnu::noinline]] void fail(dnnl_status_t status, const auto&... reason) {
    throw Error(status, join(reason...));
}

// The caller's mistake.
void require(bool condition, const auto&... reason) {
    if (!condition) [[unlikely]]
        fail(dnnl_invalid_arguments, reason...);
}

// A valid request that the library does not serve.
void require_support(bool condition, const auto&... reason) {
    if (!condition) [[unlikely]]
        fail(dnnl_unimplemented, reason...);
}

// What a pointer from the application points to.
template <class Object>
Object& non_null(Object* pointer, const char* name) {
    require(pointer != nullptr, name, " is null");
    return *pointer;
}

// This thread's last failure, from the core or from a plugin. It is kept `printable`.
void set_last_error(const char* reason) noexcept;
const char* last_error() noexcept;

// Throws the reason that a plugin gave for a failed call.
inline void check(dnnl_status_t status, std::string_view who) {
    if (status != dnnl_success) [[unlikely]]
        fail(status, who, ": ", last_error());
}

// The body of every C function that returns a status.
template <class Body>
dnnl_status_t guarded(Body&& body) noexcept {
    return catching(body, set_last_error);
}

} // namespace plugdnn::core
