#pragma once

#include "engine/debug/capture.h"
#include "engine/debug/run_progress.h"
#include "engine/debug/unfused_runs.h"

namespace ty {

struct PausedRun {
    Pause pause;
    RunProgress progress;
    std::vector<Branch> branches; ///< The branches taken so far.
};

/// Runs the request's sample up to the position in `stepping`, or until the run ends or fails. If `timed` is
/// null, as after an error, it steps by nodes. The backward pass uses the objective of the first watched
/// gradient, if there is one.
PausedRun runToPause(UnfusedRuns& unfused, Session* timed, const CaptureRequest& request,
                     const StepRequest& stepping);

} // namespace ty
