// Serves the calls of one site through plugdnn, or says that they are for the program's own BLAS.
#pragma once

#include "arguments.hpp"
#include "site.hpp"

namespace plugdnn::blas {

// One group of a batched call: products of one shape, whose matrices are listed.
struct Group {
    GemmArguments shape;
    Dim size;
    const void* const* a;
    const void* const* b;
    void* const* c;
};

// These return false, and have touched nothing, if the call is to be passed on.
bool serve(const Site& site, const GemmArguments& gemm, Dim batch = 1,
           const std::array<Dim, 3>& strides = {});
bool serve(const Site& site, const GemvArguments& gemv);
bool serve(const Site& site, std::span<const Group> groups);

// While it lives, this thread's BLAS calls come from the program's BLAS itself, or from a plugin. They go
// straight to the library.
class Inside {
public:
    explicit Inside(const Site& site) : outer_(current_) { current_ = &site; }
    Inside(const Inside&) = delete;
    Inside& operator=(const Inside&) = delete;
    ~Inside() { current_ = outer_; }

    static const Site* current() { return current_; }

private:
    static inline thread_local const Site* current_ = nullptr;
    const Site* outer_;
};

} // namespace plugdnn::blas
