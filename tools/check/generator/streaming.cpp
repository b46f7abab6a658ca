// The primitives that pass over their data once or twice.
#include "check/generator/primitives.hpp"

namespace plugdnn::check {
namespace {

// Only a forward pass takes integers.
Text source_type(Draft& draft) { return draft.is_forward() ? draft.any_type() : draft.real_type(); }

Dim draw_axis(Draft& draft, const Dims& shape) {
    const Dim last = std::ssize(shape) - 1;
    const Dim axis = draft.one_of({last, std::min<Dim>(1, last), draft.between(0, last)});
    draft.parameter("axis", std::to_string(axis));
    return axis;
}

void draw_scales(Draft& draft, std::initializer_list<const char*> arguments, double probability) {
    for (const Text argument : arguments)
        if (draft.chance(probability)) draft.attribute("attr-scales", argument + ":0");
}

// The tensors of a primitive whose data and gradients all have one shape and type.
void draw_same_data(Draft& draft, const Text& type, const Dims& shape) {
    const bool is_forward = draft.is_forward();
    draft.data("data", type, shape);
    draft.data(is_forward ? "dst" : "diff", type, shape, true);
    if (!is_forward) draft.data("diff_dst", type, shape);
}

// Returns the flags. A small population has a variance near zero, and needs a large epsilon.
Text draw_normalization_flags(Draft& draft, Dim population, const Text& extra) {
    Text flags;
    if (draft.chance(0.3)) flags += 'G';
    flags += draft.one_of({"CH", "CH", "CH", "C", "H", ""}) + extra;
    draft.parameter("flags", flags);
    draft.parameter("eps", population < 16 ? "0.1" : draft.one_of({"1e-05", "1e-05", "0.01"}));
    return flags;
}

// Layer and group normalization, which may change the type.
void draw_converting_normalization(Draft& draft, const Dims& shape) {
    const bool is_forward = draft.is_forward();
    const Text type = draft.chance(0.9) ? draft.real_type() : source_type(draft);
    const Text result = is_forward ? draft.type_after(type) : type;
    draft.data("src", type, shape);
    draft.data("dst", result, shape, is_forward);
    if (!is_forward) return draft.data("diff_src", type, shape, true);
    draw_scales(draft, {"src", "dst"}, result == "s8" || result == "u8" ? 0.7 : 0.05);
    draw_post_ops(draft, result, shape.size(), 0.2);
}

void draw_sources(Draft& draft, const std::vector<Dims>& shapes, const Dims& result) {
    const Text type = draft.any_type();
    for (const Dims& shape : shapes) draft.data("src", draft.chance(0.9) ? type : draft.any_type(), shape);
    draft.data("dst", draft.type_after(type), result, true);
}

} // namespace

void draw_eltwise(Draft& draft) {
    const bool is_forward = draft.choose_pass({"backward_data"});
    const Dims shape = draft.any_shape();
    const Text type = draft.chance(0.8) ? draft.real_type() : source_type(draft);
    draw_eltwise_parameters(draft);
    draw_same_data(draft, type, shape);
    draft.shape(shape);
    if (!is_forward) return;
    draw_post_ops(draft, type, shape.size(), 0.15);
    draw_dropout(draft, shape.size());
}

void draw_binary(Draft& draft) {
    const Dims result = draft.any_shape();
    const Dims first = draft.chance(0.9) ? result : draft.broadcast(result);
    const Dims second = first != result || draft.chance(0.35) ? result : draft.broadcast(result);
    const Text algorithm = draft.chance(0.75)
                               ? draft.one_of({"add", "add", "mul", "sub", "div", "max", "min"})
                               : draft.one_of({"ge", "gt", "le", "lt", "eq", "ne", "select", "select"});
    const Text type = draft.any_type();
    const Text result_type = draft.type_after(type);
    draft.parameter("alg", algorithm);
    draft.data("src", type, first);
    draft.data("src", draft.type_after(type), second, true);
    draft.shape(first);
    draft.shape(second);
    if (algorithm == "select") {
        const Dims condition = draft.chance(0.6) ? result : draft.broadcast(result);
        draft.data("src", "s8", condition);
        draft.shape(condition);
    }
    draft.data("dst", result_type, result, true);
    draw_scales(draft, {"src0", "src1"}, 0.12);
    draw_post_ops(draft, result_type, result.size());
}

void draw_prelu(Draft& draft) {
    const bool is_forward = draft.choose_pass({"backward"});
    const Dims shape = draft.any_shape();
    const Dims weights = draft.broadcast(shape);
    const Text type = source_type(draft);
    const Text weights_type = draft.chance(0.5) ? type : "f32";
    draw_same_data(draft, type, shape);
    draft.data("wei", weights_type, weights, true);
    if (!is_forward) draft.data("diff_wei", weights_type, weights, true);
    draft.shape(shape);
    draft.shape(weights);
}

void draw_sum(Draft& draft) {
    const Dims shape = draft.any_shape();
    const std::vector<Dims> sources(draft.one_of({1, 2, 2, 2, 3, 5, 18}), shape);
    Text scales;
    for (size_t source = 0; source < sources.size(); ++source)
        scales += Text(source ? ":" : "") + draft.one_of({"1", "1", "0.5", "-2", "0.3"});
    draft.parameter("scales", scales);
    draw_sources(draft, sources, shape);
    draft.shape(shape);
}

void draw_concat(Draft& draft) {
    Dims result = draft.any_shape();
    const Dim axis = draw_axis(draft, result);
    std::vector<Dims> sources(draft.one_of({1, 2, 2, 3, 4, 9}), result);
    result[axis] = 0;
    for (Dims& source : sources) {
        if (draft.chance(0.6)) source[axis] = draft.chance(0.03) ? 0 : draft.channels();
        result[axis] += source[axis];
        draft.shape(source);
    }
    draw_sources(draft, sources, result);
    draw_scales(draft, {"msrc0"}, 0.1);
}

void draw_reorder(Draft& draft) {
    if (draft.chance(0.06)) return draw_encoded_reorder(draft);
    const Dims shape = draft.any_shape();
    const auto type = [&] {
        return draft.chance(0.07) ? Text(draft.one_of({"s4", "u4", "f4_e2m1"})) : draft.any_type();
    };
    const auto style = [&] { return Style(draft.between(Dim(Style::plain), Dim(Style::gaps))); };
    const Text from = type();
    const Text to = draft.chance(0.5) ? from : type();
    draft.tensor("src", from, shape, draft.chance(0.3) ? Style::plain : style());
    draft.tensor("dst", to, shape, draft.chance(0.3) ? Style::plain : style());
    draft.shape(shape);
    if (draft.chance(0.65)) return;
    for (const auto& [argument, own_type] : {std::pair<Text, Text>{"src:", from}, {"dst:", to}}) {
        if (draft.chance(0.6))
            draft.attribute("attr-scales", argument + std::to_string(draft.mask(shape.size())));
        if ((own_type[0] == 's' || own_type[0] == 'u') && draft.chance(0.5))
            draft.attribute("attr-zero-points", argument + "0");
    }
    if (draft.chance(0.3)) draft.attribute("attr-post-ops", draft.one_of({"sum", "sum:0.5"}));
}

void draw_shuffle(Draft& draft) {
    const bool is_forward = draft.choose_pass({"backward_data"});
    Dims shape = draft.any_shape();
    const Dim axis = draw_axis(draft, shape);
    const Dim group = draft.between(1, 8);
    shape[axis] = round_up(shape[axis], group);
    draft.parameter("group", std::to_string(group));
    const Text type = source_type(draft);
    draft.data("data", type, shape);
    draft.data("dst", type, shape, is_forward);
    draft.shape(shape);
}

void draw_softmax(Draft& draft) {
    const bool is_forward = draft.choose_pass({"backward_data"});
    const Dims shape = draft.any_shape();
    draw_axis(draft, shape);
    draft.parameter("alg", draft.one_of({"accurate", "accurate", "log"}));
    const Text type = draft.real_type();
    const Text result = is_forward ? draft.type_after(type) : type;
    draft.data("src", type, shape, !is_forward);
    draft.data("dst", result, shape, is_forward);
    draft.shape(shape);
    if (!is_forward) return draft.data("diff_dst", type, shape);
    draw_scales(draft, {"src", "dst"}, result == "s8" || result == "u8" ? 0.7 : 0.05);
    draw_post_ops(draft, result, shape.size(), 0.15);
    draw_dropout(draft, shape.size());
}

void draw_reduction(Draft& draft) {
    Dims shape = draft.any_shape();
    std::replace(shape.begin(), shape.end(), 0, 1);
    Dims result = draft.broadcast(shape);
    if (result == shape) result.back() = 1;
    const Text algorithm =
        draft.chance(0.7)
            ? draft.one_of({"sum", "sum", "mean", "mean", "max", "min", "mul"})
            : draft.one_of({"norm_lp_max", "norm_lp_sum", "norm_lp_power_p_max", "norm_lp_power_p_sum"});
    draft.parameter("alg", algorithm);
    if (algorithm.starts_with("norm")) {
        draft.parameter("p", draft.one_of({"1", "2", "2", "1.5"}));
        draft.parameter("eps", draft.one_of({"0", "0.5"}));
    }
    const Text type = draft.any_type();
    const Text result_type = draft.type_after(type);
    draft.data("src", type, shape);
    draft.data("dst", result_type, result, true);
    draft.shape(shape);
    draft.shape(result);
    draw_post_ops(draft, result_type, shape.size(), 0.2);
}

void draw_batch_normalization(Draft& draft) {
    draft.choose_pass({"backward", "backward", "backward_data"});
    const Dims shape = draft.image(2);
    const Text flags =
        draw_normalization_flags(draft, volume(shape) / shape[1], draft.one_of({"", "", "", "R", "A"}));
    const bool is_inference = draft.pass() == "forward_inference";
    draw_same_data(
        draft, is_inference && flags.starts_with('G') && draft.chance(0.2) ? "s8" : draft.real_type(), shape);
    draft.shape(shape);
    if (is_inference && flags.find_first_of("RA") == Text::npos && draft.chance(0.3))
        draft.attribute("attr-post-ops", draft.one_of({"eltwise_relu", "eltwise_relu:0.25"}));
}

void draw_layer_normalization(Draft& draft) {
    draft.choose_pass({"backward", "backward", "backward_data"});
    Dims shape = draft.any_shape(2);
    if (draft.chance(0.5)) shape.back() = draft.channels();
    const Text flags = draw_normalization_flags(draft, shape.back(), draft.chance(0.25) ? "M" : "");
    draw_converting_normalization(draft, shape);
    draft.tensor("stats", "f32", {shape.begin(), shape.end() - 1},
                 draft.one_of({Style::any, Style::any, Style::plain, Style::permuted}));
    if (flags.find('C') != Text::npos && draft.chance(0.15))
        draft.tensor("scale", draft.one_of({"bf16", "f16"}), {shape.back()}, Style::plain);
    draft.shape(shape);
}

void draw_group_normalization(Draft& draft) {
    draft.choose_pass({"backward", "backward", "backward_data"});
    Dims shape = draft.image(draft.chance(0.9) ? 3 : 2);
    const Dim groups = draft.one_of({Dim{1}, shape[1], draft.between(2, 8), Dim{32}});
    shape[1] = round_up(shape[1], groups);
    draw_normalization_flags(draft, volume(Shape(shape).subspan(1)) / groups, "");
    draft.parameter("g", std::to_string(groups));
    draw_converting_normalization(draft, shape);
    draft.shape(shape);
}

void draw_lrn(Draft& draft) {
    const bool is_forward = draft.choose_pass({"backward_data"});
    const Dims shape = draft.image(draft.chance(0.9) ? 3 : 2);
    const bool is_across = draft.chance(0.7);
    const Dim size = draft.one_of({5, 5, 3, 1, 4, 7});
    draft.parameter("alg", is_across ? "across_channels" : "within_channel");
    draft.parameter("ls", std::to_string(size));
    draft.parameter("alpha", draft.one_of({"0.0001", "1", "4"}));
    draft.parameter("beta", draft.one_of({"0.75", "0.75", "0.5", "1", "0.6"}));
    draft.parameter("k", draft.one_of({"1", "2"}));
    const auto neighbours = double(volume(Dims(is_across ? 1 : shape.size() - 2, size)));
    draft.count_flops(20 * double(volume(shape)) * neighbours * (is_forward ? 1 : neighbours));
    draw_same_data(draft, draft.real_type(), shape);
    draft.shape(shape);
}

void draw_resampling(Draft& draft) {
    const bool is_forward = draft.choose_pass({"backward_data"});
    const Dims in = draft.image();
    Dims out = in;
    const bool doubles = draft.chance(0.3);
    for (size_t axis = 2; axis < in.size(); ++axis)
        out[axis] = doubles ? 2 * in[axis] : draft.extent(std::ssize(in) - 2);
    draft.parameter("alg", draft.one_of({"nearest", "linear"}));
    const Text type = source_type(draft);
    const Text result = is_forward ? draft.type_after(type) : type;
    draft.data("src", type, in, !is_forward);
    draft.data("dst", result, out, is_forward);
    draft.size("mb", in[0]);
    draft.size("ic", in[1]);
    draft.spatial_sizes('i', in);
    draft.spatial_sizes('o', out);
    if (is_forward) draw_post_ops(draft, result, in.size(), 0.2);
}

} // namespace plugdnn::check
