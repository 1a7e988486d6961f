#include "engine/worker/server.h"

#include "engine/worker/codec.h"
#include "engine/worker/host_follower.h"
#include "engine/worker/host_training.h"
#include "engine/worker/live_worker.h"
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

/// Exits when the client closes the channel, as soon as `finishAlone` returns. A run in an endless Loop never
/// reads the end of the input, so the worker would otherwise outlive a window that crashed.
void exitWhenNobodyListens(int channel, const std::function<void()>& finishAlone) {
    std::thread([channel, finishAlone] {
        pollfd watched{.fd = channel}; // With no events asked for, only errors and hang-ups wake it.
        while (::poll(&watched, 1, -1) < 0 && errno == EINTR) {}
        if ((watched.revents & (POLLERR | POLLHUP)) == 0)
            return;
        finishAlone();
        ::_exit(0);
    }).detach();
}

bool hasInputWaiting() {
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    return ::poll(&input, 1, 0) > 0 && (input.revents & POLLHUP) == 0;
}

/// The live run and training keep their state from one request to the next. A study is one request.
class JobRunner {
public:
    JobRunner(std::function<void(const JobProgress&)> report, std::function<void(const Texts&)> note)
        : report_(std::move(report)), observer_{[this](double done) { report_({done}); }, std::move(note)} {}

    Reply run(const Request& request) {
        try {
            return std::visit(*this, request);
        } catch (const std::bad_alloc&) {
            return JobFailure{"there is not enough memory for this model"};
        } catch (const std::exception& error) {
            return JobFailure{error.what()};
        }
    }

    /// Any thread may call it. It returns when the jobs that outlive the client have ended.
    void finishAlone() {
        training_.finishAlone();
        const std::scoped_lock lock(hostJobsMutex_);
        hostJobs_.clear();
    }

    Reply operator()(const LiveRequest& request) { return live_.take(request); }
    Reply operator()(const TrainingRequest& request) { return training_.take(request); }
    Reply operator()(const SweepJob& job) const { return runJob(job, observer_, runInCappedWorker); }
    Reply operator()(const auto& job) const { return runJob(job, observer_); }
    Reply operator()(const GenerateJob& job) const {
        return runJob(job, [&](const Generation& news) { report_({news.done, news}); });
    }
    Reply operator()(const ShrinkJob& job) const {
        double done = 0;
        const auto progress = [&](double now) { report_({done = now}); };
        return runJob(job, {{progress, observer_.notes},
                            [&](const Candidate& found) { report_({.done = done, .found = found}); }});
    }
    Reply operator()(const HostJobRequest& request);

private:
    void startHostJob(const HostJobRequest& request);

    std::function<void(const JobProgress&)> report_;
    JobObserver observer_;
    LiveWorker live_{hasInputWaiting};
    HostTraining training_;
    std::mutex hostJobsMutex_;
    std::vector<std::future<void>> hostJobs_; ///< Each waits for its job when it is destroyed.
};

Reply JobRunner::operator()(const HostJobRequest& request) {
    const HostJob job(request.id);
    if (request.action == HostJobAction::Start)
        startHostJob(request);
    else if (request.action == HostJobAction::Stop)
        job.stop();
    else if (request.action == HostJobAction::Forget)
        job.forget();
    return job.status(request.known);
}

/// The job gets a thread of its own, so that a connection that blocks cannot hold it up.
void JobRunner::startHostJob(const HostJobRequest& request) {
    const std::scoped_lock lock(hostJobsMutex_);
    Request work = MessageCodec().decodeRequest(request.job);
    auto job = std::make_shared<HostJob>(request.id);
    if (!job->claim(request.files))
        return;
    if (Path* store = storeOf(work))
        *store = job->store().folder();
    hostJobs_.push_back(std::async(std::launch::async, [job, own = std::move(work)] {
        job->finish(JobRunner([&](const JobProgress& progress) { job->report(progress.done); },
                              [&](const Texts& notes) { job->note(notes); })
                        .run(own));
    }));
}

} // namespace

void serveAsWorker() {
    // Libraries print to descriptor 1, as oneDNN does with ONEDNN_VERBOSE. That must not reach the client.
    const auto close = [](std::FILE* file) { std::fclose(file); };
    const std::unique_ptr<std::FILE, decltype(close)> channel(::fdopen(::dup(STDOUT_FILENO), "wb"), close);
    if (!channel || ::dup2(STDERR_FILENO, STDOUT_FILENO) < 0 || !send(channel.get(), workerGreeting))
        fail("the worker cannot write to its standard output");
    // A larger pipe, as the window fills it only once per paint.
    ::fcntl(STDIN_FILENO, F_SETPIPE_SZ, 1 << 20);

    MessageCodec codec;
    const auto reply = [&](const Reply& message) {
        const FramePieces frame = codec.encode(message);
        return send(channel.get(), frame.head) && std::ranges::all_of(frame.tail, [&](const Tensor& tensor) {
                   return send(channel.get(), asText(tensor.serialised()));
               });
    };
    const auto runner = std::make_shared<JobRunner>([&](const JobProgress& progress) { reply(progress); },
                                                    JobObserver().notes);
    exitWhenNobodyListens(::fileno(channel.get()), [runner] { runner->finishAlone(); });
    while (std::optional<std::string> frame = readFrame()) {
        if (*frame == interruptFrame)
            continue;
        const Request request = codec.decodeRequest(*frame);
        frame.reset(); // Freed early, because it may hold all the weights.
        if (!reply(runner->run(request)))
            break;
    }
    runner->finishAlone();
}

} // namespace ty
