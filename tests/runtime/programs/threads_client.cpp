// Sets its threads up in the way that its first argument names, and multiplies. Prints the thread count that
// the library plans for, and how many threads the process then has.
#include <dlfcn.h>
#include <oneapi/dnnl/dnnl_threadpool.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <filesystem>
#include <functional>
#include <map>
#include <oneapi/dnnl/dnnl.hpp>
#include <thread>

namespace {

constexpr dnnl::memory::dim size = 256;
const char* cgroup_root = nullptr;

// A primitive, made before the threads are limited, must keep to the limit too.
class Product {
public:
    void run(const dnnl::stream& stream = dnnl::stream(engine)) const {
        std::vector<float> ones(size * size, 1), result(size * size);
        const dnnl::memory input(square, engine, ones.data()), output(square, engine, result.data());
        matmul_.execute(stream, {{DNNL_ARG_SRC, input}, {DNNL_ARG_WEIGHTS, input}, {DNNL_ARG_DST, output}});
        if (result != std::vector<float>(size * size, size)) std::exit(1);
    }

private:
    static inline const dnnl::engine engine{dnnl::engine::kind::cpu, 0};
    static inline const dnnl::memory::desc square{
        {size, size}, dnnl::memory::data_type::f32, dnnl::memory::format_tag::ab};
    dnnl::matmul matmul_{dnnl::matmul::primitive_desc(engine, square, square, square)};
};

void report(const Product& product = {}) {
    product.run();
    int planned = 0;
    dnnl_threadpool_interop_get_max_concurrency(&planned);
    const std::filesystem::directory_iterator tasks("/proc/self/task");
    std::printf("%d %td\n", planned, std::distance(begin(tasks), end(tasks)));
    std::fflush(stdout);
}

template <class Function>
Function* load(const char* file, const char* name) {
    void* library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library) std::exit(2);
    return reinterpret_cast<Function*>(dlsym(library, name));
}

// Returns the processors that the thread had.
cpu_set_t pin() {
    cpu_set_t all, one{};
    sched_getaffinity(0, sizeof all, &all);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    return all;
}

void after_a_pinned_call(char** /*arguments*/) {
    const cpu_set_t all = pin();
    Product().run();
    sched_setaffinity(0, sizeof all, &all);
    report();
}

void after_a_pinned_thread(char** files) {
    for (; *files; ++files) load<void>(*files, "omp_set_num_threads");
    std::jthread([] {
        pin();
        const Product first;
    }).join();
    report();
}

void pinned_for_good(char** /*arguments*/) {
    const Product product;
    pin();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    report(product);
}

// The arguments are pairs of a runtime's file and a count, where zero leaves it as it is.
void openmp_loaded_later(char** arguments) {
    const Product product;
    for (; *arguments; arguments += 2) {
        const auto set_threads = load<void(int)>(arguments[0], "omp_set_num_threads");
        if (const int threads = std::stoi(arguments[1])) set_threads(threads);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    report(product);
}

void openmp_loaded_by_a_child(char** arguments) {
    Product().run();
    if (fork() == 0) return openmp_loaded_later(arguments);
    int status = 1;
    wait(&status);
    std::exit(status != 0);
}

// The arguments are a library that limits oneTBB while it calls back, and its function.
void under_tbb(char** arguments) {
    const Product product;
    const auto limited = load<void(const std::function<void()>&)>(arguments[0], arguments[1]);
    limited([&] {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        report(product);
    });
    report();
}

// The arguments are a folder that stands for the root of the file system, and then as for OpenMP.
void under_a_quota(char** arguments) {
    cgroup_root = arguments[0];
    openmp_loaded_later(arguments + 1);
}

} // namespace

// What C++ file streams open their files with.
extern "C" FILE* fopen64(const char* __restrict filename, const char* __restrict modes) {
    const std::string path = cgroup_root && std::strstr(filename, "/cgroup") ? cgroup_root : "";
    return reinterpret_cast<decltype(&fopen64)>(dlsym(RTLD_NEXT, "fopen64"))((path + filename).c_str(),
                                                                             modes);
}

int main(int /*count*/, char** arguments) try {
    const std::map<std::string, void (*)(char**)> set_ups{{"pinned-call", after_a_pinned_call},
                                                          {"pinned-thread", after_a_pinned_thread},
                                                          {"pinned", pinned_for_good},
                                                          {"openmp", openmp_loaded_later},
                                                          {"child", openmp_loaded_by_a_child},
                                                          {"tbb", under_tbb},
                                                          {"quota", under_a_quota}};
    set_ups.at(arguments[1])(arguments + 2);
} catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
}
