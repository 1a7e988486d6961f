// Answers requests from standard input until that ends.

#include "engine/io/onnx/helper/program/answers.h"

#include <csignal>
#include <cstdio>
#include <fcntl.h>
#include <onnx/defs/schema.h>
#include <sys/resource.h>
#include <unistd.h>

namespace ty {
namespace {

/// A crash here is an answer, so it leaves no core file. The host may have blocked or ignored the alarm.
void prepareToEnd() {
    constexpr rlimit noCoreFile{};
    ::setrlimit(RLIMIT_CORE, &noCoreFile);
    std::signal(SIGALRM, SIG_DFL);
    sigset_t none;
    ::sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

/// Moves the replies off descriptor 1, so that nothing which libonnx prints can corrupt them.
std::FILE* takeStandardOutput() {
    std::FILE* replies = ::fdopen(::dup(STDOUT_FILENO), "w");
    ::dup2(::open("/dev/null", O_WRONLY), STDERR_FILENO);
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
    return replies;
}

std::string readRequestBytes(std::size_t count) {
    std::string bytes(count, '\0');
    bytes.resize(std::fread(bytes.data(), 1, count, stdin));
    return bytes;
}

void serve(std::FILE* replies) {
    const auto write = [&](std::string_view bytes) { std::fwrite(bytes.data(), 1, bytes.size(), replies); };
    write(onnxHelperGreeting);
    std::fflush(replies);
    onnx::OpSchemaRegistry::Schema("Identity"); // Loads the schemas while the host prepares its request.
    while (const std::optional<OnnxFrame> request = readOnnxFrame(readRequestBytes)) {
        ::alarm(2 * onnxHelperTimeoutSeconds); // The host ends a hang sooner, unless it has died.
        const OnnxFrame reply = answerOnnxRequest(*request);
        ::alarm(0);
        writeOnnxFrame(reply, write);
        std::fflush(replies);
    }
}

} // namespace
} // namespace ty

int main() {
    try {
        ty::prepareToEnd();
        std::FILE* replies = ty::takeStandardOutput();
        if (replies)
            ty::serve(replies);
        return replies ? 0 : 1;
    } catch (const std::exception&) {
        return 1;
    }
}
