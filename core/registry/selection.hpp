// Which implementations, in which order: the grammar of PLUGDNN_BACKENDS.
//
//   selection = section {";" section}        section = [primitive "="] entry {"," entry}
//   entry     = ["-"] (plugin name | glob over implementation names)
#pragma once

#include <memory>

#include "registry/plugin.hpp"

namespace plugdnn::core {

class Selection {
public:
    class Entry {
    public:
        explicit Entry(std::string pattern) : pattern_(std::move(pattern)) {}

        const std::string& pattern() const { return pattern_; }
        // A bare `*`: whatever no other entry lists.
        bool is_rest() const { return pattern_ == "*"; }
        // Whether it spells out this plugin's name, as an opt-in plugin needs.
        bool names(const Plugin& plugin) const;
        // Decided without loading the plugin.
        bool may_match(const Plugin& plugin) const;
        bool matches(const Implementation& implementation) const;

    private:
        std::string pattern_;
    };

    struct List {
        dnnl_primitive_kind_t kind; // Undefined: for the kinds without a list of their own.
        std::vector<Entry> included;
        std::vector<Entry> excluded;
    };

    // Fails on bad syntax, and on an entry that matches nothing that is installed.
    explicit Selection(std::string_view text);

    // Of `text`, or of PLUGDNN_BACKENDS if that is empty.
    static std::shared_ptr<const Selection> of(const std::string& text);

    const List& list_for(dnnl_primitive_kind_t kind) const;

private:
    void add_section(std::string_view section);

    std::vector<List> lists_;
};

// What stands in for PLUGDNN_BACKENDS in the whole process, or null. Equal texts have one address, for good.
extern std::atomic<const char*> backends_override;

// Fails as `Selection` does. An empty text returns to the variable.
void override_backends(std::string_view text);

} // namespace plugdnn::core
