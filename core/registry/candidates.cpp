#include "registry/candidates.hpp"

#include <algorithm>
#include <utility>

namespace plugdnn::core {

Candidates::Candidates(std::shared_ptr<const Selection> selection, const Filter& filter,
                       std::string_view preferred)
    : selection_(std::move(selection)), list_(&selection_->list_for(filter.kind)), filter_(filter) {
    if (const Implementation* first = preferred.empty() ? nullptr : selected_by_name(preferred))
        enqueue(*first);
}

bool Candidates::eligible(const Selection::Entry& entry, const Plugin& plugin) const {
    if (!entry.may_match(plugin) || (filter_.owner && filter_.owner != &plugin)) return false;
    for (const Selection::Entry& excluded : list_->excluded)
        if (excluded.pattern() == plugin.name()) return false;
    const bool offloads = filter_.runtime.empty() && plugin.runs_on_device();
    if (!offloads && plugin.manifest().runtime != filter_.runtime) return false;
    return entry.names(plugin) || !(offloads || plugin.manifest().opt_in);
}

bool Candidates::selects(size_t entry, const Implementation& implementation) const {
    const auto matches = [&](const Selection::Entry& other) { return other.matches(implementation); };
    const auto& included = list_->included;
    if (implementation.calls.kind != filter_.kind || !matches(included[entry])) return false;
    if (std::any_of(list_->excluded.begin(), list_->excluded.end(), matches)) return false;
    return !included[entry].is_rest() ||
           std::none_of(included.begin() + entry, included.end(),
                        [&](const auto& later) { return !later.is_rest() && matches(later); });
}

const Implementation* Candidates::selected_by_name(std::string_view name) const {
    Plugin* plugin = find_plugin(name.substr(0, name.find(':')));
    for (size_t entry = 0; plugin && entry < list_->included.size(); ++entry) {
        if (!eligible(list_->included[entry], *plugin)) continue;
        for (const Implementation& implementation : plugin->implementations())
            if (implementation.name == name && selects(entry, implementation)) return &implementation;
    }
    return nullptr;
}

void Candidates::enqueue(const Implementation& implementation) {
    if (std::find(found_.begin(), found_.end(), &implementation) == found_.end())
        found_.push_back(&implementation);
}

bool Candidates::visit_next_plugin() {
    const std::vector<Plugin*>& plugins = installed_plugins();
    const size_t pairs = list_->included.size() * plugins.size();
    const size_t visit = visits_++;
    if (visit < pairs) {
        const size_t entry = visit / plugins.size();
        Plugin& plugin = *plugins[visit % plugins.size()];
        if (!eligible(list_->included[entry], plugin)) return true;
        for (const Implementation& implementation : plugin.implementations()) {
            if (!selects(entry, implementation)) continue;
            const bool waits = implementation.is_lowering && list_->included[entry].is_rest();
            waits ? lowerings_.push_back(&implementation) : enqueue(implementation);
        }
        return true;
    }
    if (!lowerings_.empty()) {
        for (const Implementation* lowering : std::exchange(lowerings_, {})) enqueue(*lowering);
        return true;
    }
    if (!filter_.owner || !found_.empty()) return false;
    if (!filter_.runtime.empty() && filter_.owner->manifest().runtime != filter_.runtime) return false;
    for (const Implementation& implementation : filter_.owner->implementations())
        if (implementation.calls.kind == filter_.kind) enqueue(implementation);
    return !found_.empty();
}

const Implementation* Candidates::peek() {
    while (taken_ == found_.size())
        if (!visit_next_plugin()) return nullptr;
    return found_[taken_];
}

} // namespace plugdnn::core
