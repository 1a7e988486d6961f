#pragma once

#include "widgets/canvas/body_map.h"
#include "widgets/canvas/node_face.h"
#include "widgets/canvas/row_shares.h"
#include "widgets/canvas/wire_item.h"
#include "widgets/run/live_run.h"

namespace ty::ui {

/// Computes what each node and wire of the open body displays (its "face"), for one state of the document and
/// the live run.
class CanvasFaces {
public:
    /// If `colouring` has any shades, they colour the nodes instead of `metric`.
    CanvasFaces(const Document& document, const LiveRun& live, const BodyMap& map, HeatMetric metric,
                const NodeColouring& colouring);

    const HeatScale& heatScale() const { return heatScale_; }
    NodeFace ofNode(NodeFace baseFace, NodeId id) const;
    WireFace ofWire(const BodyMap::Link& link) const;

    /// Only what decides the node's colour when zoomed out. It is much cheaper than ofNode().
    NodeTint tintOf(NodeId id) const;

private:
    const std::vector<Diagnostic>& problemsOf(NodeId id) const;
    int shadePercentOf(NodeId id) const;
    QString presentShapeOf(Value value, const TensorType& type) const;

    const Document& document_;
    const LiveRun& live_;
    const NodeColouring& colouring_;
    RowShares rowShares_;
    HeatScale heatScale_;
    std::map<NodeId, std::vector<Diagnostic>> problems_;
    std::map<NodeId, PauseMarks> marks_;
    std::map<Value, QString> printed_;
};

} // namespace ty::ui
