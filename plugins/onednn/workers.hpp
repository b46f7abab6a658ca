// oneDNN's own threads, where it is built on OpenMP.
#pragma once

namespace plugdnn::onednn {

void set_thread_count(int threads);

// For the length of one call. After a pause, it first wakes the workers and moves them off the caller's
// processor: the OS tends to wake a thread beside its waker, where each barrier would cost a time slice.
// OMP_PROC_BIND cures that for oneDNN alone, but here it would pin the application's thread too.
class AwakeWorkers {
public:
    explicit AwakeWorkers(int threads);
    AwakeWorkers(const AwakeWorkers&) = delete;
    AwakeWorkers& operator=(const AwakeWorkers&) = delete;
    ~AwakeWorkers();
};

} // namespace plugdnn::onednn
