// Text for a terminal: figures, aligned tables and a progress bar.
#pragma once

#include <string>
#include <vector>

namespace plugdnn::command {

[[gnu::format(printf, 1, 2)]] std::string formatted(const char* format, ...);

// "12.3 us", with three significant digits.
std::string duration_text(double seconds);
// "1.25x" or "0.0042x"; "-" for zero.
std::string ratio_text(double ratio);
// "34%" or "0.41%".
std::string share_text(double share);
// "1 call", "2 calls".
std::string count_text(size_t count, const std::string& noun);

// Whatever comes from a trace or a plugin must be `core::printable` first.
void print(const std::string& text);
// Throws if something could not be printed.
void finish_output();
// This and `Table` escape their text themselves.
void warn(const std::string& message);

class Table {
public:
    // A heading that starts with '>' marks a column that is aligned to the right. One that ends with '?'
    // marks a column that is left out if it is empty.
    explicit Table(std::vector<std::string> headings);

    void add(std::vector<std::string> cells);
    std::string text(const std::string& indent = "") const;

private:
    struct Column {
        bool is_right_aligned;
        bool is_shown;
        size_t width = 0;
    };

    std::vector<Column> columns_;
    std::vector<std::vector<std::string>> rows_;
};

// On stderr, if that is a terminal. It erases itself.
class ProgressBar {
public:
    ProgressBar(size_t done, size_t total);
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;
    ~ProgressBar();

private:
    bool shown_;
};

} // namespace plugdnn::command
