#include "routine.hpp"

#include <bit>
#include <vector>

// Integers go out with 64 bits. On a little-endian machine, a library that takes 32 reads the same value,
// from a register or from an address.
static_assert(std::endian::native == std::endian::little);

namespace plugdnn::blas {
namespace {

template <class... Arguments>
void invoke(const Routine& routine, Arguments... arguments) {
    reinterpret_cast<void (*)(Arguments...)>(routine.address)(arguments...);
}

// A matrix's transposition, in both conventions.
struct Option {
    explicit Option(const GemmCall::Matrix& matrix)
        : letter(matrix.transposed ? 'T' : 'N'), number(matrix.transposed ? transposed : not_transposed) {}
    char letter;
    int number;
};

// A parameter that is an array in both conventions, here of one group.
template <class Value>
struct Array {
    const Value& value;
};
template <class Value>
Array(Value) -> Array<Value>;

const void* for_fortran(const Dim& value) { return &value; }
const void* for_fortran(const float& value) { return &value; }
const void* for_fortran(const void* data) { return data; }
const void* for_fortran(const Option& option) { return &option.letter; }
template <class Value>
const void* for_fortran(Array<Value> array) {
    return for_fortran(array.value);
}

auto for_cblas(auto value) { return value; }
int for_cblas(Option option) { return option.number; }
const void* for_cblas(Array<Option> array) { return &array.value.number; }
template <class Value>
const void* for_cblas(Array<Value> array) {
    return &array.value;
}

void call_with(const Routine& routine, const auto&... arguments) {
    constexpr size_t letters = 1; // Fortran's hidden lengths of its strings.
    if (routine.convention == Convention::fortran)
        return invoke(routine, for_fortran(arguments)..., letters, letters);
    invoke(routine, column_major_order, for_cblas(arguments)...);
}

std::vector<const void*> addresses(const GemmCall::Matrix& matrix, Dim count) {
    std::vector<const void*> all(count);
    for (Dim index = 0; index < count; ++index) all[index] = matrix.data_of(index);
    return all;
}

} // namespace

void Routine::run(const GemmCall& call) const {
    if (call.batch != 1 && (form == Form::gemm || form == Form::gemv)) {
        for (Dim index = 0; index < call.batch; ++index) run(call.element(index));
        return;
    }
    const auto [m, n, k, alpha, a, b, beta, c, batch] = call.in_other_order();
    const Option transa(a), transb(b);
    constexpr Dim one = 1;
    switch (form) {
        case Form::gemm:
            return call_with(*this, transa, transb, m, n, k, alpha, a.data, a.leading, b.data, b.leading,
                             beta, c.data, c.leading);
        case Form::gemv:
            return call_with(*this, transa, a.transposed ? k : m, a.transposed ? m : k, alpha, a.data,
                             a.leading, b.data, one, beta, c.data, one);
        case Form::batch:
            return call_with(*this, Array{transa}, Array{transb}, Array{m}, Array{n}, Array{k}, Array{alpha},
                             addresses(a, batch).data(), Array{a.leading}, addresses(b, batch).data(),
                             Array{b.leading}, Array{beta}, addresses(c, batch).data(), Array{c.leading}, one,
                             Array{batch});
        case Form::strided:
            return call_with(*this, transa, transb, m, n, k, alpha, a.data, a.leading, a.batch_stride, b.data,
                             b.leading, b.batch_stride, beta, c.data, c.leading, c.batch_stride, batch);
    }
}

} // namespace plugdnn::blas
