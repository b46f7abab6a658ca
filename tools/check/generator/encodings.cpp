// Matmul and reorder with sparse, packed or grouped tensors.
#include "check/generator/primitives.hpp"

namespace plugdnn::check {
namespace {

// From no element to all of them.
Dim draw_nonzeros(Draft& draft, const Dims& shape) {
    const double share = draft.one_of({0.0, 0.002, 0.02, 0.1, 0.1, 0.5, 1.0});
    const double most = std::min(elements_of(shape), 1e9);
    return Dim(std::min(most * share + double(draft.between(0, 1)), most));
}

Dim draw_sparse(Draft& draft, const Text& name, const Text& type, const Dims& shape, const Text& encoding) {
    const Dim nonzeros = draw_nonzeros(draft, shape);
    draft.encoded(name, type, encoding + "::f0_nnz" + std::to_string(nonzeros), shape);
    return nonzeros;
}

Text float_type(Draft& draft) { return draft.weighted({{4, "f32"}, {1, "bf16"}, {1, "f16"}}); }

void draw_bias(Draft& draft, int mask) {
    if (draft.chance(0.4)) draft.tensor("bia", "f32", {1}, Style::any, "_mask" + std::to_string(mask));
}

void finish_product(Draft& draft, const Dims& source, const Dims& weights) {
    draft.shape(source);
    draft.shape(weights);
    draft.count_flops(2 * elements_of(source) * double(weights.back()));
}

void draw_sparse_product(Draft& draft) {
    const auto size = [&] { return draft.chance(0.15) ? 1 : draft.channels() * draft.one_of({1, 1, 5}); };
    const Dim m = size(), n = size(), k = size();
    const Text type = float_type(draft), encoding = draft.one_of({"csr", "coo"});
    const bool has_sparse_source = draft.chance(0.6);
    const auto factor = [&](const char* name, const Dims& shape, bool is_sparse) {
        if (is_sparse)
            return void(draw_sparse(draft, name, draft.chance(0.8) ? type : "f32", shape, encoding));
        draft.tensor(name, type, shape, matrix_style(draft, 0.1));
    };
    factor("src", {m, k}, has_sparse_source);
    factor("wei", {k, n}, !has_sparse_source);
    draw_bias(draft, draft.chance(0.7) ? 2 : draft.mask(2));
    const Text result = draft.chance(0.7) ? type : "f32";
    draft.tensor("dst", result, {m, n}, matrix_style(draft, 0.2));
    finish_product(draft, {m, k}, {k, n});
    draw_post_ops(draft, result, 2);
}

void draw_packed_product(Draft& draft) {
    const Dim m = draft.chance(0.3) ? 1 : draft.channels(), n = draft.channels() * draft.one_of({1, 1, 5});
    const Dim k = draft.channels(), batch = draft.one_of({0, 0, 1, 3});
    Dims source{m, k}, weights{k, n}, result{m, n};
    for (Dims* shape : {&source, &weights, &result})
        if (batch > 0) shape->insert(shape->begin(), shape == &weights && draft.chance(0.5) ? 1 : batch);
    const int columns = 1 << (result.size() - 1);
    const bool has_integers = draft.chance(0.8);
    const Text type = has_integers ? draft.one_of({"s32", "f32", "u8"}) : "f32";
    draft.tensor("src", has_integers ? draft.byte_type() : float_type(draft), source,
                 matrix_style(draft, 0.1));
    draw_sparse(draft, "wei", "s8", weights, "packed");
    draw_bias(draft, columns);
    draft.tensor("dst", type, result, matrix_style(draft, 0.2));
    finish_product(draft, source, weights);
    if (!has_integers) draft.attribute("attr-fpmath", "strict:true");
    if (!has_integers || draft.chance(0.5))
        draft.attribute("attr-scales", "wei:" + std::to_string(draft.one_of({0, columns})));
    if (has_integers && draft.chance(0.3)) draft.attribute("attr-zero-points", "src:0");
    draw_post_ops(draft, type, result.size());
}

struct Factors {
    Text source, weights;
};

// Scales by row and by column, or for blocks of the depth, which `k` is rounded up to.
Factors draw_grouped_quantization(Draft& draft, Dim& k) {
    const Text kind = draft.weighted({{3, "weights"}, {2, "integers"}, {1, "f8"}, {1, "mx"}});
    const bool has_blocks = kind == "mx" || draft.chance(0.5);
    k = round_up(k, has_blocks ? 32 : 2);
    const Text type = kind == "mx" ? "e8m0" : draft.one_of({"f32", "f16"});
    const auto of_weights = [&](const Text& own) {
        return has_blocks ? "wei:7:" + own + ":32x1" : "wei:5:" + own;
    };
    draft.attribute("attr-scales", of_weights(type));
    if (kind != "weights")
        draft.attribute("attr-scales", has_blocks ? "src:3:" + type + ":1x32" : "src:1:" + type);
    if (kind == "f8" || kind == "mx") {
        const Text both = kind == "mx" && draft.chance(0.5) ? "f4_e2m1" : "f8_e4m3";
        return {both, both};
    }
    const Text weights = draft.one_of({"s8", "u8", "s4", "u4"});
    if (draft.chance(0.4)) draft.attribute("attr-zero-points", of_weights(weights));
    if (kind == "weights") draft.attribute("attr-fpmath", "strict:true");
    return {kind == "weights" ? float_type(draft) : draft.byte_type(), weights};
}

void draw_grouped_product(Draft& draft) {
    const Dim groups = draft.stretch(draft.one_of({1, 2, 4, 9, 30}), 300);
    const Dim length = std::max<Dim>(groups * draft.channels() / draft.one_of({1, 4, 30}), 1),
              n = draft.channels();
    Dim other = draft.channels();
    const auto grouped = [&](const char* name, const Text& type, const Dims& shape, int axis) {
        draft.encoded(name, type, "grouped:" + std::to_string(axis) + ":" + std::to_string(groups) + "::f0",
                      shape);
    };
    const Text type = float_type(draft), result = draft.chance(0.5) ? type : "f32";
    if (draft.chance(0.25)) {
        grouped("src", type, {other, length}, 1);
        grouped("wei", type, {length, n}, 0);
        draft.tensor("dst", result, {groups, other, n}, matrix_style(draft, 0.2));
        return finish_product(draft, {other, length}, {length, n});
    }
    const Factors types = draft.chance(0.5) ? Factors{type, type} : draw_grouped_quantization(draft, other);
    grouped("src", types.source, {length, other}, 0);
    draft.tensor("wei", types.weights, {groups, other, n}, matrix_style(draft, 0.3));
    draw_bias(draft, draft.one_of({3, 3, 2}));
    grouped("dst", result, {length, n}, 0);
    finish_product(draft, {length, other}, {groups, other, n});
    for (const char* step :
         {"eltwise_swish:1", "binary_mul:f32:3:grouped", "binary_mul:f32:1", "binary_mul:f32:0", "sum"})
        if (draft.chance(0.15)) draft.attribute("attr-post-ops", step);
}

} // namespace

void draw_encoded_matmul(Draft& draft) {
    draft.one_of({draw_sparse_product, draw_sparse_product, draw_packed_product, draw_grouped_product,
                  draw_grouped_product})(draft);
}

void draw_encoded_reorder(Draft& draft) {
    const Text encoding = draft.one_of({"csr", "coo", "packed"});
    const bool is_packed = encoding == "packed", encodes = draft.chance(0.6);
    Dims shape{draft.channels(), draft.channels()};
    if (is_packed && draft.chance(0.3)) shape.insert(shape.begin(), draft.between(1, 3));
    const Text type = is_packed ? draft.byte_type() : float_type(draft);
    if (!encodes) draw_sparse(draft, "src", type, shape, encoding);
    draft.tensor(encodes ? "src" : "dst", draft.chance(0.5) ? type : "f32", shape, matrix_style(draft, 0));
    if (encodes) draw_sparse(draft, "dst", type, shape, encoding);
    draft.shape(shape);
    if (draft.chance(0.3)) draft.attribute("attr-scales", "dst:" + std::to_string(draft.mask(shape.size())));
}

} // namespace plugdnn::check
