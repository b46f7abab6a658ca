#include "harness/encoded_inputs.hpp"

#include <plugdnn/sdk/lowering/grouped_product.hpp>

#include "harness/random.hpp"

namespace plugdnn::harness {
namespace {

// Where each of `count` runs ends, which together have `total` items.
std::vector<Dim> uneven_ends(Dim total, Dim count, Random& random) {
    std::vector<double> sums(count);
    double sum = 0;
    for (double& so_far : sums) so_far = sum += random.chance(0.1) ? 0 : 0.5 + random.fraction();
    std::vector<Dim> ends(count);
    std::ranges::transform(sums, ends.begin(), [&](double so_far) {
        return so_far == sum ? total : Dim(double(total) * so_far / sum);
    });
    return ends;
}

// A row's entries lie one in each of as many equal stretches, so they ascend. A row that has more entries
// than columns repeats some.
std::vector<Dim> sparse_indices(const Tensor& matrix, int buffer, Random& random) {
    const bool is_coo = encoding_of(matrix) == dnnl_coo;
    std::vector<Dim> starts = uneven_ends(nonzeros_of(matrix), matrix.dims[0], random);
    starts.insert(starts.begin(), 0);
    if (!is_coo && buffer == 2) return starts;
    std::vector<Dim> indices;
    for (Dim row = 0; row < matrix.dims[0]; ++row) {
        const Dim count = starts[row + 1] - starts[row];
        for (Dim entry = 0; entry < count; ++entry) {
            const Dim first = entry * matrix.dims[1] / count, end = (entry + 1) * matrix.dims[1] / count;
            indices.push_back(is_coo && buffer == 1 ? row : random.between(first, std::max(first, end - 1)));
        }
    }
    return indices;
}

} // namespace

Tensor given_values(const Tensor& tensor) {
    return is_sparse(tensor) ? row_major({nonzeros_of(tensor)}, tensor.type) : tensor;
}

HostTensor make_indices(ProblemView problem, int id, uint64_t seed) {
    Random random(seed, DNNL_ARG_SRC_1); // The buffers must agree with each other.
    const int owner = owner_of_buffer(problem, id);
    const std::vector<Dim> numbers =
        is_sparse(problem[owner]) ? sparse_indices(problem[owner], id - owner, random)
                                  : uneven_ends(GroupedProduct(problem).length, volume(problem[id]), random);
    HostTensor indices(problem[id]);
    for (Dim position = 0; position < indices.size(); ++position)
        indices.set(position, double(numbers[position]));
    return indices;
}

void thin_out(ProblemView problem, int id, uint64_t seed, HostTensor& values) {
    const bool is_encoded_next =
        problem.kind() == dnnl_reorder && id == DNNL_ARG_FROM && !is_encoded(problem[id]);
    const Tensor& target = problem[is_encoded_next ? DNNL_ARG_TO : id];
    if (!is_encoded(target) || is_sparse(problem[id])) return;
    Random random(~seed, DNNL_ARG_SRC_1);
    Dim room = nonzeros_of(target);
    for (Dim position = 0, size = values.size(); position < size; ++position) {
        if (random.between(0, size - position - 1) < room) {
            --room;
        } else {
            values.set(position, 0);
        }
    }
}

} // namespace plugdnn::harness
