// Reads a line of ONEDNN_VERBOSE, as plugdnn or any oneDNN since 2.6 writes it.
#include "problem/schema.hpp"
#include "text/attributes.hpp"
#include "text/call_lines.hpp"
#include "text/forms.hpp"
#include "text/names.hpp"
#include "text/operands.hpp"
#include "text/parameters.hpp"
#include "text/shapes.hpp"
#include "text/version_2.hpp"

namespace plugdnn::core {
namespace {

using namespace trace_field;

// By its name, or by one that oneDNN 2 gave it.
const Schema* schema_named(std::string_view name) {
    if (name.ends_with("_v2")) name.remove_suffix(3);
    return find_schema(name == "logsoftmax" ? "softmax" : name);
}

// The prefix differs between releases and settings, so the fields are found from the primitive's name.
Parts fields_of(std::string_view line) {
    Parts fields = split(line, ',');
    for (std::string_view& field : fields) {
        const Parts words = split_words(field);
        field =
            words.empty() ? std::string_view() : std::string_view(words.front().begin(), words.back().end());
    }
    const auto engine = std::ranges::find_if(fields, [](std::string_view field) {
        return is_one_of(field.substr(0, 3), "cpu", "gpu") &&
               field.find_first_of("_ ") == std::string_view::npos;
    });
    const auto name = std::ranges::find_if(
        fields, [](std::string_view field) { return schema_named(field) || names_call(field); });
    require_support(name != fields.end(), "plugdnn has no primitive '",
                    fields[engine == fields.end() ? 0 : engine - fields.begin() + 1], "'");
    fields.erase(fields.begin(), name);
    return fields;
}

// Releases disagree on the names of the data and its gradient.
std::string_view usual_name(std::string_view name) {
    if (name == "data") return "src";
    return is_one_of(name, "diff", "diff_data") ? "diff_src" : name;
}

// Several tensors may have one name, so each is taken once.
std::optional<Layout> take_layout(std::vector<ListedTensor>& listed, std::string_view name) {
    const auto found = std::find_if(listed.begin(), listed.end(), [&](const ListedTensor& tensor) {
        return usual_name(tensor.name) == usual_name(name);
    });
    if (found == listed.end()) return std::nullopt;
    Layout layout = read_layout(found->parts);
    listed.erase(found);
    return layout;
}

void read_tensors(const Parts& fields, Options& values, Problem& problem) {
    std::vector<ListedTensor> listed;
    for (const std::string_view word : split_words(fields[tensors])) listed.push_back(read_tensor(word));
    const bool may_have_groups = problem.kind == dnnl_matmul && !listed.empty();
    const Shapes shapes = read_shapes(fields[sizes], values, problem,
                                      may_have_groups ? read_layout(listed[0].parts).encoding : Encoding{});
    const auto sources = std::count_if(listed.begin(), listed.end(),
                                       [](const ListedTensor& tensor) { return tensor.name == "src"; });
    std::map<int, Layout> layouts;
    for (const Operand& operand : operands_of(problem, sources)) {
        if (operand.listed == Listed::as_remark) continue;
        const std::optional<Layout> own = take_layout(listed, operand.name);
        require(own || operand.like || operand.listed != Listed::always, "the line lacks the tensor ",
                operand.name);
        layouts[operand.id] = own ? *own : implied_layout(problem, layouts[operand.like]);
        problem.set(operand.id, make_desc(shapes[operand.id], layouts[operand.id]));
    }
    require(problem.has(problem.primal_or_gradient(DNNL_ARG_DST)), "the line lacks the destination");
}

Problem read_primitive(const Parts& fields) {
    Problem problem{.kind = schema_named(fields[primitive])->kind,
                    .propagation = named(propagation_names, fields[propagation], "propagation kind")};
    // Unknown auxiliary values are remarks, but an unknown attribute would change the result.
    Options values;
    values.add_pairs(fields[auxiliary]);
    add_named_sizes(fields[sizes], values);
    read_parameters(values, problem);
    read_tensors(fields, values, problem);

    Options settings;
    settings.add_pairs(fields[attributes]);
    settings.add("attr-fpmath", "strict"); // A line names any other mode, whatever this process's default is.
    read_attributes(settings, problem);
    if (const auto unknown = settings.first_unused())
        fail(dnnl_unimplemented, "the attribute '", *unknown, "' is not supported");
    return problem;
}

} // namespace

ListedTensor read_tensor(std::string_view word) {
    Parts parts = split(word, ':');
    const std::string_view head = parts[0];
    for (const auto& [type, name] : type_names) {
        if (!head.ends_with(join("_", name))) continue;
        parts.front() = name;
        return {head.substr(0, head.size() - parts[0].size() - 1), parts};
    }
    parts.erase(parts.begin());
    return {head, parts};
}

Problem read_trace_line(std::string_view line) {
    if (const size_t start = line.find(mkl_marker); start != std::string_view::npos)
        return read_primitive(split(rewrite_mkl_call(line.substr(start)), ','));
    Parts fields = fields_of(line);
    if (const std::optional<std::string> rewritten = rewrite_call(fields))
        return read_primitive(split(*rewritten, ','));
    require(!fields[sizes].empty(), "the line ends before the problem's sizes");
    if (!is_of_version_2(fields)) return read_primitive(fields);
    const std::string new_attributes = attributes_in_version_3(fields);
    const std::string new_auxiliary = auxiliary_in_version_3(fields);
    fields.at(attributes) = new_attributes;
    fields.at(auxiliary) = new_auxiliary;
    return read_primitive(fields);
}

} // namespace plugdnn::core
