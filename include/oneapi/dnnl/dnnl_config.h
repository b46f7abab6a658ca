// How the library is configured, in the macros that programs written for oneDNN test.
#pragma once

#define DNNL_API __attribute__((visibility("default")))
#define DNNL_DEPRECATED __attribute__((deprecated))

#define DNNL_RUNTIME_NONE 0u
#define DNNL_RUNTIME_SEQ 1u
#define DNNL_RUNTIME_OMP 2u
#define DNNL_RUNTIME_TBB 4u
#define DNNL_RUNTIME_THREADPOOL 8u
#define DNNL_RUNTIME_OCL 256u
#define DNNL_RUNTIME_SYCL 512u
#define DNNL_RUNTIME_DPCPP DNNL_RUNTIME_SYCL
#define DNNL_RUNTIME_ZE 1024u

#define DNNL_VENDOR_NONE 0u
#define DNNL_VENDOR_INTEL 1u
#define DNNL_VENDOR_NVIDIA 2u
#define DNNL_VENDOR_AMD 4u
#define DNNL_VENDOR_GENERIC 8u

// The library picks its threads at run time and asks a program to link no threading runtime. Of oneDNN's
// values, the thread pool is the one that says so: its interop calls work, and they are optional.
#define DNNL_CPU_RUNTIME DNNL_RUNTIME_THREADPOOL
#define DNNL_CPU_THREADING_RUNTIME DNNL_CPU_RUNTIME
#define DNNL_GPU_RUNTIME DNNL_RUNTIME_OCL
#define DNNL_GPU_VENDOR DNNL_VENDOR_GENERIC

#ifndef DNNL_EXPERIMENTAL_UKERNEL
#define DNNL_EXPERIMENTAL_UKERNEL
#endif
#define DNNL_EXPERIMENTAL_GROUPED_MEMORY 1
