// Matmul, inner product, convolution and deconvolution, and pooling, which shares their window.
#include <plugdnn/sdk/lowering/window.hpp>

#include "check/generator/primitives.hpp"

namespace plugdnn::check {
namespace {

struct ProductTypes {
    Text source, weights, result, bias;

    bool is_quantized() const { return source == "u8" || source == "s8"; }
};

ProductTypes draw_types(Draft& draft) {
    const bool is_forward = !draft.pass().starts_with("backward"); // A matmul has no pass.
    if (is_forward && draft.chance(0.25)) {
        return {draft.byte_type(), draft.chance(0.95) ? "s8" : "u8",
                draft.weighted({{3, "f32"}, {2, "s32"}, {2, "s8"}, {3, "u8"}, {1, "bf16"}}),
                draft.weighted({{4, "f32"}, {2, "s32"}, {0.5, "s8"}})};
    }
    const Text type = draft.real_type();
    const auto or_f32 = [&] { return draft.chance(0.6) ? type : "f32"; };
    ProductTypes types{type, type, type, or_f32()};
    // What a pass writes may be wider than what it reads.
    Text& gradient = draft.pass() == "backward_data" ? types.source : types.weights;
    (is_forward ? types.result : gradient) = or_f32();
    return types;
}

// `channels` and `weight_channels` are the masks of the channel axes of the data and of the weights.
void draw_quantization(Draft& draft, const ProductTypes& types, int channels, int weight_channels) {
    const auto maybe = [&](double probability, const char* key, const Text& argument, int mask,
                           double varies) {
        if (draft.chance(probability))
            draft.attribute(key, argument + ":" + std::to_string(draft.chance(varies) ? mask : 0));
    };
    const double often = types.is_quantized() ? 1 : 0.06;
    maybe(0.5 * often, "attr-scales", "src", 0, 0);
    maybe(0.7 * often, "attr-scales", "wei", weight_channels, 0.7);
    maybe(0.4 * often, "attr-scales", "dst", channels, 0.1);
    if (!types.is_quantized()) return;
    maybe(0.3, "attr-zero-points", "src", channels, 0.2);
    maybe(0.1, "attr-zero-points", "wei", 0, 0);
    maybe(0.25, "attr-zero-points", "dst", channels, 0.2);
}

void draw_modes(Draft& draft) {
    if (draft.chance(0.03)) draft.attribute("attr-fpmath", draft.one_of({"bf16", "f16", "tf32", "any"}));
    if (draft.chance(0.02)) draft.attribute("attr-acc-mode", draft.one_of({"relaxed", "f32"}));
    if (draft.chance(0.03)) draft.attribute("attr-deterministic", "1");
}

struct WeightedShapes {
    Dims source, weights, result;
};

void draw_weighted(Draft& draft, const WeightedShapes& shapes, const ProductTypes& types) {
    draft.data("src", types.source, shapes.source, true);
    draft.tensor("wei", types.weights, shapes.weights, draft.weights_style());
    if (draft.pass() != "backward_data" && draft.chance(0.65))
        draft.tensor("bia", types.bias, {shapes.result[1]}, Style::plain);
    draft.data("dst", types.result, shapes.result, true);
    draw_modes(draft);
    if (!draft.is_forward()) draw_rounding(draft);
}

void draw_forward_attributes(Draft& draft, const WeightedShapes& shapes, const ProductTypes& types) {
    draw_quantization(draft, types, 2, shapes.weights.size() > shapes.source.size() ? 3 : 1);
    draw_post_ops(draft, types.result, shapes.result.size(), 0.45);
}

// One in which every window has some of the input in it, if `must_overlap`.
WindowAxis draw_window_axis(Draft& draft, Dim in, bool must_overlap) {
    while (true) {
        WindowAxis axis{.in = in,
                        .kernel = draft.stretch(
                            draft.one_of<Dim>({1, 2, 3, 3, 3, 5, draft.between(1, 8), must_overlap ? in : 1}),
                            1000, 0.15),
                        .stride = draft.stretch(draft.one_of({1, 1, 1, 2, 2, 3, 4}), 300, 0.1),
                        .step = draft.chance(0.15) ? draft.stretch(draft.between(2, 3), 1000) : 1};
        const auto padding = [&] {
            return draft.between(0, axis.reach() - (must_overlap || draft.chance(0.8) ? 1 : -2));
        };
        axis.padding = draft.one_of({Dim{0}, (axis.reach() - 1) / 2, padding()});
        axis.padding_after = draft.chance(0.8) ? axis.padding : padding();
        const Dim room = in + axis.padding + axis.padding_after - axis.reach();
        axis.out = room / axis.stride + 1;
        if (room >= 0 && (!must_overlap || axis.step <= in)) return axis;
    }
}

// The windows that networks are made of.
WindowAxis usual_window_axis(Draft& draft, Dim in, Dim kernel, Dim stride) {
    const Dim padding = in >= kernel && draft.chance(0.15) ? 0 : kernel / 2;
    return {in, (in + 2 * padding - kernel) / stride + 1, kernel, stride, 1, padding, padding};
}

enum class Purpose { convolution, winograd, deconvolution, pooling };

// Adds the window's sizes to the draft, and its output's spatial axes to `out`. Returns the kernel's shape.
Dims draw_window(Draft& draft, const Dims& in, Dims& out, Purpose purpose) {
    const bool transposed = purpose == Purpose::deconvolution;
    const bool is_winograd = purpose == Purpose::winograd;
    const bool is_usual = is_winograd || draft.chance(0.45);
    const Dim kernel = is_winograd ? 3 : draft.one_of({1, 3, 3, 3, 3, 5, 7});
    const Dim stride = is_winograd ? 1 : draft.one_of({1, 1, 1, 2});
    Dims kernels, paddings_after;
    for (size_t place = 2; place < in.size(); ++place) {
        const WindowAxis axis = is_usual ? usual_window_axis(draft, in[place], kernel, stride)
                                         : draw_window_axis(draft, in[place], purpose == Purpose::pooling);
        const char letter = "dhw"[3 + place - in.size()];
        for (const auto& [prefix, value] : {std::pair{transposed ? 'o' : 'i', axis.in},
                                            {transposed ? 'i' : 'o', axis.out},
                                            {'k', axis.kernel},
                                            {'s', axis.stride},
                                            {'d', axis.step - 1},
                                            {'p', axis.padding}})
            draft.size({prefix, letter}, value);
        out.push_back(axis.out);
        kernels.push_back(axis.kernel);
        paddings_after.push_back(axis.padding_after);
    }
    draft.parameter("padding_r", text_of(paddings_after));
    return kernels;
}

WeightedShapes draw_convolution_shapes(Draft& draft, Purpose purpose) {
    const bool transposed = purpose == Purpose::deconvolution;
    const bool is_winograd = purpose == Purpose::winograd;
    Dims in = is_winograd ? draft.image(4, 4) : draft.image();
    const Text grouping =
        is_winograd ? "none" : draft.weighted({{6, "none"}, {2, "groups"}, {2, "depthwise"}});
    Dim groups = 1;
    if (grouping != "none") {
        groups = grouping == "groups" ? draft.stretch(draft.between(1, 4), 200) : draft.channels();
        draft.size("g", groups);
    }
    in[1] = groups * (grouping == "depthwise" ? 1 : in[1]);
    Dims out{in[0], groups * (grouping == "depthwise" ? draft.one_of({1, 1, 1, 1, 2}) : draft.channels())};
    const Dims& source = transposed ? out : in;
    const Dims& result = transposed ? in : out;
    draft.size("mb", in[0]);
    draft.size("ic", source[1]);
    draft.size("oc", result[1]);
    Dims weights = draw_window(draft, in, out, purpose);
    weights.insert(weights.begin(), {result[1] / groups, source[1] / groups});
    if (grouping != "none") weights.insert(weights.begin(), groups);
    draft.count_flops(2 * elements_of(weights) * elements_of(out) / double(out[1]));
    return {source, weights, result};
}

// Integer weights for floating-point data, with scales and zero points for groups along K.
void draw_weight_compression(Draft& draft, ProductTypes& types, Dim& k, size_t rank) {
    types.weights = draft.one_of({"s8", "u8", "s4", "u4"});
    draft.attribute("attr-fpmath", "strict:true");
    const Dim group = draft.one_of({0, 0, 16, 32, 32, 64});
    k = round_up(k, std::max<Dim>(group, 2));
    const auto varying = [&](const Text& type) {
        return group ? std::to_string(3 << (rank - 2)) + ":" + type + ":" + text_of(Dims{group, 1})
                     : std::to_string(1 << (rank - 1)) + ":" + type;
    };
    draft.attribute("attr-scales", "wei:" + varying(draft.one_of({"f32", "f32", "f16", "bf16"})));
    if (draft.chance(0.5))
        draft.attribute("attr-zero-points", "wei:" + (draft.chance(0.3) ? "0:s8" : varying(types.weights)));
}

// MX or NVFP4: narrow floats, with a narrow scale for each block of the depth.
void draw_block_scaling(Draft& draft, ProductTypes& types, Dim& k, size_t rank) {
    const bool is_mx = draft.chance(0.7);
    const Dim block = is_mx ? 32 : 16;
    k = round_up(k, block);
    const Text scales = std::to_string(3 << (rank - 2)) + (is_mx ? ":e8m0:" : ":f8_e4m3:");
    types.weights = is_mx ? draft.one_of({"f4_e2m1", "f8_e4m3", "f8_e5m2"}) : "f4_e2m1";
    draft.attribute("attr-scales", "wei:" + scales + text_of(Dims{block, 1}));
    if (draft.chance(0.5)) return;
    types.source = types.weights;
    draft.attribute("attr-scales", "src:" + scales + text_of(Dims{1, block}));
}

} // namespace

Style matrix_style(Draft& draft, double free) {
    if (draft.chance(free)) return Style::any;
    return draft.chance(0.65)
               ? Style::plain
               : draft.one_of({Style::permuted, Style::permuted, Style::gaps, Style::gaps, Style::tiled});
}

void draw_convolution(Draft& draft) {
    const bool is_forward = draft.choose_pass({"backward_data", "backward_weights"});
    const bool suits_winograd = draft.chance(0.15);
    const WeightedShapes shapes =
        draw_convolution_shapes(draft, suits_winograd ? Purpose::winograd : Purpose::convolution);
    draft.parameter("alg", draft.weighted({{suits_winograd ? 0.0 : 20, "direct"},
                                           {3, "auto"},
                                           {suits_winograd ? 6 : 0.5, "winograd"}}));
    const ProductTypes types = draw_types(draft);
    const bool fuses_depthwise =
        is_forward && shapes.source.size() == 4 && !types.is_quantized() && draft.chance(0.04);
    if (fuses_depthwise)
        draft.attribute("attr-post-ops",
                        draft.one_of({"dw:k3s1p1:", "eltwise_relu+dw:k3s2p1:"}) + types.result);
    draw_weighted(draft, shapes, types);
    if (is_forward && !fuses_depthwise) draw_forward_attributes(draft, shapes, types);
}

void draw_deconvolution(Draft& draft) {
    const bool is_forward = draft.choose_pass({"backward_data", "backward_weights"});
    const WeightedShapes shapes = draw_convolution_shapes(draft, Purpose::deconvolution);
    draft.parameter("alg", "direct");
    const ProductTypes types = draw_types(draft);
    draw_weighted(draft, shapes, types);
    if (is_forward) draw_forward_attributes(draft, shapes, types);
}

void draw_inner_product(Draft& draft) {
    const bool is_forward = draft.choose_pass({"backward_data", "backward_weights"});
    Dims source = draft.chance(0.6) ? draft.image(2, 2) : draft.image();
    if (draft.chance(0.6)) source[0] = draft.channels();
    Dims weights = source;
    weights[0] = draft.channels();
    draft.size("mb", source[0]);
    draft.size("ic", source[1]);
    draft.spatial_sizes('i', source);
    draft.size("oc", weights[0]);
    draft.count_flops(2 * elements_of(weights) * double(source[0]));
    const WeightedShapes shapes{source, weights, {source[0], weights[0]}};
    const ProductTypes types = draw_types(draft);
    draw_weighted(draft, shapes, types);
    if (is_forward) draw_forward_attributes(draft, shapes, types);
}

void draw_matmul(Draft& draft) {
    if (draft.chance(0.2)) return draw_encoded_matmul(draft);
    Dims result(draft.one_of({0, 0, 0, 1, 1, 2}));
    for (Dim& batch : result) batch = draft.stretch(draft.between(1, 4), 1000, 0.3);
    const auto some_batches = [&] {
        return result.empty() || draft.chance(0.6) ? result : draft.broadcast(result);
    };
    Dims source = some_batches();
    Dims weights = some_batches();
    std::transform(source.begin(), source.end(), weights.begin(), result.begin(),
                   [](Dim a, Dim b) { return std::max(a, b); });
    const size_t rank = result.size() + 2;
    const Dim m = draft.chance(0.15) ? 1 : draft.channels();
    const Dim n = draft.channels();
    Dim k = draft.chance(0.01) ? 0 : draft.channels() * draft.one_of({1, 1, 1, 7});

    ProductTypes types = draw_types(draft);
    if (k > 0 && !types.is_quantized() && draft.chance(0.12)) {
        draw_weight_compression(draft, types, k, rank);
    } else if (k > 0 && !types.is_quantized() && draft.chance(0.05)) {
        draw_block_scaling(draft, types, k, rank);
    } else {
        draw_modes(draft);
        draw_quantization(draft, types, 1 << (rank - 1), 1 << (rank - 1));
    }
    source.insert(source.end(), {m, k});
    weights.insert(weights.end(), {k, n});
    result.insert(result.end(), {m, n});
    draft.tensor("src", types.source, source, matrix_style(draft, 0.05));
    draft.tensor("wei", types.weights, weights, matrix_style(draft, 0.3));
    if (draft.chance(0.4))
        draft.tensor("bia", types.bias, Dims(rank, 1), Style::plain,
                     "_mask" + std::to_string(draft.chance(0.7) ? 1 << (rank - 1) : draft.mask(rank)));
    draft.tensor("dst", types.result, result, draft.chance(0.5) ? Style::plain : matrix_style(draft, 0.2));
    draft.shape(source);
    draft.shape(weights);
    draft.count_flops(2 * double(volume(result)) * double(k));
    draw_post_ops(draft, types.result, rank, 0.45);
    draw_dropout(draft, rank);
    draw_rounding(draft);
}

// Only what the ukernel's API can ask for.
void draw_brgemm(Draft& draft) {
    const Dim m = draft.channels();
    const Dim n = draft.channels();
    const Dim k = draft.channels();
    const Dim batch = draft.between(1, 4);
    const bool is_integer = draft.chance(0.35);
    const Text type = is_integer ? draft.byte_type() : Text(draft.one_of({"f32", "f32", "bf16", "f16"}));
    const Text sums = is_integer ? "s32" : "f32";
    const bool has_epilogue = draft.chance(0.6);
    const Text result = has_epilogue ? Text(draft.one_of({"f32", "f32", "bf16", "s8", "u8"})) : sums;
    const auto leading = [&](Dim columns) { return columns + draft.one_of({0, 0, 1, 16}); };
    draft.matrix("src", type, leading(k));
    const Dim float_packing = type == "f32" ? 1 : 2;
    draft.matrix("wei", is_integer ? "s8" : type, leading(n), is_integer ? 4 : float_packing);
    draft.matrix("offsets", "s64", 2);
    if (draft.chance(0.5)) draft.matrix("acc", sums, leading(n));
    draft.matrix("dst", result, leading(n));
    for (const Dims& shape : {Dims{m, k}, {k, n}, {batch, 2}}) draft.shape(shape);
    draft.count_elements(m * k + k * n + m * n);
    draft.count_flops(2 * double(batch * m * n * k));
    if (!has_epilogue) return;
    for (const char* scales : {"src:0", draft.one_of({"wei:0", "wei:2"}), "dst:0"})
        if (draft.chance(0.4)) draft.attribute("attr-scales", scales);
    if (draft.chance(0.4))
        draft.attribute("attr-post-ops", "binary_mul:f32:" + std::to_string(draft.mask(2)));
    if (draft.chance(0.4))
        draft.attribute("attr-post-ops", draft.one_of({"eltwise_relu", "eltwise_gelu_erf"}));
}

void draw_pooling(Draft& draft) {
    const bool is_forward = draft.choose_pass({"backward_data"});
    const Dims in = draft.image();
    Dims out{in[0], in[1]};
    draft.size("mb", in[0]);
    draft.size("ic", in[1]);
    const Dims kernel = draw_window(draft, in, out, Purpose::pooling);
    const Text algorithm = draft.one_of({"max", "max", "avg_include_padding", "avg_exclude_padding"});
    draft.parameter("alg", algorithm);
    const double cost_of_a_tap =
        is_forward || algorithm != "avg_exclude_padding" ? 30 : 30 + double(volume(kernel));
    draft.count_flops(cost_of_a_tap * double(volume(kernel)) * elements_of(is_forward ? out : in));
    const Text type = draft.pass() == "forward_inference" ? draft.any_type() : draft.real_type();
    const Text result = draft.pass() == "forward_inference" ? draft.type_after(type) : type;
    draft.data("src", type, in);
    draft.data("dst", result, out, is_forward);
    if (is_forward) draw_post_ops(draft, result, in.size(), 0.2);
}

} // namespace plugdnn::check
