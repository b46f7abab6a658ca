// oneDNN 2 has attributes and functions that version 3 dropped, and some names meant something else then.
#pragma once

#include "text/words.hpp"

namespace plugdnn::core {

// `fields` starts at the primitive's name. Lines of 3.0 and 3.1 look the same, and lose nothing by it.
bool is_of_version_2(const Parts& fields);

// These two fields, as version 3 would give them for the same computation.
std::string attributes_in_version_3(const Parts& fields);
std::string auxiliary_in_version_3(const Parts& fields);

} // namespace plugdnn::core
