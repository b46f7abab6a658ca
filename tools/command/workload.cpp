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
#include "command/output.hpp"

namespace plugdnn::command {
namespace {

constexpr size_t longest_line = size_t{1} << 20;
constexpr size_t most_reasons = 100;
constexpr size_t most_listed_problems = 100'000;
constexpr std::string_view trace_marker = "_verbose,"; // After "onednn", "dnnl" or "mkldnn".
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
    constexpr std::string_view blank = " \t\r\xEF\xBB\xBF";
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
    for (const auto& [origin, reason, lines] : workload.rejections())
        warn(core::join(origin, ": not replayed: ", reason,
                        lines > 1 ? " (and " + count_text(lines - 1, "more line") + ")" : ""));
    if (workload.entries().empty())
        throw std::runtime_error(
            "there is nothing to run: give a problem, or a trace recorded with ONEDNN_VERBOSE=1 and saved as "
            "UTF-8");
    return workload;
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
        size_t start = line.find(trace_marker);
        is_trace |= start != std::string_view::npos;
        if (reader.too_long()) {
            if (start != std::string_view::npos)
                reject(origin(number), "the line is longer than " + count_text(longest_line, "byte"));
            continue;
        }
        if (!is_trace && !listed_problem(line).empty() && others.size() <= most_listed_problems)
            others.emplace_back(number, listed_problem(line));
        // Threads and processes that share a terminal may put several records on one line.
        while (start != std::string_view::npos) {
            const size_t end = line.find(trace_marker, start + 1);
            read_trace_record(line.substr(start, end - start), origin(number));
            start = end;
        }
    }
    if (input.bad()) throw std::runtime_error("cannot read " + name + ": " + std::strerror(errno));
    if (is_trace) return;
    if (others.size() > most_listed_problems)
        throw std::runtime_error(name + " has no trace lines, and a list has at most " +
                                 count_text(most_listed_problems, "problem"));
    for (const auto& [line, text] : others) add_or_reject(text, origin(line));
}

void Workload::read_trace_record(std::string_view record, const std::string& origin) {
    // After "exec" and the engine: primitive, implementation, pass, tensors, attributes, auxiliary, sizes,
    // time.
    constexpr int problem_fields = 7;
    const size_t operation = record.find(",exec,");
    if (operation == std::string_view::npos) return;
    if (record.substr(0, operation).ends_with("graph"))
        return reject(origin, "the Graph API is not supported");
    const size_t first = record.find(',', operation + std::strlen(",exec,"));
    size_t last = first;
    for (int field = 0; field < problem_fields && last != std::string_view::npos; ++field)
        last = record.find(',', last + 1);
    if (last == std::string_view::npos) return reject(origin, "the line is cut short");
    add_or_reject(std::string(record.substr(first + 1, last - first - 1)), origin);
}

void Workload::add(const std::string& text, const std::string& origin) {
    auto known = entry_of_.find(text);
    if (known == entry_of_.end()) {
        const std::string problem = canonical_problem(text);
        const size_t index = entry_of_.try_emplace(problem, entries_.size()).first->second;
        if (index == entries_.size()) entries_.push_back({problem, origin});
        known = entry_of_.try_emplace(text, index).first;
    }
    ++entries_[known->second].calls;
}

void Workload::add_or_reject(const std::string& text, const std::string& origin) {
    try {
        add(text, origin);
    } catch (const dnnl::error&) {
        reject(origin, plugdnn_last_error());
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
