// A child process that reports to its parent as it works, so that the parent knows what it was doing
// when it crashed or stopped answering.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace plugdnn::harness {

using Message = std::vector<std::string>;
using Send = std::function<void(const Message&)>;

// Two of the ways in which a child comes to grief. It is the kernel that kills, when memory runs out.
inline constexpr const char* hung = "hung";
inline constexpr const char* killed = "was killed";

// Runs `work` in a child and passes its messages to `receive`. Returns how the child came to grief, if it
// did. It may be silent for `timeout` seconds at most, which `receive` may change.
std::optional<std::string> run_in_child(const std::function<void(const Send&)>& work, const Send& receive,
                                        const double& timeout);

// From now on Ctrl-C and its like end only the child, so that this process can save what it has.
void catch_interruptions();
// The signal that was caught, or zero.
int interruption();

} // namespace plugdnn::harness
