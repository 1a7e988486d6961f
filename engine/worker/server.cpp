#include "engine/worker/server.h"

#include "engine/worker/codec.h"
#include "engine/worker/live_worker.h"
#include "engine/worker/training_worker.h"
#include "engine/worker/worker_process.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <fcntl.h>
#include <poll.h>
#include <thread>
#include <unistd.h>

namespace ty {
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

/// Exits when the client closes the channel. A run in an endless Loop never reads the end of the input, so
/// the worker would otherwise outlive a window that crashed.
void exitWhenNobodyListens(int channel) {
    std::thread([channel] {
        pollfd watched{.fd = channel}; // With no events asked for, only errors and hang-ups wake it.
        while (::poll(&watched, 1, -1) < 0 && errno == EINTR) {}
        if ((watched.revents & (POLLERR | POLLHUP)) != 0)
            ::_exit(0);
    }).detach();
}

bool hasInputWaiting() {
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    return ::poll(&input, 1, 0) > 0 && (input.revents & POLLHUP) == 0;
}

/// The live run and training keep their state from one request to the next. A study is one request.
struct JobRunner {
    std::function<void(const JobProgress&)> report;
    JobObserver observer{[this](double done) { report({done}); }};
    LiveWorker live{hasInputWaiting};
    TrainingWorker training;

    Reply run(const Request& request) {
        try {
            return std::visit(*this, request);
        } catch (const std::bad_alloc&) {
            return JobFailure{"there is not enough memory for this model"};
        } catch (const std::exception& error) {
            return JobFailure{error.what()};
        }
    }

    Reply operator()(const LiveRequest& request) { return live.take(request); }
    Reply operator()(const TrainingRequest& request) { return training.take(request); }
    Reply operator()(const SweepJob& job) const { return runJob(job, observer, runInCappedWorker); }
    Reply operator()(const CompareJob& job) const { return runJob(job, observer); }
    Reply operator()(const SweepPassJob& job) const { return runJob(job, observer); }
    Reply operator()(const QuantiseJob& job) const { return runJob(job, observer); }
    Reply operator()(const GenerateJob& job) const {
        return runJob(job, [&](const Generation& news) { report({news.done, news}); });
    }
};

} // namespace

void serveAsWorker() {
    // Libraries print to descriptor 1, as oneDNN does with ONEDNN_VERBOSE. That must not reach the client.
    const auto close = [](std::FILE* file) { std::fclose(file); };
    const std::unique_ptr<std::FILE, decltype(close)> channel(::fdopen(::dup(STDOUT_FILENO), "wb"), close);
    if (!channel || ::dup2(STDERR_FILENO, STDOUT_FILENO) < 0 || !send(channel.get(), workerGreeting))
        fail("the worker cannot write to its standard output");
    // A larger pipe, as the window fills it only once per paint.
    ::fcntl(STDIN_FILENO, F_SETPIPE_SZ, 1 << 20);
    exitWhenNobodyListens(::fileno(channel.get()));

    MessageCodec codec;
    const auto reply = [&](const Reply& message) {
        const FramePieces frame = codec.encode(message);
        return send(channel.get(), frame.head) && std::ranges::all_of(frame.tail, [&](const Tensor& tensor) {
                   return send(channel.get(), asText(tensor.serialised()));
               });
    };
    JobRunner runner{[&](const JobProgress& progress) { reply(progress); }};
    while (std::optional<std::string> frame = readFrame()) {
        if (*frame == interruptFrame)
            continue;
        const Request request = codec.decodeRequest(*frame);
        frame.reset(); // Freed early, because it may hold all the weights.
        if (!reply(runner.run(request)))
            return;
    }
}

} // namespace ty
