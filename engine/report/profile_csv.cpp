#include "engine/report/profile_csv.h"

#include "engine/core/text.h"

#include <algorithm>
#include <format>

namespace ty {
namespace {

std::string numberCell(double value, bool isKnown = true) {
    return isKnown ? std::format("{:.6g}", value) : "";
}

std::string csvRowOf(const StepProfile& step, const std::optional<Ceilings>& ceilings) {
    const auto& [info, time, share] = step;
    const bool hasRun = time.count > 0;
    const std::optional<RooflinePoint> point = ceilings ? rooflinePointOf(*ceilings, step) : std::nullopt;
    return join(Texts{textCell(info.title()), textCell(info.kind), std::string(info.phaseName()),
                      textCell(join(info.nodeNames, " + ")), textCell(info.impl), textCell(info.element),
                      textCell(info.layouts), textCell(info.condition), std::to_string(time.count),
                      numberCell(time.medianNs / 1e6, hasRun), numberCell(time.p90Ns / 1e6, hasRun),
                      numberCell(time.totalNs / 1e6), numberCell(share), std::format("{:.0f}", info.flops),
                      std::to_string(info.bytes), numberCell(info.flops / time.medianNs, time.medianNs > 0),
                      std::string(point ? nameOf(point->bound) : ""),
                      point ? numberCell(point->efficiency) : ""},
                ",");
}

} // namespace

std::string spreadsheetText(std::string_view text) {
    std::string shown(text);
    std::ranges::replace_if(
        shown, [](unsigned char letter) { return letter < ' ' || letter == '\x7f'; }, ' ');
    // A spreadsheet may skip blanks first, and one that splits at semicolons starts a cell after each.
    for (std::size_t start = 0; start < shown.size();
         start = std::min(shown.find(';', start), shown.size()) + 1) {
        const std::size_t first = shown.find_first_not_of(" \"", start);
        if (first != std::string::npos &&
            std::string_view("=+-@").find(shown[first]) != std::string_view::npos)
            shown.insert(start, "'");
    }
    return shown;
}

std::string textCell(std::string_view text) {
    std::string cell = "\"";
    for (const char letter : spreadsheetText(text))
        cell.append(letter == '"' ? 2 : 1, letter);
    return cell + '"';
}

std::string toCsv(const ProfileReport& report) {
    std::string csv =
        "step,kind,phase,nodes,impl,element_type,layouts,condition,calls,median_ms,p90_ms,total_ms,"
        "share,flops,bytes,gflops_per_s,bound,efficiency\r\n";
    for (const StepProfile& step : report.profile.steps)
        csv += csvRowOf(step, report.ceilings) + "\r\n";
    return csv;
}

} // namespace ty
