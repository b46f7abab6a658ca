#include "command/trace_record.hpp"

#include <charconv>
#include <cmath>
#include <vector>

#include "base/error.hpp"
#include "base/split.hpp"

namespace plugdnn::command {
namespace {

constexpr std::string_view onednn_marker = "_verbose,"; // After "onednn", "dnnl" or "mkldnn".
constexpr std::string_view mkl_marker = "MKL_VERBOSE ";
constexpr const char* cut_short = "the line is cut short";
constexpr size_t npos = std::string_view::npos;

// Leaves what follows the number in `text`.
double take_number(std::string_view& text) {
    double number = 0;
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), number).ptr - text.data());
    return std::isfinite(number) ? number : 0;
}

// After "exec" and the engine: primitive, implementation, pass, tensors, attributes, auxiliary, sizes, time.
TraceRecord read_onednn_record(std::string_view record) {
    enum Field { engine, primitive, implementation, pass, tensors, attributes, auxiliary, sizes };
    constexpr std::string_view operation = ",exec,";
    const size_t start = record.find(operation);
    if (start == npos) return {};
    if (record.substr(0, start).ends_with("graph"))
        return {.fault = "the line of a graph's partition does not describe it in full"};
    std::string_view rest = record.substr(start + operation.size());
    // Only a field with a comma after it is known to be whole.
    std::vector<std::string_view> fields;
    while (fields.size() <= sizes) {
        const size_t comma = rest.find(',');
        if (comma == npos) return {.fault = cut_short};
        fields.push_back(rest.substr(0, comma));
        rest.remove_prefix(comma + 1);
        // oneDNN 2.7 gives a GEMM call no auxiliary field.
        if (fields.size() == sizes && fields[primitive] == "gemm_api" && !fields[auxiliary].empty()) break;
    }
    return {.problem{fields[primitive].begin(), fields.back().end()},
            .kernel = std::string(fields[fields[implementation].empty() ? primitive : implementation]),
            .seconds = take_number(rest) / 1e3};
}

// MKL_VERBOSE SGEMM(T,N,768,128,768,0x7ffd64b769d0,...) 852.95us CNR:OFF
TraceRecord read_mkl_record(std::string_view record) {
    const size_t open = record.find_first_of("( ", mkl_marker.size());
    if (open == npos || record[open] != '(') return {}; // The version, or a remark.
    const size_t close = record.find(')', open);
    if (close == npos) return {.fault = cut_short};
    const std::string_view name = record.substr(mkl_marker.size(), open - mkl_marker.size());
    std::string arguments;
    for (const std::string_view argument : core::split_list(record.substr(open + 1, close - open - 1), ','))
        arguments.append(arguments.empty() ? "" : ",").append(argument.starts_with("0x") ? "0x" : argument);
    std::string_view unit = record.substr(close + 1);
    const double time = take_number(unit);
    TraceRecord call{.problem = core::join(mkl_marker, name, "(", arguments, ")"),
                     .kernel = core::join("MKL ", name)};
    for (const auto& [letters, seconds] : {std::pair{"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1.0}})
        if (unit.starts_with(letters)) call.seconds = time * seconds;
    return call;
}

} // namespace

size_t find_record(std::string_view line, size_t from) {
    const size_t onednn = line.find(onednn_marker, from);
    return std::min(onednn, line.substr(0, onednn).find(mkl_marker, from));
}

TraceRecord read_record(std::string_view record) {
    return record.starts_with(mkl_marker) ? read_mkl_record(record) : read_onednn_record(record);
}

} // namespace plugdnn::command
