#include "text/attributes.hpp"

#include "text/layout.hpp"
#include "text/names.hpp"
#include "text/randomness.hpp"

namespace plugdnn::core {
namespace {

constexpr std::string_view many_sources = "msrc";

// Of two names for one argument, the first is written.
constexpr Named<int> quantized_names[] = {
    {DNNL_ARG_SRC_0, "src0"},
    {DNNL_ARG_SRC_0, "src"},
    {DNNL_ARG_SRC_1, "src1"},
    {DNNL_ARG_SRC_2, "src2"},
    {PLUGDNN_ARG_KEYS, "key"},
    {PLUGDNN_ARG_VALUES, "val"},
    {DNNL_ARG_WEIGHTS, "wei"},
    {DNNL_ARG_DST, "dst"},
    {DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_SRC, "attr_post_op_dw_src"},
    {DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_WEIGHTS, "attr_post_op_dw_wei"},
    {DNNL_ARG_ATTR_POST_OP_DW | DNNL_ARG_DST, "attr_post_op_dw_dst"},
};

struct QuantizationKind {
    const char* key;
    int flag;
    DataType usual_type;
};

constexpr QuantizationKind quantization_kinds[] = {{"attr-scales", DNNL_ARG_ATTR_SCALES, dnnl_f32},
                                                   {"attr-zero-points", DNNL_ARG_ATTR_ZERO_POINTS, dnnl_s32}};

constexpr Named<RnnScales Attributes::*> rnn_scale_keys[] = {
    {&Attributes::rnn_weights_scales, "rnn_weights_qparams"},
    {&Attributes::rnn_projection_scales, "rnn_weights_projection_qparams"}};

int read_quantized_argument(std::string_view name) {
    if (!name.starts_with(many_sources)) return named(quantized_names, name, "argument");
    const Dim last = DNNL_ARG_MULTIPLE_DST - DNNL_ARG_MULTIPLE_SRC - 1;
    return DNNL_ARG_MULTIPLE_SRC +
           int(read_integer(name.substr(many_sources.size()), "a source's number", 0, last));
}

// "argument:mask", then any of a type, groups, a mode and "host_scalar".
Quantization read_quantization(std::string_view text, const QuantizationKind& kind, const Problem& problem) {
    const Parts parts = split(text, ':');
    const int argument = read_quantized_argument(parts[0]);
    Quantization entry{.id = kind.flag | argument,
                       .mask = read_mask(parts[1], problem, argument),
                       .type = kind.usual_type,
                       .on_host = parts[1] == "host_scalar"};
    for (size_t place = 2; place < parts.size(); ++place) {
        if (const DataType* type = find_named(type_names, parts[place])) {
            entry.type = *type;
        } else if (const auto* mode = find_named(quantization_mode_names, parts[place])) {
            entry.mode = *mode;
        } else if (parts[place] == "host_scalar") {
            entry.on_host = true;
        } else if (place == 2 && parts[place].find('x') == std::string_view::npos) {
            // Data, which is no part of a problem.
            if (parts[place] != "*") read_float(parts[place], "the value after a mask");
        } else {
            const Dims groups = read_dims(parts[place], "a group");
            require(groups.size() == 2, "groups must be two sizes such as 32x1, not '", parts[place], "'");
            entry.groups = {groups[0], groups[1]};
        }
    }
    return entry;
}

std::string quantization_text(const Quantization& entry, const QuantizationKind& kind) {
    const int argument = entry.id & ~kind.flag;
    const char* name = name_of(quantized_names, argument, nullptr);
    std::string text = join(name ? name : join(many_sources, argument - DNNL_ARG_MULTIPLE_SRC), ":",
                            entry.mask, ":", name_of(type_names, entry.type));
    if (volume(entry.groups) != 1) text += join(":", Shape(entry.groups));
    if (entry.is_dynamic()) text += join(":", name_of(quantization_mode_names, entry.mode));
    return entry.on_host ? text + ":host_scalar" : text;
}

void read_modes(Options& options, Attributes& attributes) {
    if (options.take("attr-scratchpad") == "user") attributes.scratchpad_mode = dnnl_scratchpad_mode_user;
    if (const auto text = options.take("attr-fpmath")) {
        const Parts parts = split(*text, ':');
        attributes.fpmath_mode = named(fpmath_names, parts[0], "fpmath mode");
        attributes.fpmath_on_integers =
            parts.size() > 1 && read_bool(parts[1], "the second part of attr-fpmath");
    }
    if (const auto text = options.take("attr-acc-mode"))
        attributes.accumulation_mode = named(accumulation_names, *text, "accumulation mode");
    if (const auto text = options.take("attr-deterministic"))
        attributes.deterministic = read_bool(*text, "attr-deterministic");
}

void read_rnn_quantization(Options& options, Attributes& attributes) {
    const auto parts_of = [](std::string_view text) { return split(text.substr(0, text.find(';')), ':'); };
    if (const auto text = options.take("rnn_data_qparams")) {
        const Parts parts = parts_of(*text);
        attributes.rnn_data_scale = read_float(parts[0], "an RNN's data scale");
        attributes.rnn_data_shift = read_float(parts[1], "an RNN's data shift");
    }
    for (const auto& [member, key] : rnn_scale_keys) {
        if (const auto text = options.take(key)) {
            const Parts parts = parts_of(*text);
            RnnScales& scales = attributes.*member;
            scales = {int(read_integer(parts[0], "a mask", 0)), read_floats(parts[1], 'x', "a scale")};
        }
    }
}

// "per_oc" has the axes of the output channels, and "per_ocic" those of the input channels too.
int channel_mask(std::string_view policy, const Problem& problem, int id) {
    const bool and_inputs = policy == "per_ocic";
    const int rank = problem[DNNL_ARG_DST].rank;
    if (is_grouped(problem[DNNL_ARG_SRC]) && id == DNNL_ARG_WEIGHTS) return and_inputs ? 7 : 5;
    if (problem.kind == dnnl_matmul) return and_inputs ? 3 << (rank - 2) : 1 << (rank - 1);
    if (id != DNNL_ARG_WEIGHTS) return and_inputs ? 3 : 2;
    const bool grouped = problem[id].rank > problem[DNNL_ARG_SRC].rank;
    return (1 << (1 + int(grouped) + int(and_inputs))) - 1;
}

} // namespace

int read_mask(std::string_view text, const Problem& problem, int id) {
    constexpr std::string_view per_axis = "per_dim_";
    if (is_one_of(text, "", "common", "host_scalar")) return 0;
    if (is_one_of(text, "per_oc", "per_ocic")) return channel_mask(text, problem, id);
    if (text == "per_tensor") return (1 << problem[id].rank) - 1;
    if (!text.starts_with(per_axis))
        return int(
            read_integer(text, "a mask that is not common, per_oc, per_ocic, per_tensor or per_dim_N", 0));
    int mask = 0;
    for (size_t place = per_axis.size(); place < text.size(); ++place)
        mask |= 1 << read_integer(text.substr(place, 1), "an axis");
    return mask;
}

void read_attributes(Options& options, Problem& problem) {
    read_modes(options, problem.attributes);
    read_rnn_quantization(options, problem.attributes);
    read_randomness(options, problem);
    for (const QuantizationKind& kind : quantization_kinds)
        for (const std::string_view entry : split(options.take(kind.key).value_or(""), '+'))
            problem.attributes.set_quantization(read_quantization(entry, kind, problem));
    options.take("attr-precomputed-reductions"); // They only spare work, and change no result.
    read_post_ops(options.take("attr-post-ops").value_or(""), problem);
}

std::string attributes_text(const Problem& problem, LineKind line) {
    const Attributes& attributes = problem.attributes;
    std::string text;
    const auto add = [&](bool wanted, const char* key, const auto&... value) {
        if (wanted) append_item(text, ' ', join(key, ":", value...));
    };
    add(line == LineKind::trace && attributes.scratchpad_mode == dnnl_scratchpad_mode_user, "attr-scratchpad",
        "user");
    add(attributes.fpmath_mode != dnnl_fpmath_mode_strict || attributes.fpmath_on_integers, "attr-fpmath",
        name_of(fpmath_names, attributes.fpmath_mode), attributes.fpmath_on_integers ? ":true" : "");
    add(attributes.accumulation_mode != dnnl_accumulation_mode_strict, "attr-acc-mode",
        name_of(accumulation_names, attributes.accumulation_mode));
    add(attributes.deterministic, "attr-deterministic", "1");
    for (const QuantizationKind& kind : quantization_kinds) {
        std::string entries;
        for (const Quantization& entry : attributes.quantization)
            if (entry.id & kind.flag) append_item(entries, '+', quantization_text(entry, kind));
        add(!entries.empty(), kind.key, entries);
    }
    add(!attributes.post_ops.entries.empty(), "attr-post-ops", post_ops_text(problem));
    add(bool(attributes.dropout), "attr-dropout", dropout_text(attributes.dropout));
    add(attributes.stochastic != std::array<bool, 3>{}, "attr-rounding-mode", rounding_text(attributes));
    add(attributes.rnn_data_scale != 1 || attributes.rnn_data_shift != 0, "rnn_data_qparams",
        float_text(attributes.rnn_data_scale), ":", float_text(attributes.rnn_data_shift), ";");
    for (const auto& [member, key] : rnn_scale_keys) {
        const RnnScales& scales = attributes.*member;
        add(line == LineKind::canonical && !scales.values.empty(), key, scales.mask, ":",
            floats_text(scales.values, 'x'), ";");
    }
    return text;
}

} // namespace plugdnn::core
