#include "convolution/direct/block_packer.hpp"

namespace plugdnn::jit {

BlockPacker::BlockPacker(const Machine& machine, const Tensor& whole, const Tensor& block,
                         std::array<int, 2> cut)
    : whole_(whole), cut_(cut), sizes_{block.dims[cut[0]], block.dims[cut[1]]}, reorders_(4) {
    for (unsigned short_axes = 0; short_axes < reorders_.size(); ++short_axes) {
        Tensor to = block;
        bool occurs = true;
        for (const int side : {0, 1}) {
            const int axis = cut[side];
            const bool is_short = short_axes >> side & 1;
            if (is_short) to.dims[axis] = whole.dims[axis] % sizes_[side];
            to.padded_dims[axis] = round_up(to.dims[axis], tile_extent(to, axis));
            occurs &= to.dims[axis] > 0 && to.dims[axis] <= whole.dims[axis];
        }
        if (!occurs) continue;
        const Tensor from = with_strides(with_type(to, whole.type), {whole.strides, size_t(whole.rank)});
        reorders_[short_axes] = Reorder(machine, from, to);
        reorders_[short_axes].prepare();
    }
}

void BlockPacker::operator()(const std::byte* whole, const Index& start, void* block) const {
    unsigned short_axes = 0;
    for (const int side : {0, 1})
        short_axes |= unsigned(start[cut_[side]] + sizes_[side] > whole_.dims[cut_[side]]) << side;
    reorders_[short_axes](whole + bytes_of(whole_.type, offset_of(whole_, start)), block);
}

} // namespace plugdnn::jit
