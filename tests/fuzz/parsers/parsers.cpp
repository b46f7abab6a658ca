#include "parsers.hpp"

#include <map>
#include <plugdnn/plugdnn.hpp>
#include <sstream>

#include "base/error.hpp"
#include "command/workload.hpp"
#include "registry/candidates.hpp"
#include "registry/desc_blob.hpp"
#include "text/text.hpp"
#include "tuning/tuning_file.hpp"

namespace plugdnn::fuzz {
namespace {

using namespace core;

void insist(bool holds, const std::string& subject) {
    if (holds) return;
    std::fprintf(stderr, "does not read back the same: %s\n", subject.c_str());
    std::abort();
}

void problem(const std::string& bytes) {
    const std::string text = canonical_text(parse_problem(bytes));
    std::string again;
    guarded([&] { again = canonical_text(parse_problem(text)); });
    insist(again == text, text);
}

void trace(const std::string& bytes) {
    std::istringstream input(bytes);
    command::Workload workload;
    workload.read(input, "trace");
    require(workload.calls() > 0, "no calls");
}

void selection(const std::string& bytes) {
    for (Candidates candidates(std::make_shared<Selection>(bytes), {dnnl_matmul}); candidates.peek();)
        candidates.pop();
}

void manifest(const std::string& bytes) {
    require(parse_manifest("/plugins/acme.json", bytes).fault.empty(), "broken");
}

void tuning(const std::string& bytes) {
    const std::vector<TuningEntry> entries = parse_tuning(bytes);
    insist(parse_tuning(merge_tuning(bytes, entries)).size() == entries.size(), bytes);
}

void descriptor_blob(const std::string& bytes) {
    // The call takes no size, so the caller answers for a blob's length.
    std::string padded = bytes;
    padded.resize(largest_desc_blob);
    const Desc desc = desc_from_blob(reinterpret_cast<const uint8_t*>(padded.data()));
    insist(identical(desc, desc_from_blob(reinterpret_cast<const uint8_t*>(blob_of(*desc).data()))),
           "a descriptor");
}

void cache_blob(const std::string& bytes) {
    static const dnnl::primitive_desc descriptor =
        from_text({dnnl::engine::kind::cpu, 0}, "matmul 2x3:3x4", "cpu_ref");
    const dnnl::primitive primitive(descriptor, std::vector<uint8_t>(bytes.begin(), bytes.end()));
}

} // namespace

bool feed(const std::string& parser, const std::string& bytes) {
    static const std::map<std::string, void (*)(const std::string&)> parsers{
        {"problem", problem},      {"trace", trace},   {"selection", selection},
        {"manifest", manifest},    {"tuning", tuning}, {"descriptor_blob", descriptor_blob},
        {"cache_blob", cache_blob}};
    // This program has the core within it, so no plugins lie beside it.
    setenv("PLUGDNN_PLUGIN_PATH", PLUGINS, 0);
    setenv("PLUGDNN_LOG", "off", 0);
    const auto parse = parsers.at(parser);
    // Any other exception is a fault, and escapes.
    try {
        parse(bytes);
        return true;
    } catch (const Error&) {
        return false;
    } catch (const dnnl::error&) {
        return false;
    }
}

} // namespace plugdnn::fuzz
