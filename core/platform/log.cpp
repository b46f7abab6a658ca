#include "platform/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "base/forever.hpp"
#include "base/fork.hpp"
#include "base/printable.hpp"
#include "platform/settings.hpp"

namespace plugdnn::core {
namespace {

static_assert(int(plugdnn_log_debug) == int(spdlog::level::debug) &&
              int(plugdnn_log_error) == int(spdlog::level::err));

spdlog::logger& make_logger() {
    auto& logger = forever<spdlog::logger>("plugdnn", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    logger.set_pattern("plugdnn: %l: %v");
    const std::string name = lower_case(environment("PLUGDNN_LOG"));
    const auto level = spdlog::level::from_str(name);
    const bool known = level != spdlog::level::off || name == "off";
    logger.set_level(known ? level : spdlog::level::warn);
    if (!known && !name.empty())
        logger.log(spdlog::level::warn, join("PLUGDNN_LOG=", printable(name),
                                             " is ignored: expected trace, debug, info, warn, error or off"));
    return logger;
}

spdlog::logger& logger() {
    static spdlog::logger& instance = make_logger();
    return instance;
}

} // namespace

bool logs(plugdnn_log_level level) { return logger().should_log(spdlog::level::level_enum(level)); }

void write_log(plugdnn_log_level level, const char* message) {
    const ForkDelay delay;
    logger().log(spdlog::level::level_enum(level), printable(message));
}

} // namespace plugdnn::core
