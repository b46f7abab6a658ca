#include "tuning/tuning_file.hpp"

#include <map>
#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace plugdnn::core {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TuningEntry, problem, processor, engine, threads, implementation,
                                   plugin_version, seconds)

namespace {

using nlohmann::json;

constexpr const char* format_name = "plugdnn-tuning";
constexpr int format_version = 1;

// Copying or printing JSON recurses, so a file of nothing but brackets must be refused while it is read.
bool limit_depth(int depth, json::parse_event_t /*event*/, json& /*parsed*/) {
    constexpr int deepest = 32;
    require(depth <= deepest, "it is nested too deeply");
    return true;
}

struct Document {
    json whole;
    std::vector<TuningEntry> entries;
};

Document read_document(std::string_view text) {
    try {
        Document document{json::parse(text, limit_depth)};
        const json& whole = document.whole;
        require(whole.is_object() && whole.value("format", "") == format_name, "it is not a tuning file");
        const int version = whole.at("version");
        require(version == format_version, "it has format version ", version, ", and this release reads ",
                format_version);
        whole.at("entries").get_to(document.entries);
        return document;
    } catch (const json::exception& error) {
        fail(dnnl_invalid_arguments, "it is damaged: ", error.what());
    }
}

auto key_of(const TuningEntry& entry) {
    return std::tuple(entry.problem, entry.processor, entry.engine, entry.threads);
}

} // namespace

std::vector<TuningEntry> parse_tuning(std::string_view text) { return read_document(text).entries; }

std::string merge_tuning(std::string_view existing, const std::vector<TuningEntry>& entries) {
    Document document =
        existing.empty()
            ? Document{{{"format", format_name}, {"version", format_version}, {"entries", json::array()}}}
            : read_document(existing);
    std::map<decltype(key_of({})), size_t> places;
    for (size_t place = 0; place < document.entries.size(); ++place)
        places[key_of(document.entries[place])] = place;
    json& list = document.whole["entries"];
    for (const TuningEntry& entry : entries)
        list[places.try_emplace(key_of(entry), list.size()).first->second].update(entry);
    return document.whole.dump(2, ' ', false, json::error_handler_t::replace) + "\n";
}

} // namespace plugdnn::core
