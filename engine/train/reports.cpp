#include "engine/train/reports.h"

#include "engine/train/preparation.h"

#include <nlohmann/json.hpp>

namespace ty {

Json trainingReport(const Trainer& trainer, std::int64_t firstStep) {
    Json report{{"format", "tensoryard-training"},
                {"version", 1},
                {"steps", trainer.stepsDone()},
                {"epochs", Json::array()},
                {"losses", trainer.history().losses},
                {"weights_without_gradient", trainer.stepsDone() > firstStep
                                                 ? trainer.weightsWithoutGradient()
                                                 : std::set<std::string>()}};
    for (const Epoch& epoch : trainer.history().epochs)
        report["epochs"].push_back(epochToJson(epoch));
    return report;
}

Json evaluationReport(const Evaluation& result, const Graph& graph) {
    Json report{{"format", "tensoryard-evaluation"},
                {"version", 1},
                {"samples", result.samples},
                {"batch", result.batch},
                {"mean_latency_ms", result.meanLatencyNs / 1e6},
                {"branches", Json::array()},
                {"classes_by_branch", Json::array()},
                {"confusion", Json::array()}};
    report[result.accuracy ? "accuracy" : "loss"] = result.accuracy.value_or(result.loss.value_or(0));
    if (result.rmse)
        report.update({{"rmse", *result.rmse}, {"r2", result.r2 ? Json(*result.r2) : Json()}});
    for (const auto& [sample, actual, predicted] : result.predictions)
        report["predictions"].push_back({{"sample", sample}, {"actual", actual}, {"predicted", predicted}});
    for (const auto& [id, counts] : result.branches)
        report["branches"].push_back({{"node", graph.node(id).name},
                                      {"false", counts.of(0)},
                                      {"true", counts.of(1)},
                                      {"ports", counts.rows}});
    for (const BranchClasses& branch : result.classesByBranch) {
        for (const auto& [label, cell] : branch.classes)
            report["classes_by_branch"].push_back({{"node", graph.node(branch.node).name},
                                                   {"port", branch.port},
                                                   {"label", label},
                                                   {"count", cell.count},
                                                   {"right", cell.right},
                                                   {"first_samples", cell.firstSamples}});
    }
    for (const auto& [classes, cell] : result.confusion)
        report["confusion"].push_back({{"label", classes.first},
                                       {"guess", classes.second},
                                       {"count", cell.count},
                                       {"first_samples", cell.firstSamples}});
    return report;
}

std::string describeUntrainedWeights(const Trainer& trainer, const Graph& graph) {
    const std::set<std::string>& names = trainer.weightsWithoutGradient();
    return names.empty() ? "" : "no gradient has reached " + listWeights(graph, {names.begin(), names.end()});
}

} // namespace ty
