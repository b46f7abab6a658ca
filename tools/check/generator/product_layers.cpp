// The layers that multiply by weights.
#include "check/generator/layer.hpp"

namespace plugdnn::check {
namespace {

// `channel_mask` is that of the weights' output channels.
void draw_types(Layer& layer, int channel_mask) {
    if (layer.is_training() || layer.chance(0.8)) return layer.option("dt", layer.real_type());
    layer.option("dt", layer.one_of({"u8:s8:u8", "u8:s8:u8", "u8:s8:f32", "s8:s8:s8", "s8:s8:f32"}));
    layer.option("attr-scales", "src:0+wei:" + std::to_string(channel_mask) + "+dst:0");
    if (layer.chance(0.3)) layer.option("attr-zero-points", "src:0");
}

void draw_activation(Layer& layer) {
    if (layer.is_training() || layer.chance(0.45)) return;
    layer.option("attr-post-ops", layer.one_of({"relu", "relu", "relu", "sum", "sum+relu", "clip:0:6",
                                                "swish:1", "gelu_erf", "gelu_tanh", "add:f32:2"}));
}

void draw_pass_with_bias(Layer& layer) {
    if (layer.choose_pass({"FWD_B", "BWD_D", "BWD_W", "BWD_WB"}) == "FWD_I" && layer.chance(0.7))
        layer.option("bia-dt", "f32");
}

struct Filter {
    Dim groups = 1;
    Dim inputs, outputs; // Over all groups.
    Dim taps, stride;    // Along each axis.
    Dim dilation = 0;
};

Filter draw_filter(Layer& layer, Dim channels) {
    const Text kind = layer.weighted(
        {{7, "pointwise"}, {7, "spatial"}, {3, "depthwise"}, {1.5, "stem"}, {1, "grouped"}, {0.5, "head"}});
    const Dim stride = layer.chance(0.2) ? 2 : 1;
    if (kind == "pointwise") return {1, channels, layer.channels(), 1, stride};
    if (kind == "depthwise") return {channels, channels, channels, layer.one_of({3, 3, 3, 5, 7}), stride};
    if (kind == "grouped")
        return {layer.one_of({2, 4, 8}), channels, channels, layer.one_of({1, 3, 3}), stride};
    if (kind == "head") return {1, channels, layer.one_of({1, 2, 3, 21, 85, 255}), layer.one_of({1, 3}), 1};
    if (kind == "stem") {
        const Dim taps = layer.one_of({3, 3, 4, 5, 7, 7, 16});
        return {1, layer.one_of({1, 3, 3, 3, 4}), channels, taps, taps % 2 == 0 ? taps : layer.between(1, 2)};
    }
    const Dim outputs = layer.one_of({channels, channels, 2 * channels, layer.channels()});
    const Dim dilation = stride == 1 && layer.chance(0.08) ? layer.one_of({1, 3, 5}) : 0;
    return {1, channels, outputs, layer.chance(0.85) ? 3 : layer.one_of({5, 7}), stride, dilation};
}

// `wide` has the spatial axes of a convolution's source, or of a deconvolution's destination.
void draw_filtering(Layer& layer, const Dims& wide, const Filter& filter, bool is_transposed) {
    draw_pass_with_bias(layer);
    draw_types(layer, filter.groups > 1 ? 3 : 1);
    draw_activation(layer);
    if (const Text layout = layer.weighted({{4, "any"}, {4, "axb"}, {2, "abx"}}); layout != "any") {
        layer.option("stag", layout);
        layer.option("dtag", layout);
    }
    const size_t axes = wide.size() - 2;
    const Dim reach = (filter.taps - 1) * (filter.dilation + 1) + 1;
    const Dim padding = (reach - filter.stride + 1) / 2;
    Dims large(wide.begin() + 2, wide.end());
    Dims small;
    for (Dim& size : large) {
        size = std::max(size, reach);
        small.push_back((size + 2 * padding - reach) / filter.stride + 1);
    }
    if (filter.groups > 1) layer.size("g", filter.groups);
    layer.size("mb", wide[0]);
    layer.size("ic", filter.inputs);
    layer.spatial_sizes('i', is_transposed ? small : large);
    layer.size("oc", filter.outputs);
    layer.spatial_sizes('o', is_transposed ? large : small);
    layer.spatial_sizes('k', Dims(axes, filter.taps));
    if (filter.stride > 1) layer.spatial_sizes('s', Dims(axes, filter.stride));
    if (filter.dilation > 0) layer.spatial_sizes('d', Dims(axes, filter.dilation));
    layer.spatial_sizes('p', Dims(axes, padding));
    const Dim weights = filter.inputs / filter.groups * filter.outputs * volume(Dims(axes, filter.taps));
    layer.count(weights, 2 * double(weights) * double(wide[0] * volume(small)));
    layer.count(wide[0] * volume(large) * (is_transposed ? filter.outputs : filter.inputs));
    layer.count(wide[0] * volume(small) * (is_transposed ? filter.inputs : filter.outputs));
}

void count_product(Layer& layer, Dim batch, Dim m, Dim n, Dim k) {
    layer.count(batch * (m * k + k * n + m * n), 2 * double(batch * m) * double(n * k));
}

// The scores of each head, or their product with the values.
void draw_attention_product(Layer& layer) {
    const Dim heads = layer.batch() * layer.one_of({4, 8, 12, 16, 32});
    const Dim size = layer.one_of({32, 64, 64, 80, 128});
    const Dim keys = layer.any_magnitude(16, 4096);
    const Dim queries = layer.chance(0.3) ? 1 : keys;
    const bool is_scores = layer.chance(0.5);
    const auto [k, n] = is_scores ? std::pair{size, keys} : std::pair{keys, size};
    layer.option("dt", layer.real_type());
    layer.option("wtag", is_scores ? "acb" : "abc");
    layer.shape({heads, queries, k});
    layer.shape({heads, k, n});
    count_product(layer, heads, queries, n, k);
}

void draw_compressed_weights(Layer& layer, Dim k) {
    const Text type = layer.one_of({"f32", "bf16"});
    const Text weights = layer.one_of({"s8", "u8", "s4", "u4"});
    const Dim group = layer.one_of({32, 64, 128});
    const Text varying = k % group == 0 && layer.chance(0.7) ? "3:" : "2:";
    const Text groups = varying == "3:" ? ":" + text_of(Dims{group, 1}) : "";
    layer.option("dt", type + ":" + weights + ":" + type);
    layer.option("attr-fpmath", type == "f32" ? "strict:true" : "bf16:true");
    layer.option("attr-scales", "wei:" + varying + type + groups);
    if (weights[0] == 'u') layer.option("attr-zero-points", "wei:" + varying + weights + groups);
}

} // namespace

void draw_convolution_layer(Layer& layer) {
    const Dims image = layer.image();
    if (layer.chance(0.15)) layer.option("alg", "auto");
    draw_filtering(layer, image, draw_filter(layer, image[1]), false);
}

void draw_deconvolution_layer(Layer& layer) {
    const Dims image = layer.image();
    const Dim outputs = layer.one_of({image[1], image[1] / 2, layer.channels(), Dim{3}});
    draw_filtering(layer, image, {1, image[1], outputs, layer.between(2, 4), 2}, true);
}

void draw_inner_product_layer(Layer& layer) {
    draw_pass_with_bias(layer);
    draw_types(layer, 1);
    draw_activation(layer);
    if (layer.chance(0.5)) layer.option("tag", "abx");
    const Dim side = layer.chance(0.15) ? layer.between(3, 7) : 1;
    const Dim rows = side > 1 ? layer.batch() : layer.batch() * layer.tokens();
    const Dim inputs = side > 1 ? layer.channels() : layer.width();
    const Dim outputs = layer.chance(0.2) ? layer.one_of({1, 2, 10, 1000, 30522}) : layer.width();
    layer.size("mb", rows);
    layer.size("ic", inputs);
    if (side > 1) layer.size("ih", side);
    layer.size("oc", outputs);
    count_product(layer, 1, rows, outputs, inputs * side * side);
}

void draw_matmul_layer(Layer& layer) {
    if (layer.chance(0.25)) return draw_attention_product(layer);
    Dim m = layer.batch() * layer.tokens();
    Dim k = layer.width();
    const Dim n = layer.chance(0.15) ? layer.one_of({1, 8, 16, 32, 1000, 32000}) : layer.width();
    if (layer.is_training() && layer.chance(0.35)) { // The gradient of the weights.
        std::swap(m, k);
        layer.option("stag", "ba");
    }
    !layer.is_training() && layer.chance(0.2) ? draw_compressed_weights(layer, k) : draw_types(layer, 2);
    layer.option("wtag",
                 layer.is_training() ? layer.one_of({"ab", "ba"}) : layer.one_of({"any", "ab", "ba"}));
    if (layer.chance(0.4)) layer.option("bia-dt", "f32");
    draw_activation(layer);
    layer.shape({m, k});
    layer.shape({k, n});
    count_product(layer, 1, m, n, k);
}

void draw_rnn_layer(Layer& layer) {
    const bool is_backward = layer.choose_pass({"FWD_D", "BWD_DW"}) == "BWD_DW";
    const Text cell =
        layer.weighted({{5, "lstm"}, {2, "gru"}, {2, "lbr_gru"}, {0.5, "vanilla_rnn"}, {0.5, "augru"}});
    const Dim layers = cell == "augru" ? 1 : layer.one_of({1, 1, 1, 2, 3});
    const Dim directions = layers == 1 && cell != "augru" && layer.chance(0.3) ? 2 : 1;
    const Dim steps = layer.any_magnitude(1, 200);
    const Dim batch = layer.batch();
    const Dim units = layer.one_of({Dim{32} << layer.between(0, 5), 50 * layer.between(1, 16)});
    const Dim inputs = layers > 1 || layer.chance(0.5) ? units : layer.channels();
    layer.option("alg", cell);
    if (cell == "vanilla_rnn") layer.option("activation", "tanh");
    if (directions == 2) layer.option("direction", "concat");
    layer.option("dt", layer.chance(0.8) ? "f32" : "bf16");
    for (const auto& [key, value] :
         {std::pair{"l", layers}, {"t", steps}, {"mb", batch}, {"sic", units}, {"slc", inputs}})
        layer.size(key, value);
    constexpr Dim most_gates = 4;
    count_product(layer, layers * directions * (is_backward ? 3 : 1), steps * batch, most_gates * units,
                  inputs + units);
}

} // namespace plugdnn::check
