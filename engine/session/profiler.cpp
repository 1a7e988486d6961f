#include "engine/session/profiler.h"

#include "engine/core/os/thread_team.h"
#include "engine/core/stopwatch.h"

#include <limits>

namespace ty {
namespace {

constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t profileWarmUpNs = 200'000'000;
constexpr std::int64_t profileBurstNs = 250'000'000;
constexpr std::size_t profileWindow = 1 << 20;

} // namespace

Profiler::Run Profiler::onFeed() const {
    return [this](std::size_t sample, RunTrace* trace) { session_.run(sample, trace); };
}

void Profiler::addRun(const Run& run, std::size_t sample, bool hasTimers, Samples& samples) {
    trace_.steps.reserve(session_.steps().size());
    trace_.branches.reserve(session_.steps().size());
    const std::int64_t compiledBefore = session_.compilations();
    const Stopwatch clock;
    run(sample, hasTimers ? &trace_ : nullptr);
    const std::int64_t latencyNs = clock.elapsedNs();
    samples.compilingRuns += session_.compilations() != compiledBefore ? 1 : 0;
    if (hasTimers)
        samples.timedRuns.push_back({latencyNs, static_cast<std::int64_t>(sample), trace_});
    else
        samples.untimedRuns.push_back({latencyNs, session_.route(), static_cast<std::int64_t>(sample)});
}

void Profiler::warmUp(std::int64_t budgetNs) {
    const Stopwatch clock;
    for (warmUpRuns_ = 0; warmUpRuns_ == 0 || clock.elapsedNs() < budgetNs; ++warmUpRuns_)
        session_.run(warmUpRuns_);
    warmUpNs_ = clock.elapsedNs();
}

Samples Profiler::alternate(const Run& run, std::size_t sampleCount, std::int64_t runs,
                            std::int64_t budgetNs) {
    wakeHelpers(session_.settings().threads);
    Samples samples;
    const Stopwatch clock;
    for (; samples.size() == 0 || (samples.size() < runs && clock.elapsedNs() < budgetNs); ++measuredRuns_) {
        // No sample runs twice in a row, or the second run would find warm caches and seem faster. With an
        // even number of samples, the timers change places after each pass, so that every sample gets both
        // kinds.
        const std::size_t shift = sampleCount % 2 == 0 ? measuredRuns_ / sampleCount : 0;
        addRun(run, measuredRuns_ % sampleCount, (measuredRuns_ + shift) % 2 == 1, samples);
    }
    return samples;
}

Samples Profiler::measure(std::int64_t runs, std::int64_t budgetNs) {
    return alternate(onFeed(), session_.feed().samples.size(), runs, budgetNs);
}

Samples Profiler::measureEach(const std::vector<InputValues>& inputs, std::int64_t rounds) {
    measuredRuns_ = 0;
    return alternate([&](std::size_t sample, RunTrace* trace) { session_.run(inputs[sample], trace); },
                     inputs.size(), 2 * rounds * std::ssize(inputs), unlimited);
}

ColdRun Profiler::measureCold(const InputValues& inputs) {
    const auto before = session_.bindings();
    const Stopwatch clock;
    session_.run(inputs);
    const std::int64_t latencyNs = clock.elapsedNs();
    const auto after = session_.bindings();
    return {latencyNs, after.count - before.count, after.totalNs - before.totalNs};
}

Samples Profiler::measureOnce(std::size_t sample) {
    Samples samples;
    session_.run(sample, &trace_);
    for (const bool hasTimers : {false, true})
        addRun(onFeed(), sample % session_.feed().samples.size(), hasTimers, samples);
    return samples;
}

void Profiler::runMeasured(const InputValues& inputs, Samples& samples) {
    if (samples.size() == 0)
        wakeHelpers(session_.settings().threads);
    const Run run = [&](std::size_t /*sample*/, RunTrace* trace) { session_.run(inputs, trace); };
    if (warmUpRuns_ > 0)
        return addRun(run, 0, measuredRuns_++ % 2 == 0, samples);
    const Stopwatch clock;
    run(0, &trace_);
    warmUpRuns_ = 1;
    warmUpNs_ = clock.elapsedNs();
}

RunConditions Profiler::conditions() const {
    RunConditions conditions = session_.conditions();
    conditions.warmUpRuns = warmUpRuns_;
    conditions.warmUpNs = warmUpNs_;
    return conditions;
}

void warmUpForProfile(Profiler& profiler, const Session& session) {
    profiler.warmUp(profileWarmUpNs);
    for (std::size_t index = 0; index < session.outputs().size(); ++index)
        session.output(index);
}

ProfileReport profileSession(Session& session, std::int64_t runs, double seconds) {
    Profiler profiler(session);
    warmUpForProfile(profiler, session);

    const std::int64_t budgetNs = seconds > 0 ? static_cast<std::int64_t>(seconds * 1e9) : unlimited;
    Recorder recorder(profileWindow);
    const Stopwatch clock;
    std::int64_t made = 0;
    for (std::int64_t left = runs > 0 ? 2 * std::min(runs, unlimited / 2) : unlimited; left > 0;) {
        const Samples samples =
            profiler.measure(left, std::min(profileBurstNs, budgetNs - clock.elapsedNs()));
        recorder.add(samples);
        made += samples.size();
        // When the time is spent, one more run may be needed to have equally many with and without timers.
        left = clock.elapsedNs() < budgetNs ? left - samples.size() : made % 2;
    }
    return {profiler.conditions(), recorder.profile(session.steps()), session.names()};
}

} // namespace ty
