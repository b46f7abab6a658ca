#include "harness/child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <system_error>

namespace plugdnn::harness {
namespace {

// A field ends with a zero byte, and a message with a field of this one character.
// An empty message is the last.
constexpr char end_of_message = '\x1e';

volatile std::sig_atomic_t caught_signal = 0;

int checked(int result, const char* call) {
    if (result < 0) throw std::system_error(errno, std::generic_category(), call);
    return result;
}

[[noreturn]] void be_child(const std::function<void(const Send&)>& work, int pipe) noexcept {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const rlimit no_core_files{};
    setrlimit(RLIMIT_CORE, &no_core_files);
    dup2(STDERR_FILENO, STDOUT_FILENO); // What a plugin prints must not spoil the report.
    FILE* stream = fdopen(pipe, "w");
    const auto send = [stream](const Message& message) {
        std::string bytes; // One write, since a plugin may plan on any thread.
        for (const std::string& field : message) bytes.append(field, 0, field.find('\0')) += '\0';
        bytes.append({end_of_message, '\0'});
        std::fwrite(bytes.data(), 1, bytes.size(), stream);
        std::fflush(stream);
    };
    work(send);
    send({});
    _exit(0);
}

enum class Ending { finished, cut_short, silent };

// Adds a byte to a message whose last field is open. True if that completes the message.
bool extend(Message& message, char byte) {
    if (byte != '\0') {
        message.back() += byte;
        return false;
    }
    const bool is_complete = message.back() == std::string{end_of_message};
    is_complete ? message.pop_back() : message.push_back("");
    return is_complete;
}

Ending listen(int pipe, const Send& receive, const double& timeout) {
    // Silence is counted in short waits, so that a job that was suspended does not look hung.
    constexpr int wait_milliseconds = 100;
    Message message{""};
    std::array<char, 4096> chunk{};
    pollfd waiting{pipe, POLLIN, 0};
    for (double silence = 0; !caught_signal && silence < timeout;) {
        const int ready = poll(&waiting, 1, wait_milliseconds);
        if (ready == 0) silence += wait_milliseconds / 1e3;
        if (ready <= 0) continue;
        silence = 0;
        const ssize_t count = read(pipe, chunk.data(), chunk.size());
        if (count <= 0) return Ending::cut_short;
        for (const char byte : std::string_view(chunk.data(), count)) {
            if (!extend(message, byte)) continue;
            if (message.empty()) return Ending::finished;
            receive(message);
            message = {""};
        }
    }
    return Ending::silent;
}

} // namespace

std::optional<std::string> run_in_child(const std::function<void(const Send&)>& work, const Send& receive,
                                        const double& timeout) {
    std::array<int, 2> ends{};
    checked(pipe2(ends.data(), O_CLOEXEC), "pipe");
    std::fflush(nullptr);
    const pid_t child = checked(fork(), "fork");
    if (child == 0) be_child(work, ends[1]);
    close(ends[1]);

    const Ending ending = listen(ends[0], receive, timeout);
    close(ends[0]);
    if (ending == Ending::silent) kill(child, SIGKILL);
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    if (ending == Ending::finished) return std::nullopt;
    if (ending == Ending::silent) return hung;
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) return killed;
    if (WIFSIGNALED(status)) return std::string("crashed (") + strsignal(WTERMSIG(status)) + ")";
    return "ended the process with status " + std::to_string(WEXITSTATUS(status));
}

void catch_interruptions() {
    struct sigaction action {};
    action.sa_handler = [](int signal) { caught_signal = signal; };
    for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
    if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr); // Unless under nohup.
}

int interruption() { return caught_signal; }

} // namespace plugdnn::harness
