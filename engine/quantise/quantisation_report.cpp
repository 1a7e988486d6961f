#include "engine/core/text.h"
#include "engine/quantise/quantisation.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace ty {
namespace {

constexpr std::array<std::string_view, 7> layerFormNames{"static", "dynamic", "f32", "unreached",
                                                         "4-bit",  "8-bit",   "rows"};

/// Empty if no layer is kept for this reason.
std::string describeKept(const KeptLayers& kept, KeptFor reason) {
    constexpr std::size_t mostNamed = 3;
    Texts names;
    for (const auto& [name, itsReason] : kept) {
        if (itsReason == reason)
            names.push_back(name);
    }
    if (names.empty())
        return {};
    const std::string rest =
        names.size() > mostNamed ? std::format(" and {} more", names.size() - mostNamed) : "";
    return std::format("Kept in f32 for {}: {}{}.", nameOf(reason),
                       join(names | std::views::take(mostNamed), ", "), rest);
}

Json numberOrNull(const std::optional<double>& number) { return number ? Json(*number) : Json(); }
} // namespace

std::string_view nameOf(LayerForm form) { return layerFormNames.at(static_cast<std::size_t>(form)); }

std::string_view nameOf(KeptFor reason) { return reason == KeptFor::Speed ? "speed" : "accuracy"; }

std::optional<double> QuantisationReport::leastCosine() const {
    return outputs.empty() ? std::nullopt
                           : std::ranges::min(outputs, {}, &OutputAgreement::leastCosine).leastCosine;
}

Texts QuantisationReport::describe() const {
    const auto countOf = [&](LayerForm form) {
        return std::ranges::count(layers, form, &QuantisedLayer::form);
    };
    const std::int64_t dynamic = countOf(LayerForm::Dynamic);
    Texts lines;
    for (const OutputAgreement& output : outputs)
        std::ranges::move(output.agreement.describe(output.name), std::back_inserter(lines));
    if (text)
        lines.push_back(std::format("On {}, perplexity goes from {:.3f} to {:.3f}, and the likeliest token "
                                    "stays the same for {:.1f}%.",
                                    formatCount(text->tokens, "token"), text->perplexities[0],
                                    text->perplexities[1], 100 * text->topTokenAgreement));
    if (weightBits == 4)
        lines.push_back(std::format("{} of {} in blocks of 4 bits, and {} in blocks of 8.",
                                    countOf(LayerForm::BlocksOf4), formatCount(std::ssize(layers), "layer"),
                                    countOf(LayerForm::BlocksOf8)));
    else
        lines.push_back(std::format("{} of {} in int8{}, with {}-bit weights.",
                                    std::ranges::count_if(layers, isInt8, &QuantisedLayer::form),
                                    formatCount(std::ssize(layers), "layer"),
                                    dynamic > 0 ? std::format(", {} of them dynamic", dynamic) : "",
                                    weightBits));
    for (const KeptFor reason : {KeptFor::Accuracy, KeptFor::Speed}) {
        if (std::string line = describeKept(kept, reason); !line.empty())
            lines.push_back(std::move(line));
    }
    if (const std::int64_t unreached = countOf(LayerForm::Unreached); unreached > 0)
        lines.push_back(std::format("No sample reached {}, left in f32.", formatCount(unreached, "layer")));
    if (calibrationRuns > 0 && heldOutRuns > 0)
        lines.push_back(std::format("Calibrated on {}, and judged on {} others.",
                                    formatCount(calibrationRuns, "sample"), heldOutRuns));
    else if (calibrationRuns > 0)
        lines.push_back(
            std::format("Calibrated and judged on the same {}, so the agreement may look better than it is.",
                        formatCount(calibrationRuns, "sample")));
    else if (heldOutRuns == 0)
        lines.emplace_back("Its answers were not judged, since no data was chosen.");
    for (const auto& [name, cosine, agreement] : outputs)
        lines.push_back(
            cosine ? std::format("{} keeps a cosine of at least {:.4f} with f32.", name, *cosine)
                   : std::format(
                         "{} could not be compared: it differs in shape, is not of floats, or is not finite.",
                         name));
    return lines;
}

Json toJson(const QuantisationReport& report) {
    Json json{{"format", "tensoryard-quantisation"},
              {"version", 1},
              {"weight_bits", report.weightBits},
              {"weight_bytes", report.weightBytes},
              {"calibration_samples", report.calibrationRuns},
              {"held_out_samples", report.heldOutRuns},
              {"outputs", Json::array()},
              {"layers", Json::array()},
              {"nodes", Json::array()}};
    if (report.text)
        json["text"] = {{"tokens", report.text->tokens},
                        {"perplexity", report.text->perplexities},
                        {"top_token_agreement", report.text->topTokenAgreement}};
    for (const auto& [name, cosine, agreement] : report.outputs) {
        json["outputs"].push_back({{"name", validUtf8(name)}, {"least_cosine", numberOrNull(cosine)}});
        addToJson(json["outputs"].back(), agreement);
    }
    for (const auto& [name, form, ownError] : report.layers) {
        json["layers"].push_back(
            {{"name", validUtf8(name)}, {"form", nameOf(form)}, {"own_error", numberOrNull(ownError)}});
        if (report.kept.contains(name))
            json["layers"].back()["kept_for"] = nameOf(report.kept.at(name));
    }
    for (const auto& [name, error] : report.nodeErrors)
        json["nodes"].push_back({{"name", validUtf8(name)}, {"error", error}});
    return json;
}

} // namespace ty
