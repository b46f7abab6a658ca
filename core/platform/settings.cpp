#include "platform/settings.hpp"

#include <charconv>
#include <cstdlib>

#include "base/forever.hpp"
#include "platform/log.hpp"

namespace plugdnn::core {
namespace {

// The number that the text starts with, as in the list that OMP_NUM_THREADS may be.
int number_or(int fallback, const char* variable, const std::string& text, int lowest) {
    if (text.empty()) return fallback;
    int value = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc{} && value >= lowest)
        return value;
    log_warning(variable, "=", text, " is ignored: expected a number from ", lowest, " up");
    return fallback;
}

std::optional<int> requested_threads() {
    const int threads = number_or(0, "OMP_NUM_THREADS", environment("OMP_NUM_THREADS"), 1);
    return threads > 0 ? std::optional(std::min(threads, most_threads)) : std::nullopt;
}

dnnl_fpmath_mode_t default_fpmath_mode() {
    const std::string name = onednn_environment("DEFAULT_FPMATH_MODE");
    if (name == "bf16") return dnnl_fpmath_mode_bf16;
    if (name == "f16") return dnnl_fpmath_mode_f16;
    if (name == "tf32") return dnnl_fpmath_mode_tf32;
    if (name == "any") return dnnl_fpmath_mode_any;
    if (!name.empty() && name != "strict")
        log_warning("ONEDNN_DEFAULT_FPMATH_MODE=", name,
                    " is ignored: expected strict, bf16, f16, tf32 or any");
    return dnnl_fpmath_mode_strict;
}

} // namespace

Settings::Settings()
    : backends(environment("PLUGDNN_BACKENDS")),
      plugin_path(environment("PLUGDNN_PLUGIN_PATH")),
      tuning_file(environment("PLUGDNN_TUNING")),
      shadow_backends(environment("PLUGDNN_SHADOW")),
      report_file(environment("PLUGDNN_REPORT")),
      threads(requested_threads()),
      fpmath_mode(default_fpmath_mode()),
      cache_capacity(onednn_number("PRIMITIVE_CACHE_CAPACITY", usual_cache_capacity)) {}

Settings& settings() {
    static auto& instance = forever<Settings>();
    return instance;
}

std::string environment(const char* name) {
    const char* value = secure_getenv(name);
    return value ? value : "";
}

std::string onednn_environment(const char* name) {
    std::string value = environment(join("ONEDNN_", name).c_str());
    return lower_case(value.empty() ? environment(join("DNNL_", name).c_str()) : std::move(value));
}

int onednn_number(const char* name, int fallback) {
    return number_or(fallback, join("ONEDNN_", name).c_str(), onednn_environment(name), 0);
}

std::string lower_case(std::string text) {
    for (char& letter : text)
        if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
    return text;
}

} // namespace plugdnn::core
