#include <dnnl.h>
#include <dnnl_debug.h>
#include <dnnl_ocl.h>
#include <dnnl_threadpool.h>
#include <oneapi/dnnl/dnnl_ukernel.h>
#include <plugdnn/attention.h>
#include <plugdnn/plugdnn.h>

// C99 has no static assertion, but an array cannot have a negative size.
typedef char tags_keep_their_values[dnnl_nhwc == 22 && dnnl_format_tag_last == 875 ? 1 : -1];
typedef char queries_keep_their_values[dnnl_query_op_d == 65 && dnnl_query_prelu_d == 84 ? 1 : -1];
