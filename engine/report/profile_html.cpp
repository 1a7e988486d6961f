#include "engine/report/profile_html.h"

#include "engine/core/text.h"
#include "engine/io/document/graph_json.h"
#include "engine/report/html_parts.h"

#include <algorithm>
#include <format>
#include <numeric>

namespace ty {
namespace html {

std::string escaped(std::string_view text) {
    std::string safe;
    for (const char letter : validUtf8(std::string(text))) {
        if (std::string_view("&<>\"'").find(letter) != std::string_view::npos)
            safe += std::format("&#{};", int{letter});
        else
            safe += static_cast<unsigned char>(letter) < ' ' && letter != '\n' ? ' ' : letter;
    }
    return safe;
}

std::string nodesAttribute(const std::vector<NodeId>& ids) {
    return std::format(R"(data-nodes="{}")", join(ids, " ", [](NodeId id) {
                           return std::to_string(static_cast<std::uint32_t>(id));
                       }));
}

namespace {

std::string headlineOf(const ProfileReport& report) {
    const Profile& profile = report.profile;
    const RunConditions& conditions = report.conditions;
    std::vector<std::pair<std::string, std::string>> figures{
        {formatDuration(profile.latency.medianNs), "median run"},
        {formatDuration(profile.latency.p90Ns), "90th percentile"},
        {formatQuantity(profile.flopsPerSecond(), "FLOP/s"), "over all steps"},
        {formatQuantity(static_cast<double>(conditions.memory.total()), "B"), "memory"},
        {formatDuration(static_cast<double>(conditions.compileNs)), "to compile"},
        {formatDuration(static_cast<double>(conditions.warmUpNs)),
         "to warm up, in " + formatCount(conditions.warmUpRuns, "run")}};
    if (profile.paddingShare() > 0)
        figures.insert(figures.begin() + 2,
                       {std::format("{:.0f}%", 100 * profile.paddingShare()), "padding"});
    if (profile.sizes.size() > 1)
        figures.insert(figures.begin() + 2,
                       {formatDuration(profile.latency.p99Ns),
                        "99th percentile, over " + formatCount(std::ssize(profile.sizes), "size")});
    if (profile.hasBranches())
        figures.insert(figures.begin(), {formatDuration(profile.latency.meanNs()), "mean of all paths"});
    return join(figures, "", [](const auto& figure) {
        return std::format("<div><b>{}</b>{}</div>", figure.first, figure.second);
    });
}

std::string remarksOf(const Profile& profile) {
    std::string remarks = join(profile.routes, "", [&](const RouteProfile& route) {
        return std::format("<p>Path {}: median {}, in {:.0f}% of the runs</p>", escaped(route.title),
                           formatDuration(route.latency.medianNs),
                           100.0 * static_cast<double>(route.latency.count) /
                               static_cast<double>(profile.latency.count));
    });
    if (const std::string caveat = profile.caveat(); !caveat.empty())
        remarks += std::format(R"(<p class="slow">{}</p>)", caveat);
    return remarks;
}

std::string numberCellOf(double key, const std::string& text) {
    return std::format(R"(<td class="number" data-key="{}">{}</td>)", key, text);
}

std::string rowOf(const StepProfile& step, std::size_t order, const std::optional<Ceilings>& ceilings) {
    const auto& [info, time, share] = step;
    const auto duration = [&](double durationNs) {
        return numberCellOf(durationNs, step.time.count > 0 ? formatDuration(durationNs) : "–");
    };
    const auto bytes = static_cast<double>(info.bytes);
    const double rate = time.medianNs > 0 ? info.flops / time.medianNs : 0;
    const bool isSlowKind = info.isReorder() || info.isPortable() || info.isReference();
    const std::optional<RooflinePoint> point = ceilings ? rooflinePointOf(*ceilings, step) : std::nullopt;
    return std::format("<tr {}>", nodesAttribute(info.nodes)) +
           numberCellOf(static_cast<double>(order), std::to_string(order + 1)) +
           std::format(R"(<td class="name" title="{}">{}</td>)", escaped(info.title()),
                       escaped(info.shortTitle())) +
           duration(time.medianNs) + duration(time.p90Ns) +
           numberCellOf(share,
                        std::format(R"(<i style="width:{:.0f}px"></i>{:.1f}%)", 100 * share, 100 * share)) +
           numberCellOf(rate, rate > 0 ? std::format("{:.1f}", rate) : "") +
           numberCellOf(point ? point->efficiency : 0,
                        point ? std::format("{} {:.0f}%", nameOf(point->bound), 100 * point->efficiency)
                              : "") +
           std::format(R"(<td>{}</td><td class="kernel{}">{}</td><td>{}</td><td>{}</td>)", escaped(info.kind),
                       isSlowKind ? " slow" : "", escaped(info.impl), escaped(info.element),
                       escaped(info.layouts)) +
           numberCellOf(static_cast<double>(time.count), formatCount(time.count)) +
           numberCellOf(info.flops, info.flops > 0 ? formatQuantity(info.flops, "FLOP") : "") +
           numberCellOf(bytes, formatQuantity(bytes, "B")) + "</tr>\n";
}

std::string tableOf(const ProfileReport& report) {
    std::string table = "<table><thead><tr>";
    for (const char* heading : {"#", "Step", "Median", "p90", "Share", "GFLOP/s", "Bound by", "Kind",
                                "Kernel", "Type", "Layouts", "Calls", "Work", "Bytes"})
        table += std::format("<th><button>{}</button></th>", heading);
    table += "</tr></thead><tbody>\n";
    const std::vector<StepProfile>& steps = report.profile.steps;
    std::vector<std::size_t> slowestFirst(steps.size());
    std::iota(slowestFirst.begin(), slowestFirst.end(), 0);
    std::ranges::stable_sort(slowestFirst, std::greater(),
                             [&](std::size_t order) { return steps[order].share; });
    for (const std::size_t order : slowestFirst)
        table += rowOf(steps[order], order, report.ceilings);
    return table + "</tbody></table>";
}

} // namespace
} // namespace html

std::string toHtml(const ProfileReport& report, const Drawing& drawing, std::string_view title) {
    const Profile& profile = report.profile;
    const RunConditions& conditions = report.conditions;
    const std::string setting =
        std::format("{} · {} · {} · {}; {}", conditions.describeMachine(), conditions.backend,
                    conditions.phase, formatCount(profile.latency.count, "run"), profile.describeTimerCost());
    return std::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0} – Tensoryard profile</title>
<style>{1}</style></head><body>
<header><h1>{0}</h1><p>{2}</p><div class="figures">{3}</div>{4}</header>
<section id="graph"><h2>Graph <small>the warmer, the more of the time</small></h2><div class="scroll">{5}</div></section>
<section id="steps"><h2>Steps <input type="search" placeholder="Filter" aria-label="Filter the steps"></h2><div class="scroll">{6}</div></section>
<section id="roofline"><h2>Roofline <small>a dot's area is its share of the time</small></h2>{7}</section>
<script>{8}</script></body></html>
)",
                       html::escaped(title), html::styleSheet(), html::escaped(setting),
                       html::headlineOf(report), html::remarksOf(profile), html::graphsOf(report, drawing),
                       html::tableOf(report),
                       report.ceilings ? html::rooflineOf(profile, *report.ceilings)
                                       : "<p>The machine's ceilings were not measured.</p>",
                       html::script());
}

std::string toHtmlFragment(const ProfileReport& report, const Drawing& drawing) {
    return std::format(R"(<div class="tensoryard"><style>{}</style><div class="figures">{}</div>{}
<div class="views"><div class="scroll">{}</div><div class="scroll">{}</div></div></div>)",
                       html::fragmentStyleSheet(), html::headlineOf(report), html::remarksOf(report.profile),
                       html::graphsOf(report, drawing), html::tableOf(report));
}

} // namespace ty
