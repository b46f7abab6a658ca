#include "attention/scoring.hpp"

#include "plan/caches.hpp"

namespace plugdnn::jit::attention {

Cache::Cache(ProblemView problem, int id, BlockProduct::Form form, Dim a_stride, Isa isa,
             const Method& method, WorkerMemory& memory)
    : isa_(isa),
      reader_(problem, id, method.type_of(form)),
      product_(isa, method.product(problem, id, form, a_stride)),
      converted_(memory.reserve_for_conversions(reader_.buffer_bytes(method.block))),
      packed_(memory.reserve(product_.buffer_bytes())) {}

void Cache::prepare(std::initializer_list<Dim> tile_rows) {
    reader_.prepare(isa_);
    for (const Dim rows : tile_rows) product_.prepare(rows);
}

Rows Cache::load(const Execution& execution, const Index& head, Range keys, std::byte* memory) const {
    return product_.pack(reader_(execution, head, keys, memory + converted_), keys.size(), memory + packed_);
}

Scoring::Scoring(const Planner& planner, ProblemView problem, const Machine& machine, const Method& method,
                 Dim most_queries, SoftmaxShape softmax, WorkerMemory& memory)
    : isa_(machine),
      sizes_(problem),
      heads_(shape_of(planner.problem()[PLUGDNN_ARG_KEYS]).first(sizes_.leading_rank)),
      default_scale_(float(sizes_.default_scale())),
      tile_rows_(method.tile_rows),
      granule_(method.on_amx ? amx_panel_width : machine.lanes),
      sight_(planner, problem, machine),
      queries_(problem, PLUGDNN_ARG_QUERIES, method.query_type),
      keys_(problem, PLUGDNN_ARG_KEYS, BlockProduct::Form::scores, queries_.stride(), machine, method,
            memory),
      softmax_(softmax),
      query_buffer_(memory.reserve(queries_.buffer_bytes(most_queries))),
      score_buffer_(memory.reserve(method.tile_rows * scores_stride(method))) {
    softmax_.stride = int(scores_stride(method));
    softmax_.rows_together =
        int(std::min<Dim>(most_queries * sizes_.group(), machine.has_many_registers() ? 4 : 2));
    softmax_.weights = method.weight_type;
    softmax_.adjusts = true;
    softmax_.mask = problem[PLUGDNN_ARG_MASK].type;
    softmax_.soft_cap = sizes_.soft_cap;
}

Dim Scoring::scores_stride(const Method& method) { return spread_stride(bytes_of(dnnl_f32, method.block)); }

void Scoring::prepare(std::initializer_list<Dim> tile_rows) {
    sight_.prepare(isa_);
    queries_.prepare(isa_);
    keys_.prepare(tile_rows);
    adjusting_ = {isa_, softmax_, generate_softmax};
    SoftmaxShape plain = softmax_;
    plain.adjusts = false;
    plain.mask = dnnl_data_type_undef;
    if (plain.soft_cap == 0) plain_ = {isa_, plain, generate_softmax};
}

float Scoring::scale(const Execution& execution) const {
    const float* given = execution.data<float>(DNNL_ARG_SCALE);
    return given ? *given : default_scale_;
}

Scoring::Task Scoring::start(const Execution& execution, std::byte* memory, const Index& head, Range queries,
                             std::byte* tiles) const {
    const std::span all(reinterpret_cast<Tile*>(tiles),
                        ceil_div(queries.size() * sizes_.group(), tile_rows_));
    const auto [seen, needs_mask] = sight_.describe(execution, head, queries, tile_rows_, all.data());
    const float factor = scale(execution);
    // Within these bounds, leaving the scale for later makes nothing overflow that would not anyway.
    const bool is_plain = !needs_mask && sizes_.soft_cap == 0 && factor >= 0x1p-20F && factor <= 0x1p20F;
    return {memory, head, queries, all, seen, factor, !is_plain};
}

} // namespace plugdnn::jit::attention
