#include "observe/verbose.hpp"

#include <oneapi/dnnl/dnnl_debug.h>
#include <oneapi/dnnl/dnnl_version.h>

#include <chrono>
#include <cstdio>

#include "base/forever.hpp"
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
        const bool both = is_one_of(option, "2", "all", "profile");
        if (is_one_of(option, "0", "none")) executions = creations = false;
        if (both || is_one_of(option, "1", "profile_exec")) executions = true;
        if (both || option == "profile_create") creations = true;
        if (!option.starts_with("filter=")) continue;
        const std::string pattern(option.substr(option.find('=') + 1));
        if (regcomp(&filter_.emplace(), pattern.c_str(), REG_EXTENDED | REG_NOSUB) == 0) continue;
        filter_.reset();
        log_warning("ONEDNN_VERBOSE: ignoring the filter ", pattern, ", which is not a regular expression");
    }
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

void Verbose::print(std::string_view operation, const PrimitiveDesc& desc, double seconds) {
    if (filter_ &&
        regexec(&*filter_, std::string(schema_of(desc.problem().kind).name).c_str(), 0, nullptr, 0) != 0)
        return;
    std::call_once(header_printed_, [this] { print_header(); });
    print_line(timestamps_ ? timestamp() : "", "primitive,", operation, ",",
               engine_field(desc.ranking->request()), ",",
               trace_fields(desc.ranking->asked(), desc.problem(), desc.plan().implementation().name), ",",
               seconds * 1e3);
}

Verbose& verbose() {
    static auto& instance = forever<Verbose>();
    return instance;
}

} // namespace plugdnn::core
