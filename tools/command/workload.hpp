// The distinct problems of some traces or command-line words, with how often each was called.
#pragma once

#include <istream>
#include <string>
#include <unordered_map>
#include <vector>

namespace plugdnn::command {

class Workload {
public:
    struct Entry {
        std::string problem;  // Its canonical text.
        std::string spelling; // As it was first given.
        std::string origin;   // Where it first appears: "model.log:12", or empty.
        size_t calls = 0;
        bool is_traced = false;
        std::string recorded_kernel;        // The implementation that the trace names first.
        std::vector<double> recorded_times; // Of its latest calls.

        // The median, since a program's first calls are slow. Zero if the trace gives no time.
        double recorded_seconds() const;
    };

    // The lines that cannot be replayed for one reason.
    struct Rejection {
        std::string origin; // Of the first.
        std::string reason;
        size_t lines = 0;
    };

    // Each word is a trace file, "-" for standard input, a whole problem, or a part of one in short form.
    // Warns of the lines that it leaves out, and throws if there is nothing to run.
    static Workload from_arguments(const std::vector<std::string>& words);

    // Reads a trace, mixed with any other output, or a list with one problem to a line.
    void read(std::istream& input, const std::string& name);

    const std::vector<Entry>& entries() const { return entries_; }
    const std::vector<Rejection>& rejections() const { return rejections_; }
    size_t calls() const;

private:
    Entry& add(const std::string& text, const std::string& origin);
    // Null if it is rejected.
    Entry* add_or_reject(const std::string& text, const std::string& origin);
    void reject(const std::string& origin, const std::string& reason);
    void read_trace_record(std::string_view record, const std::string& origin);
    std::string why_empty() const;

    bool has_trace_lines_ = false;
    std::vector<Entry> entries_;
    std::vector<Rejection> rejections_;
    std::unordered_map<std::string, size_t> entry_of_; // By canonical text, and by each spelling seen.
};

} // namespace plugdnn::command
