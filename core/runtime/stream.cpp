#include "runtime/stream.hpp"
#include "threads/pool.hpp"

dnnl_stream::dnnl_stream(plugdnn::core::Engine& owner, void* native_queue)
    : engine(&owner), queue(native_queue) {
    if (!owner.is_cpu()) owner.check(owner.api().open_queue(&owner.device, &queue));
}

dnnl_stream::~dnnl_stream() {
    if (!queue) return;
    // So that no kernel is still being built or run while the process exits.
    engine->api().finish(queue);
    engine->api().close_queue(queue);
}

void dnnl_stream::wait() const {
    if (pool) plugdnn::core::wait_for_pool(pool);
    if (!queue) return;
    touches_host_memory = false;
    engine->check(engine->api().finish(queue));
}
