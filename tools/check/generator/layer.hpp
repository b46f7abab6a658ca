// A layer being drawn, option by option, in the short form: with the sizes, types and layouts that
// networks and frameworks use.
#pragma once

#include "check/generator/dice.hpp"

namespace plugdnn::check {

class Layer : public Dice {
public:
    explicit Layer(harness::Random& random) : Dice(random), is_training_(chance(0.3)) {}

    // ---- Sizes ----

    Dim batch();
    // Of a convolutional network.
    Dim channels();
    // Of a transformer's or a recurrent network's vectors.
    Dim width();
    Dim tokens();
    // Batch, channels and spatial axes.
    Dims image();
    // An image, or rows of tokens.
    Dims activations();

    // ---- Options ----

    void option(const Text& name, const Text& value) { options_ += " --" + name + "=" + value; }
    bool is_training() const { return is_training_; }
    // Draws inference, or one of these passes. Returns which.
    Text choose_pass(std::initializer_list<const char*> training);
    Text real_type() { return weighted({{6, "f32"}, {3, "bf16"}, {0.5, "f16"}}); }
    // A layout that frameworks keep a tensor of this shape in.
    Text layout(const Dims& shape);

    void size(const Text& key, Dim value) { sizes_ += key + std::to_string(value); }
    void shape(const Dims& dims) { sizes_ += (sizes_.empty() ? "" : ":") + text_of(dims); }
    // As "id", "ih" and "iw" for the prefix 'i'.
    void spatial_sizes(char prefix, const Dims& sizes);
    void count(Dim elements, double flops = 0);

    const Budget& cost() const { return cost_; }
    Text line(const Text& primitive) const { return primitive + options_ + " " + sizes_; }

private:
    bool is_training_;
    Text options_, sizes_;
    Budget cost_;
};

// Each of these draws one layer of its primitive.
void draw_attention_layer(Layer& layer);
void draw_batch_normalization_layer(Layer& layer);
void draw_binary_layer(Layer& layer);
void draw_concat_layer(Layer& layer);
void draw_convolution_layer(Layer& layer);
void draw_deconvolution_layer(Layer& layer);
void draw_eltwise_layer(Layer& layer);
void draw_group_normalization_layer(Layer& layer);
void draw_inner_product_layer(Layer& layer);
void draw_layer_normalization_layer(Layer& layer);
void draw_lrn_layer(Layer& layer);
void draw_matmul_layer(Layer& layer);
void draw_pooling_layer(Layer& layer);
void draw_prelu_layer(Layer& layer);
void draw_reduction_layer(Layer& layer);
void draw_reorder_layer(Layer& layer);
void draw_resampling_layer(Layer& layer);
void draw_rnn_layer(Layer& layer);
void draw_shuffle_layer(Layer& layer);
void draw_softmax_layer(Layer& layer);
void draw_sum_layer(Layer& layer);

} // namespace plugdnn::check
