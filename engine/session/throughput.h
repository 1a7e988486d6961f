#pragma once

#include "engine/session/session.h"

namespace ty {

/// Unless `threads` gives each context its number, the contexts divide the cores.
int threadsForEachContext(int threads, int contexts);

/// Runs the session's program in this many contexts at once, as a server would, each on a thread of its own
/// with the session's threads under it. Each context runs one sample after another, after a warm-up on all of
/// them, until the time is spent. The session must share its program.
Throughput measureThroughput(const Session& session, std::span<const InputValues> samples, int contexts,
                             double seconds);

} // namespace ty
