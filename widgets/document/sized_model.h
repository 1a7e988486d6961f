#pragma once

#include "engine/analysis/analysis.h"
#include "engine/debug/capture.h"

namespace ty::ui {

/// The analysis and FLOPs of a document's graph, with its symbolic dimensions set to the sizes of a run.
class SizedModel {
public:
    /// Updates incrementally: only what changed since the last call is analysed again.
    void follow(Graph graph, const DimSizes& sizes);

    const Analysis& analysis() const { return analysis_; }
    double flopsOf(NodeId id) const { return indexOf(id) < flops_.size() ? flops_[indexOf(id)] : 0; }

private:
    Graph graph_;
    Analysis analysis_;
    std::vector<double> flops_; ///< By node index.
};

} // namespace ty::ui
