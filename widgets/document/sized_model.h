#pragma once

#include "engine/analysis/analysis.h"
#include "engine/debug/capture.h"

namespace ty::ui {

/// A document's graph at the sizes that a run has, where the document leaves them open.
class SizedModel {
public:
    /// Works only on what differs from the graph that it followed last.
    void follow(Graph graph, const DimSizes& sizes);

    const Analysis& analysis() const { return analysis_; }
    double flopsOf(NodeId id) const { return indexOf(id) < flops_.size() ? flops_[indexOf(id)] : 0; }

private:
    Graph graph_;
    Analysis analysis_;
    std::vector<double> flops_; ///< By index.
};

} // namespace ty::ui
