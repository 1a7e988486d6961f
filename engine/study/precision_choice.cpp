#include "engine/study/precision_choice.h"

#include "engine/core/stopwatch.h"
#include "engine/study/slowed_layers.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ty {
namespace {

/// Divergence is smooth, so few samples are enough to rank by it.
constexpr std::int64_t samplesToRankLayers = 32;

/// Up to this, a model in f32 differs from the original only by the order of its sums.
constexpr double roundingDivergence = 1e-6;

class PrecisionSearch {
public:
    PrecisionSearch(const CalibratedModel& model, const KeptLayers& kept, Judge& judge,
                    const PrecisionBudget& budget, const Progress& progress)
        : model_(model), kept_(kept), judge_(judge), budget_(budget), progress_(progress) {
        for (const QuantisedLayer& layer : model.int8Layers()) {
            if (!kept.contains(layer.name))
                layers_.push_back(layer.name);
        }
    }

    /// Doubles the count of kept layers until it suffices, and then bisects.
    PrecisionChoice run() {
        PrecisionChoice best = trial(0);
        if (suffices(best.verdict) || layers_.size() < 2 || !hasTimeForTrial())
            return best;
        const Stopwatch clock;
        const double inF32 = divergenceWithOnly({});
        const double secondsToRankOne = clock.elapsedSeconds();
        // If the model misses the budget in f32 too, layers in f32 would only make it slower.
        if (inF32 > roundingDivergence && !suffices(trial(layers_.size()).verdict))
            return best;
        rankLayers(inF32, secondsToRankOne);
        std::size_t tooFew = 0;
        std::size_t enough = layers_.size();
        while (tooFew + 1 < enough && hasTimeForTrial()) {
            const std::size_t count = std::clamp<std::size_t>(2 * tooFew, 1, (tooFew + enough) / 2);
            PrecisionChoice tried = trial(count);
            const bool isEnough = suffices(tried.verdict);
            (isEnough ? enough : tooFew) = count;
            if (isEnough || (!suffices(best.verdict) && tried.verdict.divergence < best.verdict.divergence))
                best = std::move(tried);
        }
        return best;
    }

private:
    /// Other samples judge the choice, so the margin is the standard error of a difference between two sets.
    /// No trial can do better than to lose nothing, however few the samples are.
    bool suffices(const Verdict& verdict) const {
        constexpr double shareOfInterval = std::numbers::sqrt2 / 1.96;
        return verdict.drop.points <= 0 ||
               std::lerp(verdict.drop.points, verdict.drop.high, shareOfInterval) <= budget_.maxDrop;
    }

    double secondsLeft() const { return budget_.seconds - clock_.elapsedSeconds(); }
    bool hasTimeForTrial() const { return trialSeconds_ < secondsLeft(); }

    void report() const {
        if (progress_)
            progress_(secondsLeft() > 0 ? clock_.elapsedSeconds() / budget_.seconds : 1);
    }

    KeptLayers keeping(std::size_t count) const {
        KeptLayers kept = kept_;
        for (const std::string& name : layers_ | std::views::take(count))
            kept.emplace(name, KeptFor::Accuracy);
        return kept;
    }

    PrecisionChoice trial(std::size_t count) {
        const Stopwatch clock;
        PrecisionChoice choice{.kept = keeping(count)};
        choice.graph = model_.toInt8(choice.kept);
        choice.verdict = judge_.judge(choice.graph, judge_.samples(), [this](double /*done*/) { report(); });
        trialSeconds_ = clock.elapsedSeconds();
        return choice;
    }

    double divergenceWithOnly(std::span<const std::string> inInt8) {
        report();
        KeptLayers kept = keeping(layers_.size());
        for (const std::string& name : inInt8)
            kept.erase(name);
        return judge_.judge(model_.toInt8(kept), samplesToRankLayers).divergence;
    }

    /// Sorts the layers by the harm that each does if it alone is int8. Where that would take more than half
    /// of the time, neighbours are tried together.
    void rankLayers(double inF32, double secondsForEach) {
        const double affordable = std::max(secondsLeft() / 2 / secondsForEach, 1.0);
        const auto together =
            static_cast<std::size_t>(std::ceil(static_cast<double>(layers_.size()) / affordable));
        std::map<std::string, double> harms;
        for (std::size_t first = 0; first < layers_.size() && hasTimeForTrial(); first += together) {
            const auto group = std::span(layers_).subspan(first, std::min(together, layers_.size() - first));
            // In a model that differs from the original already, a large error can also lower the divergence.
            const double harm = std::abs(divergenceWithOnly(group) - inF32);
            for (const std::string& name : group)
                harms[name] = harm;
        }
        std::ranges::stable_sort(layers_, std::greater(),
                                 [&](const std::string& name) { return harms[name]; });
    }

    const CalibratedModel& model_;
    const KeptLayers& kept_;
    Judge& judge_;
    PrecisionBudget budget_;
    const Progress& progress_;
    Texts layers_; ///< Those that are still to be decided.
    Stopwatch clock_;
    double trialSeconds_ = 0;
};

} // namespace

PrecisionChoice keepForAccuracy(const CalibratedModel& model, const KeptLayers& kept, Judge& judge,
                                const PrecisionBudget& budget, const Progress& progress) {
    return PrecisionSearch(model, kept, judge, budget, progress).run();
}

PrecisionChoice choosePrecision(const Graph& graph, const RunSettings& settings,
                                const std::vector<NamedInputs>& runs, Judge& judge,
                                const PrecisionBudget& budget, const QuantiseChoices& choices,
                                const Progress& progress) {
    constexpr double mostTimingSeconds = 2;
    const Stopwatch clock;
    const CalibratedModel model(graph, settings, runs, choices);
    const KeptLayers slowed =
        keptForSpeed(model, runs.front(), std::min(budget.seconds / 4, mostTimingSeconds));
    return keepForAccuracy(model, slowed, judge, {budget.maxDrop, budget.seconds - clock.elapsedSeconds()},
                           progress);
}

} // namespace ty
