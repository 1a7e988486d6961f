#include "engine/io/pytorch/code/code_export.h"

#include "engine/core/error.h"
#include "engine/io/pytorch/code/state_dict.h"
#include "engine/ops/training/losses.h"

#include <algorithm>

namespace ty {
namespace {

Texts notesOnCode(const Path& weights, const Model& model) {
    constexpr std::size_t longestName = 48;
    std::string name = weights.filename().string();
    const auto isPlain = [](char letter) {
        return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
    };
    if (name.size() > longestName || !std::ranges::all_of(name, isPlain))
        name = "NAME.safetensors";
    Texts notes{"Written by Tensoryard. The weights are in the file beside this one:",
                "",
                "    from safetensors.torch import load_file",
                "",
                "    model = Model()",
                std::format("    model.load_state_dict(load_file(\"{}\"))", name),
                "",
                "A state dict that is saved as safetensors loads back into the original with --weights."};
    if (!ops::lossesOf(model.graph).empty())
        notes.emplace_back("The original's loss nodes are left out.");
    return notes;
}

Texts warningsOnTraining(const Graph& graph) {
    Texts warnings;
    for (const Node& node : graph.nodes()) {
        for (const char* penalty : {"weight_penalty", "bias_penalty"}) {
            const auto* rates = attributeOf<Reals>(node, penalty);
            if (rates && std::ranges::count(*rates, 0.0F) < std::ssize(*rates))
                warnings.push_back(
                    std::format("{}: its {} is left out; add it to the loss", node.name, penalty));
        }
    }
    std::map<std::string, Texts> doubted;
    for (const auto& [name, weight] : graph.weights()) {
        if (!weight.doubt.empty())
            doubted[weight.doubt].push_back(name);
    }
    for (const auto& [doubt, names] : doubted)
        warnings.push_back(std::format(
            "{}{} may not train as in the original: {}", names[0],
            names.size() > 1 ? " and " + formatCount(std::ssize(names) - 1, "other weight") : "", doubt));
    return warnings;
}

} // namespace

Path weightsBesideCode(const Path& code) { return Path(code).replace_extension(".safetensors"); }

Texts exportPyTorchCode(const Path& path, const Model& model, const Registry& registry) {
    pytorch::TranslatedModel translated = pytorch::translateModel(model, registry);
    NamedTensors tensors;
    for (const auto& [key, tensor] : translated.stateDict)
        tensors[key] = pytorch::valuesOf(tensor, model.graph);
    const Path weights = weightsBesideCode(path);
    const std::string source =
        pytorch::sourceOf(std::move(translated.modules), translated.listing, notesOnCode(weights, model));
    // The weights go first, as the likelier to fail, so what would stop the code is looked for now.
    if (std::error_code ignored; std::filesystem::is_directory(path, ignored))
        fail("it is a folder");
    withErrorContext(weights.filename().string(), [&] { writeSafetensors(weights, tensors, path); });
    replaceFile(path, {source});
    return warningsOnTraining(model.graph);
}

} // namespace ty
