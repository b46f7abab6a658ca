// The arguments of dropout and of stochastic rounding.
#include <plugdnn/sdk/random.hpp>

#include "problem/rules.hpp"

namespace plugdnn::core {

uint32_t random_features(const Problem& problem) {
    const int rounded = rounded_argument(problem.propagation);
    const DataType type = problem[rounded].type;
    const bool rounds = problem.attributes.rounding_mode(rounded) == dnnl_rounding_mode_stochastic &&
                        !is_integer(type) && bit_width(type) < 32;
    return (problem.attributes.dropout ? plugdnn_feature_dropout : 0) |
           (rounds ? plugdnn_feature_stochastic_rounding : 0);
}

void add_random_arguments(Problem& problem) {
    const auto set_scalar = [&](int id, bool is_wanted, DataType type) {
        problem.set(id, is_wanted ? make_desc(row_major({1}, type)) : nullptr);
    };
    const DropoutAttribute& dropout = problem.attributes.dropout;
    set_scalar(DNNL_ARG_ATTR_ROUNDING_SEED, random_features(problem) & plugdnn_feature_stochastic_rounding,
               dnnl_s32);
    set_scalar(DNNL_ARG_ATTR_DROPOUT_PROBABILITY, bool(dropout), dnnl_f32);
    set_scalar(DNNL_ARG_ATTR_DROPOUT_SEED, bool(dropout), dropout.seed_type);
    set_scalar(DNNL_ARG_ATTR_DROPOUT_OFFSET, dropout.has_offset, dnnl_s64);
    problem.set(DNNL_ARG_ATTR_DROPOUT_MASK, dropout.mask);
    if (!problem.has(DNNL_ARG_ATTR_DROPOUT_MASK)) return;
    expect_shape(problem, DNNL_ARG_ATTR_DROPOUT_MASK, shape_of(problem[DNNL_ARG_DST]));
    require(is_one_of(dropout.mask->tensor.type, dnnl_u8, dnnl_s8, dnnl_boolean),
            "the dropout mask must be of bytes");
}

void take_random_attributes(Problem& problem) {
    if (problem.has(DNNL_ARG_ATTR_DROPOUT_SEED)) {
        problem.attributes.dropout = {problem.find(DNNL_ARG_ATTR_DROPOUT_MASK),
                                      problem[DNNL_ARG_ATTR_DROPOUT_SEED].type,
                                      problem.has(DNNL_ARG_ATTR_DROPOUT_OFFSET)};
    }
    if (problem.has(DNNL_ARG_ATTR_ROUNDING_SEED))
        problem.attributes.set_rounding_mode(rounded_argument(problem.propagation),
                                             dnnl_rounding_mode_stochastic);
}

} // namespace plugdnn::core
