// Reads benchdnn's short form, such as `conv --dt=u8:s8:u8 --stag=nhwc mb1ic64ih56oc64kh3ph1`.
#include "base/split.hpp"
#include "problem/schema.hpp"
#include "text/attention.hpp"
#include "text/attributes.hpp"
#include "text/forms.hpp"
#include "text/names.hpp"
#include "text/operands.hpp"
#include "text/parameters.hpp"
#include "text/shapes.hpp"

namespace plugdnn::core {
namespace {

struct Direction {
    dnnl_prop_kind_t propagation;
    bool has_bias = false;
};

constexpr Named<Direction> directions[] = {
    {{dnnl_forward_training, true}, "fwd_b"},
    {{dnnl_forward_training}, "fwd_d"},
    {{dnnl_forward_inference}, "fwd_i"},
    {{dnnl_backward_data}, "bwd_d"},
    {{dnnl_backward_weights}, "bwd_w"},
    {{dnnl_backward_weights, true}, "bwd_wb"},
    {{dnnl_backward}, "bwd_dw"},
};

const Schema& read_primitive(std::string_view name) {
    if (name.starts_with("--")) name.remove_prefix(2);
    if (const Schema* schema = find_schema(name); schema && schema->kind != plugdnn_brgemm) return *schema;
    std::string names;
    for (const Schema& schema : schemas())
        if (schema.kind != plugdnn_brgemm) names += join(" ", schema.short_name);
    fail(dnnl_invalid_arguments, "'", name, "' is neither a trace line nor one of the primitives:", names);
}

// Returns the one word that is no option: the sizes.
std::string_view read_options(const Parts& words, Options& options) {
    std::string_view sizes;
    for (const std::string_view word : std::span(words).subspan(1)) {
        require(word.find(',') == std::string_view::npos, "'", word,
                "' lists several values, but a problem has one");
        if (!word.starts_with("--")) {
            require(sizes.empty(), "a problem has one set of sizes, but '", word, "' follows '", sizes, "'");
            sizes = word;
            continue;
        }
        const size_t equals = word.find('=');
        require(equals != std::string_view::npos, "the option ", word, " needs a value, as in ", word,
                "=VALUE");
        const std::string_view key = word.substr(2, equals - 2);
        require(!options.has(key), "the option --", key, " is given twice");
        options.add(key, word.substr(equals + 1));
    }
    require(!sizes.empty(), "the problem has no sizes, such as 2x3x4 or mb1ic64ih56");
    return sizes;
}

Direction read_direction(Options& options, const Schema& schema) {
    if (schema.passes == Passes::none) return {dnnl_prop_kind_undef};
    std::string_view name = schema.passes == Passes::data_and_weights ? "fwd_b" : "fwd_d";
    if (schema.kind == plugdnn_attention) name = "fwd_i";
    if (schema.kind == dnnl_rnn) name = options.take("prop").value_or("fwd_i");
    return named(directions, lower_case(options.take("dir").value_or(name)), "direction");
}

// "AXIS:COUNT[:SIZE+SIZE+...[:LARGEST]]". The sizes are data, so they are only checked.
struct Groups {
    Encoding encoding;
    std::vector<std::string_view> sizes;

    Groups(Options& options, const Problem& problem) {
        if (problem.kind != dnnl_matmul || !options.has("grouped")) return;
        const Parts parts = split(options.take("grouped").value_or(""), ':');
        encoding = read_groups(parts[0], parts[1]);
        sizes = split_list(parts[2], '+');
    }

    void check_sizes(const Dims& source) const {
        if (sizes.empty()) return;
        Dim total = 0;
        for (const std::string_view size : sizes) total += read_integer(size, "the size of a group", 0);
        require(std::ssize(sizes) == encoding.count && total == source[encoding.axis], "--grouped needs ",
                encoding.count, " sizes that add up to ", source[encoding.axis]);
    }
};

// One property, the type or the tag, of each of the tensors that options can name.
struct Choices {
    Parts sources;
    std::string_view weights;
    std::string_view destination;

    // The last choice serves the remaining sources.
    std::string_view source(size_t index) const { return sources[std::min(index, sources.size() - 1)]; }

    // `joint` lists all: "all", "src:dst" or "src:wei:dst". The others each override their part.
    void read(Options& options, const char* joint, const char* of_sources, const char* of_weights,
              const char* of_destination) {
        if (const Parts all = split(options.take(joint).value_or(""), ':'); !all.empty()) {
            require(all.size() <= 3, "--", joint, " takes at most three values: src, weights and dst");
            sources.assign(1, all.front());
            weights = all[all.size() == 3 ? 1 : 0];
            destination = all.back();
        }
        if (const Parts own = split(options.take(of_sources).value_or(""), ':'); !own.empty()) sources = own;
        weights = options.take(of_weights).value_or(weights);
        destination = options.take(of_destination).value_or(destination);
    }
};

// What the options say of every tensor.
class TensorOptions {
public:
    TensorOptions(Options& options, const Problem& problem, bool has_bias, const Encoding& groups)
        : options_(options),
          problem_(problem),
          has_bias_(has_bias || problem.kind == dnnl_rnn),
          groups_(groups) {
        const dnnl_primitive_kind_t kind = problem.kind;
        const bool all_free = is_one_of(kind, dnnl_convolution, dnnl_deconvolution, dnnl_inner_product);
        const bool result_free = is_one_of(kind, dnnl_binary, dnnl_concat, dnnl_sum, dnnl_reduction,
                                           dnnl_softmax, dnnl_layer_normalization, dnnl_group_normalization);
        types_ = {{{"f32"}}, "f32", "f32"};
        types_.read(options, options.has("cfg") ? "cfg" : "dt", "sdt", "wdt", "ddt");
        tags_ = {{{all_free ? "any" : "abx"}},
                 all_free || kind == dnnl_rnn ? "any" : "abx",
                 all_free || result_free ? "any" : ""};
        tags_.read(options, "tag", "stag", "wtag", "dtag");
        if (tags_.destination.empty() && !is_one_of(kind, dnnl_reorder, dnnl_matmul))
            tags_.destination = tags_.source(0);
        strides_ = split(options.take("strides").value_or(""), ':');
        require(is_one_of(strides_.size(), 0U, 2U, 3U),
                "--strides takes src:dst or src:weights:dst, each of which may be empty");
        encodings_ = split(options.take("encoding").value_or(""), ':');
        require(is_one_of(encodings_.size(), 0U, 2U, 3U),
                "--encoding takes src:dst or src:weights:dst, each of which may be empty");
    }

    size_t source_count() const {
        return std::max({size_t{2}, types_.sources.size(), tags_.sources.size(), problem_.sum_scales.size()});
    }

    Layout layout(int id) {
        const int primal = primal_of(id);
        if (primal >= DNNL_ARG_MULTIPLE_SRC && primal < DNNL_ARG_MULTIPLE_DST)
            return source(primal - DNNL_ARG_MULTIPLE_SRC);
        if (problem_.kind == plugdnn_attention && !is_one_of(primal, DNNL_ARG_SRC, DNNL_ARG_DST)) {
            const bool is_cached = is_one_of(primal, PLUGDNN_ARG_KEYS, PLUGDNN_ARG_VALUES);
            return is_cached ? weights() : optional_attention_layout(options_, problem_, id);
        }
        switch (primal) {
            case DNNL_ARG_SRC: return encoded(source(0), encodings_[0], id);
            case DNNL_ARG_DST: return encoded(destination(), encodings_.empty() ? "" : encodings_.back(), id);
            case DNNL_ARG_WEIGHTS: return encoded(weights(), encodings_.size() == 3 ? encodings_[1] : "", id);
            case DNNL_ARG_BIAS: return bias();
            case DNNL_ARG_VARIANCE: return {dnnl_f32, std::string(options_.take("stat_tag").value_or("any"))};
            case DNNL_ARG_SCALE:
            case DNNL_ARG_SHIFT: return {type_named(options_.take("ss_dt").value_or("f32"))};
            default: break;
        }
        if (problem_.kind == dnnl_rnn) return recurrent(primal);
        if (primal == DNNL_ARG_SRC_2) return {dnnl_s8};
        return primal == DNNL_ARG_SRC_1 ? source(1) : Layout{};
    }

private:
    static Layout make(std::string_view type, std::string_view tag, std::string_view strides) {
        return {type_named(type), std::string(tag), read_dims(strides, "a stride")};
    }
    std::string_view middle_strides() const { return strides_.size() == 3 ? strides_[1] : ""; }

    Layout encoded(Layout layout, std::string_view encoding, int id) const {
        if (groups_.kind && id != (groups_.axis == 0 ? DNNL_ARG_WEIGHTS : DNNL_ARG_DST)) {
            layout.encoding = groups_;
            if (id != DNNL_ARG_SRC) layout.encoding.axis = 0;
        }
        read_encoding(encoding, layout);
        return layout;
    }

    Layout source(size_t index) const {
        return make(types_.source(index), tags_.source(index), index == 0 ? strides_[0] : middle_strides());
    }
    Layout destination() const {
        return make(types_.destination, tags_.destination, strides_.empty() ? "" : strides_.back());
    }

    Layout weights() const {
        // The slopes of a PReLU are its second source.
        if (problem_.kind == dnnl_prelu) return source(1);
        return make(types_.weights,
                    problem_.kind == dnnl_rnn && tags_.weights == tags_.source(0) ? "any" : tags_.weights,
                    middle_strides());
    }

    Layout bias() {
        Layout layout{type_named(options_.take("bia-dt").value_or(has_bias_ ? "f32" : "undef"))};
        if (problem_.kind == dnnl_matmul)
            layout.mask =
                int(options_.take_size("bia_mask", Dim{1} << (problem_[DNNL_ARG_SRC].rank - 1), INT32_MAX));
        if (groups_.kind) layout.mask = layout.mask.value_or(0) | 1; // Each group has its own.
        return problem_.propagation == dnnl_backward_data ? Layout{} : layout;
    }

    Layout recurrent(int id) {
        const auto wanted = [&](const char* key) {
            return read_bool(options_.take(key).value_or("false"), key);
        };
        switch (id) {
            case DNNL_ARG_WEIGHTS_ITER: return weights();
            case DNNL_ARG_WEIGHTS_PEEPHOLE: return wanted("with-peephole") ? Layout{dnnl_f32} : Layout{};
            case DNNL_ARG_WEIGHTS_PROJECTION:
                return wanted("with-projection") ? Layout{weights().type, "any"} : Layout{};
            case DNNL_ARG_SRC_ITER:
            case DNNL_ARG_DST_ITER: return {source(0).type};
            default: return implied_layout(problem_, {source(0).type});
        }
    }

    Options& options_;
    const Problem& problem_;
    bool has_bias_;
    Encoding groups_;
    Choices types_;
    Choices tags_;
    Parts strides_;
    Parts encodings_;
};

} // namespace

Problem read_short_form(const Parts& words) {
    const Schema& schema = read_primitive(words[0]);
    Options options;
    const std::string_view sizes = read_options(words, options);
    add_named_sizes(sizes, options);
    const Direction direction = read_direction(options, schema);
    Problem problem{.kind = schema.kind, .propagation = direction.propagation};
    read_parameters(options, problem);
    const Groups groups(options, problem);
    const Shapes shapes = read_shapes(sizes, options, problem, groups.encoding);
    groups.check_sizes(shapes[DNNL_ARG_SRC]);
    TensorOptions tensors(options, problem, direction.has_bias, groups.encoding);
    for (const Operand& operand : operands_of(
             problem, schema.kind == dnnl_concat ? split(sizes, ':').size() : tensors.source_count())) {
        if (operand.listed != Listed::as_remark)
            problem.set(operand.id, make_desc(shapes[operand.id], tensors.layout(operand.id)));
    }
    read_attributes(options, problem);
    if (const auto unknown = options.first_unused())
        fail(dnnl_invalid_arguments, schema.short_name, " has no option or size named '", *unknown, "'");
    return problem;
}

} // namespace plugdnn::core
