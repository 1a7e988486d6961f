#include "engine/ir/verifier.h"
#include "engine/passes/passes.h"

namespace ty {
namespace {

struct Pass {
    std::string_view name;
    bool (*run)(Graph&, const Registry&, const Analysis&, const LayerArithmetic&);
    bool keepsEveryValue = false;
    std::optional<Optimisation> belongsTo;
};

template <bool (*Run)(Graph&, const Registry&, const Analysis&)>
bool plain(Graph& graph, const Registry& registry, const Analysis& analysis,
           const LayerArithmetic& /*unused*/) {
    return Run(graph, registry, analysis);
}

constexpr std::array pipeline{
    Pass{"lowerEinsum", plain<lowerEinsum>, true},         // First, so that its transposes of weights fold.
    Pass{"widenHalfLayers", plain<widenHalfLayers>, true}, // Takes those products too.
    Pass{"putStepsFirst", plain<putStepsFirst>},           // Before folding, which takes its first states.
    // These come before folding, which would turn quantised weights into f32.
    Pass{"spellOutQLinear", plain<spellOutQLinear>},
    Pass{"joinQuantised", plain<joinQuantised>},
    Pass{"unsignActivations", plain<unsignActivations>},
    Pass{"poolBytes", plain<poolBytes>},
    Pass{"multiplyQuantised", multiplyQuantised},
    Pass{"addBytesDirectly", plain<addBytesDirectly>},
    Pass{"foldConstants", plain<foldConstants>}, // Early, so that later passes find weights bound to ports.
    Pass{"foldConstants", plain<foldConstants>}, // Again, for the shapes that only folding has shown.
    Pass{"removeIdentities", plain<removeIdentities>}, // Makes neighbours of nodes that can fold or fuse.
    Pass{"simplifyGemm", plain<simplifyGemm>, true},   // Needs its weights bound, and lets a norm fold.
    Pass{"foldBatchNorm", plain<foldBatchNorm>, false, Optimisation::Folding},
    Pass{"recogniseNorms", plain<recogniseNorms>, false, Optimisation::Patterns},
    Pass{"recogniseActivations", plain<recogniseActivations>, false, Optimisation::Patterns},
    Pass{"simplifyAttention", plain<simplifyAttention>, false, Optimisation::Attention},
    Pass{"lowerPrecision", lowerPrecision, true}, // Once the weights are final.
    Pass{"markChains", plain<markChains>}, // Last, because it only marks nodes that must stay as they are.
};

Analysis analyzeTopLevel(const Graph& graph, const Registry& registry) {
    Analysis analysis = analyze(graph, registry);
    std::erase_if(analysis.order, [&](NodeId id) { return graph.node(id).parent != topLevel; });
    return analysis;
}

} // namespace

void optimize(Graph& graph, const Registry& registry, const Optimisations& optimisations,
              bool keepsEveryValue, const LayerArithmetic& arithmetic) {
    // From here on, weights are whatever the passes make them.
    for (const NodeId id : graph.nodeIds()) {
        if (graph.node(id).sizesParameters)
            graph.update(id, [](Node& node) { node.sizesParameters = false; });
    }
    Analysis analysis = analyzeTopLevel(graph, registry);
    for (const Pass& pass : pipeline) {
        if ((keepsEveryValue && !pass.keepsEveryValue) ||
            (pass.belongsTo && !optimisations.has(*pass.belongsTo)) ||
            !pass.run(graph, registry, analysis, arithmetic))
            continue;
        graph.removeUnusedWeights();
        blaming(std::format("after {}", pass.name), [&] { verify(graph); });
        // Folded constants can show an error of the user's that was hidden until now.
        analysis = analyzeTopLevel(graph, registry);
        requireNoErrors(graph, analysis);
    }
}

} // namespace ty
