// Rules of the problems with sparse, packed or grouped tensors.
#include <plugdnn/randomness.h>

#include "descriptors/encodings.hpp"
#include "problem/rules.hpp"
#include "problem/schema.hpp"

namespace plugdnn::core {
namespace {

constexpr uint32_t randomness = uint32_t{plugdnn_feature_dropout} | plugdnn_feature_stochastic_rounding;

void refuse_attributes(const Problem& problem, uint32_t features, const char* kind) {
    if (const uint32_t refused = attribute_features(problem) & features)
        fail(dnnl_unimplemented, kind, " does not take ", feature_name(refused));
    for (const Quantization& entry : problem.attributes.quantization)
        require_support(!entry.is_dynamic(), kind, " does not take dynamic scales");
}

void expect_groups(const Problem& problem, int id, int axis) {
    const Dim groups = Encoding::of(problem[DNNL_ARG_SRC]).count;
    const Encoding own = Encoding::of(problem[id]);
    require(own.kind == dnnl_grouped && own.axis == axis && own.count == groups,
            argument_name(problem.kind, id), " must have ", groups, " groups along its axis ", axis,
            ", to match src");
}

void check_indices(const Problem& problem, int id) {
    const Tensor& tensor = problem[id];
    const Encoding encoding = Encoding::of(tensor);
    if (encoding.kind == dnnl_packed) return;
    require_support(encoding.index_types == Encoding{}.index_types, "indices and offsets must be s32");
    require_support(std::max({tensor.dims[0], tensor.dims[1], encoding.count}) <= INT32_MAX,
                    argument_name(problem.kind, id), " is too large for indices of s32");
    if (!is_sparse(tensor)) return;
    require(volume(tensor) > 0 || encoding.count == 0, "an empty matrix has no nonzeros");
    require_support(bit_width(tensor.type) >= 8 && tensor.type != dnnl_e8m0,
                    "CSR and COO do not take this data type");
}

void check_sparse_matmul(const Problem& problem) {
    require_support(!is_encoded(problem[DNNL_ARG_DST]), "dst must be dense");
    require_support(!is_encoded(problem[DNNL_ARG_SRC]) || !is_encoded(problem[DNNL_ARG_WEIGHTS]),
                    "only one of src and weights may be sparse");
    require_support(encoding_of(problem[DNNL_ARG_SRC]) != dnnl_packed, "only the weights may be packed");
    if (encoding_features(problem) != plugdnn_feature_sparse) return;
    refuse_attributes(problem, features::quantization | randomness, "a product with CSR or COO");
    for (const int id : {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST})
        require_support(is_ordinary_float(problem[id].type),
                        "a product with CSR or COO takes f32, bf16 and f16");
}

} // namespace

uint32_t encoding_features(const Problem& problem) {
    uint32_t features = 0;
    for (const auto& [id, desc] : problem.arguments) {
        if (!is_encoded(desc->tensor)) continue;
        features |= is_sparse(desc->tensor)    ? plugdnn_feature_sparse
                    : is_grouped(desc->tensor) ? plugdnn_feature_grouped
                                               : plugdnn_feature_packed;
    }
    return features;
}

void check_encodings(const Problem& problem) {
    const uint32_t features = encoding_features(problem);
    if (features == 0) return;
    require_support(problem.kind == dnnl_matmul ||
                        (problem.kind == dnnl_reorder && !(features & plugdnn_feature_grouped)),
                    "this primitive does not take ", feature_name(features));
    for (const auto& [id, desc] : problem.arguments) {
        if (!is_encoded(desc->tensor)) continue;
        const bool is_operand =
            id >= DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE && is_grouped(problem[DNNL_ARG_DST]);
        require_support(is_operand || is_one_of(id, DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST),
                        argument_name(problem.kind, id), " must be dense");
        if (is_operand) expect_groups(problem, id, 0);
        check_indices(problem, id);
    }
    if (problem.kind == dnnl_reorder) {
        require_support(!is_encoded(problem[DNNL_ARG_FROM]) || !is_encoded(problem[DNNL_ARG_TO]),
                        "one side must be dense");
        if (is_encoded(problem[DNNL_ARG_TO])) refuse_attributes(problem, plugdnn_feature_sum, "a sparse dst");
    } else if (features & plugdnn_feature_grouped) {
        require_support(features == plugdnn_feature_grouped && is_grouped(problem[DNNL_ARG_SRC]),
                        "a grouped matmul needs a grouped src, and takes no sparse tensor");
    } else {
        check_sparse_matmul(problem);
    }
}

void complete_grouped_matmul(Problem& problem) {
    const Tensor& source = problem[DNNL_ARG_SRC];
    const Encoding groups = Encoding::of(source);
    const Dim m = source.dims[0], k = source.dims[1],
              n = shape_of(expect_tensor(problem, DNNL_ARG_WEIGHTS)).back();
    if (groups.axis == 1) {
        expect_groups(problem, DNNL_ARG_WEIGHTS, 0);
        expect_shape(problem, DNNL_ARG_WEIGHTS, {k, n});
        expect_shape(problem, DNNL_ARG_DST, {groups.count, m, n});
        refuse_attributes(problem, ~0U, "a matmul with groups along K");
        require_support(!problem.has(DNNL_ARG_BIAS), "a matmul with groups along K does not take a bias");
        return;
    }
    expect_groups(problem, DNNL_ARG_DST, 0);
    expect_shape(problem, DNNL_ARG_WEIGHTS, {groups.count, k, n});
    expect_shape(problem, DNNL_ARG_DST, {m, n});
    if (problem.has(DNNL_ARG_BIAS)) expect_broadcast(problem, DNNL_ARG_BIAS, std::array{groups.count, n});
    refuse_attributes(problem, randomness, "a grouped matmul");
    for (const Quantization& entry : problem.attributes.quantization)
        require_support(entry.id % DNNL_ARG_ATTR_SCALES == DNNL_ARG_WEIGHTS || entry.groups[0] == 1,
                        "the rows of a grouped matmul cannot share scales or zero points in blocks");
}

void expect_grouped_operand(const Problem& problem, int id, bool is_host_scalar) {
    const Tensor &result = problem[DNNL_ARG_DST], &operand = problem[id];
    const Dim groups = Encoding::of(result).count;
    if (operand.rank == 2 && operand.dims[0] == groups && operand.dims[1] == 1) return;
    expect_broadcast(problem, id, shape_of(result));
    require_support(
        is_host_scalar || volume(operand) != 1 || result.dims[0] == 1,
        "an operand of a grouped matmul has a value for each group, row or column, not one for all");
}

} // namespace plugdnn::core
