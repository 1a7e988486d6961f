#include "widgets/edits/pruning_edits.h"

#include "engine/core/text.h"
#include "engine/edit/modules.h"
#include "engine/edit/parameters.h"
#include "engine/edit/repeats.h"
#include "engine/ops/builtin.h"
#include "engine/prune/cutter.h"
#include "engine/prune/narrowing.h"
#include "widgets/common/plain_text.h"
#include "widgets/edits/placement.h"
#include "widgets/edits/setting_edits.h"

namespace ty::ui {
namespace {

/// Empty if the cut cannot be made there.
std::set<NodeId> nodesCutBy(const Cutter& cutter, const Cut& cut) {
    try {
        return cutter.nodesOf(cut);
    } catch (const Error&) {
        return {};
    }
}

bool wouldLoseTrainedWeights(const Document& document, NodeId id, std::int64_t width) {
    return width > 0 && width < widthOf(document, id) &&
           !hasSeededParameters(document.graph(), builtinOperators(), document.analysis(), id);
}

/// An edit is repeated in a module's other instances. That must not overwrite what a cut has left there.
void requireInstancesUnharmed(const Graph& before, const Graph& after) {
    Graph repeated = after;
    propagateToInstances(before, repeated, builtinOperators());
    propagateToRepetitions(before, repeated, builtinOperators());
    for (const NodeId id : changesBetween(after, repeated).nodes) {
        // A bypass may swap the inputs of a sum, which is harmless.
        if (after.contains(id) && repeated.contains(id) &&
            after.node(id).attributes == repeated.node(id).attributes &&
            std::ranges::is_permutation(after.node(id).inputs, repeated.node(id).inputs))
            continue;
        fail("that would also change {}, because the instances of its module must stay alike; ungroup the "
             "module first",
             (after.contains(id) ? after : repeated).node(id).name);
    }
}

/// Prunes the layers that can be pruned, in all repetitions, and removes them from `ids`.
Pruning pruneLayers(const Document& document, std::vector<NodeId>& ids, std::int64_t width) {
    const Graph& graph = document.graph();
    Pruning pruning{graph, {}, graph};
    std::set<NodeId> layers;
    for (const NodeId id : ids) {
        if (wouldLoseTrainedWeights(document, id, width))
            layers.merge(repeatedTwinsOf(graph, graph.node(id)));
    }
    if (layers.empty())
        return pruning;
    const Cutter cutter(graph, builtinOperators());
    std::set<NodeId> narrowed;
    for (const NodeId id : layers) {
        const Cut cut{CutKind::Channels, graph.node(id).name, width, widthOf(document, id)};
        std::set<NodeId> coupled = narrowed.contains(id) ? std::set<NodeId>() : nodesCutBy(cutter, cut);
        if (coupled.empty() || cut.of <= width)
            continue;
        narrowLayer(pruning.after, builtinOperators(), id, width);
        pruning.cuts.push_back(cut);
        narrowed.merge(coupled);
    }
    requireInstancesUnharmed(graph, pruning.after);
    std::erase_if(ids, [&](NodeId id) { return narrowed.contains(id); });
    return pruning;
}

QString describeCuts(const std::vector<Cut>& cuts) {
    return toQt(cuts.size() > 2 ? formatCount(std::ssize(cuts), "cut") + " were made"
                                : join(cuts, ", and ", &Cut::describe));
}

Cut cutAtSelection(const Document& document, CutKind kind) {
    const std::optional<NodeId> id = document.selection().soleNode();
    if (!id)
        fail("Select one node first.");
    return {kind, document.graph().node(*id).name};
}

} // namespace

const AttributeSpec* widthAttributeOf(const Document& document, NodeId id) {
    const Operator* definition = document.operatorOf(id);
    const AttributeSpec* filters = definition ? definition->attribute("filters") : nullptr;
    return filters || !definition ? filters : definition->attribute("units");
}

std::int64_t widthOf(const Document& document, NodeId id) {
    const AttributeSpec* spec = widthAttributeOf(document, id);
    const std::optional<Attribute> value = spec ? effectiveAttribute(document, id, *spec) : std::nullopt;
    return value && std::holds_alternative<std::int64_t>(*value) ? std::get<std::int64_t>(*value) : 0;
}

void setKeepingWeights(Document& document, const QString& title, const std::vector<NodeId>& ids,
                       const std::string& attribute, std::optional<std::int64_t> number,
                       const std::function<void(Model&, const std::vector<NodeId>&)>& setPlainly) {
    const AttributeSpec* width = ids.empty() ? nullptr : widthAttributeOf(document, ids.front());
    std::vector<NodeId> others = ids;
    const Pruning pruning =
        number && width && width->name == attribute ? pruneLayers(document, others, *number) : Pruning();
    document.edit(title, [&](Model& model) {
        if (!pruning.cuts.empty()) {
            model.graph = pruning.after;
            placeAboveReaders(model);
        }
        setPlainly(model, others);
    });
    if (pruning.cuts.empty())
        return;
    // Otherwise the notice about reset weights is showing.
    if (others.empty())
        emit document.noticed("Pruned: " + describeCuts(pruning.cuts) + ". The other weights are kept.");
    emit document.pruned(pruning);
}

void adoptCuts(Document& document, const std::vector<Cut>& cuts, const Graph& result) {
    requireInstancesUnharmed(document.graph(), result);
    document.edit(cuts.size() == 1 ? "cut" : toQt(formatCount(std::ssize(cuts), "cut")), [&](Model& model) {
        model.graph = result;
        placeAboveReaders(model);
    });
    emit document.noticed("Applied: " + describeCuts(cuts) + ".");
}

std::set<CutKind> bypassesAroundSelection(const Document& document) {
    if (!document.selection().soleNode())
        return {};
    const Cutter cutter(document.graph(), builtinOperators());
    std::set kinds{CutKind::Block, CutKind::Layer};
    std::erase_if(kinds,
                  [&](CutKind kind) { return nodesCutBy(cutter, cutAtSelection(document, kind)).empty(); });
    return kinds;
}

void bypassAroundSelection(Document& document, CutKind kind) {
    const Graph result =
        Cutter(document.graph(), builtinOperators()).with(std::array{cutAtSelection(document, kind)});
    document.edit(kind == CutKind::Layer ? "drop layer" : "bypass block",
                  [&](Model& model) { model.graph = result; });
}

} // namespace ty::ui
