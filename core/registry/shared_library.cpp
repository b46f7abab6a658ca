#include "registry/shared_library.hpp"

#include <elf.h>

#include <boost/dll/shared_library.hpp>
#include <fstream>

#include "base/error.hpp"

namespace plugdnn::core {
namespace {

// The dynamic loader maps a truncated file without a word, and the process dies on first touching it.
void check_whole(const std::string& path) {
    std::error_code error;
    const auto size = std::filesystem::file_size(path, error);
    require(!error, "cannot read ", path, ": ", error.message());
    Elf64_Ehdr header{};
    std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(&header), sizeof header);
    if (std::string_view(reinterpret_cast<const char*>(header.e_ident), SELFMAG) != ELFMAG) return;
    // The section table comes last in the file.
    const uint64_t end = header.e_shoff + uint64_t{header.e_shnum} * header.e_shentsize;
    require(size >= std::max<uint64_t>(end, sizeof header), path, " is truncated: it has only ", size,
            " bytes");
}

} // namespace

void* load_symbol(const std::string& path, const char* symbol) {
    namespace mode = boost::dll::load_mode;
    check_whole(path);
    boost::dll::shared_library library;
    std::error_code error;
    library.load(path, mode::rtld_now | mode::rtld_local | mode::type(RTLD_NODELETE), error);
    if (error) {
        const char* cause = dlerror();
        fail(dnnl_runtime_error, "cannot load ", path, ": ", cause ? cause : error.message());
    }
    require(library.has(symbol), path, " does not export ", symbol);
    return &library.get<char>(symbol);
}

} // namespace plugdnn::core
