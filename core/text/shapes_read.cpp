#include <charconv>
#include <plugdnn/sdk/lowering/recurrent.hpp>

#include "text/attention.hpp"
#include "text/shapes.hpp"
#include "text/window.hpp"

namespace plugdnn::core {
namespace {

constexpr Dim default_batch = 2;

bool is_list(std::string_view text) { return text.find_first_of("0123456789*") == 0; }

Dim required_size(Options& options, std::string_view key) {
    require(options.has(key), "the sizes lack ", key);
    return options.take_size(key, 0);
}

// ---- Lists of shapes ----

std::vector<Dims> read_list(std::string_view text, size_t fewest, size_t most) {
    require(is_list(text), "expected shapes such as 2x3x4, not '", text, "'");
    std::vector<Dims> list;
    for (const std::string_view part : split(text, ':')) {
        list.push_back(read_dims(part, "a dimension"));
        require(list.back().size() == list.front().size(), "the shapes of '", text,
                "' differ in their number of dimensions");
    }
    require(list.size() >= fewest && list.size() <= most, "'", text, "' has too ",
            list.size() < fewest ? "few" : "many", " shapes");
    return list;
}

Dims broadcast(Dims shape, const Dims& other) {
    for (size_t axis = 0; axis < shape.size(); ++axis)
        if (shape[axis] == 1) shape[axis] = other[axis];
    return shape;
}

void read_product(std::string_view text, const Problem& problem, Shapes& shapes) {
    const bool has_offsets = problem.kind == plugdnn_brgemm;
    const auto list = read_list(text, has_offsets ? 3 : 2, 3);
    const size_t rank = list[0].size();
    require(rank >= 2, "a matrix needs two dimensions");
    Dims result = broadcast(list[0], list[1]);
    result[rank - 2] = list[0][rank - 2];
    result[rank - 1] = list[1][rank - 1];
    shapes.set(DNNL_ARG_SRC, list[0]);
    shapes.set(DNNL_ARG_WEIGHTS, list[1]);
    for (const int id : {DNNL_ARG_DST, DNNL_ARG_BIAS, DNNL_ARG_SRC_2}) shapes.set(id, result);
    if (list.size() == 3) shapes.set(has_offsets ? DNNL_ARG_SRC_1 : DNNL_ARG_DST, list[2]);
}

void read_grouped_product(std::string_view text, const Encoding& groups, Shapes& shapes) {
    const Parts list = split(text, ':');
    const Dims source = read_dims(list[0], "a dimension"), weights = read_dims(list[1], "a dimension");
    require(list.size() <= 3 && source.size() == 2 && !weights.empty(), "a grouped matmul has sizes such as ",
            groups.axis == 0 ? "MxK:GxKxN" : "MxK:KxN", ", not '", text, "'");
    Dims result{source[0], weights.back()};
    if (groups.axis == 1) result.insert(result.begin(), groups.count);
    shapes.set(DNNL_ARG_SRC, source);
    shapes.set(DNNL_ARG_WEIGHTS, weights);
    shapes.set(DNNL_ARG_BIAS, {groups.count, weights.back()});
    shapes.set(DNNL_ARG_DST, list.size() == 3 ? read_dims(list[2], "a dimension") : result);
}

void read_binary(std::string_view text, Shapes& shapes) {
    const auto list = read_list(text, 2, 3);
    for (const int id : {DNNL_ARG_DST, DNNL_ARG_SRC_2}) shapes.set(id, broadcast(list[0], list[1]));
    for (size_t source = 0; source < list.size(); ++source)
        shapes.set(DNNL_ARG_SRC_0 + int(source), list[source]);
}

void read_concat(std::string_view text, const Problem& problem, Shapes& shapes) {
    const auto list = read_list(text, 1, DNNL_ARG_MULTIPLE_DST - DNNL_ARG_MULTIPLE_SRC);
    const auto axis = size_t(problem.parameters.axis);
    Dims result = list[0];
    require(axis < result.size(), "axis ", problem.parameters.axis, " is outside a tensor of ", result.size(),
            " dimensions");
    result[axis] = 0;
    for (size_t source = 0; source < list.size(); ++source) {
        require_support(!is_runtime(list[source][axis]), "a concat takes no run-time dimensions");
        shapes.set(DNNL_ARG_MULTIPLE_SRC + int(source), list[source]);
        result[axis] += list[source][axis];
    }
    shapes.set(DNNL_ARG_SRC, list[0]);
    shapes.set(DNNL_ARG_DST, result);
}

void read_pair(std::string_view text, int second_id, Shapes& shapes) {
    const auto list = read_list(text, 2, 2);
    shapes.set(DNNL_ARG_SRC, list[0]);
    shapes.set(second_id, list[1]);
}

void read_single(std::string_view text, Shapes& shapes) {
    const Dims data = read_list(text, 1, 1)[0];
    shapes.set(DNNL_ARG_SRC, data);
    shapes.set(DNNL_ARG_VARIANCE, {data.begin(), data.end() - 1});
    for (const int id : {DNNL_ARG_SCALE, DNNL_ARG_SHIFT}) shapes.set(id, {data.back()});
}

// ---- Named sizes ----

// Adds `prefix`d, `prefix`h and `prefix`w, as far as there are axes. One that is missing repeats the last.
Dims with_spatial_sizes(Dims shape, Options& options, char prefix) {
    const size_t leading = shape.size();
    for (const char axis : spatial_letters(options)) {
        const std::string key{prefix, axis};
        shape.push_back(shape.size() == leading ? required_size(options, key)
                                                : options.take_size(key, shape.back()));
    }
    return shape;
}

Dims batch_and_channels(Options& options) {
    return {options.take_size("mb", default_batch), required_size(options, "ic")};
}

void read_image(Options& options, const Problem& problem, Shapes& shapes) {
    Dims source = with_spatial_sizes(batch_and_channels(options), options, 'i');
    shapes.set(DNNL_ARG_SRC, source);
    if (problem.kind == dnnl_resampling)
        shapes.set(DNNL_ARG_DST, with_spatial_sizes(batch_and_channels(options), options, 'o'));
    if (problem.kind != dnnl_inner_product) return;
    const Dim outputs = required_size(options, "oc");
    shapes.set(DNNL_ARG_DST, {source[0], outputs});
    shapes.set(DNNL_ARG_BIAS, {outputs});
    source[0] = outputs;
    shapes.set(DNNL_ARG_WEIGHTS, source);
}

void read_windowed(Options& options, Problem& problem, Shapes& shapes) {
    Dims source = batch_and_channels(options);
    Dims destination = source;
    Dims weights;
    if (problem.kind != dnnl_pooling) {
        destination[1] = required_size(options, "oc");
        const Dim groups = options.take_size("g", 1);
        require(groups > 0 && source[1] % groups == 0 && destination[1] % groups == 0, groups,
                " groups do not divide ic and oc");
        weights = {destination[1] / groups, source[1] / groups};
        if (options.has("g")) weights.insert(weights.begin(), groups);
    }
    const std::vector<WindowAxis> window = read_window(options, problem.kind);
    for (size_t place = 0; place < window.size(); ++place) {
        const WindowAxis& axis = window[place];
        source.push_back(axis.in);
        destination.push_back(axis.out);
        weights.push_back(axis.kernel);
        problem.parameters.kernel[place] = axis.kernel;
        problem.parameters.strides[place] = axis.stride;
        problem.parameters.dilations[place] = axis.step - 1;
        problem.parameters.padding_left[place] = axis.padding;
        problem.parameters.padding_right[place] = axis.padding_after;
    }
    shapes.set(DNNL_ARG_SRC, source);
    shapes.set(DNNL_ARG_WEIGHTS, weights);
    shapes.set(DNNL_ARG_BIAS, {destination[1]});
    for (const int id : {DNNL_ARG_DST, depthwise_input_id}) shapes.set(id, destination);
}

void read_recurrent(Options& options, const Problem& problem, Shapes& shapes) {
    const Dim layers = options.take_size("l", 1);
    const Dim steps = options.take_size("t", 1);
    const Dim batch = options.take_size("mb", default_batch);
    const Dim states = required_size(options, "sic");
    const Dim inputs = options.take_size("slc", states);
    const Dim hidden = options.take_size("dhc", states);
    const Dim outputs = options.take_size("dic", hidden);
    const dnnl_rnn_direction_t direction = problem.parameters.direction;
    const Dim directions = direction >= dnnl_bidirectional_concat ? 2 : 1;
    const Dim gates = gate_count(problem.algorithm);
    shapes.set(DNNL_ARG_SRC_LAYER, {steps, batch, inputs});
    shapes.set(DNNL_ARG_DST_LAYER,
               {steps, batch, direction == dnnl_bidirectional_concat ? 2 * outputs : outputs});
    shapes.set(DNNL_ARG_AUGRU_ATTENTION, {steps, batch, 1});
    shapes.set(DNNL_ARG_SRC_ITER, {layers, directions, batch, states});
    shapes.set(DNNL_ARG_DST_ITER, {layers, directions, batch, outputs});
    for (const int id : {DNNL_ARG_SRC_ITER_C, DNNL_ARG_DST_ITER_C})
        shapes.set(id, {layers, directions, batch, hidden});
    shapes.set(DNNL_ARG_WEIGHTS_LAYER, {layers, directions, inputs, gates, hidden});
    shapes.set(DNNL_ARG_WEIGHTS_ITER, {layers, directions, states, gates, hidden});
    shapes.set(DNNL_ARG_WEIGHTS_PEEPHOLE, {layers, directions, 3, hidden});
    shapes.set(DNNL_ARG_WEIGHTS_PROJECTION, {layers, directions, hidden, outputs});
    shapes.set(DNNL_ARG_BIAS,
               {layers, directions, gates + int(is_linear_before_reset(problem.algorithm)), hidden});
}

} // namespace

const Dims& Shapes::operator[](int id) const {
    const auto own = shapes_.find(primal_of(id));
    return own == shapes_.end() ? shapes_.at(DNNL_ARG_SRC) : own->second;
}

void add_named_sizes(std::string_view text, Options& options) {
    if (is_list(text)) return;
    std::string_view rest = text;
    // An "n" starts the problem's name, which runs to the end.
    while (!rest.empty() && rest[0] != 'n') {
        if (rest[0] == '_') {
            rest.remove_prefix(1);
            continue;
        }
        const std::string_view key = rest.substr(0, rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
        rest.remove_prefix(key.size());
        double number = 0;
        const size_t length =
            std::from_chars(rest.data(), rest.data() + rest.size(), number).ptr - rest.data();
        require(!key.empty() && length > 0, "'", text,
                "' is neither shapes such as 2x3x4 nor sizes such as mb1ic64ih56");
        options.add(key, rest.substr(0, length));
        rest.remove_prefix(length);
    }
}

Shapes read_shapes(std::string_view text, Options& options, Problem& problem, const Encoding& groups) {
    Shapes shapes;
    if (problem.kind == plugdnn_attention) {
        read_attention_shapes(is_list(text) ? read_list(text, 2, 3) : std::vector<Dims>(), options, shapes);
        return shapes;
    }
    switch (problem.kind == plugdnn_brgemm ? dnnl_matmul : problem.kind) {
        case dnnl_convolution:
        case dnnl_deconvolution:
        case dnnl_pooling: read_windowed(options, problem, shapes); break;
        case dnnl_inner_product:
        case dnnl_resampling: read_image(options, problem, shapes); break;
        case dnnl_batch_normalization:
        case dnnl_group_normalization:
        case dnnl_lrn:
            is_list(text) ? read_single(text, shapes) : read_image(options, problem, shapes);
            break;
        case dnnl_rnn: read_recurrent(options, problem, shapes); break;
        case dnnl_matmul:
            groups.kind == dnnl_grouped ? read_grouped_product(text, groups, shapes)
                                        : read_product(text, problem, shapes);
            break;
        case dnnl_binary: read_binary(text, shapes); break;
        case dnnl_concat: read_concat(text, problem, shapes); break;
        case dnnl_prelu: read_pair(text, DNNL_ARG_WEIGHTS, shapes); break;
        case dnnl_reduction: read_pair(text, DNNL_ARG_DST, shapes); break;
        default: read_single(text, shapes);
    }
    return shapes;
}

} // namespace plugdnn::core
