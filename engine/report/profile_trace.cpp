#include "engine/report/profile_trace.h"

#include "engine/io/document/graph_json.h"

#include <nlohmann/json.hpp>

namespace ty {
namespace {

Json traceSlice(std::string_view name, std::string_view category, int track, std::int64_t startNs,
                std::int64_t durationNs, Json arguments) {
    return {{"name", name},
            {"cat", category},
            {"ph", "X"},
            {"pid", 1},
            {"tid", track},
            {"ts", static_cast<double>(startNs) / 1e3},
            {"dur", static_cast<double>(durationNs) / 1e3},
            {"args", std::move(arguments)}};
}

Json traceLabel(std::string_view what, int track, std::string_view name) {
    return {{"name", what}, {"ph", "M"}, {"pid", 1}, {"tid", track}, {"args", {{"name", name}}}};
}

void addTrack(Json& events, int track, std::string_view name, const TimedRun& run, const Profile& profile) {
    events.push_back(traceLabel("thread_name", track, name));
    events.push_back(traceSlice("run", "run", track, 0, run.latencyNs, {{"sample", run.sample}}));
    std::int64_t startNs = 0;
    for (const StepTime& time : run.trace.steps) {
        const StepProfile& step = profile.steps.at(time.step);
        const StepInfo& info = step.info;
        events.push_back(traceSlice(info.title(), info.kind, track, startNs, time.durationNs,
                                    {{"nodes", info.nodeNames},
                                     {"phase", std::string(info.phaseName())},
                                     {"impl", info.impl},
                                     {"element_type", info.element},
                                     {"layouts", info.layouts},
                                     {"calls", time.calls},
                                     {"median_ms", step.time.medianNs / 1e6},
                                     {"flops", static_cast<std::int64_t>(info.flops)},
                                     {"bytes", info.bytes}}));
        startNs += time.durationNs;
    }
}

} // namespace

std::string toChromeTrace(const ProfileReport& report) {
    const Profile& profile = report.profile;
    Json events = Json::array({traceLabel("process_name", 0, "Tensoryard")});
    if (profile.latestRun)
        addTrack(events, 1, "latest run", *profile.latestRun, profile);
    if (profile.slowestRun)
        addTrack(events, 2, "slowest run", *profile.slowestRun, profile);
    const Json trace{
        {"displayTimeUnit", "ns"},
        {"otherData",
         {{"format", "tensoryard-trace"}, {"version", 1}, {"machine", report.conditions.describeMachine()}}},
        {"traceEvents", std::move(events)}};
    return trace.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace ty
