#include "text/randomness.hpp"

#include "text/layout.hpp"
#include "text/names.hpp"

namespace plugdnn::core {
namespace {

constexpr Named<int> rounded_names[] = {{DNNL_ARG_DST, "dst"},
                                        {DNNL_ARG_DIFF_SRC, "diff_src"},
                                        {DNNL_ARG_DIFF_WEIGHTS, "diff_wei"},
                                        {DNNL_ARG_DIFF_WEIGHTS, "diff_weights"}};
constexpr Named<dnnl_rounding_mode_t> mode_names[] = {{dnnl_rounding_mode_environment, "environment"},
                                                      {dnnl_rounding_mode_stochastic, "stochastic"}};

// A trace has "tag:seed type:offset:host", to which we add the mask's type and strides if they are unusual.
// benchdnn has "probability:seed:tag:offset:host", whose numbers are data and no part of a problem.
void read_dropout(std::string_view text, Problem& problem) {
    const Parts parts = split(text, ':');
    const bool starts_with_data = parts[0].find_first_of("0123456789.") == 0;
    if (starts_with_data && read_float(parts[0], "a dropout's probability") == 0) return;
    const auto is_set = [&](size_t place) {
        const std::string_view part = parts[place + starts_with_data];
        return !is_one_of(part, "", "0", "false");
    };
    Layout mask{dnnl_u8, std::string(parts[starts_with_data ? 2 : 0])};
    DataType seed_type = is_set(2) ? dnnl_s64 : dnnl_s32;
    if (!starts_with_data && !parts[1].empty()) seed_type = type_named(parts[1]);
    if (!starts_with_data && !parts[4].empty()) {
        mask.type = type_named(parts[4]);
        mask.strides = read_dims(parts[5], "a stride");
    }
    if (mask.tag == "undef") mask = {};
    const Tensor& result = problem[problem.primal_or_gradient(DNNL_ARG_DST)];
    problem.attributes.set_dropout({make_desc(shape_of(result), mask), seed_type, is_set(2), is_set(3)});
}

} // namespace

void read_randomness(Options& options, Problem& problem) {
    if (const auto text = options.take("attr-dropout")) read_dropout(*text, problem);
    for (const std::string_view entry : split(options.take("attr-rounding-mode").value_or(""), '+')) {
        const Parts parts = split(entry, ':');
        problem.attributes.set_rounding_mode(named(rounded_names, parts[0], "argument to round"),
                                             named(mode_names, parts[1], "rounding mode"));
    }
}

std::string dropout_text(const DropoutAttribute& dropout) {
    if (!dropout) return {};
    const Layout mask = layout_of(dropout.mask.get());
    std::string usual = join(dropout.mask ? mask.tag : "undef", ":", name_of(type_names, dropout.seed_type),
                             ":", int(dropout.has_offset), ":", int(dropout.on_host));
    if (!dropout.mask || (mask.type == dnnl_u8 && mask.strides.empty())) return usual;
    return join(usual, ":", name_of(type_names, mask.type), ":", Shape(mask.strides));
}

std::string rounding_text(const Attributes& attributes) {
    std::string text;
    for (const int argument : Attributes::roundable_arguments)
        if (attributes.rounding_mode(argument) == dnnl_rounding_mode_stochastic)
            append_item(text, '+', join(name_of(rounded_names, argument), ":stochastic"));
    return text;
}

} // namespace plugdnn::core
