#pragma once

#include "engine/experiments/jobs.h"
#include "engine/generate/generation.h"
#include "engine/shrink/jobs.h"
#include "engine/study/jobs.h"
#include "engine/worker/host_messages.h"
#include "engine/worker/live_messages.h"
#include "engine/worker/training_messages.h"

/// All long-running work is sent to a worker process as a request. The client gets any number of JobProgress
/// replies and then one final reply. It can cut a time slice short with interruptFrame, and it cancels any
/// job by ending the worker, unless it was started as a job of the host.
namespace ty {

using Request = std::variant<LiveRequest, TrainingRequest, CompareJob, SweepJob, SweepPassJob, QuantiseJob,
                             CutJob, SurveyJob, ShrinkJob, GenerateJob, TrainJob, SearchJob, HostJobRequest>;

struct JobProgress {
    double done = 0;                   ///< From 0 to 1.
    std::optional<Generation> written; ///< The token that a GenerateJob has just written.
    std::optional<Candidate> found;    ///< The model that a ShrinkJob has just found.
};

struct JobFailure {
    std::string message;
};

using Reply = std::variant<LiveReply, TrainingReply, Comparison, Sweep, QuantiseResult, CutResult, Survey,
                           ShrinkResult, Generation, KeptResult, HostJobStatus, JobProgress, JobFailure>;

/// The worker's first bytes. The number changes with any change to the messages.
inline constexpr std::string_view workerGreeting = "tensoryard worker, protocol 20\n";

} // namespace ty
