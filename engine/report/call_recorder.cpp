#include "engine/report/call_recorder.h"

#include "engine/core/stopwatch.h"

namespace ty {
namespace {

/// These bound the memory of a program that runs for days. Later runs have no step timers, or are not kept.
constexpr std::size_t mostTimedSteps = 1 << 21;
constexpr std::int64_t mostRecordedRuns = 1 << 18;

InputShapes shapesGivenTo(const ModelContext& context) {
    InputShapes shapes;
    context.forEachInput([&](const Node& input, ValueRef value) {
        shapes[interfaceName(input)] = toExtents(value.type->shape);
    });
    return shapes;
}

} // namespace

void CallRecorder::run(ModelContext& context) {
    if (context.prepare())
        *this = {};
    const std::int64_t sample = samples_.size();
    const bool hasTimers = !firstRun_ || (sample % 2 == 1 && timedSteps_ < mostTimedSteps);
    RunTrace trace;
    trace.steps.reserve(hasTimers ? context.context().steps().size() : 0);
    const Stopwatch clock;
    context.runPrepared(hasTimers ? &trace : nullptr);
    const std::int64_t latencyNs = clock.elapsedNs();

    if (!firstRun_) {
        firstRun_ = {latencyNs, 0, std::move(trace)};
        context.forEachInput([&](const Node& input, ValueRef value) {
            firstInputs_[interfaceName(input)] = value.toTensor();
        });
    } else if (sample < mostRecordedRuns) {
        survey_.add(shapesGivenTo(context), {});
        timedSteps_ += trace.steps.size();
        if (hasTimers)
            samples_.timedRuns.push_back({latencyNs, sample, std::move(trace)});
        else
            samples_.untimedRuns.push_back({latencyNs, context.context().route(), sample});
    }
}

Recording CallRecorder::recording(const Model& model, const ModelContext& context) const {
    if (!firstRun_)
        fail("no run has been timed");
    const TimedRun& first = *firstRun_;
    // After so few runs, the cold one is all that there is to show.
    Samples samples = samples_;
    if (samples.timedRuns.empty())
        samples.timedRuns.push_back(first);
    if (samples.untimedRuns.empty())
        samples.untimedRuns.push_back({first.latencyNs});
    Recorder recorder(mostRecordedRuns, survey_.sizes());
    recorder.add(samples);

    Recording recording{.model = model,
                        .settings = {context.model().settings()},
                        .plan = {.conditions = context.conditions()},
                        .profile = recorder.profile(context.context().steps()),
                        .path = first.trace};
    recording.plan.conditions.warmUpRuns = samples_.timedRuns.empty() ? 0 : 1;
    recording.plan.conditions.warmUpNs = samples_.timedRuns.empty() ? 0 : first.latencyNs;
    storeAsSamples(recording.model.graph, firstInputs_);
    return recording;
}

} // namespace ty
