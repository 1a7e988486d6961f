#include "widgets/document/sized_model.h"

#include "engine/analysis/reanalysis.h"
#include "engine/ops/builtin.h"

namespace ty::ui {

void SizedModel::follow(Graph graph, const DimSizes& sizes) {
    graph = withDims(std::move(graph), sizes);
    closeOpenDims(graph, 1);
    const GraphChanges changes = changesBetween(graph_, graph);
    graph_ = std::move(graph);
    flops_.resize(graph_.indexLimit());
    for (const NodeId id : reanalyze(graph_, builtinOperators(), changes, analysis_))
        flops_[indexOf(id)] = ty::flopsOf(graph_, builtinOperators(), analysis_, id);
}

} // namespace ty::ui
