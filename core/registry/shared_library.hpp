#pragma once

#include <string>

namespace plugdnn::core {

// Opens a shared library for good and returns one of its symbols. Fails with the loader's reason.
void* load_symbol(const std::string& path, const char* symbol);

} // namespace plugdnn::core
