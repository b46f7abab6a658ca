// Eltwise functions with sensible parameters, alone and as post-ops.
#include "check/generator/draft.hpp"

namespace plugdnn::check {
namespace {

struct Function {
    const char* name;
    double alpha = 0;
    double beta = 0;
    bool is_sensitive = false; // Unless its argument is clipped, it magnifies errors or has no value.
};

// The parameters are exact in every type, so that no value is only nearly at a kink.
constexpr Function functions[] = {
    {"relu"},
    {"relu", 0.25},
    {"tanh"},
    {"elu", 1.5},
    {"square"},
    {"abs"},
    {"linear", 0.5, -0.25},
    {"soft_relu", 1},
    {"soft_relu", -1},
    {"soft_relu", 20},
    {"hardsigmoid", 0.25, 0.5},
    {"hardswish", 0.25, 0.5},
    {"logistic"},
    {"gelu_tanh"},
    {"gelu_erf"},
    {"swish", 1},
    {"swish", 1.75},
    {"mish"},
    {"clip", -0.5, 1},
    {"clip_v2", 0, 2},
    {"exp", 0, 0, true},
    {"log", 0, 0, true},
    {"sqrt", 0, 0, true},
    {"pow", 1, 2, true},
    {"pow", -0.5, 3, true},
    {"pow", 2, -1, true},
    {"pow", 1, 0.5, true},
    {"pow", 0.75, 1.25, true},
    {"relu_use_dst_for_bwd", 0.25},
    {"tanh_use_dst_for_bwd"},
    {"elu_use_dst_for_bwd", 0.5},
    {"logistic_use_dst_for_bwd"},
    {"clip_v2_use_dst_for_bwd", -1, 1},
    {"exp_use_dst_for_bwd", 0, 0, true},
    {"sqrt_use_dst_for_bwd", 0, 0, true},
};

const Function& draw_function(Draft& draft) { return functions[draft.between(0, std::ssize(functions) - 1)]; }

Text eltwise_post_op(Draft& draft) {
    if (draft.chance(0.3)) return "eltwise_relu";
    const Function& function = draw_function(draft);
    return Text(function.is_sensitive ? "eltwise_clip:0.5:4+" : "") + "eltwise_" + function.name + ":" +
           text_of(function.alpha) + ":" + text_of(function.beta);
}

Text operand(Draft& draft, const Text& type, size_t rank) {
    const Text mask = std::to_string(draft.mask(rank));
    const Style style = draft.data_style(true);
    return type + ":" + mask + ":" + draft.tag(rank, style);
}

Text binary_post_op(Draft& draft, size_t rank) {
    // An integer operand would often equal a result that is only nearly whole.
    if (draft.chance(0.1)) {
        const Text comparison = draft.one_of({"ge", "gt", "le", "lt", "eq", "ne"});
        return "binary_" + comparison + ":" + operand(draft, "f32", rank);
    }
    const Text algorithm = draft.one_of({"add", "add", "mul", "mul", "sub", "div", "max", "min", "select"});
    const Text post_op = "binary_" + algorithm + ":" + operand(draft, draft.any_type(), rank);
    return algorithm == "select" ? post_op + "/" + operand(draft, "s8", rank) : post_op;
}

Text sum_post_op(Draft& draft, const Text& type) {
    const Text post_op = draft.one_of({"sum:1", "sum:1", "sum:0.5", "sum:-2"});
    return post_op + (type == "s8" || type == "u8" ? draft.one_of({"", "", ":2", ":0:s8"}) : "");
}

Text post_op(Draft& draft, const Text& kind, const Text& type, size_t rank) {
    if (kind == "eltwise") return eltwise_post_op(draft);
    if (kind == "binary") return binary_post_op(draft, rank);
    if (kind == "sum") return sum_post_op(draft, type);
    return "prelu:" + std::to_string(draft.mask(rank));
}

} // namespace

void draw_dropout(Draft& draft, size_t rank) {
    if (!draft.chance(0.06)) return;
    const Text mask = draft.chance(0.3) ? "undef" : draft.tag(rank, draft.data_style(true));
    draft.attribute("attr-dropout", mask + draft.one_of({":s32:0:0", ":s64:0:0", ":s64:1:0"}));
}

void draw_rounding(Draft& draft) {
    if (draft.chance(0.12) && !draft.is_stretched())
        draft.attribute("attr-rounding-mode", "dst:stochastic+diff_src:stochastic+diff_wei:stochastic");
}

void draw_post_ops(Draft& draft, const Text& type, size_t rank, double probability) {
    if (!draft.chance(probability)) return;
    bool has_sum = false;
    for (Dim left = draft.one_of({1, 1, 2, 2, 3}); left > 0; --left) {
        const Text kind =
            draft.weighted({{5, "eltwise"}, {3, "binary"}, {has_sum ? 0.0 : 2.5, "sum"}, {0.7, "prelu"}});
        has_sum |= kind == "sum";
        draft.attribute("attr-post-ops", post_op(draft, kind, type, rank));
    }
}

void draw_eltwise_parameters(Draft& draft) {
    const Function function =
        draft.is_forward() && draft.chance(0.03) ? Function{"round"} : draw_function(draft);
    draft.parameter("alg", Text("eltwise_") + function.name);
    draft.parameter("alpha", text_of(function.alpha));
    draft.parameter("beta", text_of(function.beta));
}

} // namespace plugdnn::check
