#include "command/json_reports.hpp"

#include <oneapi/dnnl/dnnl_debug.h>

#include <nlohmann/json.hpp>

namespace plugdnn::command {
namespace {

using nlohmann::json;

// Text from a trace or a plugin may not be UTF-8, and may have control codes beyond ASCII's.
std::string text_of(const json& value) {
    return value.dump(2, ' ', true, json::error_handler_t::replace) + "\n";
}

json or_null(const char* text) { return text && *text ? json(text) : json(); }
json or_null(const std::string& text) { return or_null(text.c_str()); }

json or_null(double number) { return number > 0 ? json(number) : json(); }

template <class Items, class Convert>
json array_of(const Items& items, const Convert& convert) {
    json array = json::array();
    for (const auto& item : items) array.push_back(convert(item));
    return array;
}

json plugin_json(const plugdnn_plugin_info& plugin) {
    json implementations = json::object();
    for (size_t index = 0; index < plugin.implementation_count; ++index)
        implementations[dnnl_prim_kind2str(plugin.implementation_kinds[index])].push_back(
            plugin.implementation_names[index]);
    return {
        {"name", plugin.name},
        {"version", plugin.version},
        {"description", plugin.description},
        {"manifest", plugin.manifest_path},
        {"engine", dnnl_engine_kind2str(plugin.engine_kind)},
        {"priority", plugin.priority},
        {"opt_in", plugin.opt_in != 0},
        {"loaded", plugin.failure == nullptr},
        {"failure", or_null(plugin.failure)},
        {"devices", std::vector<std::string>(plugin.device_names, plugin.device_names + plugin.device_count)},
        {"no_device_reason", or_null(plugin.no_device_reason)},
        {"implementations", implementations}};
}

json explanation_json(const Explanation& explanation) {
    json ranked = json::array();
    json declined = json::array();
    for (const Verdict& verdict : explanation.verdicts) {
        if (verdict.accepts) {
            ranked.push_back(
                {{"implementation", verdict.implementation}, {"estimated_seconds", verdict.seconds}});
        } else {
            declined.push_back({{"implementation", verdict.implementation}, {"reason", verdict.refusal}});
        }
    }
    return {{"problem", explanation.problem},
            {"engine", explanation.engine},
            {"ranked", ranked},
            {"declined", declined}};
}

json contestant_json(const Contestant& one) {
    return {{"implementation", one.implementation},
            {"plugin", one.plugin()},
            {"kernel", or_null(one.kernel)},
            {"engine", one.engine},
            {"agrees", one.agrees()},
            {"fault", or_null(one.fault)},
            {"error", one.error},
            {"seconds", one.seconds},
            {"warm_seconds", one.warm_seconds},
            {"spread", one.spread},
            {"samples", one.samples},
            {"estimated_seconds", one.estimate}};
}

json contest_json(const Contest& contest) {
    return {{"problem", contest.entry.problem},
            {"origin", or_null(contest.entry.origin)},
            {"calls", contest.entry.calls},
            {"recorded_seconds", or_null(contest.entry.recorded_seconds())},
            {"recorded_kernel", or_null(contest.entry.recorded_kernel)},
            {"reference", or_null(contest.reference)},
            {"skipped", or_null(contest.skipped)},
            {"results", array_of(contest.contestants, contestant_json)}};
}

json rejection_json(const Workload::Rejection& rejection) {
    return {{"origin", rejection.origin}, {"reason", rejection.reason}, {"lines", rejection.lines}};
}

json speedup_json(const Speedup& speedup) {
    return {{"speedup", speedup.total},
            {"mean_speedup", speedup.mean},
            {"median_speedup", speedup.median},
            {"worst_speedup", speedup.worst},
            {"caveat", or_null(speedup.caveat())}};
}

json total_json(const Total& total) {
    json object = speedup_json(total.speedup);
    object.update({{"plugin", total.plugin},
                   {"calls", total.calls},
                   {"seconds", total.seconds},
                   {"warm_seconds", or_null(total.warm_seconds)},
                   {"wrong_problems", total.wrong_problems},
                   {"failed_problems", total.failed_problems}});
    return object;
}

json setting_json(const Setting& setting) {
    json versions{{"plugdnn", plugdnn_version()}};
    for (const Setting::Plugin& plugin : setting.plugins) versions[plugin.name] = plugin.version;
    return {{"processor", setting.processor},
            {"isa", setting.isa},
            {"threads", setting.threads},
            {"versions", versions},
            {"working_set_bytes", setting.working_set}};
}

json usage_json(const core::Usage& usage) {
    return {{"implementation", usage.implementation},
            {"kernel", or_null(usage.kernel)},
            {"calls", usage.calls},
            {"seconds", usage.seconds}};
}

json shadow_json(const RunReport::Shadow& shadow) {
    return {{"problem", shadow.problem},
            {"implementation", shadow.implementation},
            {"kernel", or_null(shadow.kernel)},
            {"calls", shadow.calls},
            {"seconds", shadow.seconds},
            {"shadow_implementation", or_null(shadow.other)},
            {"shadow_kernel", or_null(shadow.other_kernel)},
            {"shadow_seconds", shadow.other_seconds},
            {"difference", shadow.difference},
            {"agrees", shadow.agrees},
            {"skipped", or_null(shadow.skipped)}};
}

} // namespace

std::string json_of(const std::vector<plugdnn_plugin_info>& plugins) {
    return text_of({{"version", plugdnn_version()}, {"plugins", array_of(plugins, plugin_json)}});
}

std::string json_of(const std::vector<Explanation>& explanations) {
    return text_of({{"problems", array_of(explanations, explanation_json)}});
}

std::string json_of(const Comparison& comparison) {
    const std::optional<Total> from_trace = comparison.recorded_total();
    return text_of({{"setting", setting_json(comparison.setting)},
                    {"calls", comparison.calls()},
                    {"replayed_calls", comparison.replayed_calls()},
                    {"all_agree", comparison.all_agree()},
                    {"totals", array_of(comparison.totals(), total_json)},
                    {"recorded", from_trace ? total_json(*from_trace) : json()},
                    {"problems", array_of(comparison.contests, contest_json)},
                    {"rejected_lines", array_of(comparison.rejections, rejection_json)}});
}

std::string json_of(const RunReport& report) {
    return text_of(
        {{"implementations", array_of(report.usage, usage_json)},
         {"lost_blas_trials", report.lost_blas_trials},
         {"served_seconds", report.total().seconds},
         {"program_seconds", report.program_seconds},
         {"share", report.share_of(report.program_seconds)},
         {"share_from_first_call_to_last", report.share_of(report.active_seconds)},
         {"shadow", array_of(report.shadows, shadow_json)},
         {"shadow_totals", report.shadows.empty() ? json() : speedup_json(report.shadow_speedup())}});
}

} // namespace plugdnn::command
