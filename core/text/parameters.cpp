#include "text/parameters.hpp"

#include "problem/schema.hpp"
#include "text/names.hpp"

namespace plugdnn::core {
namespace {

enum class Written { always, unless_default, with_the_shape };

constexpr Named<std::string_view> algorithm_nicknames[] = {
    {"winograd", "wino"},
    {"avg_exclude_padding", "avg_np"},
    {"avg_include_padding", "avg_p"},
    {"accurate", "softmax"},
    {"accurate", "softmax_accurate_inf_as_zero"}, // The same, but on a row with nothing above -inf.
    {"log", "logsoftmax"},
    {"across_channels", "across"},
    {"within_channel", "within"},
    {"soft_relu", "srelu"},
};

constexpr std::string_view normalization_letters = "GCHRAM"; // One per bit, from the lowest.
constexpr std::string_view recurrent_letters = "O";
constexpr std::string_view attention_letters = "CBZ";

std::string_view flag_letters(dnnl_primitive_kind_t kind) {
    if (kind == plugdnn_attention) return attention_letters;
    return kind == dnnl_rnn ? recurrent_letters : normalization_letters;
}

dnnl_alg_kind_t default_algorithm(dnnl_primitive_kind_t kind) {
    switch (kind) {
        case dnnl_convolution: return dnnl_convolution_direct;
        case dnnl_deconvolution: return dnnl_deconvolution_direct;
        case dnnl_eltwise: return dnnl_eltwise_relu;
        case dnnl_lrn: return dnnl_lrn_across_channels;
        case dnnl_binary: return dnnl_binary_add;
        case dnnl_resampling: return dnnl_resampling_nearest;
        case dnnl_pooling: return dnnl_pooling_max;
        case dnnl_reduction: return dnnl_reduction_sum;
        case dnnl_softmax: return dnnl_softmax_accurate;
        default: return dnnl_vanilla_rnn;
    }
}

// The one list of parameters, which serves reading and writing: `field(key, value, default, written)`.
template <class AnyProblem, class Field>
void for_each_parameter(AnyProblem& problem, Field&& field) {
    using enum Written;
    const unsigned groups = schema_of(problem.kind).parameters;
    auto& values = problem.parameters;
    if (groups & (has_algorithm | has_cell))
        field("alg", problem.algorithm, default_algorithm(problem.kind), always);
    if (groups & has_cell) {
        const bool activates = problem.algorithm == dnnl_vanilla_rnn;
        field("direction", values.direction, dnnl_unidirectional_left2right, always);
        field("activation", values.activation, activates ? dnnl_eltwise_relu : dnnl_alg_kind_undef, always);
    }
    if (groups & has_flags) field("flags", values.flags, 0U, always);
    if (groups & has_window_and_cap) {
        field("window", values.local_size, Dim{0}, unless_default);
        field("cap", values.alpha, 0.F, unless_default);
    }
    if (groups & has_local_size_and_k) {
        field("ls", values.local_size, Dim{5}, with_the_shape);
        field("beta", values.beta, 0.75F, with_the_shape);
        field("alpha", values.alpha, 1e-4F, unless_default);
        field("k", values.k, 1.F, unless_default);
    } else if (groups & has_alpha_beta) {
        field("alpha", values.alpha, 0.F, groups & has_cell ? unless_default : always);
        field("beta", values.beta, 0.F, groups & has_cell ? unless_default : always);
    }
    if (groups & has_axis) field("axis", values.axis, 1, always);
    if (problem.kind == dnnl_shuffle) field("group", values.group_size, Dim{1}, always);
    if (problem.kind == dnnl_group_normalization) field("g", values.group_size, Dim{1}, with_the_shape);
    if (groups & has_p) {
        field("p", values.p, 1.F, always);
        field("eps", values.epsilon, 0.F, always);
    } else if (groups & has_epsilon) {
        field("eps", values.epsilon, 1e-5F, unless_default);
    }
}

// The text of each type of parameter. Flags are the only unsigned one.
class Spelling {
public:
    explicit Spelling(dnnl_primitive_kind_t kind)
        : family_(kind == dnnl_rnn ? "vanilla" : schema_of(kind).name), letters_(flag_letters(kind)) {}

    static std::string text(float value) { return float_text(value); }
    static std::string text(std::signed_integral auto value) { return std::to_string(value); }
    static std::string text(dnnl_alg_kind_t value) { return name_of(algorithm_names, value); }
    static std::string text(dnnl_rnn_direction_t value) { return name_of(direction_names, value); }
    std::string text(unsigned flags) const {
        std::string letters;
        for (size_t bit = 0; bit < letters_.size(); ++bit)
            if (flags >> bit & 1) letters += letters_[bit];
        return letters;
    }

    static void read(std::string_view key, std::string_view text, float& value) {
        value = read_float(text, key);
    }
    static void read(std::string_view key, std::string_view text, int& value) {
        value = int(read_integer(text, key));
    }
    static void read(std::string_view key, std::string_view text, Dim& value) {
        value = read_integer(text, key, 0, largest_size);
    }
    static void read(std::string_view /*key*/, std::string_view text, dnnl_rnn_direction_t& value) {
        for (const auto& [direction, name] : direction_names) {
            if (std::string_view(name).ends_with(join("_", text))) text = name;
        }
        value = named(direction_names, text, "direction");
    }
    void read(std::string_view key, std::string_view text, dnnl_alg_kind_t& value) const {
        const auto found = find_algorithm(text, key == "activation" ? "eltwise" : family_);
        if (!found) fail(dnnl_invalid_arguments, "unknown algorithm '", text, "'");
        value = *found;
    }
    void read(std::string_view /*key*/, std::string_view text, unsigned& flags) const {
        for (const char letter : text) {
            const size_t bit = letters_.find(letter);
            const bool is_scale_and_shift =
                letter == 'S' && letters_ == normalization_letters; // One flag before oneDNN 3.
            require(bit != std::string_view::npos || is_scale_and_shift, "flags '", text,
                    "' are not letters of ", letters_);
            flags |= is_scale_and_shift ? dnnl_use_scale | dnnl_use_shift : 1U << bit;
        }
    }

private:
    std::string_view family_;
    std::string_view letters_;
};

} // namespace

std::optional<dnnl_alg_kind_t> find_algorithm(std::string_view name, std::string_view family) {
    std::string own = lower_case(name);
    if (const std::string_view* proper = find_named(algorithm_nicknames, own)) own = *proper;
    if (own.ends_with("_dst")) own.replace(own.size() - 3, 3, "use_dst_for_bwd");
    for (const std::string& candidate : {own, join(family, "_", own)})
        if (const dnnl_alg_kind_t* algorithm = find_named(algorithm_names, candidate)) return *algorithm;
    return std::nullopt;
}

void read_parameters(Options& options, Problem& problem) {
    const Spelling spelling(problem.kind);
    for_each_parameter(problem, [&](const char* key, auto& value, auto usual, Written) {
        value = usual;
        if (const auto text = options.take(key)) spelling.read(key, *text, value);
    });
    if (problem.kind == dnnl_sum)
        problem.sum_scales = read_floats(options.take("scales").value_or("1"), ':', "a scale");
}

std::string parameters_text(const Problem& problem) {
    const Spelling spelling(problem.kind);
    std::string text;
    for_each_parameter(problem, [&](const char* key, auto value, auto usual, Written written) {
        if (written == Written::always || (written == Written::unless_default && value != usual))
            append_item(text, ' ', join(key, ":", spelling.text(value)));
    });
    const std::vector<float>& scales = problem.sum_scales;
    if (std::any_of(scales.begin(), scales.end(), [](float scale) { return scale != 1; }))
        append_item(text, ' ', "scales:" + floats_text(scales, ':'));
    return text;
}

} // namespace plugdnn::core
