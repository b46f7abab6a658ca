// Seeded random graphs give the same results with every pass, with each one off, and with none.
#include <algorithm>
#include <numeric>
#include <random>

#include "graph/model.hpp"

using namespace graph_tests;
using namespace std::string_literals;
namespace own = plugdnn::graph::kind;

namespace {

class RandomGraph {
public:
    RandomGraph(Model& model, unsigned seed) : model_(model), random_(seed) {
        const Dims dims{size(), size(), size(), size()};
        known_.push_back({model.input(dims), dims});
        for (int64_t ops = 4 + below(16); ops > 0; --ops) {
            // Mostly the latest, so that chains form, but others too, so that values have several readers.
            const Known from = below(4) ? known_.back() : any_known();
            known_.push_back(grow(from));
            if (below(8) == 0 && known_.back().value.get_id() != from.value.get_id())
                keep(known_.back().value);
        }
        keep(model.add(Kind::Abs, {known_.back().value}));
    }

    std::vector<Value> outputs;

private:
    struct Known {
        Value value;
        Dims dims;
    };

    int64_t below(int64_t limit) { return int64_t(random_() % limit); }
    int64_t size() { return std::array{1, 2, 3, 4, 6, 8, 17}[below(7)]; }
    Known any_known() { return known_[below(int64_t(known_.size()))]; }
    Value operand(const Dims& dims) { return below(3) ? model_.constant(dims) : model_.input(dims); }
    void keep(const Value& value) {
        model_.keep(value);
        outputs.push_back(value);
    }

    Known grow(const Known& x) {
        switch (below(12)) {
            case 0:
                return {model_.add(std::array{Kind::ReLU, Kind::Tanh, Kind::GELU}[below(3)], {x.value}),
                        x.dims};
            case 1:
                return {model_.add(Kind::Multiply, {model_.add(Kind::Sigmoid, {x.value}), x.value}), x.dims};
            case 2:
            case 3: return arithmetic(x);
            case 4: return transposed(x);
            case 5: return reshaped(x);
            case 6: return product(x, size());
            case 7: return attention(x);
            case 8: return convolution(x);
            case 9: return joined(x);
            case 10: return quantized_product(x);
            default: return statistic(x);
        }
    }

    Known arithmetic(const Known& x) {
        Dims dims(x.dims.begin() + below(int64_t(x.dims.size())), x.dims.end());
        for (int64_t& dim : dims) dim = below(3) ? dim : 1;
        const Known other = any_known();
        std::vector inputs{x.value, other.dims == x.dims ? other.value : operand(dims)};
        if (below(2)) std::swap(inputs[0], inputs[1]);
        return {model_.add(std::array{Kind::Add, Kind::Subtract, Kind::Multiply, Kind::Maximum}[below(4)],
                           inputs),
                x.dims};
    }

    Known transposed(const Known& x) {
        Dims order(x.dims.size()), dims;
        std::iota(order.begin(), order.end(), 0);
        for (size_t axis = 1; axis < order.size(); ++axis)
            std::swap(order[axis], order[below(int64_t(axis) + 1)]);
        for (const int64_t axis : order) dims.push_back(x.dims[axis]);
        return {model_.add(Kind::StaticTranspose, {x.value}, {{Attr::order, order}}), dims};
    }

    Known reshaped(const Known& x) {
        Dims dims = x.dims;
        const auto axis = dims.begin() + below(int64_t(dims.size()) - 1);
        if (dims.size() > 3 || (dims.size() == 3 && below(2))) {
            axis[1] *= axis[0];
            dims.erase(axis);
        } else {
            const int64_t part = std::gcd(*axis, 2 + below(2));
            *axis /= part;
            dims.insert(axis, part);
        }
        return {
            model_.add(Kind::StaticReshape, {x.value}, {{Attr::shape, dims}, {Attr::special_zero, false}}),
            dims};
    }

    Known product(const Known& x, int64_t columns) {
        const bool transposes = below(2);
        const int64_t depth = x.dims.back();
        std::vector inputs{x.value, operand(transposes ? Dims{columns, depth} : Dims{depth, columns})};
        if (below(2)) inputs.push_back(operand({columns}));
        return {model_.add(Kind::MatMul, inputs, {{Attr::transpose_b, transposes}}),
                with_last(x.dims, columns)};
    }

    Known quantized_product(const Known& x) {
        const Dims dims{x.dims.back(), size()};
        const Value bytes =
            model_.input(dims, seeded(volume(dims), 1, -100, 100), Type::s8, Property::constant);
        const int64_t axis = below(2);
        const Value weights = model_.add(Kind::Dequantize, {bytes},
                                         {{Attr::scales, seeded(dims[axis], 2, 0.005, 0.01)},
                                          {Attr::qtype, "per_channel"s},
                                          {Attr::axis, axis}});
        return {model_.add(Kind::MatMul, {x.value, weights}), with_last(x.dims, dims[1])};
    }

    Known attention(const Known& x) {
        const int64_t depth = size(), keys = x.dims[x.dims.size() - 2];
        if (keys > 64) return x;
        const Known bounded{model_.add(Kind::Tanh, {x.value}), x.dims};
        const Known q = product(bounded, depth), k = product(bounded, depth), v = product(bounded, size());
        Value scores = model_.add(Kind::MatMul, {q.value, k.value}, {{Attr::transpose_b, true}});
        if (below(2)) scores = model_.add(Kind::Multiply, {scores, operand({1})});
        if (below(2)) scores = model_.add(Kind::Add, {operand({below(2) ? keys : 1, keys}), scores});
        const Value weights = model_.add(Kind::SoftMax, {scores}, {{Attr::axis, int64_t{-1}}});
        if (below(8) == 0) keep(below(2) ? scores : weights);
        return {model_.add(Kind::MatMul, {weights, v.value}), v.dims};
    }

    Known convolution(const Known& x) {
        if (x.dims.size() < 3) return x;
        const bool is_last = below(2);
        const size_t axes = x.dims.size() - 2, channel_axis = is_last ? axes + 1 : 1;
        const int64_t groups = below(3) ? 1 : x.dims[channel_axis], channels = groups == 1 ? size() : groups,
                      padding = below(2);
        Dims filter{channels, x.dims[channel_axis] / groups}, dims = x.dims;
        filter.resize(x.dims.size(), 2 * padding + 1);
        dims[channel_axis] = channels;
        const Attribute format{Attr::data_format, is_last ? "NXC"s : "NCX"s};
        Value y = model_.add(Kind::Convolution, {x.value, operand(filter)},
                             {format,
                              {Attr::weights_format, "OIX"s},
                              {Attr::groups, groups},
                              {Attr::strides, Dims(axes, 1)},
                              {Attr::dilations, Dims(axes, 1)},
                              {Attr::pads_begin, Dims(axes, padding)},
                              {Attr::pads_end, Dims(axes, padding)}});
        if (below(2)) y = model_.add(Kind::BiasAdd, {y, operand({channels})}, {format});
        if (below(2))
            y = model_.add(Kind::BatchNormInference,
                           {y, operand({channels}), operand({channels}), operand({channels}),
                            model_.add(Kind::Exp, {operand({channels})})},
                           {format, {Attr::epsilon, 0.1F}});
        return {y, dims};
    }

    Known joined(const Known& x) {
        const int64_t axis = below(int64_t(x.dims.size())), count = (x.dims[axis] + 1) / 2;
        const Value part =
            model_.add(own::Slice, {x.value},
                       {{Attr::axis, axis}, {plugdnn::graph::attr::integers, Dims{0, count, 1 + below(2)}}});
        Dims dims = x.dims;
        dims[axis] += count;
        return {model_.add(Kind::Concat, {part, x.value}, {{Attr::axis, axis}}), dims};
    }

    Known statistic(const Known& x) {
        const int64_t axis = below(int64_t(x.dims.size()));
        if (below(2))
            return {model_.add(Kind::RMSNorm, {x.value, operand({x.dims.back()})}, {{Attr::epsilon, 0.5F}}),
                    x.dims};
        const Value mean =
            model_.add(Kind::ReduceMean, {x.value}, {{Attr::axes, Dims{axis}}, {Attr::keep_dims, true}});
        return {model_.add(Kind::Add, {x.value, mean}), x.dims};
    }

    static Dims with_last(Dims dims, int64_t size) {
        dims.back() = size;
        return dims;
    }

    Model& model_;
    std::mt19937 random_;
    std::vector<Known> known_;
};

} // namespace

TEST(RandomGraphs, EachPassKeepsTheResults) {
    constexpr unsigned pass_count = 8;
    for (unsigned seed = 0; seed < 200; ++seed) {
        Model plain({.disabled_passes = ~0U});
        const RandomGraph graph(plain, seed);
        plain.run();
        for (unsigned off = 0; off <= pass_count; ++off) {
            const plugdnn::graph::store store;
            Model model({.store = (seed + off) % 4 ? store.get() : nullptr, .disabled_passes = 1U << off});
            const RandomGraph same(model, seed);
            model.run();
            for (const Value& output : graph.outputs)
                ASSERT_TRUE(agree(model.read(output), plain.read(output), 2e-4))
                    << "seed " << seed << " without pass " << off << ": " << model.steps();
        }
    }
}
