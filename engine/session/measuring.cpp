// The part of Session that times its runs.

#include "engine/core/stopwatch.h"
#include "engine/core/text.h"
#include "engine/onednn/backend.h"
#include "engine/session/session.h"

#include <fstream>

namespace ty {
namespace {

constexpr std::int64_t profileWarmUpNs = 200'000'000;
constexpr std::int64_t profileBurstNs = 250'000'000;
constexpr std::size_t profileWindow = 1 << 20;

std::string cpuName() {
    std::ifstream info("/proc/cpuinfo");
    for (std::string line; std::getline(info, line);) {
        if (line.starts_with("model name"))
            return std::string(trimmed(std::string_view(line).substr(line.find(':') + 1)));
    }
    return "unknown";
}

/// Threads that have slept take milliseconds to find cores of their own, which the first steps would be
/// blamed for. They are awake once they have met promptly many times in a row.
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

Machine describeMachine() { return {cpuName(), onednn::instructionSet(), onednn::version()}; }

std::int64_t Session::timeRun(std::size_t sample, RunTrace* trace, Samples& samples) {
    // A run that had to compile a segment is repeated. The second finds it, if the cache could keep it.
    for (int attempt = 0;; ++attempt) {
        const std::int64_t compiledBefore = current().context->compiledSegments;
        const Stopwatch clock;
        run(sample, trace);
        const std::int64_t elapsedNs = clock.elapsedNs();
        if (current().context->compiledSegments == compiledBefore)
            return elapsedNs;
        if (attempt == 1) {
            ++samples.compilingRuns;
            return elapsedNs;
        }
    }
}

void Session::addPlainRun(std::size_t sample, Samples& samples) {
    const std::int64_t latencyNs = timeRun(sample, nullptr, samples);
    samples.plainRuns.push_back({latencyNs, plan().route()});
}

void Session::addTimedRun(std::size_t sample, Samples& samples) {
    trace_.steps.reserve(plan().steps().size());
    trace_.branches.reserve(plan().steps().size());
    const std::int64_t latencyNs = timeRun(sample, &trace_, samples);
    samples.timedRuns.push_back({latencyNs, static_cast<std::int64_t>(latestSample_), trace_});
}

void Session::warmUp(std::int64_t budgetNs) {
    const Stopwatch clock;
    for (warmUpRuns_ = 0; warmUpRuns_ == 0 || clock.elapsedNs() < budgetNs; ++warmUpRuns_)
        run(warmUpRuns_);
    warmUpNs_ = clock.elapsedNs();
}

Samples Session::measure(std::int64_t runs, std::int64_t budgetNs) {
    wakeThreads(settings_.threads);
    Samples samples;
    const Stopwatch clock;
    for (; samples.size() == 0 || (samples.size() < runs && clock.elapsedNs() < budgetNs); ++measuredRuns_) {
        // Were both given the same sample, the second would find its path in the cache and seem faster.
        if (measuredRuns_ % 2 == 0)
            addPlainRun(measuredRuns_ / 2 + feed_.samples.size() / 2, samples);
        else
            addTimedRun(measuredRuns_ / 2, samples);
    }
    return samples;
}

Samples Session::measureEach(std::vector<InputValues> inputs) {
    struct Swap {
        std::vector<InputValues>& own;
        std::vector<InputValues>& other;
        ~Swap() { own.swap(other); }
    };
    feed_.samples.swap(inputs);
    const Swap back{feed_.samples, inputs};
    measuredRuns_ = 0;
    return measure(2 * std::ssize(feed_.samples), std::numeric_limits<std::int64_t>::max());
}

Samples Session::measureOnce(std::size_t sample) {
    Samples samples;
    run(sample, &trace_);
    addPlainRun(sample, samples);
    addTimedRun(sample, samples);
    return samples;
}

void Session::runMeasured(const InputValues& inputs, Samples& samples) {
    if (samples.size() == 0)
        wakeThreads(settings_.threads);
    const bool hasTimers = measuredRuns_ % 2 == 0;
    const std::int64_t compiledBefore = current().context->compiledSegments;
    const Stopwatch clock;
    run(inputs, hasTimers ? &trace_ : nullptr);
    const std::int64_t latencyNs = clock.elapsedNs();
    if (warmUpRuns_ == 0) {
        warmUpRuns_ = 1;
        warmUpNs_ = latencyNs;
    } else if (current().context->compiledSegments == compiledBefore) {
        ++measuredRuns_;
        if (hasTimers)
            samples.timedRuns.push_back({latencyNs, 0, trace_});
        else
            samples.plainRuns.push_back({latencyNs, plan().route()});
    }
}

RunConditions Session::conditions() const {
    return {describeMachine(),
            backend_ ? "onednn" : "reference",
            settings_.phase == Phase::Training ? "training" : "inference",
            settings_.threads,
            current().compileNs,
            warmUpRuns_,
            warmUpNs_,
            plan().memory(),
            backend_ ? settings_.optimisations.namesOfThoseOff() : Texts(),
            std::string(nameOf(precision())),
            precision() == Precision::Bf16 && !onednn::narrowAbilities().hasBf16Instructions};
}

ProfileReport Session::profile(std::int64_t runs, double seconds) {
    warmUp(profileWarmUpNs);
    for (std::size_t index = 0; index < outputs().size(); ++index)
        output(index); // A model that leaves an output dead is at fault, however fast.

    constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();
    const std::int64_t budgetNs = seconds > 0 ? static_cast<std::int64_t>(seconds * 1e9) : unlimited;
    Recorder recorder(profileWindow);
    const Stopwatch clock;
    measuredRuns_ = 0;
    for (std::int64_t left = runs > 0 ? 2 * std::min(runs, unlimited / 2) : unlimited; left > 0;) {
        const Samples samples = measure(left, std::min(profileBurstNs, budgetNs - clock.elapsedNs()));
        recorder.add(samples);
        // Out of time, it still makes the two kinds equal in number.
        left = clock.elapsedNs() < budgetNs ? left - samples.size()
                                            : static_cast<std::int64_t>(measuredRuns_ % 2);
    }
    return {conditions(), recorder.profile(plan().steps()), names_};
}

} // namespace ty
