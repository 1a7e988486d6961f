#include "engine/profile/report.h"

#include <nlohmann/json.hpp>

namespace ty {
namespace {

constexpr int profileVersion = 1;

double toMs(double durationNs) { return durationNs / 1e6; }

nlohmann::ordered_json latencyToJson(const Summary& summary) {
    return {{"median", toMs(summary.medianNs)},
            {"p10", toMs(summary.p10Ns)},
            {"p90", toMs(summary.p90Ns)},
            {"mean", toMs(summary.meanNs())},
            {"total", toMs(summary.totalNs)}};
}

nlohmann::ordered_json stepToJson(const StepProfile& step) {
    return {{"kind", step.info.kind},
            {"phase", step.info.isBackward() ? "backward" : "forward"},
            {"gradient_of", step.info.gradientOf},
            {"nodes", step.info.nodeNames},
            {"impl", step.info.impl},
            {"layouts", step.info.layouts},
            {"condition", step.info.condition},
            {"calls", step.time.count},
            {"median_ms", toMs(step.time.medianNs)},
            {"total_ms", toMs(step.time.totalNs)},
            {"share", step.share},
            {"flops", static_cast<std::int64_t>(step.info.flops)},
            {"bytes", step.info.bytes}};
}

} // namespace

std::string toJson(const ProfileReport& report) {
    nlohmann::ordered_json json{
        {"format", "tensoryard-profile"},
        {"version", profileVersion},
        {"machine",
         {{"cpu", report.conditions.machine.cpu},
          {"isa", report.conditions.machine.isa},
          {"onednn", report.conditions.machine.onednn}}},
        {"backend", report.conditions.backend},
        {"phase", report.conditions.phase},
        {"threads", report.conditions.threads},
        {"runs", report.profile.latency.count},
        {"compile_ms", toMs(static_cast<double>(report.conditions.compileNs))},
        {"warm_up",
         {{"runs", report.conditions.warmUpRuns},
          {"total_ms", toMs(static_cast<double>(report.conditions.warmUpNs))}}},
        {"peak_bytes", report.conditions.memory.total()},
        {"latency_ms", latencyToJson(report.profile.latency)},
        {"timed_latency_ms", latencyToJson(report.profile.timedLatency)},
        {"compiling_runs", report.profile.compilingRuns},
        {"steps", nlohmann::ordered_json::array()},
        {"switches", nlohmann::ordered_json::array()},
        {"loops", nlohmann::ordered_json::array()},
    };
    for (const StepProfile& step : report.profile.steps)
        json["steps"].push_back(stepToJson(step));
    for (const auto& [id, counts] : report.profile.branches)
        json["switches"].push_back(
            {{"node", report.names.at(id)}, {"false", counts[0]}, {"true", counts[1]}});
    for (const auto& [id, loop] : report.profile.loops)
        json["loops"].push_back(
            {{"node", report.names.at(id)}, {"starts", loop.starts}, {"turns", loop.turns}});
    return json.dump(2) + "\n";
}

} // namespace ty
