// A grouped matmul as one product for each group. `plugdnn/encodings.h` gives the shapes of its two forms.
#pragma once

#include <plugdnn/sdk/encodings.hpp>
#include <plugdnn/sdk/parallel.hpp>

namespace plugdnn {

class GroupedProduct {
public:
    explicit GroupedProduct(ProblemView problem)
        : cuts_depth(problem.has(DNNL_ARG_WEIGHTS_1)),
          groups(problem[DNNL_ARG_SRC_1].dims[0]),
          length(problem[DNNL_ARG_SRC].dims[cuts_depth ? 1 : 0]),
          problem_(problem) {}

    bool cuts_depth; // Otherwise it cuts the rows, and leaves those after the last group as they are.
    Dim groups;
    Dim length; // of the axis that is cut

    // Whether an argument's first axis counts groups. That of a post-op's operand counts rows if it can.
    bool is_per_group(int id) const {
        const Dim size = problem_[id].dims[0];
        if (size == 1) return false;
        if (id >= DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE) return size != length;
        return id == DNNL_ARG_BIAS || problem_[id].rank == 3;
    }

    // Where each group lies along the axis that is cut.
    struct Ranges {
        const int32_t* ends;
        Range operator[](Dim group) const { return {group == 0 ? 0 : ends[group - 1], ends[group]}; }
    };

    // Throws unless the groups follow each other within the tensors, and both tensors have the same ones.
    Ranges checked_ranges(const Execution& execution) const {
        const Ranges ranges{execution.data<const int32_t>(DNNL_ARG_SRC_1)};
        const auto* others = execution.data<const int32_t>(cuts_depth ? DNNL_ARG_WEIGHTS_1 : DNNL_ARG_DST_1);
        for (Dim group = 0; group < groups; ++group) {
            const auto [begin, end] = ranges[group];
            const bool fits = end >= begin && end <= length;
            if (fits && others[group] == end) continue;
            throw Error(
                dnnl_invalid_arguments,
                "offset " + std::to_string(group) + " of src is " + std::to_string(end) +
                    (fits ? ", and that of " + std::string(cuts_depth ? "weights" : "dst") + " is " +
                                std::to_string(others[group])
                          : ", and must be from " + std::to_string(begin) + " to " + std::to_string(length)));
        }
        return ranges;
    }

private:
    ProblemView problem_;
};

} // namespace plugdnn
