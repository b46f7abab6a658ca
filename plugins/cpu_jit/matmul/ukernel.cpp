// The public ukernel is the batch-reduce GEMM itself, with the caller's own batch.

#include "brgemm/brgemm.hpp"
#include "epilogue/epilogue.hpp"
#include "matmul/matmul.hpp"
#include "matmul/operands.hpp"
#include "plan/brgemm_price.hpp"
#include "vector/amx.hpp"

namespace plugdnn::jit {
namespace {

bool is_faster_on_amx(Isa isa, const BrgemmTile& tile, const BrgemmArguments& sizes) {
    const auto cycles = [&](const BrgemmTile& form) {
        return BrgemmPrice(isa, form, 0, {.from_second_cache = false})(
            double(sizes.rows), double(sizes.depth), double(sizes.batch_size),
            double(round_up(sizes.columns, isa.lanes)) / form.columns);
    };
    BrgemmTile on_amx = tile;
    on_amx.form = BrgemmForm::amx;
    constexpr double general_call = 200; // Code for known sizes starts at once.
    return general_call + cycles(on_amx) < cycles(tile);
}

class Ukernel final : public Kernel {
public:
    Ukernel(ProblemView problem, const Machine& machine, Epilogue epilogue) : epilogue_(std::move(epilogue)) {
        const Tensor &a = problem[DNNL_ARG_SRC], &b = problem[DNNL_ARG_WEIGHTS], &d = problem[DNNL_ARG_DST];
        BrgemmTile tile{.a_type = a.type,
                        .b_type = b.type,
                        .d_type = d.type,
                        .b_layout = b.type == dnnl_f32 ? BLayout::plain : BLayout::grouped,
                        .columns = best_panel_width(machine, d.dims[1]),
                        .batched = true,
                        .epilogue = epilogue_.steps()};
        tile.depth_remainder = static_cast<int>(a.dims[1] % tile.group());
        sizes_ = {.rows = d.dims[0],
                  .columns = d.dims[1],
                  .depth = a.dims[1],
                  .a_row_stride = bytes_of(a.type, a.strides[0]),
                  .b_stride = bytes_of(b.type, b.strides[0]),
                  .c_stride = problem[DNNL_ARG_SRC_2].strides[0] * 4,
                  .d_stride = bytes_of(d.type, d.strides[0]),
                  .batch_size = volume(problem[DNNL_ARG_SRC_1]) / 2};
        if (suits_amx(machine, tile) && is_faster_on_amx(machine, tile, sizes_) && machine.claim_amx())
            tile.form = BrgemmForm::amx;
        if (tile.amx()) tile.columns = amx_panel_width;
        sizes_.b_panel_stride = Dim{tile.columns} * 4;
        brgemm_ = Brgemm(machine, tile, sizes_.columns);
    }

    void prepare() override {
        if (brgemm_.tile().amx()) return brgemm_.prepare(sizes_.rows);
        code_ = brgemm_.specialize(sizes_);
    }

    void execute(const Execution& execution) const override {
        const EpilogueOperands operands = epilogue_.locate(execution);
        const plugdnn_brgemm_call call{execution.data(DNNL_ARG_SRC), execution.data(DNNL_ARG_WEIGHTS),
                                       execution.data(DNNL_ARG_SRC_2), execution.data(DNNL_ARG_DST),
                                       execution.data<int64_t>(DNNL_ARG_SRC_1)};
        if (code_) return code_({call, &operands});

        BrgemmArguments arguments = sizes_;
        arguments.a = call.a;
        arguments.b = call.b;
        arguments.c = call.c;
        arguments.d = call.d;
        arguments.batch = reinterpret_cast<const BatchOffsets*>(call.offsets);
        const LastingAmxScope scope;
        brgemm_.consume(arguments, {.operands = &operands, .b_copy = unused, .b_quantization = unused});
    }

    plugdnn_brgemm_function brgemm_function() const override {
        return epilogue_.empty() ? reinterpret_cast<plugdnn_brgemm_function>(code_.function()) : nullptr;
    }

private:
    Epilogue epilogue_;
    Brgemm brgemm_;
    Code<BrgemmPointers> code_;
    BrgemmArguments sizes_{};
};

} // namespace

Outcome plan_ukernel(const Planner& planner, const Machine& machine) {
    const ProblemView problem = planner.problem();
    if (bit_width(problem[DNNL_ARG_SRC].type) < 8 ||
        !are_product_types(problem[DNNL_ARG_SRC].type, problem[DNNL_ARG_WEIGHTS].type,
                           problem[DNNL_ARG_DST].type))
        return planner.decline("unsupported data types");
    if (problem.has(zero_points_of(DNNL_ARG_SRC)) || problem.has(zero_points_of(DNNL_ARG_WEIGHTS)))
        return planner.decline("the inputs may have no zero points");
    auto epilogue = Epilogue::of(problem, {.rows = axes(0), .columns = axes(1)});
    if (!epilogue) return planner.decline(Epilogue::unsupported);
    return std::make_unique<Ukernel>(problem, machine, std::move(*epilogue));
}

} // namespace plugdnn::jit
