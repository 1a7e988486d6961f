#include "engine/train/judge.h"

#include "engine/core/text.h"
#include "engine/data/model_needs.h"
#include "engine/formats/json.h"
#include "engine/passes/autodiff/training.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>
#include <numeric>

namespace ty {
namespace {

constexpr double normalQuantile = 1.96; // Of a 95% interval.

/// Stands for answers that are not finite, so that such a model ranks last.
constexpr double vastDivergence = 1e6;

Graph inferring(Graph graph) {
    leaveTrainingMode(graph);
    return graph;
}

RunSettings inferring(RunSettings settings) {
    settings.phase = Phase::Inference;
    settings.precision = Precision::F32;
    return settings;
}

std::vector<Tensor> outputsOf(const Session& session) {
    std::vector<Tensor> outputs;
    outputs.reserve(session.outputs().size());
    for (std::size_t index = 0; index < session.outputs().size(); ++index)
        outputs.push_back(session.findOutput(index).value_or(Tensor::none()));
    return outputs;
}

double meanOf(std::span<const double> values) {
    return std::reduce(values.begin(), values.end()) /
           static_cast<double>(std::max<std::size_t>(values.size(), 1));
}

/// A plain normal interval is empty where no sample changed. So each measure adds a few made-up samples, as
/// Agresti and Coull do for a share, and Bonett and Price for a difference of paired shares.
Drop dropOf(std::vector<double> losses, Measure measure) {
    const double points = 100 * meanOf(losses);
    if (measure == Measure::Accuracy)
        losses.insert(losses.end(), {-1, 1});
    if (measure == Measure::Agreement)
        losses.insert(losses.end(), {0, 0, 1, 1});
    const double centre = meanOf(losses);
    double squares = 0;
    for (const double loss : losses)
        squares += (loss - centre) * (loss - centre);
    const double margin = normalQuantile * std::sqrt(squares) / static_cast<double>(losses.size());
    return {points, std::max(100 * (centre - margin), measure == Measure::Accuracy ? -100.0 : 0.0),
            100 * (centre + margin)};
}

/// The mean of each sample's part of `values`. A batch that was filled up has more parts than samples.
std::vector<double> meansBySample(const std::vector<double>& values, const SampleRun& run) {
    const std::size_t each = values.size() / run.batch;
    std::vector<double> means(run.samples.size());
    for (std::size_t slot = 0; slot < means.size(); ++slot)
        means[slot] = meanOf(each > 0 ? std::span(values).subspan(slot * each, each) : std::span(values));
    return means;
}

/// What one output has lost so far.
class OutputTally {
public:
    explicit OutputTally(AgreementCounter counter) : counter_(std::move(counter)) {}

    void add(const Tensor& before, const Tensor& after, const SampleRun& run) {
        if (before.type() != after.type()) {
            // As when another branch ran, or a detector found another number of boxes.
            append(flips_, std::vector(run.samples.size(), 1.0));
            divergences_.push_back(1);
            return;
        }
        if (before.type().isNone() || before.type().isTable() || !isNumber(before.element()))
            return append(flips_, std::vector(run.samples.size(), before == after ? 0.0 : 1.0));
        counter_.add(before, after, run);
        const auto was = counter_.scores().topClassesOf(before, run.batch);
        const auto is = counter_.scores().topClassesOf(after, run.batch);
        if (was && is) {
            std::vector<double> flips(was->size());
            std::ranges::transform(*was, *is, flips.begin(), std::not_equal_to());
            append(flips_, meansBySample(flips, run));
        }
        if (const std::optional<double> divergence = counter_.scores().divergence(before, after, run.batch))
            divergences_.push_back(*divergence);
        else if (isFloat(before.element()))
            addErrors(before, after, run);
    }

    void addAccuracies(const std::vector<double>& before, const std::vector<double>& after) {
        append(accuracies_[0], before);
        append(accuracies_[1], after);
    }

    Verdict verdict() const {
        const double variance = meanOf(squares_) - meanOf(sums_) * meanOf(sums_);
        std::vector<double> losses = errors_;
        for (double& loss : losses)
            loss = loss == 0 ? 0 : std::fmin(loss / std::max(variance, 0.0), vastDivergence);
        Verdict result{.measure = Measure::R2,
                       .scores = {1, 0},
                       .agreement = counter_.agreement(),
                       .divergence = std::fmin(meanOf(divergences_) + meanOf(losses), vastDivergence)};
        if (!accuracies_[0].empty()) {
            result.measure = Measure::Accuracy;
            result.scores[0] = meanOf(accuracies_[0]);
            losses.resize(accuracies_[0].size());
            std::ranges::transform(accuracies_[0], accuracies_[1], losses.begin(), std::minus());
        } else if (flips_.size() >= losses.size()) {
            result.measure = Measure::Agreement;
            losses = flips_;
        } else {
            append(losses, flips_);
        }
        result.samples = std::ssize(losses);
        result.scores[1] = result.scores[0] - meanOf(losses);
        result.drop = dropOf(std::move(losses), result.measure);
        return result;
    }

private:
    static void append(std::vector<double>& list, const std::vector<double>& more) {
        list.insert(list.end(), more.begin(), more.end());
    }

    void addErrors(const Tensor& before, const Tensor& after, const SampleRun& run) {
        const auto meansOf = [&](const auto& valueAt) {
            std::vector<double> values(before.size());
            std::ranges::transform(std::views::iota(std::int64_t{0}, before.size()), values.begin(), valueAt);
            return meansBySample(values, run);
        };
        append(errors_, meansOf([&](std::int64_t at) { return std::pow(after.at(at) - before.at(at), 2); }));
        append(sums_, meansOf([&](std::int64_t at) { return before.at(at); }));
        append(squares_, meansOf([&](std::int64_t at) { return std::pow(before.at(at), 2); }));
    }

    AgreementCounter counter_;
    std::vector<double> divergences_; ///< One for each run. The other lists have one for each sample.
    std::vector<double> flips_;
    std::vector<double> errors_;
    std::vector<double> sums_;
    std::vector<double> squares_;
    std::array<std::vector<double>, 2> accuracies_;
};

} // namespace

std::string_view nameOf(Measure measure) {
    constexpr std::array<std::string_view, 3> names{"accuracy", "agreement", "r2"};
    return names.at(static_cast<std::size_t>(measure));
}

std::string Verdict::describe() const {
    const double sign = drop.points < 0 ? -1 : 1;
    const auto [low, high] = std::minmax({sign * drop.low, sign * drop.high});
    return std::format("{} {:.2f} points of {} ({:.2f} to {:.2f}), on {}", sign < 0 ? "gains" : "loses",
                       sign * drop.points, measure == Measure::R2 ? "R²" : nameOf(measure), low, high,
                       formatCount(samples, "sample"));
}

Json toJson(const Verdict& verdict) {
    Json json{{"measure", nameOf(verdict.measure)},
              {"output", validUtf8(verdict.output)},
              {"scores", verdict.scores},
              {"drop", verdict.drop.points},
              {"drop_interval", {verdict.drop.low, verdict.drop.high}},
              {"divergence", verdict.divergence}};
    addToJson(json, verdict.agreement);
    json["samples"] = verdict.samples;
    return json;
}

std::int64_t leastSamplesFor(double points) {
    // With no flips, dropOf() ends at this many samples' worth.
    const double worth = 2 + normalQuantile * std::numbers::sqrt2;
    return std::llround(std::ceil(100 * worth / points));
}

Judge::Judge(const Graph& original, RunSettings settings, DataPart part, const DataSource& source)
    : original_(inferring(original)),
      settings_(inferring(settings)),
      samples_(std::ssize(part.samples)),
      runner_(original_, {settings_}) {
    for (const Node* output : original_.nodesOf(own::output))
        counters_.emplace_back(original_, output->id);
    if (counters_.empty())
        fail("the model has no output");
    if (part.labels && !part.samples.empty()) {
        Task task(original_, source.choices.loss, source.classAxis);
        if (BatchMaker batches = task.batchesOf(part); task.classifies())
            labels_.emplace(Labels{std::move(task), std::move(batches)});
    }
    runs_ = runsOf(std::move(part), dataInputsOf(original_));
}

const std::vector<Tensor>* Judge::answersTo(std::size_t index, const SampleRun& run) {
    if (index < answers_.size())
        return &answers_[index];
    if (answerBytes_ > mostAnswerBytes)
        return nullptr;
    for (const Tensor& output : answers_.emplace_back(outputsOf(runner_.run(run.inputs))))
        answerBytes_ += std::ssize(output.bytes());
    return &answers_.back();
}

std::vector<double> Judge::accuraciesOf(const Tensor& scores, const SampleRun& run) const {
    if (!labels_)
        return {};
    std::vector<std::int64_t> samples(run.batch);
    for (std::size_t slot = 0; slot < samples.size(); ++slot)
        samples[slot] = run.samples[slot % run.samples.size()].index;
    std::vector<double> hits;
    if (!scores.type().isNone())
        labels_->task.judge(
            scores, true, labels_->batches.labelsOf(samples),
            [&](std::int64_t truth, std::int64_t predicted) { hits.push_back(truth == predicted); });
    return meansBySample(hits, run);
}

Verdict Judge::judge(const Graph& changed, std::int64_t mostSamples, const Progress& progress) {
    SampleRunner runner(inferring(changed), {settings_});
    std::vector<OutputTally> tallies(counters_.begin(), counters_.end());
    std::int64_t seen = 0;
    for (std::size_t index = 0; index < runs_.size() && seen < mostSamples; ++index) {
        const SampleRun run = runs_.at(index);
        const std::vector<Tensor>* before = answersTo(index, run);
        if (!before)
            break;
        const std::vector<Tensor> after = outputsOf(runner.run(run.inputs));
        if (after.size() != before->size())
            fail("the changed model has {}, but the original has {}",
                 formatCount(std::ssize(after), "output"), before->size());
        for (std::size_t output = 0; output < tallies.size(); ++output)
            tallies[output].add((*before)[output], after[output], run);
        tallies[0].addAccuracies(accuraciesOf(before->front(), run), accuraciesOf(after.front(), run));
        seen += std::ssize(run.samples);
        if (progress)
            progress(static_cast<double>(seen) / static_cast<double>(std::min(mostSamples, samples_)));
    }
    std::vector<Verdict> verdicts;
    double divergence = 0;
    for (const Node* output : original_.nodesOf(own::output)) {
        Verdict& verdict = verdicts.emplace_back(tallies[verdicts.size()].verdict());
        verdict.output = interfaceName(*output);
        divergence += verdict.divergence;
    }
    Verdict worst =
        std::ranges::max(verdicts, {}, [](const Verdict& verdict) { return verdict.drop.points; });
    worst.divergence = divergence;
    return worst;
}

} // namespace ty
