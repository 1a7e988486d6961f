#pragma once

#include "engine/report/recording.h"
#include "engine/session/shared_model.h"

namespace ty {

/// Times the runs that another program makes, as they come. Runs with and without step timers alternate.
class CallRecorder {
public:
    /// Runs the context once. A run that compiles the model is the warm-up, and earlier times are then
    /// dropped, since they were of other steps.
    void run(ModelContext& context);

    /// `model` is what the context runs. It gets the first run's inputs as its samples. Throws Error before
    /// any run.
    Recording recording(const Model& model, const ModelContext& context) const;

private:
    std::optional<TimedRun> firstRun_;
    NamedInputs firstInputs_;
    Samples samples_;
    StreamSurvey survey_;
    std::size_t timedSteps_ = 0;
};

} // namespace ty
