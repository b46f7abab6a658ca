#include "command/workload.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <limits>
#include <numeric>
#include <plugdnn/plugdnn.hpp>

#include "base/error.hpp"
#include "base/split.hpp"
#include "command/output.hpp"
#include "command/trace_record.hpp"

namespace plugdnn::command {
namespace {

constexpr size_t longest_line = size_t{1} << 20;
constexpr size_t most_reasons = 100;
constexpr size_t most_listed_problems = 100'000;
constexpr size_t most_recorded_times = 101;
constexpr std::string_view lower_case_letters = "abcdefghijklmnopqrstuvwxyz_";

// Reads lines in bounded memory, whatever the file holds.
class LineReader {
public:
    explicit LineReader(std::istream& input) : input_(input) {}

    bool next() {
        input_.getline(buffer_.data(), std::streamsize(buffer_.size()));
        const auto extracted = size_t(input_.gcount());
        length_ = input_.good() ? extracted - 1 : extracted;
        too_long_ = input_.fail() && extracted + 1 == buffer_.size();
        if (too_long_) {
            input_.clear();
            input_.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
        }
        // Traces are ASCII, so without its zero bytes one that PowerShell saved as UTF-16 reads the same.
        length_ = std::remove(buffer_.data(), buffer_.data() + length_, '\0') - buffer_.data();
        return extracted > 0;
    }

    std::string_view line() const { return {buffer_.data(), length_}; }
    bool too_long() const { return too_long_; }

private:
    std::istream& input_;
    std::vector<char> buffer_ = std::vector<char>(longest_line + 1);
    size_t length_ = 0;
    bool too_long_ = false;
};

// Without its comment, its byte order mark and the space around it.
std::string_view listed_problem(std::string_view line) {
    constexpr std::string_view blank = " \t\r\xEF\xBB\xBF\xFE\xFF";
    line = line.substr(0, line.find('#'));
    line.remove_prefix(std::min(line.find_first_not_of(blank), line.size()));
    return line.substr(0, line.find_last_not_of(blank) + 1);
}

bool is_file(const std::string& word) {
    std::error_code not_a_path;
    return word == "-" || std::filesystem::exists(word, not_a_path);
}

// A shape has digits and an option starts with a dash, so a bare word names a primitive.
bool starts_problem(const std::string& word) {
    return word.find_first_not_of(lower_case_letters) == std::string::npos ||
           (!word.starts_with('-') && word.find_first_of(" ,") != std::string::npos);
}

} // namespace

double Workload::Entry::recorded_seconds() const {
    std::vector<double> times = recorded_times;
    std::ranges::sort(times);
    return times.empty() ? 0 : times[(times.size() - 1) / 2];
}

Workload Workload::from_arguments(const std::vector<std::string>& words) {
    Workload workload;
    for (auto word = words.begin(); word != words.end();) {
        const std::string& first = *word++;
        const auto end = std::find_if(word, words.end(),
                                      [](const auto& next) { return starts_problem(next) || is_file(next); });
        if (starts_problem(first) && (end != word || !is_file(first))) {
            std::string text = first;
            for (; word != end; ++word) text.append(" ").append(*word);
            workload.add(text, "");
        } else if (first == "-") {
            workload.read(std::cin, "standard input");
        } else {
            if (first.starts_with('-') && !is_file(first))
                throw std::runtime_error("there is no option " + first);
            std::ifstream file(first, std::ios::binary);
            if (!file) throw std::runtime_error("cannot open " + first + ": " + std::strerror(errno));
            workload.read(file, first);
        }
    }
    // Any output of a program looks like a list of bad problems, and one of them says enough.
    const bool is_other_text = workload.entries().empty() && !workload.has_trace_lines_;
    for (const auto& [origin, reason, lines] : workload.rejections()) {
        warn(core::join(origin, ": not replayed: ", reason,
                        lines > 1 ? " (and " + count_text(lines - 1, "more line") + ")" : ""));
        if (is_other_text) break;
    }
    if (workload.entries().empty())
        throw std::runtime_error("there is nothing to run: " +
                                 (words.empty() ? "give a problem or a trace" : workload.why_empty()));
    return workload;
}

std::string Workload::why_empty() const {
    if (!has_trace_lines_)
        return "the input has no problems and no trace lines. A program prints those under ONEDNN_VERBOSE=1 "
               "or "
               "MKL_VERBOSE=1, if it calls one of these libraries";
    return rejections_.empty()
               ? "the trace records no calls, so its program never ran a primitive or a product"
               : "none of the trace's calls can be replayed";
}

void Workload::read(std::istream& input, const std::string& name) {
    // Until a trace line turns up, the other lines may be a list of problems.
    std::vector<std::pair<size_t, std::string>> others;
    bool is_trace = false;
    size_t number = 0;
    const auto origin = [&](size_t line) { return name + ":" + std::to_string(line); };
    for (LineReader reader(input); reader.next();) {
        ++number;
        const std::string_view line = reader.line();
        size_t start = find_record(line, 0);
        is_trace |= start != std::string_view::npos;
        if (reader.too_long()) {
            if (start != std::string_view::npos)
                reject(origin(number), "the line is longer than " + count_text(longest_line, "byte"));
            continue;
        }
        if (!is_trace)
            for (const std::string_view part : core::split_list(line, '\r'))
                if (!listed_problem(part).empty() && others.size() <= most_listed_problems)
                    others.emplace_back(number, listed_problem(part));
        // Threads and processes that share a terminal may put several records on one line.
        while (start != std::string_view::npos) {
            const size_t end = find_record(line, start + 1);
            read_trace_record(line.substr(start, end - start), origin(number));
            start = end;
        }
    }
    if (input.bad()) throw std::runtime_error("cannot read " + name + ": " + std::strerror(errno));
    has_trace_lines_ |= is_trace;
    if (is_trace) return;
    if (others.size() > most_listed_problems)
        throw std::runtime_error(name + " has no trace lines, and a list has at most " +
                                 count_text(most_listed_problems, "problem"));
    for (const auto& [line, text] : others) add_or_reject(text, origin(line));
}

void Workload::read_trace_record(std::string_view record, const std::string& origin) {
    const TraceRecord call = read_record(record);
    if (!call.fault.empty()) return reject(origin, call.fault);
    if (call.problem.empty()) return;
    Entry* entry = add_or_reject(call.problem, origin);
    if (!entry) return;
    entry->is_traced = true;
    if (entry->recorded_kernel.empty()) entry->recorded_kernel = call.kernel;
    if (call.seconds <= 0) return;
    if (std::vector<double>& times = entry->recorded_times; times.size() < most_recorded_times) {
        times.push_back(call.seconds);
    } else {
        times[entry->calls % times.size()] = call.seconds;
    }
}

Workload::Entry& Workload::add(const std::string& text, const std::string& origin) {
    auto known = entry_of_.find(text);
    if (known == entry_of_.end()) {
        const std::string problem = canonical_problem(text);
        const size_t index = entry_of_.try_emplace(problem, entries_.size()).first->second;
        if (index == entries_.size()) entries_.push_back({problem, text, origin});
        known = entry_of_.try_emplace(text, index).first;
    }
    ++entries_[known->second].calls;
    return entries_[known->second];
}

Workload::Entry* Workload::add_or_reject(const std::string& text, const std::string& origin) {
    try {
        return &add(text, origin);
    } catch (const dnnl::error&) {
        reject(origin, plugdnn_last_error());
        return nullptr;
    }
}

void Workload::reject(const std::string& origin, const std::string& reason) {
    const auto same = std::find_if(rejections_.begin(), rejections_.end(),
                                   [&](const Rejection& other) { return other.reason == reason; });
    if (same != rejections_.end()) {
        ++same->lines;
    } else if (rejections_.size() < most_reasons) {
        rejections_.push_back({origin, reason, 1});
    } else {
        if (rejections_.size() == most_reasons)
            rejections_.push_back({origin, "further reasons, which are not listed", 0});
        ++rejections_.back().lines;
    }
}

size_t Workload::calls() const {
    return std::accumulate(entries_.begin(), entries_.end(), size_t{0},
                           [](size_t sum, const Entry& entry) { return sum + entry.calls; });
}

} // namespace plugdnn::command
