// Packed weights, and the reorders of every encoding. Both run a dense kernel on a copy in scratch memory.
//
// A matmul expands only as many columns at a time as the cores' own caches hold, so no more than the packed
// bytes come from memory.
#include <immintrin.h>

#include <plugdnn/sdk/sparse.hpp>

#include "plan/cycles.hpp"
#include "reorder/primitives.hpp"
#include "sparse/primitives.hpp"

namespace plugdnn::jit {
namespace {

// Each writes a panel's tiles `stride` bytes apart.
using Expand = bool (*)(const PackedPanels& packed, Dim panel, std::byte* to, Dim stride);

[[gnu::target("avx512f,avx512bw,avx512vbmi2,popcnt"), gnu::flatten]] bool expand_by_masks(
    const PackedPanels& packed, Dim panel, std::byte* to, Dim stride) {
    return packed.for_each_tile(
        panel, [=](Dim tile, uint64_t mask, const std::byte* values, Dim readable)
                   __attribute__((target("avx512f,avx512bw,avx512vbmi2"))) {
                       // The form that loads only what it needs is slower.
                       _mm512_store_si512(to + tile * stride,
                                          readable >= Packing::tile_bytes
                                              ? _mm512_maskz_expand_epi8(mask, _mm512_loadu_si512(values))
                                              : _mm512_maskz_expandloadu_epi8(mask, values));
                   });
}

// For each mask of eight bits, the shuffle that spreads bytes to its places.
constexpr auto spreads = [] {
    std::array<std::array<int8_t, 8>, 256> table{};
    for (unsigned mask = 0; mask < table.size(); ++mask)
        for (int bit = 0; bit < 8; ++bit)
            table[mask][bit] = int8_t(mask >> bit & 1 ? std::popcount(mask & ((1U << bit) - 1)) : -1);
    return table;
}();

[[gnu::target("avx2,popcnt"), gnu::flatten]] bool expand_by_shuffles(const PackedPanels& packed, Dim panel,
                                                                     std::byte* to, Dim stride) {
    return packed.for_each_tile(
        panel, [=](Dim tile, uint64_t mask, const std::byte* values,
                   Dim readable) __attribute__((target("avx2,popcnt"))) {
            std::byte* const place = to + tile * stride;
            if (readable < Packing::tile_bytes) return PackedPanels::expand_tile(mask, values, place);
#pragma GCC unroll 8
            for (int first = 0; first < Packing::tile_bytes; first += 8) {
                const auto bits = uint8_t(mask >> first);
                _mm_storeu_si64(place + first,
                                _mm_shuffle_epi8(_mm_loadu_si64(values), _mm_loadu_si64(&spreads[bits])));
                values += std::popcount(bits);
            }
        });
}

// Has all of the problem's arguments but those of the encoded one, as `take(argument)` adds them.
template <class Take>
bool take_dense_arguments(Subproblem& step, ProblemView problem, int encoded, const Take& take) {
    step.problem().features &= ~features::encodings;
    return std::ranges::all_of(problem.arguments(), [&](const Argument& argument) {
        return owner_of_buffer(problem, argument.id) == encoded || take(argument);
    });
}

class PackedProduct final : public Kernel {
public:
    PackedProduct(Implementation dense, const Planner& planner, const Machine& machine)
        : dense_(dense),
          expand_(machine.has_byte_tables() ? expand_by_masks : expand_by_shuffles),
          packing_(planner.problem()[DNNL_ARG_WEIGHTS]),
          columns_(shape_of(planner.problem()[DNNL_ARG_WEIGHTS]).back()),
          width_(std::min<Dim>(machine.amx                    ? 32
                               : machine.has_many_registers() ? 64
                                                              : 16,
                               round_up(columns_, Packing::panel_width))),
          block_(choose_block(planner.problem(), machine)),
          whole_(planner.problem()),
          rest_(planner.problem()) {}

    bool plan(const Planner& planner, const Machine& machine) {
        const Dim block_bytes = round_up(block_, width_) * column_bytes();
        buffer_ = planner.book_scratch(block_bytes);
        const double cycles =
            double(block_bytes) / Packing::tile_bytes * (machine.has_byte_tables() ? 3 : 12);
        workers_ = workers_worth(machine, cycles, Sharing::nothing);
        const Dim blocks = columns_ / block_;
        if (!plan_step(whole_, planner, machine, {0, block_})) return false;
        if (has_rest() && !plan_step(rest_, planner, machine, {blocks * block_, columns_})) return false;
        planner.book_scratch(std::max(whole_.scratch_bytes(), rest_.scratch_bytes()));
        planner.estimate_seconds(double(blocks) * (whole_.seconds() + machine.seconds(cycles / workers_)) +
                                 rest_.seconds());
        return true;
    }

    void prepare() override {
        whole_.prepare();
        if (has_rest()) rest_.prepare();
    }

    void execute(const Execution& execution) const override {
        const PackedPanels packed(execution.problem()[DNNL_ARG_WEIGHTS],
                                  buffers_of(execution, DNNL_ARG_WEIGHTS));
        for (Dim column = 0; column < columns_; column += block_) {
            expand(execution, packed, {column, std::min(column + block_, columns_)});
            column + block_ <= columns_ ? whole_.run(execution, column / block_) : rest_.run(execution);
        }
    }

private:
    bool has_rest() const { return columns_ % block_ != 0; }
    Dim column_bytes() const { return packing_.matrices * packing_.tiles_of_panel * Packing::tile_height; }

    Dim choose_block(ProblemView problem, const Machine& machine) const {
        // The dense kernel reads scales and zero points with groups only as whole matrices.
        for (const auto& [id, access, tensor] : problem.arguments()) {
            const Dim count = shape_of(*tensor).back();
            const bool quantizes =
                is_one_of(id, scales_of(DNNL_ARG_WEIGHTS), zero_points_of(DNNL_ARG_WEIGHTS));
            if (quantizes && count > 1 && (count < volume(*tensor) || count < columns_)) return columns_;
            if (id == scales_of(DNNL_ARG_DST) || id == zero_points_of(DNNL_ARG_DST))
                if (count > 1 && count < columns_) return columns_;
        }
        constexpr Dim unit = 64;
        const Dim fitting = machine.caches.l2 / 2 / column_bytes() / unit * unit;
        return std::min(columns_, std::max(fitting, unit) * machine.cores);
    }

    bool plan_step(Subproblem& step, const Planner& planner, const Machine& machine, Range columns) const {
        const ProblemView problem = planner.problem();
        Tensor weights = problem[DNNL_ARG_WEIGHTS];
        const int axis = weights.rank - 1;
        const auto view_of = [&](const Argument& argument, Range range) {
            return Half{{}, {axis, range}, {axis, range}}.view_of(problem, argument);
        };
        const bool can_cut =
            take_dense_arguments(step, problem, DNNL_ARG_WEIGHTS, [&](const Argument& argument) {
                const auto view = view_of(argument, columns);
                const auto next = block_ < columns_ ? view_of(argument, {block_, columns_}) : view;
                if (view && next)
                    step.take_view(argument.id, argument.id, view->tensor, view->offset, next->offset);
                return view && next;
            });
        weights.dims[axis] = columns.size();
        step.take_scratch(DNNL_ARG_WEIGHTS, Packing::unpacked(weights, width_), buffer_, false);
        return can_cut && step.plan(planner, [&](const Planner& inner) { return dense_(inner, machine); });
    }

    void expand(const Execution& execution, const PackedPanels& packed, Range columns) const {
        const Dim side_by_side = width_ / Packing::panel_width, stride = side_by_side * Packing::tile_bytes;
        const Dim wide_panels = ceil_div(columns.size(), width_);
        std::atomic<bool> is_intact = true;
        parallel_for(execution, workers_, packed.matrices * wide_panels, [&](Dim piece, int) {
            for (Dim part = 0; part < side_by_side; ++part) {
                const Dim panel =
                    columns.begin / Packing::panel_width + piece % wide_panels * side_by_side + part;
                std::byte* const to = execution.scratch(buffer_) + piece * packed.tiles_of_panel * stride +
                                      part * Packing::tile_bytes;
                if (panel >= packed.panels_of_matrix) {
                    for (Dim tile = 0; tile < packed.tiles_of_panel; ++tile)
                        PackedPanels::expand_tile(0, nullptr, to + tile * stride);
                } else if (!expand_(packed, piece / wide_panels * packed.panels_of_matrix + panel, to,
                                    stride)) {
                    is_intact = false;
                }
            }
        });
        if (!is_intact) PackedPanels::throw_damaged();
    }

    Implementation dense_;
    Expand expand_;
    Packing packing_;
    Dim columns_, width_, block_; // of the weights, of an expanded panel, and of what is expanded at a time
    int workers_ = 1;
    ScratchSlot buffer_;
    Subproblem whole_, rest_;
};

class EncodingReorder final : public Kernel {
public:
    explicit EncodingReorder(ProblemView problem)
        : id_(is_encoded(problem[DNNL_ARG_TO]) ? DNNL_ARG_TO : DNNL_ARG_FROM), copy_(problem) {}

    bool plan(const Planner& planner, const Machine& machine) {
        const ProblemView problem = planner.problem();
        const Tensor dense = decoded(problem[id_]);
        buffer_ = planner.book_scratch(byte_span(dense));
        take_dense_arguments(copy_, problem, id_, [&](const Argument& argument) {
            copy_.take(argument.id, argument.id);
            return true;
        });
        copy_.take_scratch(id_, dense, buffer_, id_ == DNNL_ARG_TO);
        if (!copy_.plan(planner, [&](const Planner& inner) { return plan_reorder(inner, machine); }))
            return false;
        planner.book_scratch(copy_.scratch_bytes());
        planner.estimate_seconds(copy_.seconds() + machine.seconds(double(byte_span(dense))));
        return true;
    }

    void prepare() override { copy_.prepare(); }

    void execute(const Execution& execution) const override {
        const Tensor& tensor = execution.problem()[id_];
        std::byte* const dense = execution.scratch(buffer_);
        if (id_ == DNNL_ARG_FROM) {
            decode(tensor, buffers_of(execution, id_), dense);
            return copy_.run(execution);
        }
        if (has_padding(decoded(tensor))) std::fill_n(dense, byte_span(decoded(tensor)), std::byte{0});
        copy_.run(execution);
        encode(tensor, dense, buffers_of(execution, id_));
    }

private:
    int id_; // the encoded argument
    ScratchSlot buffer_;
    Subproblem copy_;
};

} // namespace

Outcome plan_packed_matmul(Implementation dense, const Planner& planner, const Machine& machine) {
    if (!planner.problem().has_feature(plugdnn_feature_packed))
        return planner.decline("it needs packed weights");
    planner.choose_default_layouts();
    auto kernel = std::make_unique<PackedProduct>(dense, planner, machine);
    if (!kernel->plan(planner, machine))
        return planner.decline("it has no dense kernel for a block of columns");
    return kernel;
}

Outcome plan_encoding_reorder(const Planner& planner, const Machine& machine) {
    if (!planner.problem().has_feature(features::encodings))
        return planner.decline("it needs a sparse tensor");
    auto kernel = std::make_unique<EncodingReorder>(planner.problem());
    return kernel->plan(planner, machine) ? std::move(kernel) : nullptr;
}

} // namespace plugdnn::jit
