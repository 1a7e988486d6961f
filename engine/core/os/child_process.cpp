#include "engine/core/os/child_process.h"

#include "engine/core/error.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utility>

namespace ty {
namespace {

/// A daemon may have closed its standard descriptors. Ours must not take their numbers, or its printing would
/// reach the child, and the child's own three would overwrite each other.
int aboveStandardDescriptors(int descriptor) {
    if (descriptor < 0 || descriptor > STDERR_FILENO)
        return descriptor;
    const int moved = ::fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    ::close(descriptor);
    return moved;
}

} // namespace

ChildProcess::ChildProcess(Texts words, Ties ties) {
    // Input and output use a socket, which unlike a pipe can be written without risking SIGPIPE. Standard
    // error goes to an in-memory file, so the child never blocks on it.
    std::array ends{-1, -1};
    errors_ = aboveStandardDescriptors(::memfd_create("errors", MFD_CLOEXEC));
    if (errors_ >= 0 && ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0)
        std::ranges::transform(ends, ends.begin(), aboveStandardDescriptors);
    if (ends[0] < 0 || ends[1] < 0) {
        const int cause = errno;
        std::ranges::for_each(ends, ::close);
        ::close(errors_);
        fail("{} could not be started: {}", words.at(0), std::strerror(cause));
    }
    channel_ = ends[0];

    std::vector<char*> arguments;
    std::ranges::transform(words, std::back_inserter(arguments),
                           [](std::string& word) { return word.data(); });
    arguments.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, errors_, STDERR_FILENO);
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    if (ties == Ties::None) {
        ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
        ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    }
    const int error = ::posix_spawnp(&id_, arguments[0], &actions, &attributes, arguments.data(), environ);
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    ::close(ends[1]);
    if (error != 0) {
        ::close(channel_);
        ::close(errors_);
        fail("{} could not be started: {}", words[0], std::strerror(error));
    }
}

ChildProcess::~ChildProcess() {
    // A child that has ended may have been reaped by others, and its id may be another process's by now.
    if (id_ != 0 && ::waitpid(id_, nullptr, WNOHANG) == 0) {
        ::kill(id_, SIGKILL);
        TEMP_FAILURE_RETRY(::waitpid(id_, nullptr, 0));
    }
    ::close(channel_);
    ::close(errors_);
}

void ChildProcess::write(std::string_view bytes) const {
    while (!bytes.empty()) {
        const ssize_t count = TEMP_FAILURE_RETRY(::send(channel_, bytes.data(), bytes.size(), MSG_NOSIGNAL));
        if (count < 0)
            return;
        bytes.remove_prefix(count);
    }
}

std::string ChildProcess::read() const {
    std::string bytes(1 << 16, '\0');
    bytes.resize(std::max<ssize_t>(TEMP_FAILURE_RETRY(::read(channel_, bytes.data(), bytes.size())), 0));
    return bytes;
}

bool ChildProcess::awaitOutput(std::chrono::milliseconds timeout) const {
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    for (;;) {
        const auto left =
            std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
        pollfd channel{channel_, POLLIN};
        const int ready = ::poll(&channel, 1, static_cast<int>(std::max<std::int64_t>(left.count(), 0)));
        if (ready >= 0 || errno != EINTR)
            return ready != 0;
    }
}

ChildProcess::Exit ChildProcess::wait() {
    constexpr off_t mostKept = 4096;
    int status = 0;
    if (const pid_t id = std::exchange(id_, 0); id != 0)
        TEMP_FAILURE_RETRY(::waitpid(id, &status, 0));
    std::string errorOutput(mostKept, '\0');
    const off_t start = std::max<off_t>(::lseek(errors_, 0, SEEK_END) - mostKept, 0);
    errorOutput.resize(std::max<ssize_t>(::pread(errors_, errorOutput.data(), errorOutput.size(), start), 0));
    return {WIFSIGNALED(status), WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status), errorOutput};
}

} // namespace ty
