#include "engine/train/agreement.h"

#include "engine/core/text.h"
#include "engine/data/model_needs.h"
#include "engine/formats/json.h"
#include "engine/passes/specialise.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace ty {
namespace {

Graph withModulesInlined(Graph graph) {
    inlineModules(graph);
    return graph;
}

} // namespace

std::optional<double> Agreement::share() const {
    return answers > 0 ? std::optional(static_cast<double>(same) / static_cast<double>(answers))
                       : std::nullopt;
}

Texts Agreement::describe(const std::string& output) const {
    constexpr std::size_t mostFlipsShown = 5;
    if (answers == 0)
        return {};
    // Rounded down, so that one flip among many thousands does not read as 100%.
    Texts lines{
        std::format("{} keeps its top class in {:.2f}% of {}{}{}", output,
                    std::floor(1e4 * static_cast<double>(same) / static_cast<double>(answers)) / 100,
                    answers == samples ? "" : "the places of ", formatCount(samples, "sample"),
                    flippedSamples == 0 ? "." : std::format("; {} flipped:", formatCount(flippedSamples)))};
    for (const Flip& flip : flips | std::views::take(mostFlipsShown))
        lines.push_back(std::format("  {}: {} → {}", flip.sample, flip.before, flip.after));
    if (const std::int64_t more = flippedSamples - std::ssize(lines) + 1; more > 0)
        lines.push_back(std::format("  and {} more", formatCount(more)));
    return lines;
}

void addToJson(Json& output, const Agreement& agreement) {
    const std::optional<double> share = agreement.share();
    output.update({{"agreement", share ? Json(*share) : Json()},
                   {"samples", agreement.samples},
                   {"answers", agreement.answers},
                   {"flipped_samples", agreement.flippedSamples},
                   {"flipped", Json::array()}});
    for (const auto& [sample, before, after, index] : agreement.flips)
        output["flipped"].push_back(
            {{"sample", validUtf8(sample)}, {"from", validUtf8(before)}, {"to", validUtf8(after)}});
}

AgreementCounter::AgreementCounter(const Graph& graph, NodeId output)
    : graph_(withModulesInlined(graph)), output_(output), scores_(graph_, output) {}

void AgreementCounter::add(const Tensor& before, const Tensor& after, const SampleRun& run) {
    const auto was =
        before.extents() == after.extents() ? scores_.topClassesOf(before, run.batch) : std::nullopt;
    const auto is = was ? scores_.topClassesOf(after, run.batch) : std::nullopt;
    if (!was || !is || was->size() != is->size())
        return;
    agreement_.samples += std::ssize(run.samples);
    std::optional<std::size_t> flipped;
    for (std::size_t line = 0; line < was->size(); ++line) {
        const std::size_t slot = line * run.batch / was->size();
        if (slot >= run.samples.size())
            break;
        ++agreement_.answers;
        agreement_.same += (*was)[line] == (*is)[line] ? 1 : 0;
        if ((*was)[line] == (*is)[line] || std::exchange(flipped, slot) == slot)
            continue;
        if (++agreement_.flippedSamples > std::int64_t{Agreement::mostFlipsKept})
            continue;
        const Texts names = classNamesOf(graph_, graph_.node(output_), before.size() / std::ssize(*was));
        const auto nameOfClass = [&](std::int64_t number) {
            return number >= 0 && number < std::ssize(names) ? names[number] : std::to_string(number);
        };
        agreement_.flips.push_back({run.samples[slot].place, nameOfClass((*was)[line]),
                                    nameOfClass((*is)[line]), run.samples[slot].index});
    }
}

} // namespace ty
