#include "engine/study/comparison.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace ty {
namespace {

constexpr int comparisonVersion = 1;
constexpr Both<const char*> sideKeys{"baseline", "other"};

/// JSON has no infinity.
Json measureToJson(const std::optional<double>& value) {
    if (!value)
        return nullptr;
    return std::isinf(*value) ? Json("inf") : Json(*value);
}

void addCosts(Json& json, const Both<Cost>& costs, const std::optional<TimeRatio>& time) {
    for (const int side : {0, 1})
        json[sideKeys[side]] = {{"latency_ms", costs[side].latencyNs / 1e6},
                                {"flops", costs[side].flops},
                                {"bytes", costs[side].bytes}};
    json["time"] = time ? Json{{"ratio", time->ratio},
                               {"low", time->low},
                               {"high", time->high},
                               {"measurable", time->isMeasurable()}}
                        : Json();
}

Json valueToJson(const ValueComparison& value) {
    return {{"name", validUtf8(value.name)},
            {"node", validUtf8(value.node)},
            {"error", measureToJson(value.error)},
            {"cosine", measureToJson(value.cosine)},
            {"why_not", value.whyNot}};
}

void addProfile(const Json& profile, int side, Comparison& result, std::map<std::string, std::size_t>& rows) {
    if (!profile.is_object() || profile.value("format", "") != "tensoryard-profile")
        fail("it is not what profile --json writes");
    requireReadableVersion(profile, 1);
    const double runs = profile.at("runs");
    const Json& latency = profile.at("latency_ms");
    if (runs <= 0 || latency.at("p10").get<double>() <= 0)
        fail("it has no timed run");
    const bool hasBranches = !profile.value("switches", Json()).empty();
    Cost& total = result.costs[side];
    total = {latency.at(hasBranches ? "mean" : "median").get<double>() * 1e6, 0, profile.at("peak_bytes")};
    for (const Json& step : profile.at("steps")) {
        const double calls = step.at("calls").get<double>() / runs;
        for (const Json& name : step.at("nodes")) {
            const auto [row, isNew] = rows.try_emplace(name, result.nodes.size());
            if (isNew)
                result.nodes.push_back({name, side == 0 ? NodeChange::Removed : NodeChange::Added});
            else if (side == 1 && result.nodes[row->second].change == NodeChange::Removed)
                result.nodes[row->second].change = NodeChange::Same;
        }
        Cost& own = result.nodes[rows.at(step.at("nodes").at(0))].costs[side];
        const double flops = step.at("impl") == builtInImpl ? 0 : step.at("flops").get<double>() * calls;
        own.latencyNs += step.at("median_ms").get<double>() * 1e6 * calls;
        own.flops += flops;
        total.flops += flops;
    }
}

} // namespace

Comparison compareProfiles(const Both<Json>& profiles) {
    Comparison result{.method = "They were not timed together, so the range sets each one's 10th percentile "
                                "against the other's 90th.",
                      .notCompared = {"Saved profiles hold no values, so none was compared."}};
    std::map<std::string, std::size_t> rows;
    for (const int side : {0, 1})
        withErrorContext(side == 0 ? "the baseline" : "the other profile",
                         [&] { readingJson([&] { addProfile(profiles[side], side, result, rows); }); });
    readingJson([&] {
        const auto latencyMs = [&](int side, const char* key) {
            return profiles[side].at("latency_ms").at(key).get<double>();
        };
        const double ratio = result.costs[1].latencyNs / result.costs[0].latencyNs;
        result.time = {ratio, std::min(ratio, latencyMs(1, "p10") / latencyMs(0, "p90")),
                       std::max(ratio, latencyMs(1, "p90") / latencyMs(0, "p10"))};
        const auto placeOf = [&](int side) {
            const Json& machine = profiles[side].at("machine");
            return Json{machine.at("cpu"), machine.at("isa"), profiles[side].at("threads")};
        };
        if (placeOf(0) != placeOf(1))
            result.method += " Their machines or thread counts differ too.";
    });
    return result;
}

Json toJson(const Comparison& comparison) {
    Json json{{"format", "tensoryard-comparison"}, {"version", comparisonVersion}};
    addCosts(json, comparison.costs, comparison.time);
    json.update(
        {{"method", comparison.method},
         {"outputs", Json::array()},
         {"first_divergence", comparison.firstDivergence ? valueToJson(*comparison.firstDivergence) : Json()},
         {"compared_values", comparison.comparedValues},
         {"unmatched_values", comparison.unmatchedValues},
         {"not_compared", Json::array()},
         {"nodes", Json::array()}});
    for (const ValueComparison& output : comparison.outputs) {
        json["outputs"].push_back(valueToJson(output));
        addToJson(json["outputs"].back(), output.agreement);
    }
    std::ranges::transform(comparison.notCompared, std::back_inserter(json["not_compared"]), validUtf8);
    for (const NodeComparison& node : comparison.nodes) {
        Json row{{"name", validUtf8(node.name)},
                 {"change", nameOf(node.change)},
                 {"detail", validUtf8(node.detail)},
                 {"error", measureToJson(node.error)}};
        addCosts(row, node.costs, node.time);
        json["nodes"].push_back(std::move(row));
    }
    return json;
}

} // namespace ty
