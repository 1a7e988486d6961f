#pragma once

#include "widgets/canvas/geometry.h"
#include "widgets/canvas/heat_scale.h"
#include "widgets/document/document.h"
#include "widgets/run/live_results.h"

namespace ty::ui {

/// What a run that stands still shows at a node.
struct PauseMarks {
    bool isCurrent = false;
    bool isPending = false;           ///< The run has not got to it yet.
    std::map<int, QString> gradients; ///< By wired input port: what the node hands back there.
    std::map<int, QString> sums;      ///< By output port: the deltas of its wires, added up.
    QStringList weightGradients;

    bool operator==(const PauseMarks&) const = default;
};

/// What is left of a node from so far off that it is only a patch of colour.
struct NodeTint {
    Category category = Category::Data;
    std::optional<int> heatPercent; ///< While the canvas is coloured by a figure.
    std::optional<Severity> severity;
    bool isDimmed = false;

    QColor colour() const;
    auto operator<=>(const NodeTint&) const = default;
};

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
    bool hasLostWeights = false;
    bool isBypassed = false;
    QString tag;             ///< "frozen", the size of its weights' gradients, or a change from a baseline.
    bool isInserted = false; ///< A step that the plan added, and the model does not have.

    QString time; ///< Or the figure that the canvas is coloured by, or a word such as "fused".
    bool isTimed = false;
    int sharePercent = 0;
    bool isHeated = false; ///< The canvas is coloured by a figure, though this node may have none.
    int heatPercent = 0;
    bool isSkipped = false;
    std::vector<QString> outputShares; ///< How often a Switch takes each port.
    std::optional<Tensor> thumbnail;
    bool isThumbnailSigned = false;

    bool hasBreakpoint = false;
    PauseMarks pause;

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
                  const HeatScale& scale, const std::vector<Diagnostic>& problems);

int heatPercentOf(NodeId id, const NodeTimings& timings, const HeatScale& scale);

/// A node that is fused into another's step has that one's heat, and no figure of its own.
void showTiming(NodeFace& face, NodeId id, const NodeTimings& timings, const HeatScale& scale);

} // namespace ty::ui
