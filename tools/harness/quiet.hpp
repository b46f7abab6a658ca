// A back end's idle threads spin for a while after a call, and would slow whichever is timed next.
#pragma once

namespace plugdnn::harness {

// Returns once every other thread of the process sleeps, or after 50 ms.
void wait_until_quiet();

} // namespace plugdnn::harness
