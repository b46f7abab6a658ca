// Generated code, as the loop nests see it: describe a tile, get a function, call it with one struct.
//
//     Code<ScaleArguments> code(isa, ScaleTile{.type = dnnl_bf16}, generate_scale);
//     code({.src = src, .dst = dst, .count = count});
//
// The generator is a plain function of the description, so the description is all that can shape the code,
// and is its key in a bounded cache that all threads share. Describe the tile, never the problem: sizes and
// strides belong in the arguments, so that a new shape generates nothing. Code lives as long as a Code or
// the cache holds it, and its pages are never writable and executable at once.
#pragma once

#include <memory>
#include <source_location>
#include <string_view>
#include <type_traits>

#include "machine/isa.hpp"

namespace plugdnn::jit {

// A borrowed callable that emits code: a generator, or the body of a loop or a branch.
class Body {
public:
    template <class Callable>
    Body(const Callable& callable)
        : callable_(&callable), call_([](const void* self) { (*static_cast<const Callable*>(self))(); }) {}
    void operator()() const { call_(callable_); }

private:
    const void* callable_;
    void (*call_)(const void*);
};

// The entry point of the code that `generator` makes of `description`; `body` emits it if it is not cached.
// Throws std::bad_alloc without memory, and std::system_error where the system forbids generated code.
// Profilers know the code by the file that asked for it.
std::shared_ptr<const void> find_or_generate(Isa isa, const void* generator, std::string_view description,
                                             Body body,
                                             std::source_location origin = std::source_location::current());

// A member of a call that its initializer cannot leave out. `unused` says that the code will not read it.
inline constexpr struct Unused {
} unused;
template <class Value>
struct Needed {
    Needed(Value given) : value(given) {}
    Needed(Unused /*unused*/) : value{} {}
    Value value;
};

template <class Arguments>
class Code {
public:
    Code() = default;

    template <class Description>
    Code(Isa isa, const Description& description, void (*generator)(const Description&),
         std::source_location origin = std::source_location::current()) {
        static_assert(std::is_trivially_copyable_v<Description>, "a description is compared byte by byte");
        // GCC before 14.2 clears the wrong bytes of a struct with a long array, unless it is in a union.
        union {
            Description description;
        } key{description};
#if __has_builtin(__builtin_clear_padding)
        __builtin_clear_padding(&key);
#endif
        entry_ = find_or_generate(
            isa, reinterpret_cast<const void*>(generator), {reinterpret_cast<const char*>(&key), sizeof key},
            [&] { generator(description); }, origin);
    }

    void operator()(const Arguments& arguments) const { function()(&arguments); }
    auto function() const {
        return reinterpret_cast<void (*)(const Arguments*)>(const_cast<void*>(entry_.get()));
    }
    explicit operator bool() const { return entry_ != nullptr; }

private:
    std::shared_ptr<const void> entry_;
};

} // namespace plugdnn::jit
