#include "engine/report/profile_json.h"

#include "engine/core/text.h"
#include "engine/formats/json.h"
#include "engine/profile/role_totals.h"

#include <format>
#include <nlohmann/json.hpp>

namespace ty {
namespace {

constexpr int profileVersion = 1;

double toMs(double durationNs) { return durationNs / 1e6; }

Json latencyToJson(const Summary& summary) {
    return {
        {"median", toMs(summary.medianNs)}, {"p10", toMs(summary.p10Ns)},
        {"p90", toMs(summary.p90Ns)},       {"p99", summary.p99Ns > 0 ? Json(toMs(summary.p99Ns)) : Json()},
        {"mean", toMs(summary.meanNs())},   {"total", toMs(summary.totalNs)}};
}

Json stepToJson(const StepProfile& step, const std::optional<Ceilings>& ceilings) {
    Json json{{"kind", step.info.kind},
              {"phase", std::string(step.info.phaseName())},
              {"gradient_of", step.info.gradientOf},
              {"nodes", step.info.nodeNames},
              {"impl", step.info.impl},
              {"element_type", step.info.element},
              {"layouts", step.info.layouts},
              {"condition", step.info.condition},
              {"calls", step.time.count},
              {"median_ms", toMs(step.time.medianNs)},
              {"p90_ms", toMs(step.time.p90Ns)},
              {"total_ms", toMs(step.time.totalNs)},
              {"share", step.share},
              {"flops", static_cast<std::int64_t>(step.info.flops)},
              {"bytes", step.info.bytes}};
    if (const std::optional<RooflinePoint> point = ceilings ? rooflinePointOf(*ceilings, step) : std::nullopt)
        json.update({{"bound", nameOf(point->bound)}, {"efficiency", point->efficiency}});
    return json;
}

Json firstPassToJson(const FirstPass& pass) {
    const auto medianAndTail = [](const Summary& summary) {
        return Json{{"median", toMs(summary.medianNs)}, {"p99", toMs(summary.p99Ns)}};
    };
    return {{"runs", pass.latency.count},
            {"total_ms", toMs(pass.latency.totalNs)},
            {"latency_ms", medianAndTail(pass.latency)},
            {"bindings", pass.bindings},
            {"bind_ms", medianAndTail(pass.bindingTime)}};
}

Json ceilingsToJson(const Ceilings& ceilings) {
    Json json{{"flops_per_s", ceilings.flopsPerSecond}};
    for (const auto& [level, bytesPerSecond] : ceilings.bandwidths)
        json["bandwidths"].push_back({{"level", level}, {"bytes_per_s", bytesPerSecond}});
    return json;
}

} // namespace

std::string toJson(const ProfileReport& report) {
    const PlanMemory& memory = report.conditions.memory;
    Json json{
        {"format", "tensoryard-profile"},
        {"version", profileVersion},
        {"machine",
         {{"cpu", report.conditions.machine.cpu},
          {"isa", report.conditions.machine.isa},
          {"onednn", report.conditions.machine.onednn}}},
        {"backend", report.conditions.backend},
        {"without", report.conditions.without},
        {"precision", report.conditions.precision},
        {"precision_is_emulated", report.conditions.isPrecisionEmulated},
        {"phase", report.conditions.phase},
        {"threads", report.conditions.threads},
        {"runs", report.profile.latency.count},
        {"compile_ms", toMs(static_cast<double>(report.conditions.compileNs))},
        {"warm_up",
         {{"runs", report.conditions.warmUpRuns},
          {"total_ms", toMs(static_cast<double>(report.conditions.warmUpNs))}}},
        {"peak_bytes", memory.total()},
        {"memory",
         {{"weight_bytes", memory.weightBytes},
          {"arena_bytes", memory.arenaBytes},
          {"scratchpad_bytes", memory.scratchpadBytes}}},
        {"latency_ms", latencyToJson(report.profile.latency)},
        {"timed_latency_ms", latencyToJson(report.profile.timedLatency)},
        {"compiling_runs", report.profile.compilingRuns},
        {"padding_share", report.profile.paddingShare()},
        {"steps", Json::array()},
        {"roles", Json::array()},
        {"switches", Json::array()},
        {"loops", Json::array()},
        {"paths", Json::array()},
        {"sizes", Json::array()},
    };
    for (const StepProfile& step : report.profile.steps)
        json["steps"].push_back(stepToJson(step, report.ceilings));
    for (const auto& [role, steps, totals] : totalsByRole(report.profile, report.roles)) {
        json["roles"].push_back({{"role", nameOf(role)},
                                 {"steps", steps.size()},
                                 {"sum_of_medians_ms", toMs(totals.sumOfMediansNs)},
                                 {"share", totals.share},
                                 {"flops", static_cast<std::int64_t>(totals.flops)}});
        for (const std::size_t step : steps)
            json["steps"][step]["role"] = nameOf(role);
    }
    for (const auto& [id, counts] : report.profile.branches)
        json["switches"].push_back({{"node", report.names.at(id)},
                                    {"false", counts.of(0)},
                                    {"true", counts.of(1)},
                                    {"ports", counts.rows}});
    for (const auto& [id, loop] : report.profile.loops)
        json["loops"].push_back(
            {{"node", report.names.at(id)}, {"starts", loop.starts}, {"turns", loop.iterations}});
    for (const RouteProfile& route : report.profile.routes)
        json["paths"].push_back({{"path", route.title},
                                 {"runs", route.latency.count},
                                 {"latency_ms", latencyToJson(route.latency)}});
    for (const SizeProfile& size : report.profile.sizes)
        json["sizes"].push_back({{"shapes", size.shapes},
                                 {"runs", size.latency.count},
                                 {"latency_ms", latencyToJson(size.latency)},
                                 {"padding_share", size.padding.share()}});
    if (report.profile.firstPass)
        json["first_pass"] = firstPassToJson(*report.profile.firstPass);
    if (const std::optional<Throughput>& throughput = report.profile.throughput)
        json["throughput"] = {{"contexts", throughput->contexts},
                              {"runs", throughput->latency.count},
                              {"runs_per_s", throughput->runsPerSecond},
                              {"latency_ms", latencyToJson(throughput->latency)},
                              {"peak_bytes", throughput->bytes}};
    if (report.ceilings)
        json["ceilings"] = ceilingsToJson(*report.ceilings);
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace ty
