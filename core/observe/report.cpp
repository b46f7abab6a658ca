#include "observe/report.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <map>

#include "base/forever.hpp"
#include "observe/stopwatch.hpp"
#include "platform/log.hpp"
#include "platform/settings.hpp"

namespace plugdnn::core {
namespace {

void append_to_report(const std::string& lines) {
    const int file = open(settings().report_file.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
    static std::atomic<bool> warned = false;
    if ((file < 0 || write(file, lines.data(), lines.size()) < 0) && !warned.exchange(true))
        log_warning("PLUGDNN_REPORT: cannot write ", settings().report_file, ": ", std::strerror(errno));
    if (file >= 0) close(file);
}

class Tally {
public:
    void add(const Implementation& implementation, double seconds) {
        // A process may end without running its destructors, so little is ever left unwritten.
        constexpr double seconds_between_writes = 0.05;
        const std::lock_guard lock(mutex_);
        Total& total = totals_[&implementation];
        ++total.calls;
        total.seconds += seconds;
        if (exiting_ || !last_write_ || last_write_->seconds() > seconds_between_writes) write();
    }

    void finish() {
        const std::lock_guard lock(mutex_);
        exiting_ = true;
        write();
    }

private:
    struct Total {
        size_t calls = 0;
        double seconds = 0;
    };

    void write() {
        std::string lines;
        for (const auto& [implementation, total] : totals_)
            lines += join("calls\t", implementation->name, "\t", total.calls, "\t", total.seconds, "\n");
        if (!lines.empty()) append_to_report(lines);
        totals_.clear();
        last_write_.emplace();
    }

    std::mutex mutex_;
    std::map<const Implementation*, Total> totals_;
    std::optional<Stopwatch> last_write_;
    bool exiting_ = false;
};

std::atomic<Tally*> current_tally = nullptr;

Tally& tally() {
    [[maybe_unused]] static const bool started = [] {
        current_tally = &forever<Tally>();
        // A child starts afresh: what is unwritten is its parent's to report.
        return pthread_atfork(nullptr, nullptr, [] { current_tally = &forever<Tally>(); }) == 0;
    }();
    return *current_tally;
}

[[gnu::destructor]] void write_at_exit() {
    if (Tally* pending = current_tally) guarded([&] { pending->finish(); });
}

std::string on_one_line(std::string text) {
    std::replace_if(
        text.begin(), text.end(), [](char letter) { return letter == '\t' || letter == '\n'; }, ' ');
    return text;
}

} // namespace

void record_call(const PrimitiveDesc& desc, double seconds) {
    if (!settings().report_file.empty()) tally().add(desc.plan().implementation(), seconds);
}

void record_shadow(const ShadowResult& result) {
    if (settings().report_file.empty()) {
        const std::string outcome =
            result.skipped.empty() ? join(" ", result.seconds * 1e6, " us, ", result.other, " ",
                                          result.other_seconds * 1e6, " us, difference ", result.difference)
                                   : join(", skipped (", result.skipped, ")");
        std::fputs(
            join("plugdnn: shadow: ", result.implementation, outcome, ": ", result.problem, "\n").c_str(),
            stderr);
    } else if (result.skipped.empty()) {
        append_to_report(join("shadow\t", result.problem, "\t", result.implementation, "\t", result.seconds,
                              "\t", result.other, "\t", result.other_seconds, "\t", result.difference, "\n"));
    } else {
        append_to_report(join("skipped\t", result.problem, "\t", result.implementation, "\t",
                              on_one_line(result.skipped), "\n"));
    }
}

} // namespace plugdnn::core
