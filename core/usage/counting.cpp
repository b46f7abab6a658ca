#include "usage/counting.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "platform/log.hpp"
#include "platform/settings.hpp"

namespace plugdnn::core {

std::atomic<bool> may_count = true;

namespace {

std::atomic<Ledger*> mapped_ledger = nullptr;
std::atomic<bool> ledger_is_private = false;

struct Thread {
    size_t number = 0; // Zero until its first call.
    bool is_in_call = false;
};
thread_local Thread this_thread;

void* map_shared_ledger() {
    if (settings().report_file.empty()) return MAP_FAILED;
    const int file = open((settings().report_file + ledger_suffix).c_str(), O_RDWR | O_CLOEXEC);
    if (file < 0) return MAP_FAILED;
    void* mapping = lseek(file, 0, SEEK_END) == sizeof(Ledger)
                        ? mmap(nullptr, sizeof(Ledger), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                        : MAP_FAILED;
    close(file);
    return mapping;
}

void* map_private_ledger() {
    void* mapping = mmap(nullptr, sizeof(Ledger), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) throw std::bad_alloc();
    madvise(mapping, sizeof(Ledger), MADV_WIPEONFORK); // A child must not report its parent's calls again.
    ledger_is_private = true;
    return mapping;
}

// Without `plugdnn run`, nobody reads the ledger, so its totals go into the report.
[[gnu::destructor]] void report_private_ledger() {
    if (!ledger_is_private || settings().report_file.empty()) return;
    guarded([] {
        for (const Usage& usage : ledger().usage())
            append_to_report(
                join("calls\t", usage.implementation, "\t", usage.calls, "\t", usage.seconds, "\n"));
    });
}

} // namespace

Ledger& ledger() {
    Ledger* existing = mapped_ledger.load(std::memory_order_acquire);
    if (existing) return *existing;
    void* mapping = map_shared_ledger();
    if (mapping == MAP_FAILED) mapping = map_private_ledger();
    if (mapped_ledger.compare_exchange_strong(existing, static_cast<Ledger*>(mapping)))
        return *static_cast<Ledger*>(mapping);
    munmap(mapping, sizeof(Ledger));
    return *existing;
}

bool counts_calls() {
    if (!may_count.load(std::memory_order_relaxed)) return false;
    if (settings().report_file.empty()) return may_count = false;
    return true;
}

void append_to_report(const std::string& lines) {
    const int file = open(settings().report_file.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
    static std::atomic<bool> warned = false;
    if ((file < 0 || write(file, lines.data(), lines.size()) < 0) && !warned.exchange(true))
        log_warning("PLUGDNN_REPORT: cannot write ", settings().report_file, ": ", std::strerror(errno));
    if (file >= 0) close(file);
}

void CountedCall::start(std::string_view implementation, std::string_view kernel) {
    Thread& thread = this_thread;
    if (thread.is_in_call || !counts_calls()) return;
    if (thread.number == 0) {
        ledger(); // This may fail, which it must not do in a destructor.
        thread.number = size_t(gettid());
    }
    thread.is_in_call = true;
    implementation_ = implementation;
    kernel_ = kernel;
    start_ = std::chrono::steady_clock::now();
}

void CountedCall::finish() const {
    const Ledger::Time end = std::chrono::steady_clock::now();
    Thread& thread = this_thread;
    thread.is_in_call = false;
    mapped_ledger.load(std::memory_order_acquire)
        ->add_call(implementation_, kernel_, thread.number, start_, end);
}

} // namespace plugdnn::core
