// The integer problems that no generated kernel would answer exactly, and that go to the next plugin.
#pragma once

#include <plugdnn/sdk/problem.hpp>

namespace plugdnn::jit {

// Why the problem is one of them, or null.
const char* inexactness(ProblemView problem);

} // namespace plugdnn::jit
