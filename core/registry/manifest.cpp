#include "registry/manifest.hpp"

#include <charconv>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "platform/log.hpp"

namespace plugdnn::core {
namespace {

namespace fs = std::filesystem;

constexpr size_t largest_manifest = 1 << 16;

bool is_plugin_name(std::string_view name) {
    return !name.empty() && name.size() < PLUGDNN_NAME_CAPACITY &&
           name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

template <class Value>
void read_field(const nlohmann::json& json, const char* key, Value& value) {
    try {
        if (json.contains(key)) json[key].get_to(value);
    } catch (const nlohmann::json::type_error&) {
        fail(dnnl_invalid_arguments, "\"", key, "\" has the wrong type");
    }
}

void check_abi(const std::string& abi) {
    int major = 0;
    require(std::from_chars(abi.data(), abi.data() + abi.size(), major).ec == std::errc{},
            "\"abi\" must be a version such as \"1.0\"");
    require(major == PLUGDNN_ABI_MAJOR, "it needs plugin ABI ", abi, ", and this library has ",
            PLUGDNN_ABI_MAJOR, ".", PLUGDNN_ABI_MINOR);
}

void read_fields(const nlohmann::json& json, Manifest& manifest) {
    require(json.is_object(), "it is not a JSON object");
    std::string name;
    read_field(json, "name", name);
    require(is_plugin_name(name), "\"name\" must be 1 to ", PLUGDNN_NAME_CAPACITY - 1,
            " lower-case letters, digits and underscores");
    manifest.name = name;
    std::string abi;
    std::string engine = "cpu";
    read_field(json, "version", manifest.version);
    manifest.layout_version = manifest.version;
    read_field(json, "layout_version", manifest.layout_version);
    read_field(json, "description", manifest.description);
    read_field(json, "priority", manifest.priority);
    read_field(json, "opt_in", manifest.opt_in);
    read_field(json, "abi", abi);
    check_abi(abi);
    read_field(json, "library", manifest.library);
    read_field(json, "engine", engine);
    read_field(json, "runtime", manifest.runtime);
    read_field(json, "cpu_features", manifest.cpu_features);
    require(!manifest.library.empty(), "\"library\" is missing");
    require(engine == (manifest.runtime.empty() ? "cpu" : "gpu"),
            "\"engine\" must be \"cpu\", or \"gpu\" with a \"runtime\"");
    manifest.library = fs::path(manifest.path).parent_path() / manifest.library;
}

Manifest broken(const std::string& path, const std::string& fault) {
    return {.path = path, .name = fs::path(path).stem(), .fault = fault};
}

Manifest read_manifest(const std::string& path) {
    try {
        return parse_manifest(path, read_file(path, largest_manifest));
    } catch (const Error& error) {
        return broken(path, error.what());
    }
}

std::vector<std::string> json_files(const std::string& folder) {
    std::vector<std::string> files;
    std::error_code error;
    for (const auto& entry : fs::directory_iterator(fs::absolute(folder), error)) {
        // A plugin's build folder may be on the path as it is.
        if (entry.path().extension() == ".json" && entry.path().filename() != "compile_commands.json")
            files.push_back(entry.path());
    }
    if (error) log_warning("cannot read the plugin folder ", folder, ": ", error.message());
    std::sort(files.begin(), files.end());
    return files;
}

} // namespace

Manifest parse_manifest(const std::string& path, std::string_view text) {
    Manifest manifest = broken(path, "");
    try {
        read_fields(nlohmann::json::parse(text), manifest);
    } catch (const std::exception& error) {
        manifest.fault = join("its manifest is not usable: ", error.what());
    }
    return manifest;
}

std::vector<Manifest> find_manifests(const std::vector<std::string>& folders) {
    std::vector<Manifest> manifests;
    for (const std::string& folder : folders) {
        for (const std::string& path : json_files(folder)) {
            Manifest manifest = read_manifest(path);
            const auto earlier = std::find_if(manifests.begin(), manifests.end(), [&](const Manifest& other) {
                return other.name == manifest.name;
            });
            if (earlier == manifests.end()) {
                manifests.push_back(std::move(manifest));
            } else {
                log_info(path, " is hidden by ", earlier->path);
            }
        }
    }
    return manifests;
}

} // namespace plugdnn::core
