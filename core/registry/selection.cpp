#include "registry/selection.hpp"

#include <fnmatch.h>

#include <set>

#include "base/forever.hpp"
#include "base/split.hpp"
#include "platform/log.hpp"
#include "platform/settings.hpp"
#include "problem/schema.hpp"

namespace plugdnn::core {
namespace {

constexpr size_t longest_selection = 4096;
constexpr const char* wildcards = "*?[\\";

std::string installed_names() {
    std::string names;
    for (const Plugin* plugin : installed_plugins()) names += (names.empty() ? "" : ", ") + plugin->name();
    return names.empty() ? "none" : names;
}

// A typo must never turn an A/B test into A/A.
void check_installed(const Selection::Entry& entry) {
    if (entry.is_rest() || find_plugin(entry.pattern())) return;
    for (Plugin* plugin : installed_plugins()) {
        if (!entry.may_match(*plugin)) continue;
        const auto implementations = plugin->implementations();
        if (entry.names(*plugin) && !plugin->failure().empty()) return; // It has been reported.
        if (std::any_of(implementations.begin(), implementations.end(),
                        [&](const auto& one) { return entry.matches(one); }))
            return;
    }
    fail(dnnl_invalid_arguments, "'", entry.pattern(),
         "' matches no installed plugin or implementation; the plugins are: ", installed_names());
}

struct EnvironmentSelection {
    std::shared_ptr<const Selection> selection;
    std::string fault;

    EnvironmentSelection() {
        try {
            selection = std::make_shared<Selection>(settings().backends);
        } catch (const Error& error) {
            fault = join("PLUGDNN_BACKENDS: ", error.what());
            write_log(plugdnn_log_error, fault.c_str());
        }
    }
};

} // namespace

bool Selection::Entry::names(const Plugin& plugin) const {
    return std::string_view(pattern_).substr(0, pattern_.find(':')) == plugin.name();
}

bool Selection::Entry::may_match(const Plugin& plugin) const {
    const size_t wildcard = pattern_.find_first_of(wildcards);
    if (wildcard == std::string::npos || pattern_.find(':') < wildcard) return names(plugin);
    return plugin.name().starts_with(std::string_view(pattern_).substr(0, wildcard));
}

bool Selection::Entry::matches(const Implementation& implementation) const {
    if (is_rest() || pattern_ == implementation.plugin->name()) return true;
    // "cpu_jit:brgemm" stands for "cpu_jit:brgemm:avx2" too.
    return may_match(*implementation.plugin) &&
           (fnmatch(pattern_.c_str(), implementation.name.c_str(), FNM_CASEFOLD) == 0 ||
            fnmatch((pattern_ + ":*").c_str(), implementation.name.c_str(), FNM_CASEFOLD) == 0);
}

Selection::Selection(std::string_view text) {
    require(text.size() <= longest_selection, "a selection has at most ", longest_selection, " characters");
    std::string compact = lower_case(std::string(text));
    std::erase_if(compact, [](unsigned char letter) { return std::isspace(letter); });
    for (const std::string_view section : split_list(compact, ';')) add_section(section);
    if (std::none_of(lists_.begin(), lists_.end(),
                     [](const List& list) { return list.kind == dnnl_undefined_primitive; }))
        add_section("*");
}

void Selection::add_section(std::string_view section) {
    List list{dnnl_undefined_primitive};
    std::string_view subject = "the other primitives";
    if (const size_t equals = section.find('='); equals != std::string_view::npos) {
        subject = section.substr(0, equals);
        const Schema* schema = find_schema(subject);
        require(schema != nullptr, "'", subject, "' is not the name of a primitive");
        list.kind = schema->kind;
        section.remove_prefix(equals + 1);
    }
    for (const List& other : lists_) require(other.kind != list.kind, "there are two lists for ", subject);
    for (std::string_view pattern : split_list(section, ',')) {
        const bool excludes = pattern.starts_with('-');
        pattern.remove_prefix(excludes ? 1 : 0);
        check_installed((excludes ? list.excluded : list.included).emplace_back(std::string(pattern)));
        if (Plugin* named = excludes ? nullptr : find_plugin(pattern.substr(0, pattern.find(':'))))
            named->note_that_it_is_named();
    }
    if (list.included.empty()) list.included.emplace_back("*");
    lists_.push_back(std::move(list));
}

std::shared_ptr<const Selection> Selection::of(const std::string& text) {
    if (!text.empty()) return std::make_shared<Selection>(text);
    static const auto& from_environment = forever<EnvironmentSelection>();
    require(from_environment.fault.empty(), from_environment.fault);
    return from_environment.selection;
}

std::atomic<const char*> backends_override = nullptr;

void override_backends(std::string_view text) {
    static auto& mutex = forever<Mutex>();
    static auto& texts = forever<std::set<std::string>>();
    if (!text.empty()) Selection{text};
    const std::lock_guard lock(mutex);
    backends_override = text.empty() ? nullptr : texts.emplace(text).first->c_str();
}

const Selection::List& Selection::list_for(dnnl_primitive_kind_t kind) const {
    const List* general = nullptr;
    for (const List& list : lists_) {
        if (list.kind == kind) return list;
        if (list.kind == dnnl_undefined_primitive) general = &list;
    }
    return *general;
}

} // namespace plugdnn::core
