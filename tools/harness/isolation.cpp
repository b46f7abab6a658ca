#include "harness/isolation.hpp"

#include <plugdnn/plugdnn.h>

#include <algorithm>
#include <oneapi/dnnl/dnnl.hpp>
#include <utility>

namespace plugdnn::harness {
namespace {

constexpr const char* planning = "while planning";
constexpr const char* loading = "while loading";
// Each hang costs the whole time-out.
constexpr int most_hangs = 3;

bool is_plugin(std::string_view name) { return name.find(':') == std::string_view::npos; }

// ---- The child's side ----

struct Blame {
    std::string name;
    std::string stage;
    double patience;
};

const Send* to_parent = nullptr;
std::map<std::string, std::string, std::less<>> left_out; // With the reason.
thread_local std::vector<Blame> blames;

// The last suspect stays one after it has returned, since the damage that it did may show later.
void announce() {
    if (!to_parent || blames.empty()) return;
    (*to_parent)(
        {"suspect", blames.back().name, blames.back().stage, std::to_string(blames.back().patience)});
}

void push_blame(Blame blame) {
    blames.push_back(std::move(blame));
    announce();
}

void pop_blame() {
    blames.pop_back();
    announce();
}

const char* enter_plugin(const char* name) {
    if (const auto found = left_out.find(name); found != left_out.end()) return found->second.c_str();
    push_blame({name, is_plugin(name) ? loading : planning, 0});
    return nullptr;
}

} // namespace

bool Fault::is_in_planning() const { return stage == planning; }

const Fault* find_fault(const Faults& faults, std::string_view culprit) {
    const auto found = std::ranges::find(faults, culprit, &Fault::culprit);
    return found == faults.end() ? nullptr : &*found;
}

Suspect::Suspect(std::string name, std::string stage, double patience) {
    push_blame({std::move(name), std::move(stage), patience});
}

Suspect::~Suspect() { // NOLINT(bugprone-exception-escape): a child that cannot report may as well end.
    pop_blame();
}

void Suspect::set_stage(std::string stage) {
    if (!blames.empty()) blames.back().stage = std::move(stage);
    announce();
}

bool caught_lack_of_memory() {
    try {
        throw;
    } catch (const std::bad_alloc&) {
        return true;
    } catch (const dnnl::error& error) {
        return error.status == dnnl_out_of_memory;
    } catch (const std::system_error& error) {
        return error.code() == std::errc::resource_unavailable_try_again; // No room for a thread's stack.
    } catch (...) {
        return false;
    }
}

void Isolation::work(size_t first, size_t count, const Task& task, const Send& send) {
    to_parent = &send;
    plugdnn_watch_plugins(enter_plugin, pop_blame);
    const Send send_finding = [&](Message message) {
        message.emplace_back("finding");
        std::rotate(message.begin(), message.end() - 1, message.end());
        send(message);
    };
    for (size_t index = first; index < count; ++index) {
        const Faults faults = std::exchange(findings_.faults, {});
        left_out = {banned_.begin(), banned_.end()};
        for (const Fault& fault : faults)
            if (fault.is_in_planning()) left_out[fault.culprit] = "it " + fault.text();
        try {
            task(index, faults, send_finding);
        } catch (const std::exception& error) {
            if (!caught_lack_of_memory()) return send({"error", error.what()});
            return send({"no memory"}); // The next task gets a fresh process, with nothing in its caches.
        }
        send({"done"});
    }
}

// ---- The parent's side ----

Isolation::Isolation(double timeout, std::function<void(const std::string&)> warn)
    : timeout_(timeout), warn_(std::move(warn)) {
    catch_interruptions();
}

void Isolation::note(const Message& message, const std::function<void()>& end_task) {
    const std::string& event = message[0];
    if (event == "suspect") {
        suspect_ = {message[1], message[2]};
        allowed_silence_ = timeout_ + std::stod(message[3]);
    } else if (event == "finding") {
        findings_.messages.emplace_back(message.begin() + 1, message.end());
    } else if (event == "error") {
        error_ = message[1];
    } else {
        findings_.lacks_memory = event == "no memory";
        if (findings_.lacks_memory) findings_.failure = "it does not fit in memory";
        end_task();
    }
}

// Each new try leaves out one more culprit, so the tries end.
bool Isolation::can_try_again() {
    const Fault& fault = suspect_;
    const std::string account =
        fault.culprit.empty() ? "the process " + fault.what : fault.culprit + " " + fault.text();
    if (fault.what == killed) {
        findings_.lacks_memory = true;
        findings_.failure = "it does not fit in memory, it seems: " + account;
        return false;
    }
    met_faults_ = true;
    if (fault.culprit.empty() || banned_.contains(fault.culprit) ||
        find_fault(findings_.faults, fault.culprit)) {
        findings_.failure = account;
        return false;
    }
    if (is_plugin(fault.culprit)) {
        banned_[fault.culprit] = "it " + fault.text();
        return true;
    }
    findings_.faults.push_back(fault);
    return true;
}

void Isolation::run(size_t count, const Task& task, const Finished& finished) {
    size_t next = 0;
    const auto end_task = [&] {
        finished(next++, findings_);
        findings_ = {};
        suspect_ = {};
        allowed_silence_ = timeout_;
    };
    while (next < count && !interruption()) {
        findings_.messages.clear();
        suspect_ = {};
        allowed_silence_ = timeout_;
        const auto mishap =
            run_in_child([&](const Send& send) { work(next, count, task, send); },
                         [&](const Message& message) { note(message, end_task); }, allowed_silence_);
        if (!error_.empty()) throw std::runtime_error(error_);
        if (!mishap || interruption()) continue;
        suspect_.what = *mishap;
        if (*mishap == hung && !suspect_.culprit.empty() && ++hangs_[suspect_.culprit] == most_hangs) {
            const std::string reason =
                "hung on " + std::to_string(most_hangs) + " problems, and is not tried again";
            warn_(suspect_.culprit + " " + reason);
            findings_.faults.push_back({suspect_.culprit, suspect_.stage, hung});
            banned_[suspect_.culprit] = "it " + reason;
        } else if (!can_try_again()) {
            findings_.messages.clear();
            end_task();
        }
    }
    if (next == count) return;
    for (const Fault& fault : std::exchange(findings_, {}).faults) warn_(fault.culprit + " " + fault.text());
    warn_("interrupted" +
          (suspect_.culprit.empty() ? "" : " in " + suspect_.culprit + ", " + suspect_.stage));
}

Findings Isolation::run_one(const std::function<void(const Send&)>& task) {
    Findings result;
    run(
        1, [&](size_t, const Faults&, const Send& send) { task(send); },
        [&](size_t, const Findings& findings) { result = findings; });
    if (!result.failure.empty()) throw std::runtime_error(result.failure);
    return result;
}

} // namespace plugdnn::harness
