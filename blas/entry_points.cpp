// The functions that take the place of the program's BLAS when this library is preloaded.
//
// An integer's width depends on that BLAS, so Fortran's arrive as addresses of no type, and CBLAS's as whole
// registers. A call that is passed on keeps every bit of its arguments.
#include <tuple>
#include <vector>

#include "api/blas_services.hpp"
#include "referee.hpp"
#include "server.hpp"

namespace plugdnn::blas {
namespace {

// Each form's `work` and `serve` take the parameters of its CBLAS function.
struct Gemm {
    static float work(IntegerReader integer, int, auto, auto, auto m, auto n, auto k, auto...) {
        return work_of(integer(m), integer(n), integer(k));
    }

    static bool serve(const Site& site, int order, auto transa, auto transb, auto m, auto n, auto k,
                      auto alpha, const void* a, auto lda, const void* b, auto ldb, auto beta, void* c,
                      auto ldc) {
        const IntegerReader integer{site.theirs.integers};
        return blas::serve(site, GemmArguments{order, transposition(transa), transposition(transb),
                                               integer(m), integer(n), integer(k), real(alpha), a,
                                               integer(lda), b, integer(ldb), real(beta), c, integer(ldc)});
    }
};

struct Gemv {
    static float work(IntegerReader integer, int, auto, auto m, auto n, auto...) {
        return work_of(1, integer(m), integer(n));
    }

    static bool serve(const Site& site, int order, auto trans, auto m, auto n, auto alpha, const void* a,
                      auto lda, const float* x, auto incx, auto beta, float* y, auto incy) {
        const IntegerReader integer{site.theirs.integers};
        return blas::serve(site,
                           GemvArguments{order, transposition(trans), integer(m), integer(n), real(alpha), a,
                                         integer(lda), x, integer(incx), real(beta), y, integer(incy)});
    }
};

struct Batch {
    static float work(IntegerReader integer, int, auto, auto, auto m, auto n, auto k, auto, auto, auto, auto,
                      auto, auto, auto, auto, auto group_count, auto sizes) {
        return integer(group_count) != 1 ? 0 : work_of(integer(m), integer(n), integer(k), integer(sizes));
    }

    static bool serve(const Site& site, int order, auto transa, auto transb, auto m, auto n, auto k,
                      auto alpha, auto a, auto lda, auto b, auto ldb, auto beta, auto c, auto ldc,
                      auto group_count, auto sizes) {
        const IntegerReader integer{site.theirs.integers};
        if (integer(group_count) < 0) return false;
        std::vector<Group> groups;
        for (Dim group = 0, first = 0; group < integer(group_count); first += integer(sizes, group++)) {
            groups.push_back(
                {{order, transposition(transa, group), transposition(transb, group), integer(m, group),
                  integer(n, group), integer(k, group), alpha[group], nullptr, integer(lda, group), nullptr,
                  integer(ldb, group), beta[group], nullptr, integer(ldc, group)},
                 integer(sizes, group),
                 a + first,
                 b + first,
                 c + first});
        }
        return blas::serve(site, groups);
    }
};

struct Strided {
    static float work(IntegerReader integer, int, auto, auto, auto m, auto n, auto k, auto, auto, auto, auto,
                      auto, auto, auto, auto, auto, auto, auto, auto count) {
        return work_of(integer(m), integer(n), integer(k), integer(count));
    }

    static bool serve(const Site& site, int order, auto transa, auto transb, auto m, auto n, auto k,
                      auto alpha, const void* a, auto lda, auto stride_a, const void* b, auto ldb,
                      auto stride_b, auto beta, void* c, auto ldc, auto stride_c, auto count) {
        const IntegerReader integer{site.theirs.integers};
        return blas::serve(
            site,
            {order, transposition(transa), transposition(transb), integer(m), integer(n), integer(k),
             real(alpha), a, integer(lda), b, integer(ldb), real(beta), c, integer(ldc)},
            integer(count), {integer(stride_a), integer(stride_b), integer(stride_c)});
    }
};

template <Form form>
using Reader = std::tuple_element_t<size_t(form), std::tuple<Gemm, Gemv, Batch, Strided>>;

// Calls `function` with a call's arguments as CBLAS lists them.
template <Convention convention>
[[gnu::always_inline]] inline bool with_order(auto function, auto... arguments) {
    if constexpr (convention == Convention::fortran) {
        return function(column_major_order, arguments...);
    } else {
        return function(arguments...);
    }
}

// As a parameter, it would make `enter` move all the others.
thread_local const void* latest_caller = nullptr;

// The call that passes on is a jump, so Fortran's hidden lengths of strings stay where they are.
template <const Routine& entry, class... Arguments>
void serve_or_pass_on(Arguments... arguments) {
    const Site& site = Site::of(entry, latest_caller);
    if (!site.theirs.address || !(site.in_plugin || Inside::current())) {
        const Inside inside(site);
        const auto serve = [&](auto... all) { return Reader<entry.form>::serve(site, all...); };
        if (with_order<entry.convention>(serve, arguments...)) return;
    }
    reinterpret_cast<void (*)(Arguments...)>(site.theirs.address)(arguments...);
}

// A tiny call meets only these few instructions. To take a huge one for tiny, by reading half of each size,
// does no harm.
template <const Routine& entry, class... Arguments>
[[gnu::always_inline]] inline void enter(const void* caller, Arguments... arguments) {
    const auto is_small = [](auto... all) {
        return is_tiny(Reader<entry.form>::work({Integers::narrow}, all...), entry.type);
    };
    const bool passes = with_order<entry.convention>(is_small, arguments...) &&
                        !plugdnn_blas_may_be_steered.load(std::memory_order_relaxed);
    const Site* site = passes ? Site::known(entry, caller) : nullptr;
    auto* next = reinterpret_cast<void (*)(Arguments...)>(site ? site->theirs.address : nullptr);
    if (!next) [[unlikely]] {
        latest_caller = caller;
        next = serve_or_pass_on<entry, Arguments...>;
    }
    next(arguments...);
}

// The types of parameters.
namespace fortran {
using Option = const char*;
using Options = const char*;
using Integer = const void*;
using Real = const float*;
} // namespace fortran

namespace cblas {
using Option = int;
using Options = const int*;
using Integer = Dim;
using Real = float;
} // namespace cblas

} // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): these are names and lists, not expressions.
#define PARAMETERS_gemm(T)                                                                       \
    T::Option transa, T::Option transb, T::Integer m, T::Integer n, T::Integer k, T::Real alpha, \
        const void *a, T::Integer lda, const void *b, T::Integer ldb, T::Real beta, void *c, T::Integer ldc
#define ARGUMENTS_gemm transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc

#define PARAMETERS_gemv(T)                                                                     \
    T::Option trans, T::Integer m, T::Integer n, T::Real alpha, const void *a, T::Integer lda, \
        const float *x, T::Integer incx, T::Real beta, float *y, T::Integer incy
#define ARGUMENTS_gemv trans, m, n, alpha, a, lda, x, incx, beta, y, incy

#define PARAMETERS_batch(T)                                                                                \
    T::Options transa, T::Options transb, const void *m, const void *n, const void *k, const float *alpha, \
        const void *const *a, const void *lda, const void *const *b, const void *ldb, const float *beta,   \
        void *const *c, const void *ldc, T::Integer groups, const void *sizes
#define ARGUMENTS_batch ARGUMENTS_gemm, groups, sizes

#define PARAMETERS_strided(T)                                                                    \
    T::Option transa, T::Option transb, T::Integer m, T::Integer n, T::Integer k, T::Real alpha, \
        const void *a, T::Integer lda, T::Integer stride_a, const void *b, T::Integer ldb,       \
        T::Integer stride_b, T::Real beta, void *c, T::Integer ldc, T::Integer stride_c, T::Integer count
#define ARGUMENTS_strided \
    transa, transb, m, n, k, alpha, a, lda, stride_a, b, ldb, stride_b, beta, c, ldc, stride_c, count

#define LIST_fortran(order, ...) __VA_ARGS__
#define LIST_cblas(order, ...) order, __VA_ARGS__

#define ROUTINE(name, form, convention, type, integers)                                        \
    extern "C" [[gnu::visibility("default")]] void name(                                       \
        LIST_##convention(int order, PARAMETERS_##form(convention))) {                         \
        static constexpr Routine entry{#name, Form::form, Convention::convention, dnnl_##type, \
                                       Integers::integers};                                    \
        enter<entry>(__builtin_return_address(0), LIST_##convention(order, ARGUMENTS_##form)); \
    }
// NOLINTEND(bugprone-macro-parentheses)
#include "routines.def"

extern "C" [[gnu::visibility("default")]] const Routine* plugdnn_blas_meant_routine() {
    const Site* site = Inside::current();
    return site && site->theirs.address ? &site->theirs : nullptr;
}

} // namespace plugdnn::blas
