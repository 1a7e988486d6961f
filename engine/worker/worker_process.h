#pragma once

#include "engine/core/os/child_process.h"
#include "engine/worker/reply_reader.h"
#include "engine/worker/worker_location.h"

namespace ty {

/// A blocking client of a worker, for the commands. The worker starts at the first request.
class WorkerProcess {
public:
    explicit WorkerProcess(WorkerLocation location) : location_(std::move(location)) {}

    /// Throws Error if the job fails, or the worker ends.
    template <class Result>
    Result ask(const Request& request) {
        Reply reply = exchange(request);
        if (!std::holds_alternative<Result>(reply))
            fail("the worker gave a reply of another kind");
        return std::get<Result>(std::move(reply));
    }

private:
    Reply exchange(const Request& request);
    Reply awaitReply();

    WorkerLocation location_;
    std::unique_ptr<ChildProcess> child_;
    MessageCodec codec_;
    ReplyReader replies_;
};

/// Runs the pass in a new worker on this machine, which is capped to the pass's instruction set.
Sweep runInCappedWorker(const SweepPassJob& pass);

} // namespace ty
