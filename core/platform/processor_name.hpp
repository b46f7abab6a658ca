#pragma once

#include <string>

namespace plugdnn::core {

// What tuning entries are keyed by.
std::string processor_name();

} // namespace plugdnn::core
