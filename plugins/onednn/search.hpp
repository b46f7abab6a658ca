// Where an installed oneDNN may be.
#pragma once

#include <string>
#include <vector>

namespace plugdnn::onednn {

// The file that PLUGDNN_ONEDNN names, or else each libdnnl.so.3 in the usual places, best first.
std::vector<std::string> candidate_files();

} // namespace plugdnn::onednn
