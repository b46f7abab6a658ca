#include "platform/processor_name.hpp"

#include <cpuid.h>

#include <cstring>

#include "base/error.hpp"

namespace plugdnn::core {

std::string processor_name() {
    constexpr unsigned first_brand_leaf = 0x80000002;
    std::array<std::array<unsigned, 4>, 3> words{};
    for (unsigned leaf = 0; leaf < words.size(); ++leaf)
        __get_cpuid(first_brand_leaf + leaf, words[leaf].data(), &words[leaf][1], &words[leaf][2],
                    &words[leaf][3]);
    const auto* letters = reinterpret_cast<const char*>(words.data());
    std::string name(letters, strnlen(letters, sizeof words));
    name.erase(name.find_last_not_of(' ') + 1);
    // Cloud machines of different generations share one brand name.
    __get_cpuid(1, words[0].data(), &words[0][1], &words[0][2], &words[0][3]);
    return join(name, " (signature ", words[0][0], ")");
}

} // namespace plugdnn::core
