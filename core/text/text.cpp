#include "text/text.hpp"

#include "problem/schema.hpp"
#include "text/attributes.hpp"
#include "text/call_lines.hpp"
#include "text/forms.hpp"
#include "text/names.hpp"
#include "text/operands.hpp"
#include "text/parameters.hpp"
#include "text/shapes.hpp"

namespace plugdnn::core {
namespace {

constexpr size_t longest_text = size_t{1} << 20;

bool is_listed(const Operand& operand, const Problem& problem, LineKind line) {
    switch (operand.listed) {
        case Listed::if_present: return problem.has(operand.id);
        case Listed::as_remark: return line == LineKind::trace && problem.has(operand.id);
        case Listed::if_unlike:
            return layout_of(problem.find(operand.id)) !=
                   implied_layout(problem, layout_of(problem.find(operand.like)));
        default: return true;
    }
}

// Whether the sizes leave open along which axes the tensor varies.
bool is_broadcast(dnnl_primitive_kind_t kind, int id) {
    if (kind == plugdnn_attention) return is_one_of(id, PLUGDNN_ARG_MASK, PLUGDNN_ARG_LENGTHS);
    return kind == dnnl_matmul && id == DNNL_ARG_BIAS;
}

std::string tensors_text(const Problem& asked, const Problem& resolved, LineKind line) {
    std::string text;
    for (const Operand& operand : operands_of(asked, source_count_of(asked))) {
        if (!is_listed(operand, resolved, line)) continue;
        const LayoutMarks marks{.chosen = is_any(asked[operand.id]) && !is_any(resolved[operand.id]),
                                .masked = is_broadcast(asked.kind, operand.id)};
        append_item(text, ' ', join(operand.name, ":", layout_text(resolved.find(operand.id), marks)));
    }
    return text;
}

std::string line_text(const Problem& asked, const Problem& resolved, std::string_view implementation,
                      LineKind line) {
    std::string auxiliary = parameters_text(asked);
    const std::string shapes = shapes_text(resolved, auxiliary);
    return join(schema_of(asked.kind).name, ",", implementation, ",",
                name_of(propagation_names, asked.propagation), ",", tensors_text(asked, resolved, line), ",",
                attributes_text(asked, line), ",", auxiliary, ",", shapes);
}

} // namespace

Problem parse_problem(std::string_view text) {
    require(text.size() <= longest_text, "a problem's text is limited to ", longest_text, " characters");
    const Parts words = split_words(text);
    require(!words.empty(), "the problem's text is empty");
    constexpr int commas_of_a_line = 6;
    const bool is_line = words[0].find(',') != std::string_view::npos ||
                         text.find(mkl_marker) != std::string_view::npos ||
                         std::count(text.begin(), text.end(), ',') >= commas_of_a_line;
    Problem request = is_line ? read_trace_line(text) : read_short_form(words);
    // One scale serves every source of a sum.
    if (request.sum_scales.size() == 1)
        request.sum_scales.assign(source_count_of(request), float{request.sum_scales[0]});
    return complete(std::move(request));
}

std::string canonical_text(const Problem& problem) {
    return line_text(problem, problem, "", LineKind::canonical);
}

std::string trace_fields(const Problem& asked, const Problem& resolved, std::string_view implementation) {
    return line_text(asked, resolved, implementation, LineKind::trace);
}

} // namespace plugdnn::core
