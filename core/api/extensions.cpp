// What plugdnn adds to oneDNN's API.
#include <plugdnn/plugdnn.h>

#include <map>

#include "api/blas_services.hpp"
#include "api/handles.hpp"
#include "base/forever.hpp"
#include "base/fork.hpp"
#include "dispatch/primitive.hpp"
#include "platform/settings.hpp"
#include "registry/watcher.hpp"
#include "text/text.hpp"

using namespace plugdnn;
using namespace plugdnn::core;

namespace {

// A plugin's information, with the storage that it points to.
class PluginReport {
public:
    PluginReport(Plugin& plugin, size_t first_device) {
        for (const Implementation& implementation : plugin.implementations()) {
            names_.push_back(implementation.name.c_str());
            kinds_.push_back(implementation.calls.kind);
        }
        set_last_error("it provides kernels for another plugin's devices");
        for (size_t index = 0, count = device_count(plugin); index < count; ++index)
            devices_.push_back(plugin.devices()->name(index));
        const bool lacks_devices = plugin.runs_on_device() && plugin.failure().empty() && devices_.empty();
        if (lacks_devices) no_device_reason_ = last_error();
        const Manifest& manifest = plugin.manifest();
        info_ = {sizeof info_,
                 manifest.name.c_str(),
                 manifest.version.c_str(),
                 manifest.description.c_str(),
                 manifest.path.c_str(),
                 plugin.runs_on_device() ? dnnl_gpu : dnnl_cpu,
                 manifest.priority,
                 manifest.opt_in,
                 plugin.failure().empty() ? nullptr : plugin.failure().c_str(),
                 names_.size(),
                 names_.data(),
                 kinds_.data(),
                 devices_.size(),
                 devices_.data(),
                 first_device,
                 lacks_devices ? no_device_reason_.c_str() : nullptr};
    }

    const plugdnn_plugin_info& info() const { return info_; }

private:
    std::vector<const char*> names_;
    std::vector<dnnl_primitive_kind_t> kinds_;
    std::vector<const char*> devices_;
    std::string no_device_reason_;
    plugdnn_plugin_info info_;
};

const plugdnn_plugin_info& plugin_info(size_t index) {
    const std::vector<Plugin*>& plugins = installed_plugins();
    require(index < plugins.size(), "there is no plugin ", index, ": there are ", plugins.size());
    static auto& mutex = forever<Mutex>();
    static auto& reports = forever<std::map<size_t, PluginReport>>();
    const std::lock_guard lock(mutex);
    size_t first_device = 0;
    if (plugins[index]->runs_on_device())
        for (size_t earlier = 0; earlier < index; ++earlier) first_device += device_count(*plugins[earlier]);
    return reports.try_emplace(index, *plugins[index], first_device).first->second.info();
}

Request request_from_text(dnnl_engine_t engine, const char* text, const char* backends) {
    Request request{.problem = parse_problem(&non_null(text, "the text")),
                    .engine = &non_null(engine, "the engine")};
    if (backends) request.problem.attributes.backends = backends;
    request.problem.set(DNNL_ARG_WORKSPACE, nullptr);
    request.plans_own_forward = may_have_workspace(request.problem);
    return request;
}

void explain(const Ranking& ranking, plugdnn_verdict_callback callback, void* context) {
    require(callback != nullptr, "the callback is null");
    ranking.explain([&](const Implementation& implementation, const char* refusal, double seconds) {
        callback(context, implementation.name.c_str(), refusal, seconds);
    });
}

RankingRef forward_of(const PrimitiveDesc& backward) {
    if (backward.choice->forward) return backward.choice->forward;
    const Request& request = backward.ranking->request();
    RankingRef same_plugin;
    guarded([&] {
        same_plugin = forward_ranking(request, backward.problem(), backward.plan().implementation().plugin);
    });
    return same_plugin ? same_plugin : forward_ranking(request, backward.problem(), request.owner);
}

} // namespace

const char* plugdnn_version() { return PLUGDNN_VERSION; }

void plugdnn_watch_plugins(plugdnn_enter_callback enter, plugdnn_leave_callback leave) {
    WatchedCall::enter = enter;
    WatchedCall::leave = leave;
}

size_t plugdnn_plugin_count() {
    size_t count = 0;
    answer(&count, [] { return installed_plugins().size(); });
    return count;
}

dnnl_status_t plugdnn_get_plugin_info(size_t index, const plugdnn_plugin_info** info) {
    return answer(info, [&] { return &plugin_info(index); });
}

dnnl_status_t plugdnn_primitive_attr_set_backends(dnnl_primitive_attr_t attr, const char* backends) {
    return guarded([&] {
        Attributes& attributes = non_null(attr, "the attributes");
        if (backends && *backends) Selection::of(backends);
        attributes.backends = backends ? backends : "";
    });
}

dnnl_status_t plugdnn_set_backends(const char* backends) {
    return guarded([&] {
        override_backends(backends ? backends : "");
        plugdnn_blas_may_be_steered = true;
    });
}

const char* plugdnn_get_backends() {
    const char* backends = backends_override;
    if (!backends) answer(&backends, [] { return settings().backends.c_str(); });
    return backends;
}

dnnl_status_t plugdnn_canonical_problem(const char* text, const char** canonical) {
    static thread_local std::string kept;
    return answer(canonical, [&] {
        return (kept = canonical_text(parse_problem(&non_null(text, "the text")))).c_str();
    });
}

dnnl_status_t plugdnn_primitive_desc_create(dnnl_primitive_desc_t* primitive_desc, dnnl_engine_t engine,
                                            const char* text, const char* backends) {
    return answer(primitive_desc,
                  [&] { return new PrimitiveDesc(ranking_for(request_from_text(engine, text, backends))); });
}

dnnl_status_t plugdnn_primitive_desc_get_text(const_dnnl_primitive_desc_t primitive_desc, const char** text) {
    static thread_local std::string kept;
    return answer(text, [&] {
        return (kept = canonical_text(non_null(primitive_desc, "the primitive descriptor").ranking->asked()))
            .c_str();
    });
}

dnnl_status_t plugdnn_primitive_desc_get_kernel(const_dnnl_primitive_desc_t primitive_desc,
                                                const char** kernel) {
    return answer(
        kernel, [&] { return non_null(primitive_desc, "the primitive descriptor").plan().kernel().c_str(); });
}

dnnl_status_t plugdnn_primitive_desc_create_forward(dnnl_primitive_desc_t* forward,
                                                    const_dnnl_primitive_desc_t backward) {
    return answer(forward, [&] {
        return new PrimitiveDesc(forward_of(non_null(backward, "the primitive descriptor")));
    });
}

dnnl_status_t plugdnn_explain(dnnl_engine_t engine, const char* text, const char* backends,
                              plugdnn_verdict_callback callback, void* context) {
    return guarded([&] { explain(Ranking(request_from_text(engine, text, backends)), callback, context); });
}

dnnl_status_t plugdnn_primitive_desc_explain(const_dnnl_primitive_desc_t primitive_desc,
                                             plugdnn_verdict_callback callback, void* context) {
    return guarded(
        [&] { explain(*non_null(primitive_desc, "the primitive descriptor").ranking, callback, context); });
}
