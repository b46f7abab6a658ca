// Where the library is installed.
#pragma once

#include <string>

namespace plugdnn::core {

// The folder `plugdnn` beside the library's real file, whatever link or name it was loaded through.
const std::string& bundled_plugin_folder();

} // namespace plugdnn::core
