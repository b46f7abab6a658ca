// What the C++ API is made of: errors, shared ownership of C objects, and calls into the C API.
//
// Every wrapper goes through detail::call, which converts each C++ argument to the type that the C function
// declares. That is why a wrapper is one line.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include "oneapi/dnnl/dnnl.h"

#ifdef __cpp_exceptions
#define DNNL_THROW_ERROR(status, text) throw ::dnnl::error(status, text)
#else
#define DNNL_THROW_ERROR(status, text) (std::fputs(::dnnl::error(status, text).what(), stderr), std::abort())
#endif

namespace dnnl {

struct error : std::exception {
    dnnl_status_t status;
    const char* message = nullptr;

    error(dnnl_status_t code, const char* text) : status(code), text_(std::make_shared<std::string>(text)) {
        message = text_->c_str();
    }
    const char* what() const noexcept override { return message; }

    // Throws unless a C call succeeded, adding the library's account of the cause to `context`.
    static void wrap_c_api(dnnl_status_t code, const char* context) {
        if (code != dnnl_success) raise(code, context);
    }

private:
    [[noreturn, gnu::cold]] static void raise(dnnl_status_t code, const char* context) {
        DNNL_THROW_ERROR(code, std::string(context).append(": ").append(plugdnn_last_error()).c_str());
    }

    std::shared_ptr<const std::string> text_; // shared, so that copying an error cannot throw
};

namespace detail {

inline void require(bool condition, const char* complaint) {
    if (!condition) DNNL_THROW_ERROR(dnnl_invalid_arguments, complaint);
}

template <auto destroy>
struct destroyed_by {
    static constexpr auto destructor = destroy;
};

} // namespace detail

template <typename Container>
void validate_container_size(const Container& values, const char* complaint, int min_size = 1,
                             int max_size = -1) {
    const auto size = static_cast<std::ptrdiff_t>(values.size());
    detail::require(size >= min_size && (max_size < 0 || size <= max_size), complaint);
}

template <typename T>
struct handle_traits {};

#define DNNL_HANDLE(name) \
    template <>           \
    struct handle_traits<name##_t> : detail::destroyed_by<name##_destroy> {}

DNNL_HANDLE(dnnl_engine);
DNNL_HANDLE(dnnl_stream);
DNNL_HANDLE(dnnl_memory_desc);
DNNL_HANDLE(dnnl_memory);
DNNL_HANDLE(dnnl_post_ops);
DNNL_HANDLE(dnnl_primitive_attr);
DNNL_HANDLE(dnnl_primitive_desc);
DNNL_HANDLE(dnnl_primitive);

#undef DNNL_HANDLE

// A C object that its copies share and the last one destroys. A weak handle only refers to it.
template <typename T, typename traits = handle_traits<T>>
struct handle {
    handle() = default;
    explicit handle(T object, bool weak = false) { reset(object, weak); }

    void reset(T object, bool weak = false) {
        object_ = weak || !object ? pointer(pointer(), object) : pointer(object, traits::destructor);
    }
    T get(bool allow_empty = false) const {
        detail::require(allow_empty || object_, "the object is empty");
        return object_.get();
    }

    explicit operator T() const { return get(true); }
    explicit operator bool() const { return get(true) != nullptr; }
    bool operator==(const handle& other) const { return object_ == other.object_; }
    bool operator!=(const handle& other) const { return object_ != other.object_; }

private:
    using pointer = std::shared_ptr<std::remove_pointer_t<T>>;
    pointer object_;
};

namespace detail {

template <typename T, typename traits>
T unwrap(const handle<T, traits>& object) {
    return object.get(true);
}

template <typename T>
const T* unwrap(const std::vector<T>& values) {
    return values.empty() ? nullptr : values.data();
}

// `value` as the C parameter type P. A C++ enum has the size and the values of its C twin.
template <typename P, typename T>
P to_c(const T& value) {
    if constexpr (std::is_class_v<T>)
        return unwrap(value);
    else if constexpr (std::is_pointer_v<T> && std::is_enum_v<std::remove_pointer_t<T>>)
        return reinterpret_cast<P>(value);
    else
        return static_cast<P>(value);
}

template <typename R, typename... P, typename... T>
R call(R (*function)(P...), const T&... arguments) {
    return function(to_c<P>(arguments)...);
}

// A call that throws when it fails.
template <typename... P, typename... T>
void check(const char* context, dnnl_status_t (*function)(P...), const T&... arguments) {
    error::wrap_c_api(call(function, arguments...), context);
}

// A call that gives its result through the last parameter.
template <typename... P, typename... T>
auto fetch(const char* context, dnnl_status_t (*function)(P...), const T&... arguments) {
    std::remove_pointer_t<std::tuple_element_t<sizeof...(T), std::tuple<P...>>> result{};
    check(context, function, arguments..., &result);
    return result;
}

// A call that makes an object and gives it through the first parameter. It is null if that may fail and does.
template <typename Object, typename... P, typename... T>
Object create_or_null(bool allow_empty, const char* context, dnnl_status_t (*function)(Object*, P...),
                      const T&... arguments) {
    Object result = nullptr;
    const dnnl_status_t status = call(function, &result, arguments...);
    if (!allow_empty) error::wrap_c_api(status, context);
    return status == dnnl_success ? result : nullptr;
}

template <typename Function, typename... T>
auto create(const char* context, Function function, const T&... arguments) {
    return create_or_null(false, context, function, arguments...);
}

// A call whose last two parameters are a size and a buffer, and which gives the size when the buffer is null.
template <typename Function, typename Subject>
std::vector<uint8_t> fetch_bytes(const char* context, Function function, const Subject& subject) {
    size_t size = 0;
    check(context, function, subject, &size, nullptr);
    std::vector<uint8_t> bytes(size);
    check(context, function, subject, &size, bytes.data());
    return bytes;
}

} // namespace detail
} // namespace dnnl

namespace oneapi {
namespace dnnl = ::dnnl;
}
