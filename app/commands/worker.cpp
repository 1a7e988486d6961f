#include "app/commands/commands.h"
#include "engine/worker/live_worker.h"
#include "engine/worker/training_worker.h"
#include "engine/worker/wire_format.h"

#include <cerrno>
#include <cstdio>
#include <fcntl.h>
#include <poll.h>
#include <thread>
#include <unistd.h>

namespace ty::app {
namespace {

/// Empty at the end of the input.
std::optional<std::string> readFrame() {
    std::string frame(frameLengthBytes, '\0');
    if (std::fread(frame.data(), 1, frame.size(), stdin) != frame.size())
        return std::nullopt;
    frame.resize(frameSize(frame));
    const std::size_t rest = frame.size() - frameLengthBytes;
    return std::fread(frame.data() + frameLengthBytes, 1, rest, stdin) == rest
               ? std::optional(std::move(frame))
               : std::nullopt;
}

bool send(std::FILE* channel, std::string_view bytes) {
    return std::fwrite(bytes.data(), 1, bytes.size(), channel) == bytes.size() && std::fflush(channel) == 0;
}

/// A run in an endless Loop never comes back to see the end of the input, and would outlive a window that
/// crashed.
void exitWhenNobodyListens(int channel) {
    std::thread([channel] {
        pollfd watched{.fd = channel}; // With no events asked for, only errors and hang-ups wake it.
        while (::poll(&watched, 1, -1) < 0 && errno == EINTR) {}
        if ((watched.revents & (POLLERR | POLLHUP)) != 0)
            ::_exit(0);
    }).detach();
}

} // namespace

void serveAsWorker() {
    // Libraries print to descriptor 1, oneDNN with ONEDNN_VERBOSE for one. That must not reach the window.
    const auto close = [](std::FILE* file) { std::fclose(file); };
    const std::unique_ptr<std::FILE, decltype(close)> channel(::fdopen(::dup(STDOUT_FILENO), "wb"), close);
    if (!channel || ::dup2(STDERR_FILENO, STDOUT_FILENO) < 0 || !send(channel.get(), workerGreeting))
        fail("the worker cannot write to its standard output");

    ::fcntl(STDIN_FILENO, F_SETPIPE_SZ, 1 << 20); // The window fills it only once between two paints.
    exitWhenNobodyListens(::fileno(channel.get()));
    LiveWorker worker([] {
        pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
        return ::poll(&input, 1, 0) > 0 && (input.revents & POLLHUP) == 0;
    });
    TrainingWorker trainer;
    RequestCodec codec;
    while (std::optional<std::string> frame = readFrame()) {
        if (*frame == hurryFrame)
            continue;
        const TurnRequest request = codec.decode(*frame);
        frame.reset(); // It can hold all the weights.
        if (!send(channel.get(),
                  encodeReply(request.training ? trainer.take(request) : worker.take(request))))
            return;
    }
}

} // namespace ty::app
