// libFuzzer's entry. FUZZ_PARSER names the parser to feed.
#include <cstdint>
#include <cstdlib>

#include "parsers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const char* parser = std::getenv("FUZZ_PARSER");
    plugdnn::fuzz::feed(parser ? parser : "problem", {data, data + size});
    return 0;
}
