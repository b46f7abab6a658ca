#include "observe/verbose.hpp"

#include <oneapi/dnnl/dnnl_debug.h>
#include <oneapi/dnnl/dnnl_version.h>

#include <chrono>
#include <cstdio>

#include "base/forever.hpp"
#include "base/printable.hpp"
#include "base/split.hpp"
#include "platform/log.hpp"
#include "platform/processor.hpp"
#include "platform/settings.hpp"
#include "problem/schema.hpp"
#include "text/text.hpp"

namespace plugdnn::core {
namespace {

// One write for the whole line, so that threads do not interleave.
void print_line(const auto&... fields) {
    const std::string line = join("onednn_verbose,v1,", fields..., "\n");
    std::fwrite(line.data(), 1, line.size(), stdout);
    std::fflush(stdout);
}

std::string timestamp() {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    return std::to_string(std::chrono::duration<double, std::milli>(now).count()) + ",";
}

const char* engine_field(const Request& request) {
    if (request.source_on_host) return "cpu2gpu";
    if (request.destination_on_host) return "gpu2cpu";
    return request.engine->is_cpu() ? "cpu" : "gpu";
}

} // namespace

Verbose::Verbose()
    : timestamps_(!is_one_of(std::string_view(onednn_environment("VERBOSE_TIMESTAMP")), "", "0")) {
    const std::string options = onednn_environment("VERBOSE");
    for (const std::string_view option : split_list(options, ',')) {
        shown = is_one_of(option, "0", "none") ? 0 : shown | lines_of(option);
        if (!option.starts_with("filter=")) continue;
        const std::string pattern(option.substr(option.find('=') + 1));
        if (regcomp(&filter_.emplace(), pattern.c_str(), REG_EXTENDED | REG_NOSUB) == 0) continue;
        filter_.reset();
        log_warning("ONEDNN_VERBOSE: ignoring the filter ", pattern, ", which is not a regular expression");
    }
}

unsigned Verbose::lines_of(std::string_view option) {
    constexpr auto options =
        std::to_array<std::pair<std::string_view, unsigned>>({{"1", errors | executions},
                                                              {"2", errors | executions | creations},
                                                              {"all", ~0U},
                                                              {"profile", executions | creations},
                                                              {"profile_exec", executions},
                                                              {"profile_create", creations},
                                                              {"error", errors},
                                                              {"check", mistakes},
                                                              {"dispatch", refusals}});
    for (const auto& [name, lines] : options)
        if (name == option) return lines;
    return 0;
}

bool Verbose::passes_filter(dnnl_primitive_kind_t kind) const {
    if (!filter_) return true;
    const ForkDelay delay; // Matching takes a lock.
    const auto matches = [&](std::string_view name) {
        return regexec(&*filter_, std::string(name).c_str(), 0, nullptr, 0) == 0;
    };
    return matches("primitive") || matches(schema_of(kind).name);
}

void Verbose::print_header() const {
    print_line("info,oneDNN v", DNNL_VERSION_MAJOR, ".", DNNL_VERSION_MINOR, ".", DNNL_VERSION_PATCH,
               " (plugdnn ", PLUGDNN_VERSION, ")");
    print_line("info,cpu,runtime:", threading_runtime_name(), ",nthr:", planning_threads());
    print_line("info,cpu,isa:", dnnl_cpu_isa2str(effective_isa()));
    print_line("primitive,info,template:", timestamps_ ? "timestamp," : "",
               "operation,engine,primitive,implementation,prop_kind,memory_descriptors,attributes,auxiliary,"
               "problem_desc,exec_time");
}

void Verbose::print_fields(std::string_view operation, const std::string& fields) {
    std::call_once(header_printed_, [this] { print_header(); });
    print_line(timestamps_ ? timestamp() : "", "primitive,", operation, ",", fields);
}

void Verbose::print(std::string_view operation, const PrimitiveDesc& desc, double seconds) {
    if (!passes_filter(desc.problem().kind)) return;
    print_fields(operation,
                 join(engine_field(desc.ranking->request()), ",",
                      trace_fields(desc.ranking->asked(), desc.problem(), desc.plan().implementation().name),
                      ",", seconds * 1e3));
}

void Verbose::print_remark(std::string_view operation, dnnl_primitive_kind_t kind, std::string_view text) {
    if (passes_filter(kind)) print_fields(operation, join(schema_of(kind).name, ",", printable(text)));
}

Verbose& verbose() {
    static auto& instance = forever<Verbose>();
    return instance;
}

} // namespace plugdnn::core
