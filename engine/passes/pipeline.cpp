#include "engine/core/interruption.h"
#include "engine/ir/verifier.h"
#include "engine/passes/passes.h"

#include <algorithm>
#include <array>

namespace ty {
namespace {

struct Pass {
    std::string_view name;
    Pattern pattern = nullptr;
    bool keepsEveryValue = false;
    bool needsQuantisedGraph = false;
    std::optional<Optimisation> belongsTo; ///< The pass is skipped when this optimisation is off.
};

constexpr std::array pipeline{
    // These come first, so that the transposes and casts that they put on weights are folded.
    Pass{.name = "lowerEinsum", .pattern = lowerEinsum, .keepsEveryValue = true},
    Pass{.name = "widenHalfLayers", .pattern = widenHalfLayers, .keepsEveryValue = true},
    Pass{.name = "transposeBatchFirst", .pattern = transposeBatchFirst},

    // These come before constant folding, which would turn quantised weights into f32. Identities are removed
    // first, because those left by inlined modules would hide the patterns.
    Pass{.name = "decomposeQLinear", .pattern = decomposeQLinear},
    Pass{.name = "removeIdentities", .pattern = removeIdentities, .needsQuantisedGraph = true},
    Pass{.name = "shiftToUnsigned", .pattern = shiftToUnsigned, .needsQuantisedGraph = true},
    Pass{.name = "poolInInt8", .pattern = poolInInt8, .needsQuantisedGraph = true},
    Pass{.name = "lowerQuantisedLayers", .pattern = lowerQuantisedLayers, .needsQuantisedGraph = true},
    Pass{.name = "fuseDequantisedAdd", .pattern = fuseDequantisedAdd, .needsQuantisedGraph = true},

    // Later passes expect weights to be bound to their ports. The second run folds the shapes that the first
    // one made known, and what follows from the known sizes of a shape that is partly open.
    Pass{.name = "foldConstants", .pattern = foldConstants},
    Pass{.name = "foldSizes", .pattern = foldSizes},
    Pass{.name = "foldConstants", .pattern = foldConstants},
    Pass{.name = "removeIdentities", .pattern = removeIdentities},
    Pass{.name = "shareBlockTable", .pattern = shareBlockTable},
    Pass{.name = "simplifyGemm", .pattern = simplifyGemm, .keepsEveryValue = true},
    Pass{.name = "fuseBatchNorm", .pattern = fuseBatchNorm, .belongsTo = Optimisation::BatchNormFusion},
    Pass{.name = "recogniseNorms", .pattern = recogniseNorms, .belongsTo = Optimisation::Patterns},
    Pass{
        .name = "recogniseActivations", .pattern = recogniseActivations, .belongsTo = Optimisation::Patterns},
    Pass{.name = "simplifyAttention", .pattern = simplifyAttention, .belongsTo = Optimisation::Attention},
    Pass{.name = "lowerMaskedFill", .pattern = lowerMaskedFill, .belongsTo = Optimisation::Fusion},
    Pass{.name = "mergeProducts", .pattern = mergeProducts, .belongsTo = Optimisation::Merging},

    // By now the weights are final, so they are rounded only once.
    Pass{.name = "lowerPrecision", .pattern = lowerPrecision, .keepsEveryValue = true},
    // This comes last, because the nodes that it marks must stay as they are.
    Pass{.name = "markFusionChains", .pattern = markFusionChains},
};

bool isQuantised(const Graph& graph) {
    return std::ranges::any_of(graph.nodes(), [](const Node& node) { return node.is("DequantizeLinear"); });
}

} // namespace

void optimize(Graph& graph, const Registry& registry, const Optimisations& optimisations,
              bool keepsEveryValue, const LayerArithmetic& arithmetic) {
    // The passes decide the weights from here on, so nothing may resize them to fit their nodes.
    for (const NodeId id : graph.nodeIds()) {
        if (graph.node(id).sizesParameters)
            graph.update(id, [](Node& node) { node.sizesParameters = false; });
    }
    Analysis analysis = analyzeTopLevel(graph, registry);
    std::unique_ptr<Rewriter> rewriter;
    for (const Pass& pass : pipeline) {
        if ((keepsEveryValue && !pass.keepsEveryValue) ||
            (pass.belongsTo && !optimisations.has(*pass.belongsTo)) ||
            (pass.needsQuantisedGraph && !isQuantised(graph)))
            continue;
        pollInterruption();
        if (!rewriter)
            rewriter = std::make_unique<Rewriter>(graph, registry, analysis, arithmetic);
        if (!rewriter->apply(pass.pattern))
            continue;
        rewriter.reset();
        withErrorContext(std::format("after {}", pass.name), [&] { verify(graph); });
        // Constant folding can reveal an error in the user's model that the first analysis could not see.
        analysis = analyzeTopLevel(graph, registry);
        requireNoErrors(graph, analysis);
    }
}

} // namespace ty
