#include "graph/model/logical_tensor.hpp"

#include <vector>

#include "base/forever.hpp"
#include "base/fork.hpp"

namespace plugdnn::core::graph {
namespace {

// An opaque layout's id numbers an order of axes with its blocks. It has no sizes, so there are few.
class OpaqueLayouts {
public:
    size_t id_of(const Tensor& layout) {
        const Tensor model = with_layout_of(any_tensor(Dims::filled(layout.rank, 1), dnnl_f32), layout);
        const Entry entry{axis_order(layout), model};
        const std::lock_guard lock(mutex_);
        const auto found = std::ranges::find_if(entries_, [&](const Entry& known) {
            return known.order == entry.order && same_layout(known.model, model);
        });
        if (found != entries_.end()) return found - entries_.begin();
        entries_.push_back(entry);
        return entries_.size() - 1;
    }

    Tensor apply(size_t id, const Tensor& tensor) {
        const std::lock_guard lock(mutex_);
        require(id < entries_.size() && entries_[id].model.rank == tensor.rank,
                "no compilation gave out the layout id ", id, " for this rank");
        const auto& [order, model] = entries_[id];
        std::vector<Block> blocks(model.block_count);
        for (size_t block = 0; block < blocks.size(); ++block)
            blocks[block] = {int(model.block_axes[block]), model.block_sizes[block]};
        return with_order(tensor, order, blocks);
    }

private:
    struct Entry {
        AxisOrder order;
        Tensor model;
    };

    Mutex mutex_;
    std::vector<Entry> entries_;
};

OpaqueLayouts& opaque_layouts() {
    static auto& layouts = forever<OpaqueLayouts>();
    return layouts;
}

bool are_known(const Dim* values, int count) {
    return count >= 0 && std::all_of(values, values + count, [](Dim value) { return value >= 0; });
}

} // namespace

const LogicalTensor& checked(const LogicalTensor* described) {
    const LogicalTensor& tensor = non_null(described, "a logical tensor");
    require(tensor.ndims <= DNNL_MAX_NDIMS, "tensor ", tensor.id, " cannot have ", tensor.ndims,
            " dimensions");
    require(tensor.data_type == dnnl_data_type_undef || bit_width(tensor.data_type) > 0, "tensor ", tensor.id,
            " has no valid data type");
    require(unsigned(tensor.layout_type) <= dnnl_graph_layout_type_opaque &&
                unsigned(tensor.property) <= dnnl_graph_tensor_property_host_scalar,
            "tensor ", tensor.id, " has no valid layout type or property");
    return tensor;
}

bool has_dims(const LogicalTensor& described) { return are_known(described.dims, described.ndims); }

Dims dims_of(const LogicalTensor& described) { return Shape(described.dims, std::max(described.ndims, 0)); }

bool admits(const LogicalTensor& described, const Dims& dims) {
    return described.ndims < 0 || std::ranges::equal(dims_of(described), dims, [](Dim said, Dim size) {
               return said < 0 || said == size;
           });
}

Tensor layout_of(const LogicalTensor& described, const Dims& dims) {
    checked_volume(dims);
    const Tensor tensor = any_tensor(dims.stored(), stored_type(described.data_type));
    if (described.layout_type == dnnl_graph_layout_type_any) return tensor;
    if (described.layout_type == dnnl_graph_layout_type_opaque)
        return opaque_layouts().apply(described.layout.layout_id, tensor);
    const bool has_strides = described.layout_type == dnnl_graph_layout_type_strided && !dims.empty() &&
                             are_known(described.layout.strides, described.ndims) && volume(dims) > 0;
    return has_strides ? with_strides(tensor, {described.layout.strides, dims.size()}) : row_major(tensor);
}

Desc desc_of(const LogicalTensor& described) {
    require(has_dims(described), "the shape of tensor ", described.id, " is unknown");
    require(described.data_type != dnnl_data_type_undef, "the data type of tensor ", described.id,
            " is unknown");
    const Tensor layout = layout_of(described, dims_of(described));
    require(!is_any(layout), "the layout of tensor ", described.id, " is `any`");
    return make_desc(layout);
}

LogicalTensor with_layout(LogicalTensor described, const Dims& dims, const Tensor& layout) {
    described.ndims = dims.rank();
    std::ranges::copy(dims, described.dims);
    if (described.data_type == dnnl_data_type_undef) described.data_type = layout.type;
    if (is_strided(layout)) {
        described.layout_type = dnnl_graph_layout_type_strided;
        std::copy_n(layout.strides, dims.rank(), described.layout.strides);
    } else {
        described.layout_type = dnnl_graph_layout_type_opaque;
        described.layout.layout_id = opaque_layouts().id_of(layout);
    }
    return described;
}

std::string signature_of(const LogicalTensor& described) {
    std::string bytes;
    const auto add = [&](Dim value) { bytes.append(reinterpret_cast<const char*>(&value), sizeof value); };
    add(Dim{described.ndims} << 32 | described.data_type << 16 | described.property << 8 |
        described.layout_type);
    for (int axis = 0; axis < described.ndims; ++axis) {
        add(described.dims[axis]);
        if (described.layout_type == dnnl_graph_layout_type_strided) add(described.layout.strides[axis]);
    }
    if (described.layout_type == dnnl_graph_layout_type_opaque) add(Dim(described.layout.layout_id));
    return bytes;
}

} // namespace plugdnn::core::graph
