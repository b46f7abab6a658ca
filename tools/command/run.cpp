// `plugdnn run`: an unchanged program, with plugdnn preloaded in the place of its oneDNN and its BLAS.
#include <dlfcn.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>

#include "command/backends.hpp"
#include "command/commands.hpp"
#include "command/json_reports.hpp"
#include "command/output.hpp"

namespace plugdnn::command {
namespace {

namespace fs = std::filesystem;

// As a shell reports these.
constexpr int cannot_execute = 126;
constexpr int not_found = 127;
constexpr int killed_by_signal = 128;

void prepend(const char* variable, const std::string& entry) {
    const char* old = std::getenv(variable);
    setenv(variable, (old && *old ? entry + ":" + old : entry).c_str(), 1);
}

// LD_PRELOAD cannot hold a path with a space in it, so such a file is found by its name.
void preload(const fs::path& file) {
    const bool has_space = file.string().find(' ') != std::string::npos;
    if (has_space) prepend("LD_LIBRARY_PATH", file.parent_path());
    prepend("LD_PRELOAD", has_space ? file.filename() : file);
}

void preload_libraries(bool takes_blas) {
    Dl_info loaded{};
    dladdr(plugdnn_version(), &loaded); // The string lies in the library.
    const fs::path library = fs::canonical(loaded.dli_fname);
    const fs::path bundle = library.parent_path() / "plugdnn";
    if (takes_blas) preload(bundle / "preload/libplugdnn_blas_entry_points.so");
    // The alias lets a program start even where oneDNN itself is not installed.
    prepend("LD_LIBRARY_PATH", bundle / "dnnl");
    prepend("LD_PRELOAD",
            library.string().find(' ') == std::string::npos ? library.string() : "libdnnl.so.3");
}

// Frameworks free and allocate large tensors all the time. Left to itself, glibc hands them back to the
// system, and each page faults again. Setting either threshold stops it from adapting the other, so they go
// together.
void keep_freed_memory() {
    constexpr size_t mmap_threshold = 32 << 20, trim_threshold = 256 << 20;
    for (const char* variable :
         {"MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_MAX_", "MALLOC_TOP_PAD_"})
        if (std::getenv(variable)) return;
    if (const char* tunables = std::getenv("GLIBC_TUNABLES");
        tunables && std::strstr(tunables, "glibc.malloc."))
        return;
    setenv("MALLOC_MMAP_THRESHOLD_", std::to_string(mmap_threshold).c_str(), 1);
    setenv("MALLOC_TRIM_THRESHOLD_", std::to_string(trim_threshold).c_str(), 1);
}

volatile std::sig_atomic_t running_child = 0;

// The terminal sends its signals to the child too. Those from `kill` must be passed on.
void pass_on(int signal, siginfo_t* info, void* /*context*/) {
    if (running_child > 0 && info->si_code == SI_USER) kill(running_child, signal);
}

int wait_for(pid_t child) {
    running_child = child;
    struct sigaction action {};
    action.sa_sigaction = pass_on;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP}) sigaction(signal, &action, nullptr);
    int status = 0;
    waitpid(child, &status, 0);
    running_child = 0;
    return WIFSIGNALED(status) ? killed_by_signal + WTERMSIG(status) : WEXITSTATUS(status);
}

} // namespace

int run(const Options& options) {
    check_selection(options.backends);
    if (!options.shadow.empty()) check_selection(options.shadow);
    preload_libraries(!options.leaves_blas);
    keep_freed_memory();
    const RunRecord record;
    setenv("PLUGDNN_REPORT", record.path().c_str(), 1);
    if (!options.backends.empty()) setenv("PLUGDNN_BACKENDS", options.backends.c_str(), 1);
    if (!options.shadow.empty()) setenv("PLUGDNN_SHADOW", options.shadow.c_str(), 1);

    std::vector<char*> words;
    words.reserve(options.inputs.size() + 1);
    for (const std::string& word : options.inputs) words.push_back(const_cast<char*>(word.c_str()));
    words.push_back(nullptr);
    pid_t child = 0;
    if (const int error = posix_spawnp(&child, words[0], nullptr, nullptr, words.data(), environ)) {
        warn("cannot run " + options.inputs[0] + ": " + std::strerror(error));
        return error == ENOENT ? not_found : cannot_execute;
    }
    const int status = wait_for(child);

    // Standard output belongs to the program.
    const RunReport report = record.report();
    std::fputs((options.json ? json_of(report) : report.text()).c_str(), stderr);
    return status;
}

} // namespace plugdnn::command
