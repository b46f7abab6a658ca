// What the processes under `plugdnn run` reported: the lines of their PLUGDNN_REPORT file, summed.
#pragma once

#include <istream>
#include <map>
#include <string>
#include <vector>

namespace plugdnn::command {

struct RunReport {
    struct Usage {
        size_t calls = 0;
        double seconds = 0;
    };

    struct Shadow {
        std::string problem;
        std::string implementation;
        double seconds = 0;
        std::string other;
        double other_seconds = 0;
        double difference = 0;
        std::string skipped;
    };

    explicit RunReport(std::istream& lines);

    std::string text() const;

    std::map<std::string, Usage> usage; // By implementation.
    std::vector<Shadow> shadows;
};

} // namespace plugdnn::command
