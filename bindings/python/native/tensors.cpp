#include "tensors.hpp"

#include <nanobind/ndarray.h>

namespace nb = nanobind;

namespace plugdnn::python {
namespace {

constexpr uint32_t dlpack_major_version = 1;
constexpr int32_t dlpack_cpu = 1;

dnnl_data_type_t type_of(nb::dlpack::dtype type) {
    using Code = nb::dlpack::dtype_code;
    const auto is = [&](Code code, int bits) { return Code(type.code) == code && type.bits == bits; };
    if (is(Code::Float, 32)) return dnnl_f32;
    if (is(Code::Bfloat, 16)) return dnnl_bf16;
    if (is(Code::Float, 16)) return dnnl_f16;
    if (is(Code::Int, 64)) return dnnl_s64;
    if (is(Code::Int, 32)) return dnnl_s32;
    return is(Code::Bool, 8) ? dnnl_boolean : dnnl_data_type_undef;
}

} // namespace

// The start of DLPackExchangeAPI.
struct TensorReader::Table {
    uint32_t major_version;
    uint32_t minor_version;
    const void* older_table;
    void (*owning_calls[3])();
    int (*borrow)(void* object, nb::dlpack::dltensor* tensor);
};

TensorReader::TensorReader(const nb::capsule& exchange_table)
    : table_(static_cast<const Table*>(exchange_table.data("dlpack_exchange_api"))) {
    if (table_->major_version != dlpack_major_version || !table_->borrow)
        throw nb::value_error("this version of DLPack's exchange table is not supported");
}

TensorView TensorReader::read(nb::handle tensor) const {
    nb::dlpack::dltensor borrowed;
    if (table_->borrow(tensor.ptr(), &borrowed) != 0) throw nb::python_error();
    if (borrowed.device.device_type != dlpack_cpu) throw nb::value_error("the tensor is not on the CPU");
    const auto rank = size_t(borrowed.ndim);
    int64_t last = 0;
    bool is_empty = false;
    for (size_t axis = 0; axis < rank; ++axis) {
        last += (borrowed.shape[axis] - 1) * borrowed.strides[axis];
        is_empty |= borrowed.shape[axis] == 0;
    }
    return {static_cast<char*>(borrowed.data) + borrowed.byte_offset,
            type_of(borrowed.dtype),
            {borrowed.shape, rank},
            {borrowed.strides, rank},
            is_empty ? 0 : (last + 1) * borrowed.dtype.bits / 8};
}

} // namespace plugdnn::python
