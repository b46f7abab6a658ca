#include "command/output.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>

namespace plugdnn::command {

std::string formatted(const char* format, ...) {
    std::array<char, 128> text{};
    va_list values;
    va_start(values, format);
    std::vsnprintf(text.data(), text.size(), format, values);
    va_end(values);
    return text.data();
}

std::string duration_text(double seconds) {
    for (const char* unit : {"ns", "us", "ms"}) {
        if (seconds * 1e9 < 999.5) return formatted("%.3g %s", seconds * 1e9, unit);
        seconds /= 1000;
    }
    return formatted("%.2f s", seconds * 1e9);
}

std::string ratio_text(double ratio) {
    return ratio == 0 ? "-" : formatted(ratio < 0.1 ? "%.2gx" : "%.2fx", ratio);
}

std::string share_text(double share) {
    if (share < 1e-4) return "under 0.01%";
    return formatted(share < 0.1 ? "%.2g%%" : "%.0f%%", share * 100);
}

std::string count_text(size_t count, const std::string& noun) {
    return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

std::string printable(std::string text) {
    std::replace_if(
        text.begin(), text.end(), [](unsigned char letter) { return letter < ' ' || letter == 127; }, ' ');
    return text;
}

void print(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stdout); }

void warn(const std::string& message) { std::fprintf(stderr, "plugdnn: %s\n", printable(message).c_str()); }

Table::Table(std::vector<std::string> headings) {
    for (std::string& heading : headings) {
        right_aligned_.push_back(heading.starts_with('>'));
        if (right_aligned_.back()) heading.erase(0, 1);
    }
    rows_.push_back(std::move(headings));
}

void Table::add(std::vector<std::string> cells) {
    cells.resize(right_aligned_.size());
    for (std::string& cell : cells) cell = printable(std::move(cell));
    rows_.push_back(std::move(cells));
}

std::string Table::text(const std::string& indent) const {
    std::vector<size_t> widths(right_aligned_.size());
    for (const auto& row : rows_)
        for (size_t column = 0; column < row.size(); ++column)
            widths[column] = std::max(widths[column], row[column].size());
    std::string text;
    for (const auto& row : rows_) {
        text += indent;
        for (size_t column = 0; column < row.size(); ++column) {
            const std::string padding(widths[column] - row[column].size(), ' ');
            text += right_aligned_[column] ? padding + row[column] : row[column] + padding;
            text += "  ";
        }
        text.erase(text.find_last_not_of(' ') + 1);
        text += '\n';
    }
    return text;
}

ProgressBar::ProgressBar(size_t done, size_t total) : shown_(isatty(STDERR_FILENO) && total > 1) {
    if (!shown_) return;
    constexpr size_t width = 40;
    std::string bar(done * width / total, '#');
    bar.resize(width, '.');
    std::fflush(stdout);
    std::fprintf(stderr, "[%s] %zu/%zu", bar.c_str(), done, total);
}

ProgressBar::~ProgressBar() {
    if (shown_) std::fputs("\r\033[K", stderr);
}

} // namespace plugdnn::command
