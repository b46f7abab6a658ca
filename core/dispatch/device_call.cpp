#include "dispatch/device_call.hpp"

#include <numeric>
#include <utility>

namespace plugdnn::core {
namespace {

// Visits the offset and the size, in bytes, of each stretch of a tensor that has no gap.
void for_each_stretch(const Tensor& tensor, const auto& visit) {
    Index counts{};
    Dim length = tile_volume(tensor);
    const AxisOrder order = axis_order(tensor);
    for (int place = tensor.rank; place-- > 0;) {
        const int axis = order[place];
        counts[axis] = tile_count(tensor, axis);
        if (tensor.strides[axis] == length) length *= std::exchange(counts[axis], 1);
    }
    const int bits = bit_width(tensor.type);
    Index tile{};
    do {
        const Dim first =
            std::inner_product(tile.begin(), tile.begin() + tensor.rank, tensor.strides, Dim{0});
        visit(size_t(first * bits / 8), size_t(ceil_div((first + length) * bits, 8) - first * bits / 8));
    } while (advance(tile, {counts.data(), size_t(tensor.rank)}));
}

// The buffers of one call, with a copy on the device of each argument that lies in host memory.
class StagedCall {
public:
    StagedCall(const Plan& plan, std::span<const DeviceArgument> arguments)
        : plan_(plan), engine_(plan.engine()), data_(arguments.size()), offsets_(arguments.size()) {
        for (size_t slot = 0; slot < arguments.size(); ++slot) {
            const auto [handle, home, start] = arguments[slot];
            const Plan::Binding& binding = plan.bindings()[slot];
            if (home == Home::device) {
                data_[slot] = handle;
                offsets_[slot] = start + binding.byte_offset;
                continue;
            }
            // An output comes back in whole bytes, so what shares one with it must go along.
            const Tensor& tensor = *plan.view().arguments()[slot].tensor;
            const bool is_sent = (binding.access & plugdnn_read) || bit_width(tensor.type) == 4;
            copies_.push_back({Buffer(engine_, binding.needed_bytes - binding.byte_offset),
                               static_cast<std::byte*>(handle) + binding.byte_offset, &tensor, home, is_sent,
                               (binding.access & plugdnn_write) != 0});
            data_[slot] = copies_.back().buffer.get();
        }
    }

    bool has(Home home) const {
        return std::any_of(copies_.begin(), copies_.end(),
                           [&](const Copy& copy) { return copy.home == home; });
    }

    void send(Home home, void* queue, decltype(plugdnn_device_api::write) write) const {
        for (const Copy& copy : copies_)
            if (copy.is_sent && copy.home == home)
                engine_.check(write(queue, copy.buffer.get(), 0, copy.buffer.size(), copy.on_host));
    }

    // The copies are new buffers, so they need not wait for anything in the application's queue.
    void send_now(Home home) const {
        if (has(home)) engine_.with_queue([&](void* queue) { send(home, queue, engine_.api().write); });
    }

    void run(void* queue, void* scratch) const {
        plan_.run({.struct_size = sizeof(plugdnn_execution),
                   .data = data_.data(),
                   .offsets = offsets_.data(),
                   .scratch = scratch,
                   .queue = queue,
                   .threads = 1});
    }

    // An output's gaps are left alone, since others may be writing there.
    void fetch(void* queue, bool defers) const {
        const auto read = defers ? engine_.api().enqueue_read : engine_.api().read;
        for (const Copy& copy : copies_) {
            if (!copy.is_fetched) continue;
            const auto read_into = [&](std::byte* to, size_t offset, size_t size) {
                engine_.check(read(queue, copy.buffer.get(), offset, size, to + offset));
            };
            if (!is_blocked(*copy.tensor) || is_dense(*copy.tensor)) {
                read_into(copy.on_host, 0, copy.buffer.size());
            } else if (defers) {
                for_each_stretch(*copy.tensor,
                                 [&](size_t offset, size_t size) { read_into(copy.on_host, offset, size); });
            } else {
                std::vector<std::byte> whole(copy.buffer.size());
                read_into(whole.data(), 0, whole.size());
                for_each_stretch(*copy.tensor, [&](size_t offset, size_t size) {
                    std::copy_n(&whole[offset], size, copy.on_host + offset);
                });
            }
        }
    }

private:
    struct Copy {
        Buffer buffer;
        std::byte* on_host;
        const Tensor* tensor;
        Home home;
        bool is_sent, is_fetched;
    };

    const Plan& plan_;
    Engine& engine_;
    std::vector<void*> data_;
    std::vector<size_t> offsets_;
    std::vector<Copy> copies_;
};

void run_offloaded(const Plan& plan, const StagedCall& call) {
    Engine& engine = plan.engine();
    const Buffer scratch(engine, plan.scratch_size());
    engine.with_queue([&](void* queue) {
        call.send(Home::host, queue, engine.api().write);
        call.run(queue, scratch.get());
        call.fetch(queue, false);
        engine.check(engine.api().finish(queue));
    });
}

thread_local bool is_behind_events = false;

} // namespace

BehindEvents::BehindEvents(bool has_events) { is_behind_events = has_events; }
BehindEvents::~BehindEvents() { is_behind_events = false; }

void run_on_device(const Plan& plan, Stream& stream, std::span<const DeviceArgument> arguments,
                   void* scratchpad) {
    const StagedCall call(plan, arguments);
    call.send_now(Home::value);
    if (!stream.queue) return run_offloaded(plan, call);

    const plugdnn_device_api& api = plan.engine().api();
    const bool defers = is_behind_events && api.enqueue_write && api.enqueue_read;
    if (is_behind_events || stream.touches_host_memory) {
        call.send(Home::host, stream.queue, defers ? api.enqueue_write : api.write);
    } else {
        call.send_now(Home::host);
    }
    {
        const std::lock_guard lock(stream.scratch_mutex);
        if (!scratchpad && stream.scratch.size() < plan.scratch_size())
            stream.scratch = Buffer(plan.engine(), plan.scratch_size());
        call.run(stream.queue, scratchpad ? scratchpad : stream.scratch.get());
    }
    call.fetch(stream.queue, defers);
    if (defers && call.has(Home::host)) stream.touches_host_memory = true;
}

} // namespace plugdnn::core
