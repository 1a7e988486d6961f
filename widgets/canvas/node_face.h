#pragma once

#include "widgets/canvas/geometry.h"
#include "widgets/canvas/heat_scale.h"
#include "widgets/document/document.h"
#include "widgets/run/live_results.h"

namespace ty::ui {

/// What a paused run shows at a node.
struct PauseMarks {
    bool isCurrent = false;
    bool isPending = false;           ///< The run has not reached the node yet.
    std::map<int, QString> gradients; ///< The gradient with respect to each wired input, by port.
    std::map<int, QString> sums;      ///< Each output's gradient, summed over its readers, by port.
    QStringList weightGradients;

    bool operator==(const PauseMarks&) const = default;
};

/// What decides a node's colour when the view is zoomed out so far that the node is only a patch.
struct NodeTint {
    Category category = Category::Data;
    std::optional<int> heatPercent; ///< Set while the canvas is coloured by a metric.
    std::optional<Severity> severity;
    bool isDimmed = false;

    QColor colour() const;
    auto operator<=>(const NodeTint&) const = default;
};

/// Everything that is drawn for one node. The node is repainted only when its face changes.
struct NodeFace {
    QString name;
    QString caption;
    Category category = Category::Data;
    std::vector<PortSpot> ports;
    std::set<int> blamedInputs;
    std::set<int> deadOutputs;
    bool namesOutputs = false;
    bool hasBody = false;
    bool isPile = false; ///< It stands for many alike: a stack of layers, or a bundle.
    bool hasLostWeights = false;
    bool isBypassed = false;
    QString tag; ///< "frozen", the size of its weights' gradients, or a change from a baseline.
    bool hasTagsOnLeft = false;
    bool isInserted = false; ///< A step that the plan added, and the model does not have.

    QString time; ///< The time, another metric that colours the canvas, or a word such as "fused".
    bool isTimed = false;
    int sharePercent = 0;
    bool isHeated = false; ///< The canvas is coloured by a metric, though this node may have no value for it.
    int heatPercent = 0;
    bool isSkipped = false;
    std::vector<QString> outputShares; ///< How often a Switch takes each port.
    std::vector<int> layerPercents;    ///< In a stack, each layer's time against the slowest's.
    std::optional<Tensor> thumbnail;
    bool isThumbnailSigned = false;

    bool hasBreakpoint = false;
    PauseMarks pause;

    std::optional<Severity> severity;
    QString problems;

    bool operator==(const NodeFace&) const = default;
};

/// The part of a node's face that depends only on the document, not on a run.
NodeFace staticFace(const Document& document, NodeId id);

/// The face of a node that is being dragged from the palette.
NodeFace previewFace(const Operator& definition);

/// Adds the live run's results and the node's diagnostics to `face`.
NodeFace liveFace(NodeFace face, const Graph& graph, const Node& node, const LiveResults& results,
                  const HeatScale& scale, const std::vector<Diagnostic>& problems);

/// Turns the face of a bundle's first node into that of the bundle.
void showBundle(NodeFace& face, const Graph& graph, const std::vector<NodeId>& members);

int heatPercentOf(NodeId id, const NodeTimings& timings, const HeatScale& scale);

/// Fills in the time and heat. A node fused into another's step gets that step's heat, and shows "fused".
void showTiming(NodeFace& face, NodeId id, const NodeTimings& timings, const HeatScale& scale);

} // namespace ty::ui
