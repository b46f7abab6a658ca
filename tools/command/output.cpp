#include "command/output.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <stdexcept>

#include "base/printable.hpp"

namespace plugdnn::command {
namespace {

int first_write_error = 0;

} // namespace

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

void print(const std::string& text) {
    const bool failed =
        std::fwrite(text.data(), 1, text.size(), stdout) < text.size() || std::fflush(stdout) != 0;
    if (failed && first_write_error == 0) first_write_error = errno;
}

void finish_output() {
    if (first_write_error != 0)
        throw std::runtime_error(std::string("write error on standard output: ") +
                                 std::strerror(first_write_error));
}

void warn(const std::string& message) {
    std::fprintf(stderr, "plugdnn: %s\n", core::printable(message).c_str());
}

Table::Table(std::vector<std::string> headings) {
    for (std::string& heading : headings) {
        const Column column{heading.starts_with('>'), !heading.ends_with('?')};
        heading = core::printable(heading.substr(
            column.is_right_aligned, heading.size() - column.is_right_aligned - !column.is_shown));
        columns_.emplace_back(column).width = heading.size();
    }
    rows_.push_back(std::move(headings));
}

void Table::add(std::vector<std::string> cells) {
    cells.resize(columns_.size());
    for (size_t place = 0; place < cells.size(); ++place) {
        cells[place] = core::printable(cells[place]);
        columns_[place].width = std::max(columns_[place].width, cells[place].size());
        columns_[place].is_shown |= !cells[place].empty();
    }
    rows_.push_back(std::move(cells));
}

std::string Table::text(const std::string& indent) const {
    std::string text;
    for (const auto& row : rows_) {
        text += indent;
        for (size_t place = 0; place < row.size(); ++place) {
            if (!columns_[place].is_shown) continue;
            const std::string padding(columns_[place].width - row[place].size(), ' ');
            text += columns_[place].is_right_aligned ? padding + row[place] : row[place] + padding;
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
    std::fprintf(stderr, "[%s] %zu/%zu", bar.c_str(), done, total);
}

ProgressBar::~ProgressBar() {
    if (shown_) std::fputs("\r\033[K", stderr);
}

} // namespace plugdnn::command
