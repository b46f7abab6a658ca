#include <dnnl.hpp>
#include <dnnl_ocl.hpp>
#include <dnnl_threadpool.hpp>
#include <oneapi/dnnl/dnnl_ukernel.hpp>
#include <plugdnn/attention.hpp>
#include <plugdnn/plugdnn.hpp>

// A primitive is made only from its own descriptor.
static_assert(std::is_convertible_v<dnnl::matmul::primitive_desc, dnnl::matmul>);
static_assert(
    !std::is_constructible_v<dnnl::convolution_forward, dnnl::deconvolution_forward::primitive_desc>);
static_assert(std::is_nothrow_copy_constructible_v<dnnl::error>);
static_assert((dnnl::stream::flags::in_order | dnnl::stream::flags::out_of_order) == dnnl::stream::flags(3));
