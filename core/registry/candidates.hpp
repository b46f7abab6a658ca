// The implementations to ask about one problem, in rank order. A plugin is loaded only when the walk
// reaches it.
#pragma once

#include <boost/container/small_vector.hpp>

#include "registry/selection.hpp"

namespace plugdnn::core {

class Candidates {
public:
    struct Filter {
        dnnl_primitive_kind_t kind;
        std::string_view runtime; // The engine's; empty for the CPU.
        // The only plugin that can read the problem's private data. It is asked even if it is not selected.
        Plugin* owner = nullptr;
    };

    // The implementation named `preferred` comes first, if the selection has it at all.
    Candidates(std::shared_ptr<const Selection> selection, const Filter& filter,
               std::string_view preferred = {});

    // The next one, or null at the end.
    const Implementation* peek();
    void pop() { ++taken_; }

private:
    bool eligible(const Selection::Entry& entry, const Plugin& plugin) const;
    bool selects(size_t entry, const Implementation& implementation) const;
    const Implementation* selected_by_name(std::string_view name) const;
    void enqueue(const Implementation& implementation);
    bool visit_next_plugin();

    std::shared_ptr<const Selection> selection_;
    const Selection::List* list_;
    Filter filter_;
    size_t visits_ = 0; // Of the pairs of an entry and a plugin, in order.
    size_t taken_ = 0;
    boost::container::small_vector<const Implementation*, 16> found_;
    std::vector<const Implementation*> lowerings_; // They rank last, unless their plugin is named.
};

} // namespace plugdnn::core
