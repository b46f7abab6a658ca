// The layers that pass over their data once or twice.
#include "check/generator/layer.hpp"

namespace plugdnn::check {
namespace {

// For a layer whose tensors share a type and a layout, and are as large as `tensors` of this shape.
void draw_data(Layer& layer, const Dims& shape, Dim tensors = 2) {
    layer.option("dt", layer.real_type());
    layer.option("tag", layer.layout(shape));
    layer.count(tensors * volume(shape));
}

Dims spatial_axes(const Dims& image) { return {image.begin() + 2, image.end()}; }

void draw_image(Layer& layer, const Dims& image, Dim tensors = 2) {
    draw_data(layer, image, tensors);
    layer.size("mb", image[0]);
    layer.size("ic", image[1]);
    layer.spatial_sizes('i', spatial_axes(image));
}

// With only the first `kept` axes, less the batch if `drops_batch`.
Dims leading_axes(Dims shape, int kept, bool drops_batch) {
    std::fill(shape.begin() + kept, shape.end(), 1);
    if (drops_batch) shape[0] = 1;
    return shape;
}

} // namespace

void draw_eltwise_layer(Layer& layer) {
    layer.choose_pass({"FWD_D", "BWD_D"});
    const Text algorithm =
        layer.one_of({"relu", "relu", "gelu_erf", "gelu_tanh", "swish", "logistic", "tanh"});
    layer.option("alg", algorithm);
    if (algorithm == "swish") layer.option("alpha", "1");
    const Dims shape = layer.activations();
    draw_data(layer, shape);
    layer.shape(shape);
}

void draw_binary_layer(Layer& layer) {
    layer.option("alg", layer.one_of({"add", "add", "add", "mul", "mul", "sub", "div"}));
    const Dims shape = layer.activations();
    draw_data(layer, shape, 3);
    layer.shape(shape);
    layer.shape(layer.chance(0.5) ? shape : leading_axes(shape, int(layer.between(1, 2)), layer.chance(0.5)));
}

void draw_prelu_layer(Layer& layer) {
    layer.choose_pass({"FWD_D", "BWD_DW"});
    const Dims shape = layer.image();
    draw_data(layer, shape);
    layer.shape(shape);
    layer.shape(leading_axes(shape, layer.chance(0.8) ? 2 : 1, true));
}

void draw_sum_layer(Layer& layer) {
    const Dims shape = layer.activations();
    const bool has_three = layer.chance(0.25);
    layer.option("scales", has_three ? "1:1:1" : "1:1");
    draw_data(layer, shape, has_three ? 4 : 3);
    layer.shape(shape);
}

void draw_concat_layer(Layer& layer) {
    Dims shape = layer.activations();
    draw_data(layer, shape, 0);
    for (Dim left = layer.one_of({2, 2, 3, 4}); left > 0; --left) {
        layer.shape(shape);
        layer.count(2 * volume(shape));
        if (layer.chance(0.5)) shape[1] = layer.channels();
    }
}

void draw_reorder_layer(Layer& layer) {
    const Text kind = layer.weighted({{4, "data"}, {3, "filters"}, {3, "matrix"}});
    const Dim taps = layer.one_of({1, 3, 3});
    Dims shape{layer.channels(), layer.channels(), taps, taps};
    if (kind == "data") shape = layer.image();
    if (kind == "matrix") shape = {layer.width(), layer.width()};
    layer.option("stag", kind == "data" ? layer.layout(shape) : "abx");
    if (kind == "data") layer.option("dtag", layer.layout(shape));
    if (kind == "filters") layer.option("dtag", layer.one_of({"acdb", "Acdb64a", "ABcd16b16a"}));
    if (kind == "matrix") layer.option("dtag", layer.one_of({"ab", "ba", "BA16a64b"}));
    const Text types =
        layer.one_of({"f32", "f32", "f32", "bf16", "f32:bf16", "bf16:f32", "f32:s8", "u8:f32"});
    layer.option("dt", types);
    if (types.find('8') != Text::npos) layer.option("attr-scales", "src:0");
    layer.shape(shape);
    layer.count(2 * volume(shape));
}

void draw_shuffle_layer(Layer& layer) {
    layer.choose_pass({"FWD_D", "BWD_D"});
    layer.option("group", layer.one_of({"2", "2", "4", "8"}));
    const Dims shape = layer.image();
    draw_data(layer, shape);
    layer.shape(shape);
}

void draw_softmax_layer(Layer& layer) {
    layer.choose_pass({"FWD_D", "BWD_D"});
    if (layer.chance(0.2)) layer.option("alg", "logsoftmax");
    const Text kind = layer.weighted({{5, "scores"}, {3, "classes"}, {1, "segments"}});
    const Dim keys = layer.any_magnitude(16, 4096);
    Dims shape{layer.batch() * layer.one_of({8, 12, 32}) * layer.one_of({Dim{1}, keys}), keys};
    if (kind == "classes")
        shape = {layer.batch() * layer.tokens(), layer.one_of({2, 10, 81, 1000, 32000, 151936})};
    if (kind == "segments") {
        shape = layer.image();
        shape[1] = layer.one_of({2, 19, 21, 150});
    }
    draw_data(layer, shape);
    layer.shape(shape);
}

void draw_reduction_layer(Layer& layer) {
    layer.option("alg", layer.one_of({"sum", "mean", "mean", "max"}));
    const Dims shape = layer.activations();
    const bool is_of_batch = shape[0] > 1 && layer.chance(0.3);
    draw_data(layer, shape, 1);
    layer.shape(shape);
    layer.shape(leading_axes(shape, shape.size() > 2 || is_of_batch ? 2 : 1, is_of_batch));
}

void draw_batch_normalization_layer(Layer& layer) {
    const Text flags = layer.choose_pass({"FWD_D", "BWD_DW"}) == "FWD_I" ? "GCH" : "CH";
    layer.option("flags", layer.chance(0.3) ? flags + "R" : flags);
    draw_image(layer, layer.image());
}

void draw_layer_normalization_layer(Layer& layer) {
    layer.choose_pass({"FWD_D", "BWD_DW"});
    layer.option("flags", layer.one_of({"CH", "CH", "CM"}));
    const Dims shape{layer.batch() * layer.tokens(), layer.width()};
    draw_data(layer, shape);
    layer.shape(shape);
}

void draw_group_normalization_layer(Layer& layer) {
    layer.choose_pass({"FWD_D", "BWD_DW"});
    layer.option("flags", "CH");
    const Dims image = layer.image();
    layer.size("g", layer.one_of({Dim{1}, image[1], image[1] % 32 == 0 ? Dim{32} : Dim{8}, Dim{8}}));
    draw_image(layer, image);
}

void draw_lrn_layer(Layer& layer) {
    layer.choose_pass({"FWD_D", "BWD_D"});
    draw_image(layer, layer.image());
    layer.size("ls", 5);
}

void draw_pooling_layer(Layer& layer) {
    layer.choose_pass({"FWD_D", "BWD_D"});
    const Dims image = layer.image();
    const bool is_global = layer.chance(0.25);
    layer.option("alg", is_global ? "avg_np" : layer.one_of({"max", "max", "avg_np", "avg_p"}));
    draw_image(layer, image);
    if (is_global) return layer.spatial_sizes('k', spatial_axes(image));
    const Dim taps = layer.one_of({2, 2, 3, 3, 3, 5});
    const size_t axes = image.size() - 2;
    layer.spatial_sizes('k', Dims(axes, taps));
    layer.spatial_sizes('s', Dims(axes, taps == 2 ? 2 : layer.between(1, 2)));
    layer.spatial_sizes('p', Dims(axes, (taps - 1) / 2));
}

void draw_resampling_layer(Layer& layer) {
    layer.choose_pass({"FWD_D", "BWD_D"});
    layer.option("alg", layer.one_of({"nearest", "linear"}));
    const Dims image = layer.image();
    Dims resized = spatial_axes(image);
    const Dim halves = layer.one_of({1, 3, 4, 4, 4, 8});
    for (Dim& size : resized) size = size * halves / 2;
    draw_image(layer, image, 1);
    layer.spatial_sizes('o', resized);
    layer.count(image[0] * image[1] * volume(resized));
}

} // namespace plugdnn::check
