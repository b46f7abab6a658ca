// What programs compute from constant inputs, such as packed weights. It is computed at the first execution,
// since only then are the inputs' addresses known.
//
// A constant is named by its recipe: the problems that made it, from inputs at which addresses. So programs
// for other sizes, and other graphs with the same store, find it again. It lives while one of them uses it.
#pragma once

#include <memory>
#include <unordered_map>

#include "base/fork.hpp"
#include "graph/program/program.hpp"

namespace plugdnn::core::graph {

// The constants of one program for one set of inputs.
struct Constants {
    std::vector<std::shared_ptr<void>> owners;
    std::vector<void*> buffers; // Null for those that are not kept.
};

class Store {
public:
    // What the application's own store holds is not held to the capacity.
    explicit Store(bool is_limited) : is_limited_(is_limited) {}
    bool is_limited() const { return is_limited_; }

    // Whether programs for this engine should have constants at all.
    bool keeps_constants(const Engine& engine) const;

    // The layout in which the weights with this key were first packed, at whatever size.
    Desc first_layout(const std::string& key, const Desc& proposed);

    // `constant_ports` are those of the inputs that are constant.
    std::shared_ptr<const Constants> constants_for(const Program& program, Stream& stream,
                                                   void* const* inputs,
                                                   std::span<const size_t> constant_ports);

private:
    std::shared_ptr<Constants> compute(const Program& program, Stream& stream, void* const* inputs);

    const bool is_limited_;
    Mutex mutex_;
    std::unordered_map<uint64_t, std::weak_ptr<void>> by_recipe_;
    size_t recipes_after_sweep_ = 0;
    std::unordered_map<std::string, Desc> layouts_;
};

// Drops what is kept for a program that is about to be destroyed.
void forget_constants(const Program& program);

// In megabytes. Setting it drops what that kind of engine has kept.
size_t constant_capacity(dnnl_engine_kind_t kind);
void set_constant_capacity(dnnl_engine_kind_t kind, size_t megabytes);
inline constexpr size_t unlimited_megabytes = SIZE_MAX >> 20;

} // namespace plugdnn::core::graph
