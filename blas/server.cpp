#include "server.hpp"

#include <cstdlib>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "api/blas_services.hpp"
#include "referee.hpp"
#include "shared_object.hpp"

namespace plugdnn::blas {
namespace {

bool must_serve(const Site& site) { return !site.theirs.address || plugdnn_blas_is_steered(); }

// The program's BLAS reports a bad argument in its own way. Returns false if there is one to do that.
bool report(const Site& site, int mistake) {
    if (site.theirs.address) return false;
    const char* name = site.entry->form == Form::gemv ? "SGEMV " : "SGEMM ";
    const Dim place = site.entry->convention == Convention::fortran ? mistake - 1 : mistake;
    if (const auto xerbla =
            SharedObject::defining("xerbla_").find<void(const char*, const Dim*, size_t)>("xerbla_")) {
        xerbla(name, &place, std::strlen(name));
    } else {
        const std::string text = site.entry->name + (": argument " + std::to_string(place)) + " is not valid";
        plugdnn_blas_log(plugdnn_log_error, text.c_str());
    }
    return true;
}

// BLAS has no way to fail, so the program's own steps in. The library has logged why.
void multiply(const Site& site, const GemmCall& call, core::BlasThreads threads) {
    if (plugdnn_blas_multiply(call, threads)) return;
    if (!site.theirs.address) std::abort();
    site.theirs.run(call);
}

// Whether a tensor can describe the batch: its matrices follow each other, or their rows take turns.
bool is_tensor(const GemmCall::Matrix& matrix, Dim rows, Dim columns, Dim batch) {
    if (matrix.transposed) std::swap(rows, columns);
    const Dim stride = matrix.batch_stride;
    return stride >= (rows - 1) * matrix.leading + columns ||
           (stride >= columns && matrix.leading >= (batch - 1) * stride + columns);
}

bool is_one_problem(const GemmCall& call) {
    if (call.batch == 1) return true;
    const bool has_a = is_tensor(call.a, call.m, call.k, call.batch);
    const bool has_b = is_tensor(call.b, call.k, call.n, call.batch);
    return is_tensor(call.c, call.m, call.n, call.batch) &&
           (has_a ? has_b || call.b.batch_stride == 0 : has_b && call.a.batch_stride == 0);
}

bool changes_nothing(const GemmCall& call) {
    return call.batch == 0 || call.m == 0 || call.n == 0 ||
           (call.beta == 1 && (call.alpha == 0 || call.k == 0));
}

void serve_always(const Site& site, const GemmCall& call) {
    if (changes_nothing(call)) return;
    if (is_one_problem(call)) return multiply(site, call, site.crew.available());
    for (Dim index = 0; index < call.batch; ++index) serve_always(site, call.element(index));
}

bool serve_if_faster(const Site& site, const GemmCall& call) {
    if (is_tiny(work_of(call), call.a.type) || !is_one_problem(call)) return false;
    // A few microseconds of work are not worth sharing, nor even asking about threads.
    constexpr float least_shared_work = 1 << 19;
    const auto threads = work_of(call) < least_shared_work ? core::BlasThreads() : site.crew.available();
    if (!is_ours(site.theirs, call, threads)) return false;
    multiply(site, call, threads);
    return true;
}

// A vector with any increment. With a negative one, its first element comes last in memory.
template <class Element>
struct Vector {
    Element* data;
    Dim size, increment;

    Element& operator[](Dim index) const {
        return data[(increment > 0 ? index : index + 1 - size) * increment];
    }

    std::vector<float> dense(bool is_read) const {
        std::vector<float> values(size);
        for (Dim index = 0; is_read && index < size; ++index) values[index] = (*this)[index];
        return values;
    }
};

void serve_through_copies(const Site& site, const GemvArguments& gemv, GemmCall call) {
    const Vector<float> y{gemv.y, call.n, gemv.incy};
    const std::vector<float> dense_x = Vector<const float>{gemv.x, call.k, gemv.incx}.dense(call.alpha != 0);
    std::vector<float> dense_y = y.dense(call.beta != 0);
    call.a.data = dense_x.data();
    call.c.data = dense_y.data();
    serve_always(site, call);
    for (Dim index = 0; index < y.size; ++index) y[index] = dense_y[index];
}

// In elements, if the matrices are evenly spaced.
std::optional<Dim> stride_of(const void* const* matrices, Dim count) {
    const auto offset = [&](Dim index) {
        return Dim(reinterpret_cast<uintptr_t>(matrices[index]) - reinterpret_cast<uintptr_t>(matrices[0]));
    };
    constexpr Dim element = sizeof(float);
    const Dim stride = count > 1 ? offset(1) / element : 0;
    for (Dim index = 1; index < count; ++index)
        if (offset(index) != index * stride * element) return std::nullopt;
    return stride;
}

GemmCall products_of(const Group& group, Dim first, Dim count, const std::array<Dim, 3>& strides) {
    GemmArguments gemm = group.shape;
    gemm.a = group.a[first];
    gemm.b = group.b[first];
    gemm.c = group.c[first];
    return gemm.call(dnnl_f32, count, strides);
}

std::optional<GemmCall> as_strided(const Group& group) {
    const auto a = stride_of(group.a, group.size), b = stride_of(group.b, group.size),
               c = stride_of(group.c, group.size);
    if (group.size == 0 || !a || !b || !c) return std::nullopt;
    return products_of(group, 0, group.size, {*a, *b, *c});
}

} // namespace

bool serve(const Site& site, const GemmArguments& gemm, Dim batch, const std::array<Dim, 3>& strides) {
    constexpr int place_of_batch = 18;
    if (const int mistake = gemm.mistake(); mistake || batch < 0)
        return report(site, mistake ? mistake : place_of_batch);
    const GemmCall call = gemm.call(site.entry->type, batch, strides);
    if (!must_serve(site)) return serve_if_faster(site, call);
    serve_always(site, call);
    return true;
}

bool serve(const Site& site, const GemvArguments& gemv) {
    if (const int mistake = gemv.mistake()) return report(site, mistake);
    const GemmCall call = gemv.call();
    const bool is_dense = gemv.incx == 1 && gemv.incy == 1;
    if (!must_serve(site)) return is_dense && serve_if_faster(site, call);
    // Unlike GEMM, it does not scale the result of an empty sum.
    if (call.k == 0 || changes_nothing(call)) return true;
    is_dense ? serve_always(site, call) : serve_through_copies(site, gemv, call);
    return true;
}

bool serve(const Site& site, std::span<const Group> groups) {
    constexpr int place_of_sizes = 16;
    for (const Group& group : groups)
        if (const int mistake = group.shape.mistake(); mistake || group.size < 0)
            return report(site, mistake ? mistake : place_of_sizes);
    if (!must_serve(site)) {
        // Taken one by one, scattered products would lose the threads that the library spreads over them.
        const auto call = groups.size() == 1 ? as_strided(groups[0]) : std::nullopt;
        return call && serve_if_faster(site, *call);
    }
    for (const Group& group : groups) {
        if (const auto call = as_strided(group)) {
            serve_always(site, *call);
        } else {
            for (Dim index = 0; index < group.size; ++index)
                serve_always(site, products_of(group, index, 1, {}));
        }
    }
    return true;
}

} // namespace plugdnn::blas
