#include "engine/report/profile_csv.h"
#include "engine/study/sweep.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace ty {
namespace {

constexpr int sweepVersion = 1;
constexpr std::array<std::string_view, 7> sweepKindNames{"isa", "threads",   "batch",   "dim",
                                                         "set", "precision", "contexts"};

} // namespace

std::string formatRate(double rate) {
    return rate >= 100 ? formatCount(std::llround(rate)) : std::format("{:.3g}", rate);
}

Json toJson(const Sweep& sweep) {
    Json json{{"format", "tensoryard-sweep"},
              {"version", sweepVersion},
              {"axes", Json::array()},
              {"points", Json::array()}};
    for (const SweepAxis& axis : sweep.axes)
        json["axes"].push_back({{"kind", sweepKindNames.at(static_cast<std::size_t>(axis.kind))},
                                {"name", validUtf8(axis.name)},
                                {"values", axis.values}});
    for (const SweepPoint& point : sweep.points) {
        Json row{{"values", point.values}, {"error", validUtf8(point.error)}};
        if (!point.latenciesNs.empty()) {
            row.update({{"latency_ms", point.latencyNs() / 1e6},
                        {"p99_ms", point.p99Ns() / 1e6},
                        {"samples_per_s", point.samplesPerSecond()},
                        {"batch", point.batch},
                        {"peak_bytes", point.bytes},
                        {"accuracy", point.accuracy ? Json(*point.accuracy) : Json()},
                        {"exit_rate", point.exitRate ? Json(*point.exitRate) : Json()},
                        {"fresh_weights", point.hasFreshWeights},
                        {"emulated", point.isEmulated}});
            for (const double latencyNs : point.latenciesNs)
                row["passes_ms"].push_back(latencyNs / 1e6);
        }
        json["points"].push_back(std::move(row));
    }
    return json;
}

std::string toCsv(const Sweep& sweep) {
    std::string csv;
    for (const SweepAxis& axis : sweep.axes)
        csv += textCell(axis.name) + ",";
    csv += "latency_ms,fastest_pass_ms,slowest_pass_ms,samples_per_s,peak_bytes,accuracy,note,p99_ms,exit_"
           "rate\r\n";
    for (const SweepPoint& point : sweep.points) {
        for (const std::string& value : point.values)
            csv += (parseNumber<double>(value) ? value : textCell(value)) + ",";
        if (point.latenciesNs.empty()) {
            csv += ",,,,,," + textCell(point.error) + ",,\r\n";
            continue;
        }
        const auto cellOf = [](const std::optional<double>& figure) {
            return figure ? std::format("{:.6g}", *figure) : "";
        };
        const auto [fastestNs, slowestNs] = std::ranges::minmax(point.latenciesNs);
        csv +=
            std::format("{:.6g},{:.6g},{:.6g},{:.6g},{},{},{},{:.6g},{}\r\n", point.latencyNs() / 1e6,
                        fastestNs / 1e6, slowestNs / 1e6, point.samplesPerSecond(), point.bytes,
                        cellOf(point.accuracy), point.remark(), point.p99Ns() / 1e6, cellOf(point.exitRate));
    }
    return csv;
}

} // namespace ty
