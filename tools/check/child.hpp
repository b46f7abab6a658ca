// A child process that reports to its parent as it works, so that the parent knows what it was doing
// when it crashed or stopped answering.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace plugdnn::check {

using Message = std::vector<std::string>;
using Send = std::function<void(const Message&)>;

// Runs `work` in a child and passes its messages to `receive`. Returns how the child came to grief, if it
// did: it may be silent for `timeout` seconds at most.
std::optional<std::string> run_in_child(const std::function<void(const Send&)>& work, const Send& receive,
                                        double timeout);

} // namespace plugdnn::check
