// What the jobs found, in words and as JSON.

#include "engine/formats/json.h"
#include "engine/shrink/jobs.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace ty {
namespace {

std::string describeBudget(const Budget& budget) {
    return std::format(
        "{:g}× as fast{}, losing at most {:g} {}", budget.speedup,
        budget.maxBytes > 0 ? " within " + formatQuantity(static_cast<double>(budget.maxBytes), "B") : "",
        budget.maxDrop, budget.maxDrop == 1 ? "point" : "points");
}

Texts describeGains(const Candidate& original, const Candidate& best, double speedup) {
    Texts lines;
    if (best.changes.size() > (best.isInt8 ? 1U : 0U) + (best.isOnOneThread ? 1U : 0U))
        lines.push_back(
            std::format("The cuts alone give {:.2f}× here. They leave less work for any engine, though each "
                        "turns that into time in its own way.",
                        best.isInt8 ? best.speedupInF32 : speedup));
    if (best.isInt8)
        lines.push_back(std::format(
            "Int8 gives {:.2f}×{}. That figure holds only in Tensoryard on this CPU: the file is plain "
            "ONNX, but another engine needs int8 kernels of its own.",
            speedup / best.speedupInF32, lines.empty() ? "" : " more"));
    if (&original != &best)
        lines.push_back(std::format(
            "Arithmetic {} → {}, weights {} → {}.", formatQuantity(original.flops, "FLOP"),
            formatQuantity(best.flops, "FLOP"), formatQuantity(static_cast<double>(original.bytes), "B"),
            formatQuantity(static_cast<double>(best.bytes), "B")));
    return lines;
}

Json validTexts(const Texts& texts) {
    Json list = Json::array();
    for (const std::string& text : texts)
        list.push_back(validUtf8(text));
    return list;
}

Json candidateToJson(const Candidate& candidate) {
    return {{"title", candidate.title},
            {"changes", validTexts(candidate.changes)},
            {"int8", candidate.isInt8},
            {"latency_ms", candidate.latencyNs / 1e6},
            {"speedup", candidate.speedup},
            {"speedup_in_f32", candidate.speedupInF32},
            {"flops", candidate.flops},
            {"weight_bytes", candidate.bytes},
            {"one_thread", candidate.isOnOneThread},
            {"search", toJson(candidate.verdict)}};
}

} // namespace

bool ShrinkResult::meetsBudget() const {
    return (budget.speedup <= 1 || speedup() >= budget.speedup) && verdict.drop.points <= budget.maxDrop &&
           (budget.maxBytes == 0 || candidates.at(best).bytes <= budget.maxBytes);
}

Texts ShrinkResult::describe() const {
    const Candidate& chosen = candidates.at(best);
    Texts lines{
        std::format("The budget is {}: {}.", meetsBudget() ? "met" : "missed", describeBudget(budget)),
        std::format("The best is {}. It is {:.2f}× as fast ({:.2f} to {:.2f}): {} → {}, on {}.", chosen.title,
                    speedup(), 1 / timing.time.high, 1 / timing.time.low,
                    formatDuration(timing.costs[0].latencyNs), formatDuration(timing.costs[1].latencyNs),
                    timedOn),
        std::format("It {} that the search never saw.", verdict.describe())};
    if (meetsBudget() && verdict.drop.high > budget.maxDrop)
        lines.emplace_back("That 95% interval reaches past the budget; more samples would narrow it.");
    const Candidate& last = candidates.back();
    if (!meetsBudget() && last.speedup > chosen.speedup && &last != &chosen)
        lines.push_back(std::format("The search ended at {}, which is {:.2f}× as fast but {}.", last.title,
                                    last.speedup, last.verdict.describe()));
    std::ranges::copy(describeGains(candidates.front(), chosen, speedup()), std::back_inserter(lines));
    return lines;
}

Json toJson(const CutResult& result) {
    return {{"format", "tensoryard-cut"},
            {"version", 1},
            {"held_out", result.verdict ? toJson(*result.verdict) : Json()},
            {"timing", result.timing ? toJson(*result.timing) : Json()}};
}

Json toJson(const Survey& survey) {
    Json trials = Json::array();
    for (const CutTrial& trial : survey.trials)
        trials.push_back({{"kind", nameOf(trial.cut.kind)},
                          {"node", validUtf8(trial.cut.node)},
                          {"amount", trial.cut.amount},
                          {"saved_ms", trial.savedNs / 1e6},
                          {"saved_bytes", trial.savedBytes},
                          {"harm", trial.harm},
                          {"drop", trial.drop.points}});
    return {{"format", "tensoryard-survey"},
            {"version", 1},
            {"latency_ms", survey.latencyNs / 1e6},
            {"measure", nameOf(survey.measure)},
            {"samples", survey.samples},
            {"untried", survey.untried},
            {"cuts", trials}};
}

Json toJson(const ShrinkResult& result) {
    Json candidates = Json::array();
    std::ranges::transform(result.candidates, std::back_inserter(candidates), candidateToJson);
    return {{"format", "tensoryard-shrink"},
            {"version", 1},
            {"met", result.meetsBudget()},
            {"speedup", result.speedup()},
            {"held_out", toJson(result.verdict)},
            {"timing", toJson(result.timing)},
            {"timed_on", validUtf8(result.timedOn)},
            {"seconds", result.seconds},
            {"best", result.best},
            {"candidates", candidates}};
}

} // namespace ty
