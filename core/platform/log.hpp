// Loading and dispatch decisions, on stderr, at the level of PLUGDNN_LOG.
#pragma once

#include "base/error.hpp"

namespace plugdnn::core {

bool logs(plugdnn_log_level level);
void write_log(plugdnn_log_level level, const char* message);

void log_at(plugdnn_log_level level, const auto&... parts) {
    if (logs(level)) write_log(level, join(parts...).c_str());
}

void log_debug(const auto&... parts) { log_at(plugdnn_log_debug, parts...); }
void log_info(const auto&... parts) { log_at(plugdnn_log_info, parts...); }
void log_warning(const auto&... parts) { log_at(plugdnn_log_warn, parts...); }

} // namespace plugdnn::core
