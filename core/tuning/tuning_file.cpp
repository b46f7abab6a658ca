#include "tuning/tuning_file.hpp"

#include <map>
#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace plugdnn::core {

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

TuningEntry entry_from(const json& stored) {
    return {stored.at("problem"), stored.at("processor"),      stored.at("engine"),
            stored.at("threads"), stored.at("implementation"), stored.at("plugin_version"),
            stored.at("seconds"), stored.value("isa", ""),     stored.value("device", "")};
}

json stored_form(const TuningEntry& entry) {
    json stored{{"problem", entry.problem},
                {"processor", entry.processor},
                {"engine", entry.engine},
                {"threads", entry.threads},
                {"implementation", entry.implementation},
                {"plugin_version", entry.plugin_version},
                {"seconds", entry.seconds}};
    if (!entry.isa.empty()) stored["isa"] = entry.isa;
    if (!entry.device.empty()) stored["device"] = entry.device;
    return stored;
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
        for (const json& stored : whole.at("entries").get_ref<const json::array_t&>())
            document.entries.push_back(entry_from(stored));
        return document;
    } catch (const json::exception& error) {
        fail(dnnl_invalid_arguments, "it is damaged: ", error.what());
    }
}

auto key_of(const TuningEntry& entry) {
    return std::tuple(entry.problem, entry.processor, entry.engine, entry.threads, entry.isa, entry.device);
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
    for (const TuningEntry& entry : entries) {
        TuningEntry unqualified = entry;
        unqualified.isa = unqualified.device = "";
        // An entry that does not say where it holds gives way to one that does.
        const auto older = places.extract(key_of(unqualified));
        const size_t place =
            places.try_emplace(key_of(entry), older ? older.mapped() : list.size()).first->second;
        list[place].update(stored_form(entry));
    }
    return document.whole.dump(2, ' ', false, json::error_handler_t::replace) + "\n";
}

} // namespace plugdnn::core
