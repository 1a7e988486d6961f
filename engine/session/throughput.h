#pragma once

#include "engine/session/session.h"

namespace ty {

struct Throughput {
    int contexts = 1;
    double runsPerSecond = 0; ///< Of all contexts together.
    Summary latency;
    std::int64_t bytes = 0; ///< The shared weights, and each context's arena and scratchpad.
};

/// Makes the options suit measureThroughput(). Unless they give a number of threads, the contexts divide the
/// cores.
void shareAmongContexts(SessionOptions& options, int contexts);

/// Runs the session's program in this many contexts at once, as a server would, each on a thread of its own
/// with the session's threads under it. Each context runs one sample after another, after a warm-up on all of
/// them, until the time is spent.
Throughput measureThroughput(const Session& session, std::span<const InputValues> samples, int contexts,
                             double seconds);

} // namespace ty
