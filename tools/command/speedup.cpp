#include "command/speedup.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "command/output.hpp"

namespace plugdnn::command {
namespace {

using Times = Speedup::Times;

constexpr double largest_counted_gain = 10;
constexpr double far_from_median = 1.5;
constexpr double near_median = 1.25;

double total_of(std::span<const Times> problems) {
    Times sum{0, 0};
    for (const Times& times : problems) sum = {sum.baseline + times.baseline, sum.own + times.own};
    return sum.ratio();
}

// Takes out the problems that pull hardest, until the total is near the median. A third is no longer a few.
void find_carriers(std::vector<Times> problems, Speedup& speedup) {
    const double direction = speedup.total > speedup.median ? 1 : -1;
    const auto distance = [&](double total) { return std::pow(total / speedup.median, direction); };
    if (problems.size() < 3 || distance(speedup.total) < far_from_median) return;
    std::ranges::sort(problems, std::greater(), [&](const Times& times) {
        return direction * (times.baseline - speedup.median * times.own);
    });
    for (size_t count = 1; count <= problems.size() / 3; ++count) {
        const double rest = total_of(std::span(problems).subspan(count));
        if (distance(rest) > near_median) continue;
        speedup.carriers = count;
        speedup.without_carriers = rest;
        return;
    }
}

} // namespace

Speedup::Speedup(std::vector<Times> all) : problems(all.size()) {
    if (all.empty()) return;
    std::ranges::sort(all, {}, &Times::ratio);
    double logarithms = 0;
    for (const Times& times : all) logarithms += std::log(std::min(times.ratio(), largest_counted_gain));
    total = total_of(all);
    mean = std::exp(logarithms / double(problems));
    median = std::sqrt(all[(problems - 1) / 2].ratio() * all[problems / 2].ratio());
    worst = all.front().ratio();
    find_carriers(std::move(all), *this);
}

std::string Speedup::caveat() const {
    if (carriers == 0) return {};
    return formatted("%zu of %zu problems %s the total of ", carriers, problems,
                     carriers == 1 ? "carries" : "carry") +
           ratio_text(total) + ": on the others it is " + ratio_text(without_carriers) + ".";
}

} // namespace plugdnn::command
