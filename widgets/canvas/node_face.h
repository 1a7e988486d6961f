#pragma once

#include "widgets/canvas/geometry.h"
#include "widgets/model/document.h"
#include "widgets/model/live_results.h"

namespace ty::ui {

/// All that is drawn of one node. Comparing two tells whether it needs painting again.
struct NodeFace {
    QString name;
    QString caption;
    Category category = Category::Data;
    std::vector<PortSpot> ports;
    std::set<int> blamedInputs;
    std::set<int> deadOutputs;
    bool namesOutputs = false;
    bool hasBody = false;

    QString time; ///< Or a word in its place, such as "fused".
    bool isTimed = false;
    int sharePercent = 0;
    bool isSkipped = false;
    std::optional<Tensor> thumbnail;

    std::optional<Severity> severity;
    QString problems;

    bool operator==(const NodeFace&) const = default;
};

/// What the document alone says of a node.
NodeFace restingFace(const Document& document, NodeId id);

/// A node that is on its way from the palette.
NodeFace previewFace(const Operator& definition);

/// Adds what the live run has found.
NodeFace liveFace(NodeFace face, const Graph& graph, const Node& node, const LiveResults& results,
                  const std::vector<Diagnostic>& problems);

} // namespace ty::ui
