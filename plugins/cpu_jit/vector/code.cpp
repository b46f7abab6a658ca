#include "vector/code.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <list>
#include <mutex>
#include <plugdnn/sdk/host.hpp>
#include <string>
#include <system_error>
#include <unordered_map>

#include "vector/image.hpp"

namespace plugdnn::jit {
namespace {

using Entry = std::shared_ptr<const void>;

void* map_then_protect(std::string_view bytes) {
    void* pages = mmap(nullptr, bytes.size(), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    std::memcpy(pages, bytes.data(), bytes.size());
    if (mprotect(pages, bytes.size(), PROT_READ | PROT_EXEC) == 0) return pages;
    munmap(pages, bytes.size());
    return nullptr;
}

// Under PR_SET_MDWE no page may become executable, but a file may still be mapped so from the start.
void* map_through_file(std::string_view bytes) {
    const int file = memfd_create("plugdnn-code", MFD_CLOEXEC);
    void* pages = MAP_FAILED;
    if (file >= 0 && write(file, bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size()))
        pages = mmap(nullptr, bytes.size(), PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
    const int error = errno;
    if (file >= 0) close(file);
    if (pages != MAP_FAILED) return pages;
    if (error == ENOMEM) throw std::bad_alloc();
    throw std::system_error(error, std::generic_category(), "the system refuses executable memory");
}

Entry install(const Image& image) {
    void* pages = map_then_protect(image.bytes);
    if (!pages) pages = map_through_file(image.bytes);
    return {static_cast<char*>(pages) + image.entry,
            [pages, size = image.bytes.size()](const void*) { munmap(pages, size); }};
}

// Such as "cpu_jit:window/fold".
std::string name_after(std::string_view file) {
    file = file.substr(0, file.rfind('.'));
    return std::string("cpu_jit:").append(file.substr(file.rfind('/', file.rfind('/') - 1) + 1));
}

// The most recently used functions.
class CodeCache {
public:
    // Never destroyed, since primitives may be created while the process exits.
    static CodeCache& instance() {
        static CodeCache& cache = *new CodeCache;
        return cache;
    }

    Entry find(std::string_view key) {
        const std::lock_guard lock(mutex_);
        const auto found = index_.find(key);
        if (found == index_.end()) return nullptr;
        items_.splice(items_.begin(), items_, found->second);
        return found->second->entry;
    }

    void add(std::string key, const Entry& entry, size_t size) {
        std::list<Item> item{{std::move(key), entry, size + page_size}};
        const std::lock_guard lock(mutex_);
        if (!index_.emplace(item.front().key, item.begin()).second) return; // another thread was first
        held_ += item.front().size;
        items_.splice(items_.begin(), item);
        while (held_ > capacity) {
            held_ -= items_.back().size;
            index_.erase(items_.back().key);
            items_.pop_back();
        }
    }

private:
    static constexpr size_t capacity = 12 << 20, page_size = 4096;

    struct Item {
        std::string key;
        Entry entry;
        size_t size;
    };

    std::mutex mutex_; // Taken only while planning and preparing, for which `fork` waits.
    std::list<Item> items_;
    std::unordered_map<std::string_view, std::list<Item>::iterator> index_;
    size_t held_ = 0;
};

} // namespace

Entry find_or_generate(Isa isa, const void* generator, std::string_view description, Body body,
                       std::source_location origin) {
    std::string key;
    key.reserve(sizeof isa + sizeof generator + description.size());
    key.append(reinterpret_cast<const char*>(&isa), sizeof isa);
    key.append(reinterpret_cast<const char*>(&generator), sizeof generator).append(description);

    CodeCache& cache = CodeCache::instance();
    if (Entry entry = cache.find(key)) return entry;
    const Image image = assemble(isa, body);
    Entry entry = install(image);
    announce_code(name_after(origin.file_name()), entry.get(), image.bytes.size() - image.entry);
    cache.add(std::move(key), entry, image.bytes.size());
    return entry;
}

} // namespace plugdnn::jit
