#include "engine/session/profiler.h"

#include "engine/core/stopwatch.h"

#include <limits>

namespace ty {
namespace {

constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t profileWarmUpNs = 200'000'000;
constexpr std::int64_t profileBurstNs = 250'000'000;
constexpr std::size_t profileWindow = 1 << 20;

/// Sleeping threads take milliseconds to be scheduled on separate cores, which would inflate the times of the
/// first steps. They count as awake once many empty parallel regions in a row have finished quickly.
void wakeThreads(int threads) {
    constexpr std::int64_t promptNs = 100'000;
    constexpr std::int64_t patienceNs = 30'000'000;
    constexpr int enoughMeetings = 200;
    const Stopwatch clock;
    for (int prompt = 0; prompt < enoughMeetings && clock.elapsedNs() < patienceNs;) {
        const Stopwatch meeting;
#pragma omp parallel num_threads(threads)
        {
#pragma omp barrier
        }
        prompt = meeting.elapsedNs() < promptNs ? prompt + 1 : 0;
    }
}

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
        samples.untimedRuns.push_back({latencyNs, session_.route()});
}

void Profiler::warmUp(std::int64_t budgetNs) {
    const Stopwatch clock;
    for (warmUpRuns_ = 0; warmUpRuns_ == 0 || clock.elapsedNs() < budgetNs; ++warmUpRuns_)
        session_.run(warmUpRuns_);
    warmUpNs_ = clock.elapsedNs();
}

Samples Profiler::alternate(const Run& run, std::size_t sampleCount, std::int64_t runs,
                            std::int64_t budgetNs) {
    wakeThreads(session_.settings().threads);
    Samples samples;
    const Stopwatch clock;
    for (; samples.size() == 0 || (samples.size() < runs && clock.elapsedNs() < budgetNs); ++measuredRuns_) {
        // Runs with and without timers use different samples. Otherwise the second would find warm caches and
        // seem faster.
        const bool hasTimers = measuredRuns_ % 2 == 1;
        addRun(run, (measuredRuns_ / 2 + (hasTimers ? 0 : sampleCount / 2)) % sampleCount, hasTimers,
               samples);
    }
    return samples;
}

Samples Profiler::measure(std::int64_t runs, std::int64_t budgetNs) {
    return alternate(onFeed(), session_.feed().samples.size(), runs, budgetNs);
}

Samples Profiler::measureEach(const std::vector<InputValues>& inputs) {
    measuredRuns_ = 0;
    return alternate([&](std::size_t sample, RunTrace* trace) { session_.run(inputs[sample], trace); },
                     inputs.size(), 2 * std::ssize(inputs), unlimited);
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
        wakeThreads(session_.settings().threads);
    const bool hasTimers = measuredRuns_ % 2 == 0;
    const std::int64_t compiledBefore = session_.compilations();
    const Stopwatch clock;
    session_.run(inputs, hasTimers ? &trace_ : nullptr);
    const std::int64_t latencyNs = clock.elapsedNs();
    if (warmUpRuns_ == 0) {
        warmUpRuns_ = 1;
        warmUpNs_ = latencyNs;
    } else if (session_.compilations() == compiledBefore) {
        ++measuredRuns_;
        if (hasTimers)
            samples.timedRuns.push_back({latencyNs, 0, trace_});
        else
            samples.untimedRuns.push_back({latencyNs, session_.route()});
    }
}

RunConditions Profiler::conditions() const {
    RunConditions conditions = session_.conditions();
    conditions.warmUpRuns = warmUpRuns_;
    conditions.warmUpNs = warmUpNs_;
    return conditions;
}

ProfileReport profileSession(Session& session, std::int64_t runs, double seconds) {
    Profiler profiler(session);
    profiler.warmUp(profileWarmUpNs);
    for (std::size_t index = 0; index < session.outputs().size(); ++index)
        session.output(index); // This throws if an output is dead, since such a model is not worth timing.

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
