// Attention: any problem, and the layers of transformers.
#include "check/generator/layer.hpp"
#include "check/generator/primitives.hpp"

namespace plugdnn::check {
namespace {

Dims with_matrix(Dims heads, Dim rows, Dim columns) {
    heads.insert(heads.end(), {rows, columns});
    return heads;
}

Style matrix_style(Draft& draft) {
    if (draft.chance(0.6)) return Style::plain;
    return draft.chance(0.9) ? draft.one_of({Style::permuted, Style::gaps}) : draft.data_style(true);
}

// A tensor of `shape`, or one along the axes that `axes` leaves out.
void draw_broadcast(Draft& draft, const Text& name, const Text& type, Dims shape, int axes) {
    for (size_t axis = 0; axis < shape.size(); ++axis)
        if (!(axes >> axis & 1)) shape[axis] = 1;
    draft.tensor(name, type, shape, matrix_style(draft), "_mask" + std::to_string(axes));
}

// Scales, and perhaps zero points, by any axes and in groups along either of the last two.
void draw_cache_quantization(Draft& draft, const Text& name, const Dims& shape) {
    const auto draw = [&](const char* key, const Text& type) {
        const auto group = [&](Dim size) {
            const Dim wanted = draft.one_of({1, 1, 2, 8, 16, 32});
            return size % wanted == 0 ? wanted : 1;
        };
        const Dims groups{group(shape[shape.size() - 2]), group(shape.back())};
        draft.attribute(
            key, name + ":" + std::to_string(draft.mask(shape.size())) + ":" + type + ":" + text_of(groups));
    };
    draw("attr-scales", draft.one_of({"f32", "f32", "bf16", "f16"}));
    if (draft.chance(0.4)) draw("attr-zero-points", draft.one_of({"s32", "s8"}));
}

void draw_parameters(Draft& draft, Dim keys) {
    Text flags;
    for (const char letter : {'C', 'B', 'Z'})
        if (draft.chance(0.4)) flags += letter;
    draft.parameter("flags", flags);
    if (draft.chance(0.2)) draft.parameter("window", std::to_string(draft.between(1, keys + 1)));
    if (draft.chance(0.15)) draft.parameter("cap", draft.one_of({"2", "30"}));
}

} // namespace

void draw_attention(Draft& draft) {
    const bool is_forward = draft.choose_pass({"backward"});
    Dims key_heads(draft.one_of({0, 1, 2, 2, 2, 3})), heads;
    for (Dim& count : key_heads) {
        count = heads.empty() ? draft.batch() : draft.stretch(draft.between(1, 3), 100, 0.2);
        heads.push_back(count * (draft.chance(0.7) ? 1 : draft.between(2, 7)));
    }
    const auto length = [&] {
        return draft.stretch(draft.chance(0.85) ? draft.channels() : draft.between(200, 700), 100'000);
    };
    const auto head_size = [&] {
        return draft.stretch(draft.one_of({draft.between(1, 40), 8 * draft.between(1, 10)}), 600, 0.2);
    };
    const Dim keys = draft.chance(0.01) ? 0 : length();
    const Dim queries = draft.one_of({Dim{1}, draft.between(1, 5), std::max<Dim>(keys, 1), length()});
    const Dim depth = head_size(), value_size = draft.chance(0.7) ? depth : head_size();
    const Dims shapes[] = {with_matrix(heads, queries, depth), with_matrix(key_heads, keys, depth),
                           with_matrix(key_heads, keys, value_size), with_matrix(heads, queries, value_size)};

    const Text type = draft.chance(0.25) ? "bf16" : draft.real_type();
    const auto real_type = [&] {
        return draft.chance(0.9) ? type : Text(draft.one_of({"f32", "bf16", "f16"}));
    };
    const bool is_quantized = is_forward && keys > 0 && draft.chance(0.2);
    const Text names[] = {"query", "key", "val", "dst"};
    for (size_t role = 0; role < std::size(names); ++role) {
        const bool has_integers = is_quantized && is_one_of(role, 1U, 2U) && draft.chance(0.85);
        const Text own = has_integers ? draft.one_of({"s8", "s8", "u8", "s4", "u4"})
                         : role == 0  ? type
                                      : real_type();
        draft.tensor(names[role], own, shapes[role], matrix_style(draft));
        if (has_integers) draw_cache_quantization(draft, names[role], shapes[role]);
        if (!is_forward) draft.tensor("diff_" + names[role], own, shapes[role], matrix_style(draft));
    }
    const size_t rank = heads.size() + 2;
    if (draft.chance(0.5)) {
        draw_broadcast(draft, "msk", draft.one_of<Text>({"u8", "f32", real_type()}),
                       with_matrix(heads, queries, keys),
                       draft.mask(rank) | (draft.chance(0.95) ? 1 << (rank - 1) : 0));
    }
    if (draft.chance(0.4)) draft.tensor("scale", "f32", {1}, Style::plain);
    if (draft.chance(0.3))
        draw_broadcast(draft, "lengths", "s32", with_matrix(key_heads, 1, 1), draft.mask(rank));
    if (draft.pass() != "forward_inference")
        draft.tensor("stats", "f32", with_matrix(heads, queries, 1), matrix_style(draft));
    if (type == "f32" && draft.chance(0.05)) draft.attribute("attr-fpmath", "bf16");
    draw_parameters(draft, keys);
    for (size_t role = 0; role < 3; ++role) draft.shape(shapes[role]);
    draft.count_flops((is_forward ? 2 : 6) * elements_of(with_matrix(heads, queries, keys)) *
                      double(depth + value_size));
}

void draw_attention_layer(Layer& layer) {
    const bool is_forward = layer.choose_pass({"FWD_D", "BWD_DW"}) != "BWD_DW";
    const bool decodes = !layer.is_training() && layer.chance(0.35), is_causal = decodes || layer.chance(0.4);
    const Dim batch = layer.batch(), key_heads = layer.one_of({1, 2, 3, 4, 8, 12, 16});
    const Dim heads = key_heads * (is_causal ? layer.one_of({1, 2, 3, 4, 7, 16}) : 1);
    const Dim keys = layer.any_magnitude(8, decodes ? 130'000 : 8192);
    const Dim queries = decodes ? layer.one_of({1, 1, 1, 4}) : layer.chance(0.8) ? keys : layer.tokens();
    const Dim depth = layer.one_of({32, 40, 64, 64, 80, 96, 128, 128, 256, 512});
    const Text type = layer.real_type();
    if (decodes && layer.chance(0.25)) {
        layer.option("dt", type + layer.one_of({":s8:", ":s4:"}) + type);
        layer.option("attr-scales", "key:7+val:7");
    } else {
        layer.option("dt", type);
    }
    if (layer.chance(0.6)) layer.option("tag", "acbd");
    layer.option("flags", is_causal ? "CBZ" : "Z");
    if (layer.chance(0.15)) layer.option("window", layer.one_of({"128", "4096"}));
    if (layer.chance(0.1)) layer.option("cap", "50");
    if (decodes && layer.chance(0.5)) layer.option("with-lengths", "true");
    const bool has_mask = layer.chance(0.4), is_square = layer.chance(0.5);
    if (has_mask) layer.option("mask", is_square ? "shared" : "pad");
    for (const auto& [key, size] :
         {std::pair{"b", batch}, {"h", heads}, {"kv", key_heads}, {"q", queries}, {"s", keys}, {"d", depth}})
        layer.size(key, size);
    const Dim data = 2 * batch * depth * (heads * queries + key_heads * keys);
    layer.count(data * (is_forward ? 1 : 2) + (has_mask && is_square ? batch * queries * keys : 0),
                (is_forward ? 4 : 12) * double(batch * heads * queries) * double(keys * depth));
}

} // namespace plugdnn::check
