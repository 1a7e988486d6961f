#include "engine/io/onnx/import/isolation.h"

#include "engine/core/error.h"

#include <array>
#include <cerrno>
#include <csignal>
#include <fcntl.h>
#include <onnx/defs/schema.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ty {
namespace {

constexpr unsigned childTimeoutSeconds = 120;

/// The child's reply is one of these marks, followed by the changed message or the error text. The child's
/// exit status tells whether the reply is complete.
constexpr char changedMark = 'M';
constexpr char thrownMark = 'E';

[[noreturn]] void answerAsChild(int channel, const google::protobuf::MessageLite& message,
                                const std::function<void()>& change) {
    for (const int signal : {SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGSEGV})
        std::signal(signal, SIG_DFL);
    constexpr rlimit noCoreFile{};
    ::setrlimit(RLIMIT_CORE, &noCoreFile);
    ::dup2(::open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
    ::alarm(childTimeoutSeconds);
    std::string reply(1, changedMark);
    try {
        change();
        if (!message.AppendToString(&reply))
            fail("it grew past 2 GB");
    } catch (const std::exception& error) {
        reply = thrownMark + std::string(error.what());
    }
    for (std::string_view rest = reply; !rest.empty();) {
        const ssize_t written = ::write(channel, rest.data(), rest.size());
        if (written < 0 && errno != EINTR)
            ::_exit(1);
        rest.remove_prefix(std::max<ssize_t>(written, 0));
    }
    ::_exit(0);
}

std::string readToEnd(int channel) {
    std::string content;
    std::vector<char> piece(1 << 16);
    for (ssize_t got = 1; got > 0 || (got < 0 && errno == EINTR);) {
        got = ::read(channel, piece.data(), piece.size());
        content.append(piece.data(), std::max<ssize_t>(got, 0));
    }
    return content;
}

} // namespace

void changeInIsolation(google::protobuf::MessageLite& message, const std::function<void()>& change) {
    onnx::OpSchemaRegistry::Schema("Identity"); // Loads the schemas once, instead of in every child.
    std::array ends{-1, -1};
    const pid_t child = ::pipe2(ends.data(), O_CLOEXEC) == 0 ? ::fork() : -1;
    if (child == 0)
        answerAsChild(ends[1], message, change);
    ::close(ends[1]);
    const std::string reply = child > 0 ? readToEnd(ends[0]) : std::string();
    ::close(ends[0]);
    if (child < 0)
        fail("no process could be started for ONNX's own library");
    int status = 0;
    while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {}
    if (reply.starts_with(thrownMark))
        throw Error(reply.substr(1));
    if (status != 0 || reply.empty() || !message.ParseFromString(reply.substr(1)))
        fail("ONNX's own library {} on it",
             WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM ? "hangs" : "crashes");
}

} // namespace ty
