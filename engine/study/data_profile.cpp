#include "engine/study/data_profile.h"

#include "engine/session/profiler.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ty {
namespace {

constexpr std::size_t dataProfileWindow = 1 << 20;

/// Up to this many values are loaded in advance, so that no file is decoded between two timed runs.
constexpr std::int64_t mostValuesLoaded = std::int64_t{1} << 24;
constexpr std::size_t mostRunsLoaded = 4096;

/// Merges the steps of the plans for all input sizes into one list. Steps that the first plan lacks come
/// last.
class MergedSteps {
public:
    /// Returns the index of each of the plan's steps in the merged list.
    std::vector<std::int64_t> add(const std::vector<StepInfo>& plan) {
        const bool isFirst = steps_.empty();
        std::vector<std::int64_t> places;
        std::map<Key, int> repeats;
        for (const StepInfo& step : plan) {
            const Key key{step.kind, step.nodeNames, step.gradientOf};
            const auto [place, isNew] = places_.try_emplace({key, repeats[key]++}, std::ssize(steps_));
            if (isNew)
                steps_.push_back(step);
            if (isNew && !isFirst)
                steps_.back().sources.clear();
            places.push_back(place->second);
        }
        return places;
    }

    /// Renumbers the steps in `samples` to match the merged list, and records their FLOPs and bytes.
    void adopt(const std::vector<StepInfo>& plan, Samples& samples) {
        const std::vector<std::int64_t> places = add(plan);
        for (TimedRun& run : samples.timedRuns) {
            for (StepTime& time : run.trace.steps) {
                const StepInfo& own = plan[time.step];
                time.step = places[time.step];
                ++work_[time.step][{own.flops, own.bytes}];
            }
        }
    }

    std::vector<StepInfo> steps() const {
        std::vector<StepInfo> steps = steps_;
        for (const auto& [place, counts] : work_) {
            const auto runs = counts | std::views::values;
            std::int64_t left = std::reduce(runs.begin(), runs.end()) / 2;
            const auto median =
                std::ranges::find_if(counts, [&](const auto& entry) { return (left -= entry.second) < 0; });
            std::tie(steps[place].flops, steps[place].bytes) = median->first;
        }
        return steps;
    }

private:
    using Key = std::tuple<std::string, Texts, std::string>;

    std::vector<StepInfo> steps_;
    std::map<std::pair<Key, int>, std::int64_t> places_;
    /// For each step, the number of runs with each pair of FLOPs and bytes.
    std::map<std::int64_t, std::map<std::pair<double, std::int64_t>, std::int64_t>> work_;
};

class DataProfiler {
public:
    DataProfiler(const Graph& graph, const SampleRuns& data, const Progress& progress)
        : graph_(graph), data_(data), progress_(progress) {}

    MergedSteps steps;
    Recorder recorder{dataProfileWindow};

    /// Takes `wanted` runs, evenly, from the `count` that start at `first`.
    SizeProfile measure(Session& session, std::size_t first, std::size_t count, std::size_t wanted) {
        SizeProfile size;
        Series latency(dataProfileWindow);
        const std::size_t distinct = std::min(count, wanted);
        for (std::size_t done = 0; done < distinct;) {
            const std::size_t start = done;
            std::vector<InputValues> loaded;
            for (std::int64_t values = 0;
                 done < distinct && values < mostValuesLoaded && loaded.size() < mostRunsLoaded; ++done) {
                const NamedInputs inputs = data_.at(first + done * count / distinct).inputs;
                loaded.push_back(valuesFor(session, inputs));
                for (const auto& [name, tensor] : inputs) {
                    size.shapes[name] = tensor.extents();
                    values += tensor.size();
                }
            }
            // If `wanted` is not a multiple of the sample count, the first few samples run once more.
            const std::size_t extra = std::clamp(wanted % distinct, start, done) - start;
            for (std::size_t left = wanted / distinct * loaded.size() + extra; left > 0;) {
                std::vector<InputValues> burst;
                while (left > 0 && (burst.size() < mostRunsLoaded || burst.size() % loaded.size() != 0)) {
                    burst.push_back(loaded[burst.size() % loaded.size()]);
                    --left;
                }
                Samples samples = Profiler(session).measureEach(burst);
                for (TimedRun& run : samples.timedRuns)
                    run.sample =
                        first + start == 0 && distinct == count ? run.sample % std::ssize(loaded) : 0;
                for (const UntimedRun& run : samples.untimedRuns)
                    latency.add(run.latencyNs);
                steps.adopt(session.steps(), samples);
                recorder.add(samples);
            }
            passed_ += static_cast<double>(count * (done - start)) / static_cast<double>(distinct);
            progress_(passed_ / static_cast<double>(data_.size()));
        }
        size.latency = latency.summary();
        return size;
    }

private:
    InputValues valuesFor(const Session& session, const NamedInputs& inputs) const {
        InputValues values = session.feed().samples.front();
        for (auto& [id, tensor] : values) {
            if (const auto given = inputs.find(interfaceName(graph_.node(id))); given != inputs.end())
                tensor = given->second;
        }
        return values;
    }

    const Graph& graph_;
    const SampleRuns& data_;
    const Progress& progress_;
    double passed_ = 0;
};

} // namespace

ProfileReport profileData(Session& compiled, const std::function<Session(const NamedInputs&)>& open,
                          const Graph& graph, const SampleRuns& data, const ProfileBudget& budget,
                          const Progress& progress) {
    const NamedInputs leading = data.at(0).inputs;
    const bool fits = std::ranges::all_of(compiled.feed().samples.front(), [&](const auto& fed) {
        const auto given = leading.find(interfaceName(graph.node(fed.first)));
        return given == leading.end() || given->second.type() == fed.second.type();
    });
    std::optional<Session> own;
    Session& commonest = fits ? compiled : own.emplace(open(leading));
    ProfileReport report = profileSession(commonest, 1, 0);
    const double runNs =
        static_cast<double>(report.conditions.warmUpNs) / static_cast<double>(report.conditions.warmUpRuns);
    const std::size_t all = data.size();
    const auto passes =
        static_cast<std::size_t>(budget.seconds * 1e9 / (2 * runNs * static_cast<double>(all)));
    const std::size_t total = budget.runs > 0 ? budget.runs : std::max<std::size_t>(passes, 1) * all;

    DataProfiler profiler(graph, data, progress);
    profiler.steps.add(commonest.steps());
    std::vector<SizeProfile> sizes(data.countsBySize.size());
    // The commonest size is measured last, so that the profile's latest run has that size.
    for (std::size_t size = sizes.size(), first = all; size-- > 0;) {
        const std::size_t count = data.countsBySize[size];
        first -= count;
        const auto runsBefore = [&](std::size_t run) { return total / all * run + total % all * run / all; };
        const std::size_t wanted = std::max<std::size_t>(runsBefore(first + count) - runsBefore(first), 1);
        std::optional<Session> other;
        if (size > 0)
            other.emplace(open(data.at(first).inputs)).run();
        sizes[size] = profiler.measure(other ? *other : commonest, first, count, wanted);
    }
    report.profile = profiler.recorder.profile(profiler.steps.steps());
    report.profile.sizes = std::move(sizes);
    return report;
}

} // namespace ty
