#include "engine/study/data_profile.h"

#include "engine/core/os/thread_team.h"
#include "engine/core/stopwatch.h"
#include "engine/session/profiler.h"

#include <algorithm>
#include <numeric>

namespace ty {
namespace {

constexpr std::size_t dataProfileWindow = 1 << 20;

/// Runs are loaded in advance, up to these limits, so that no file is decoded between two timed runs.
constexpr std::size_t mostBytesLoaded = std::size_t{128} << 20;
constexpr std::size_t mostRunsLoaded = 4096;

/// How long the profiler runs without a look at the budget, if the data is small enough to repeat in that
/// time.
constexpr double dataBurstNs = 100e6;

/// Indices into the data's runs, in ascending order.
using RunOrder = std::vector<std::size_t>;

struct LoadedRuns {
    RunOrder order;
    std::vector<SampleRun> runs;
    std::vector<InputValues> values;
};

/// `count` runs, evenly spread over the data. With `coversSizes`, a set of sizes that they miss gets one too.
RunOrder spreadRuns(const StreamSizes& sizes, std::size_t count, bool coversSizes) {
    const std::size_t all = sizes.setOfSample.size();
    RunOrder order;
    std::vector<bool> isCovered(sizes.sets.size(), !coversSizes);
    for (std::size_t taken = 0; taken < count; ++taken)
        isCovered[sizes.setOfSample[order.emplace_back(taken * all / count)]] = true;
    for (std::size_t run = 0; run < all; ++run) {
        if (!isCovered[sizes.setOfSample[run]])
            isCovered[sizes.setOfSample[order.emplace_back(run)]] = true;
    }
    std::ranges::sort(order);
    return order;
}

/// An input that the data does not feed keeps the session's value.
InputValues valuesOfRun(const Session& session, const Graph& graph, const SampleRun& run) {
    InputValues values = session.feed().samples.front();
    for (auto& [id, tensor] : values) {
        if (const auto given = run.inputs.find(interfaceName(graph.node(id))); given != run.inputs.end())
            tensor = given->second;
    }
    return values;
}

/// Loads as many of the first wanted runs as fit.
LoadedRuns loadRuns(const Session& session, const Graph& graph, const SampleRuns& data,
                    std::span<const std::size_t> wanted) {
    LoadedRuns loaded;
    std::size_t bytes = 0;
    for (const std::size_t index : wanted.first(std::min(wanted.size(), mostRunsLoaded))) {
        loaded.order.push_back(index);
        const SampleRun& run = loaded.runs.emplace_back(data.at(index));
        for (const Tensor& tensor :
             loaded.values.emplace_back(valuesOfRun(session, graph, run)) | std::views::values)
            bytes += tensor.bytes().size();
        if (bytes >= mostBytesLoaded)
            break;
    }
    return loaded;
}

class DataProfiler {
public:
    DataProfiler(Session& session, const Graph& graph, const SampleRuns& data, const Progress& progress)
        : session_(session),
          graph_(graph),
          data_(data),
          progress_(progress),
          profiler_(session),
          all_(data.size()) {
        std::iota(all_.begin(), all_.end(), 0);
    }

    ProfileReport profile(const ProfileBudget& budget) {
        const FirstPass firstPass = makeFirstPass();
        Recorder recorder(dataProfileWindow, survey_.sizes());
        const std::int64_t burst = roundsInBurst(firstPass);
        if (budget.runs > 0)
            measureRuns(budget.runs, burst, recorder);
        else
            measureFor(budget.seconds * 1e9, burst, recorder);
        ProfileReport report{profiler_.conditions(), recorder.profile(session_.steps()), session_.names()};
        report.profile.firstPass = firstPass;
        return report;
    }

private:
    void load(std::span<const std::size_t> wanted) {
        if (std::ranges::equal(wanted, loaded_.order))
            return;
        loaded_ = {}; // The old runs go first, so that both are never in memory.
        loaded_ = loadRuns(session_, graph_, data_, wanted);
    }

    FirstPass makeFirstPass() {
        Series latency(dataProfileWindow);
        Series bindingTime(dataProfileWindow);
        std::int64_t bindings = 0;
        for (std::size_t done = 0; done < all_.size(); done += loaded_.order.size()) {
            load(std::span(all_).subspan(done));
            for (const SampleRun& run : loaded_.runs)
                survey_.add(shapesOf(run.inputs), run.padding);
            // The warm-up follows the loading, which would leave the caches cold again.
            if (done == 0)
                withErrorContext(loaded_.runs[0].samples[0].place,
                                 [&] { warmUpForProfile(profiler_, session_); });
            wakeHelpers(session_.settings().threads);
            for (std::size_t at = 0; at < loaded_.values.size(); ++at) {
                const ColdRun run = withErrorContext(loaded_.runs[at].samples[0].place, [&] {
                    return profiler_.measureCold(loaded_.values[at]);
                });
                latency.add(run.latencyNs);
                bindings += run.bindings;
                if (run.bindings > 0)
                    bindingTime.add(run.bindingNs);
            }
            // Each later round runs every sample twice, so this pass is at most a third of the work.
            showProgress(static_cast<double>(done + loaded_.order.size()) /
                         static_cast<double>(3 * all_.size()));
        }
        return {latency.summary(), bindings, bindingTime.summary()};
    }

    /// Data that does not fit in memory at once is not repeated, since that would depart from its order.
    std::int64_t roundsInBurst(const FirstPass& firstPass) const {
        const double rounds =
            std::min(dataBurstNs / std::max(2 * firstPass.latency.totalNs, 1.0),
                     static_cast<double>(mostRunsLoaded) / static_cast<double>(all_.size()));
        return loaded_.order == all_ ? std::max<std::int64_t>(static_cast<std::int64_t>(rounds), 1) : 1;
    }

    void measure(const RunOrder& order, std::int64_t rounds, Recorder& recorder) {
        for (std::size_t done = 0; done < order.size(); done += loaded_.order.size()) {
            load(std::span(order).subspan(done));
            Samples samples = profiler_.measureEach(loaded_.values, rounds);
            for (UntimedRun& run : samples.untimedRuns)
                run.sample = static_cast<std::int64_t>(loaded_.order[run.sample]);
            for (TimedRun& run : samples.timedRuns)
                run.sample = static_cast<std::int64_t>(loaded_.order[run.sample]);
            recorder.add(samples);
            measuredRuns_ += static_cast<double>(samples.untimedRuns.size());
            showProgress((1 + 2 * measuredRuns_ / expectedRuns_) / 3);
        }
    }

    void measureRuns(std::int64_t runs, std::int64_t burst, Recorder& recorder) {
        expectedRuns_ = static_cast<double>(runs);
        const std::int64_t rounds = runs / std::ssize(all_);
        for (std::int64_t left = rounds; left > 0; left -= burst)
            measure(all_, std::min(left, burst), recorder);
        measure(spreadRuns(survey_.sizes(), runs % std::ssize(all_), rounds == 0), 1, recorder);
    }

    void measureFor(double budgetNs, std::int64_t burst, Recorder& recorder) {
        expectedRuns_ = static_cast<double>(all_.size());
        const Stopwatch clock;
        for (std::int64_t rounds = 1, done = 0; rounds > 0;) {
            measure(all_, rounds, recorder);
            done += rounds;
            const double fitting =
                budgetNs * static_cast<double>(done) / static_cast<double>(clock.elapsedNs());
            expectedRuns_ = std::max(fitting, 1.0) * static_cast<double>(all_.size());
            rounds = static_cast<std::int64_t>(
                std::min(fitting - static_cast<double>(done), static_cast<double>(burst)));
        }
    }

    void showProgress(double done) {
        shownProgress_ = std::clamp(done, shownProgress_, 1.0);
        if (progress_)
            progress_(shownProgress_);
    }

    Session& session_;
    const Graph& graph_;
    const SampleRuns& data_;
    const Progress& progress_;
    Profiler profiler_;
    RunOrder all_;
    LoadedRuns loaded_;
    StreamSurvey survey_;
    double measuredRuns_ = 0;
    double expectedRuns_ = 1;
    double shownProgress_ = 0;
};

} // namespace

std::vector<InputValues> leadingRuns(const Session& session, const Graph& graph, const SampleRuns& data) {
    RunOrder order(std::min(data.size(), mostRunsLoaded));
    std::iota(order.begin(), order.end(), 0);
    return loadRuns(session, graph, data, order).values;
}

ProfileReport profileData(Session& session, const Graph& graph, const SampleRuns& data,
                          const ProfileBudget& budget, const Progress& progress) {
    return DataProfiler(session, graph, data, progress).profile(budget);
}

} // namespace ty
