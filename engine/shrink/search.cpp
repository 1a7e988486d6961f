// The search for a model that meets a budget. It tries int8 alone. Then it cuts in rounds, each of which is
// planned from a fresh survey and followed by a short recovery, until the model is fast and small enough. The
// rest of the time goes to recovery.

#include "engine/core/stopwatch.h"
#include "engine/ops/builtin.h"
#include "engine/shrink/baseline.h"
#include "engine/shrink/cut_order.h"
#include "engine/shrink/survey.h"
#include "engine/study/precision_choice.h"
#include "engine/train/teacher.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

/// A larger step would go past what a survey of single cuts can predict.
constexpr double largestFactorPerRound = 1.6;

/// The final timing has noise of its own, and a file holds a little more than its weights.
constexpr double speedMargin = 1.06;
/// Cuts aim a little further, so that noise in their timing does not call for another round.
constexpr double aimedMargin = speedMargin + 0.02;
constexpr double sizeMargin = 1.02;

/// The last round takes back some of its cuts if it passes the budget by more than this.
constexpr double mostOvershoot = 1.08;

/// Shares of the time limit.
constexpr double cuttingShare = 0.55;
constexpr double eachJudgingShare = 0.015;
constexpr double heldOutShare = 0.05;

constexpr std::string_view oneThreadChange =
    "it runs on one thread, which is a setting of Tensoryard (--threads 1) and not a part of the file";

Graph flatForInference(const Graph& graph) { return withoutProvenance(preparedForQuantising(graph)); }

RunSettings inF32Inference(RunSettings settings) {
    settings.phase = Phase::Inference;
    settings.precision = Precision::F32;
    return settings;
}

/// How many times too slow and too large a model is.
struct Excess {
    double time = 1;
    double size = 1;

    double larger() const { return std::max(time, size); }
};

class ShrinkSearch {
public:
    ShrinkSearch(const ShrinkJob& job, const ShrinkObserver& observer, Graph original, DataParts parts)
        : job_(job),
          observer_(observer),
          settings_(inF32Inference(job.model.settings)),
          original_(std::move(original)),
          parts_(std::move(parts)),
          model_(flatForInference(original_)),
          typical_(parts_.typicalInputs(original_)),
          baseline_(original_, settings_, typical_),
          judge_(original_, settings_, parts_.search, job.data),
          teacher_(original_, settings_, parts_.fitting, job.data),
          usesInt8_(allows(Means::Int8)) {}

    ShrinkResult run() && {
        offer(measured(original_, "the original"));
        if (usesInt8_ && excessOf(candidates_[0]).larger() > 1)
            tryInt8();
        cutInRounds();
        if (job_.recovers)
            recover();
        const std::size_t best = bestIndex();
        const Graph& graph = candidates_[best].graph;
        baseline_.setThreadsOfCopies(candidates_[best].isOnOneThread ? 1 : settings_.threads);
        ShrinkResult result{
            job_.budget, candidates_, best,
            Judge(original_, settings_, parts_.heldOut, job_.data).judge(graph, samplesWithin(heldOutShare)),
            baseline_.compare(graph, timingSeconds(4))};
        result.timedOn = join(typical_, " and ", [](const auto& input) {
            return input.first + " of " + toString(input.second.extents());
        });
        result.seconds = elapsedSeconds();
        observer_.progress(1);
        return result;
    }

private:
    bool allows(Means means) const { return job_.only.empty() || std::ranges::count(job_.only, means) > 0; }
    double limitSeconds() const { return 60 * job_.minutes; }
    double elapsedSeconds() const { return clock_.elapsedSeconds(); }
    double timingSeconds(double usual) const { return std::min(usual, usual * limitSeconds() / 200); }

    /// Leaves time to quantise and judge one more candidate, and for the final figures.
    double secondsLeft() const {
        return 0.97 * limitSeconds() - elapsedSeconds() - 3 * longestFinishSeconds_;
    }

    Progress tick() const {
        return [this](double /*done*/) {
            observer_.progress(std::min(elapsedSeconds() / limitSeconds(), 0.99));
        };
    }

    std::int64_t samplesWithin(double share) const {
        return std::max<std::int64_t>(leastSamplesFor(job_.budget.maxDrop),
                                      std::llround(share * limitSeconds() * 1e9 / baseline_.latencyNs()));
    }

    Excess excessOf(const Candidate& candidate, double margin = 1) const {
        const auto allowed = static_cast<double>(job_.budget.maxBytes);
        return {job_.budget.speedup > 1 ? margin * job_.budget.speedup / candidate.speedup : 0,
                allowed > 0 ? sizeMargin * static_cast<double>(candidate.bytes) / allowed : 0};
    }

    bool keepsTheLoss(const Candidate& candidate) const {
        return candidate.verdict.drop.points <= job_.budget.maxDrop;
    }

    std::size_t bestIndex() const {
        const auto rankOf = [&](const Candidate& candidate) {
            const double excess = std::max(excessOf(candidate).larger(), 1.0);
            return std::tuple(!keepsTheLoss(candidate), excess, candidate.verdict.drop.points,
                              candidate.verdict.divergence);
        };
        return std::ranges::min_element(candidates_, {}, rankOf) - candidates_.begin();
    }

    Candidate measured(Graph graph, std::string title = {}) const {
        const Comparison timing = baseline_.compare(graph, timingSeconds(2));
        Candidate candidate{
            .title = std::move(title), .graph = std::move(graph), .flops = timing.costs[1].flops};
        candidate.speedup = candidate.speedupInF32 = candidates_.empty() ? 1 : 1 / timing.time.ratio;
        candidate.latencyNs = baseline_.latencyNs() / candidate.speedup;
        candidate.bytes = neededWeightBytesOf(candidate.graph);
        return candidate;
    }

    /// The present model as it would be delivered.
    Graph delivered() const { return usesInt8_ ? toInt8(model_, settings_, calibration_, int8_) : model_; }

    /// Says what makes the present model, which has been timed, a candidate.
    Candidate described(Candidate candidate, std::string title) const {
        candidate.title = std::move(title);
        candidate.isOnOneThread = isOnOneThread_;
        std::ranges::transform(cuts_, std::back_inserter(candidate.changes), &Cut::describe);
        if (isOnOneThread_)
            candidate.changes.emplace_back(oneThreadChange);
        if (!usesInt8_)
            return candidate;
        candidate.isInt8 = true;
        candidate.speedupInF32 = cuts_.empty() ? 1 : 1 / baseline_.time(model_, timingSeconds(0.5)).ratio;
        candidate.changes.push_back(int8_.keptInF32.empty() ? "the layers are in int8"
                                                            : "the layers are in int8, apart from " +
                                                                  join(int8_.keptInF32, ", "));
        return candidate;
    }

    void offer(Candidate candidate) {
        const Stopwatch clock;
        candidate.verdict = judge_.judge(candidate.graph, samplesWithin(eachJudgingShare), tick());
        longestFinishSeconds_ = std::max(longestFinishSeconds_, clock.elapsedSeconds() + timingSeconds(2));
        observer_.found(candidates_.emplace_back(std::move(candidate)));
    }

    /// Int8 gets a part of the allowed loss, and is given up if it brings nothing that is asked for.
    void tryInt8() {
        constexpr std::size_t calibrationRuns = 128;
        calibration_ = calibrationRunsOf(parts_.fitting, original_, calibrationRuns);
        DataPart few = parts_.search;
        few.samples.resize(std::min<std::size_t>(few.samples.size(), samplesWithin(eachJudgingShare)));
        Judge judge(original_, settings_, few, job_.data);
        try {
            const PrecisionBudget budget{0.7 * job_.budget.maxDrop, 0.08 * limitSeconds()};
            for (const std::string& name :
                 choosePrecision(model_, settings_, calibration_, judge, budget, int8_, tick()).kept |
                     std::views::keys)
                int8_.keptInF32.push_back(name);
            offer(described(measured(delivered()), "int8"));
            usesInt8_ = candidates_.back().speedup > speedMargin || excessOf(candidates_[0]).size > 1;
        } catch (const Error& error) {
            observer_.notes({std::string("int8 is left out: ") + error.what()});
            usesInt8_ = false;
        }
    }

    std::set<CutKind> allowedCuts() const {
        std::set<CutKind> kinds;
        for (const auto& [means, kind] :
             {std::pair(Means::Prune, CutKind::Channels), std::pair(Means::Blocks, CutKind::Block),
              std::pair(Means::LowRank, CutKind::LowRank), std::pair(Means::Input, CutKind::Input)}) {
            if (allows(means))
                kinds.insert(kind);
        }
        return kinds;
    }

    void cutInRounds() {
        Candidate latest = usesInt8_ ? candidates_.back() : candidates_.front();
        for (int round = 1; excessOf(latest, speedMargin).larger() > 1 && secondsLeft() > 0; ++round) {
            const Excess excess = excessOf(latest, aimedMargin);
            const double spare = (job_.recovers ? cuttingShare : 0.8) * limitSeconds() - elapsedSeconds();
            const double rounds =
                spare > 0 ? std::ceil(std::log(excess.larger()) / std::log(largestFactorPerRound)) : 1;
            // A round is set aside, because the last one may fall short.
            const double seconds = std::max(spare / (rounds + 0.5), 0.15 * secondsLeft());
            try {
                latest = cutRound({std::pow(excess.time, 1 / rounds), std::pow(excess.size, 1 / rounds)},
                                  0.4 * seconds);
            } catch (const Error& error) {
                return observer_.notes({std::string("cutting stops: ") + error.what()});
            }
            latest = described(std::move(latest), std::format("round {}", round));
            if (job_.recovers && (rounds > 1 || !keepsTheLoss(candidates_.back())))
                latest = taught(std::move(latest), 0.25 * seconds);
            offer(latest);
        }
    }

    /// Teaches the present model. Only its weights change, so the candidate's timing still holds.
    Candidate taught(Candidate candidate, double seconds) {
        model_ = teacher_.teach(model_, seconds, tick());
        candidate.graph = delivered();
        return candidate;
    }

    /// The steps of a small model can become too short to share between threads, or to repay their
    /// quantisers. Returns the model as it would then be delivered.
    Graph chooseHowItRuns() {
        const bool mayLeaveInt8 =
            job_.budget.maxBytes == 0 || sizeMargin * static_cast<double>(weightBytesOf(model_)) <=
                                             static_cast<double>(job_.budget.maxBytes);
        const std::optional<Graph> int8 =
            usesInt8_ ? std::optional(toInt8(model_, settings_, calibration_, int8_)) : std::nullopt;
        Baseline reference(model_, settings_, typical_);
        double leastRatio = std::numeric_limits<double>::infinity();
        for (const bool isSingle : {false, true}) {
            if (isSingle && (settings_.threads == 1 || !job_.only.empty()))
                break;
            reference.setThreadsOfCopies(isSingle ? 1 : settings_.threads);
            for (const bool inInt8 : {false, true}) {
                if (inInt8 ? !int8 : int8 && !mayLeaveInt8)
                    continue;
                const double ratio =
                    reference.time(inInt8 ? int8.value_or(model_) : model_, timingSeconds(0.4)).ratio;
                if (ratio < leastRatio)
                    std::tie(leastRatio, isOnOneThread_, usesInt8_) = std::tuple(ratio, isSingle, inInt8);
            }
        }
        baseline_.setThreadsOfCopies(isOnOneThread_ ? 1 : settings_.threads);
        return usesInt8_ ? int8.value_or(model_) : model_;
    }

    /// Makes the present model so many times as fast and as small, and times it.
    Candidate cutRound(Excess aim, double surveySeconds) {
        RunSettings timed = settings_;
        timed.threads = isOnOneThread_ ? 1 : timed.threads;
        Cutter cutter(model_, builtinOperators());
        const Survey survey =
            surveyCuts(cutter, parts_, timed, {allowedCuts(), surveySeconds, job_.data}, tick());
        const auto bytes = static_cast<double>(weightBytesOf(model_));
        const CutOrder order(cutter, survey,
                             {std::log(std::max(aim.time, 1.0)) / survey.latencyNs,
                              std::log(std::max(aim.size, 1.0)) / bytes});
        const Baseline present(model_, timed, typical_);
        const std::vector<Cut> earlier = cuts_;
        const auto cutsFor = [&](Excess factors) {
            return order.fewestFor([&](const std::vector<Cut>& tried) {
                const Graph shaped = flatForInference(cutter.shapedBy(tried));
                return bytes / static_cast<double>(weightBytesOf(shaped)) >= factors.size &&
                       (factors.time <= 1 ||
                        1 / present.time(shaped, timingSeconds(0.3)).ratio >= factors.time);
            });
        };
        std::vector<Cut> cuts = cutsFor(aim);
        if (cuts.empty())
            fail("nothing more can go by the means that are allowed");
        // Only a few values matter now, so the refit can learn from many more samples than the survey did.
        cutter.measure(cuts, parts_.fittingRuns(model_), settings_, 0.4 * surveySeconds);
        Candidate candidate = adopt(cutter, earlier, cuts);

        // The cuts were chosen in f32 on the old threads, so the model may now be faster than it need be.
        const double slack = 1 / excessOf(candidate, aimedMargin).time;
        if (slack < mostOvershoot || aim.time <= 1 || secondsLeft() < 0)
            return candidate;
        const std::vector<Cut> fewer = cutsFor({aim.time / slack, aim.size});
        if (fewer.empty() || fewer == cuts)
            return candidate;
        Candidate milder = adopt(cutter, earlier, fewer);
        return excessOf(milder, speedMargin).larger() <= 1 ? milder : adopt(cutter, earlier, cuts);
    }

    /// Makes the cutter's graph with these cuts the present model, and times it.
    Candidate adopt(Cutter& cutter, std::vector<Cut> earlier, const std::vector<Cut>& cuts) {
        model_ = flatForInference(cutter.with(cuts));
        cuts_ = std::move(earlier);
        mergeCuts(cuts_, cuts);
        std::ranges::stable_sort(cuts_, {}, &Cut::node);
        std::erase_if(cuts_, [&](const Cut& made) {
            return made.kind != CutKind::Block && !model_.findNode(made.node);
        });
        std::erase_if(int8_.keptInF32, [&](const std::string& name) { return !model_.findNode(name); });
        return measured(chooseHowItRuns());
    }

    /// Recovery ends when the whole interval is within this part of the allowed loss.
    bool needsRecovery(double part) const {
        return candidates_.back().verdict.drop.high > part * job_.budget.maxDrop && secondsLeft() > 0;
    }

    /// A short spell often suffices, and is worth its time unless the loss is far within the budget.
    void recover() {
        const std::string cutTitle = candidates_.back().title;
        for (const auto& [part, share, title] :
             {std::tuple(0.5, 0.2, "recovered"),
              std::tuple(1.0, usesInt8_ ? 0.85 : 1.0, "recovered longer")}) {
            if (cuts_.empty() || !needsRecovery(part))
                break;
            Candidate recovered = taught(candidates_.back(), share * secondsLeft());
            recovered.title = std::format("{}, {}", cutTitle, title);
            offer(std::move(recovered));
        }
        if (usesInt8_ && needsRecovery(1)) {
            Candidate trained = candidates_.back();
            trained.title = cutTitle + ", trained in int8";
            trained.graph = teacher_.teach(trained.graph, secondsLeft(), tick());
            offer(std::move(trained));
        }
    }

    Stopwatch clock_;
    const ShrinkJob& job_;
    const ShrinkObserver& observer_;
    RunSettings settings_;
    Graph original_;
    DataParts parts_;
    Graph model_; ///< In f32, with all the cuts so far.
    std::vector<Cut> cuts_;
    NamedInputs typical_;
    Baseline baseline_;
    Judge judge_;
    Teacher teacher_;
    bool usesInt8_;
    bool isOnOneThread_ = false;
    QuantiseChoices int8_ = choicesForThisCpu();
    std::vector<NamedInputs> calibration_;
    std::vector<Candidate> candidates_;
    double longestFinishSeconds_ = 0;
};

} // namespace

ShrinkResult runJob(const ShrinkJob& job, const ShrinkObserver& observer) {
    if (job.budget.speedup <= 1 && job.budget.maxBytes == 0)
        fail("the budget asks for nothing; give a speed-up above 1, or a size");
    Graph graph = job.model.graph;
    applyShapes(graph, job.model.inputs);
    DataParts parts = splitData(job.data, graph, observer);
    if (const std::int64_t least = leastSamplesFor(job.budget.maxDrop);
        std::ssize(parts.heldOut.samples) < least)
        fail("showing a loss of at most {:g} points takes a test part of {} samples, half of which the "
             "search never sees, "
             "but the data's has {}; give more data, set more of it aside, or allow a larger loss",
             job.budget.maxDrop, formatCount(2 * least),
             formatCount(std::ssize(parts.heldOut.samples) + std::ssize(parts.search.samples)));
    return ShrinkSearch(job, observer, std::move(graph), std::move(parts)).run();
}

} // namespace ty
