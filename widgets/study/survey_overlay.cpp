#include "widgets/study/survey_overlay.h"

#include <cmath>

namespace ty::ui {
namespace {

constexpr int harmDecimals = 5;
constexpr double leastShownHarm = 1e-5;

std::map<NodeId, QString> headMarksOf(const Graph& graph, const std::vector<CutTrial>& trials) {
    constexpr qsizetype mostHeadsNamed = 3;
    std::map<NodeId, QStringList> heads;
    for (const CutTrial& trial : trials) {
        const Node* projection = graph.findNode(trial.cut.node);
        if (projection && trial.cut.kind == CutKind::Head && trial.savedNs > 0)
            heads[projection->id] << QString::number(trial.cut.amount);
    }
    std::map<NodeId, QString> marks;
    for (const auto& [id, best] : heads) {
        marks[id] = "heads " + best.mid(0, mostHeadsNamed).join(", ") + " first";
        if (const NodeId group = graph.node(id).parent; group != topLevel)
            marks.emplace(group, marks[id]);
    }
    return marks;
}

} // namespace

QString formatHarm(double harm) {
    if (!std::isfinite(harm))
        return "–";
    if (harm < leastShownHarm)
        return "≈0";
    return QString::number(harm, 'f',
                           std::clamp(1 - static_cast<int>(std::floor(std::log10(harm))), 0, harmDecimals));
}

std::set<NodeId> nodesShowing(const Graph& graph, const CutTrial& trial) {
    std::set<NodeId> ids;
    for (const std::string& name : trial.nodes) {
        const Node* node = graph.findNode(name);
        for (NodeId id = node ? node->id : topLevel; id != topLevel; id = graph.node(id).parent)
            ids.insert(id);
    }
    return ids;
}

NodeOverlay overlayOf(const Graph& graph, const std::vector<CutTrial>& trials) {
    std::map<NodeId, double> prices;
    for (const CutTrial& trial : trials) {
        for (const NodeId id : nodesShowing(graph, trial))
            prices.emplace(id, std::max(trial.harmPerMs(), leastShownHarm / 2));
    }
    double least = std::numeric_limits<double>::infinity();
    double most = 0;
    for (const double price : prices | std::views::values) {
        least = std::min(least, price);
        most = std::isfinite(price) ? std::max(most, price) : most;
    }
    NodeColouring colouring;
    if (most > 0)
        colouring = {{}, "Harm per ms: " + formatHarm(most), formatHarm(least) + ", can go"};
    for (const auto& [id, price] : prices) {
        // Harms differ by orders of magnitude, so the scale is logarithmic.
        const double heat = most > least ? std::log(most / price) / std::log(most / least) : 1;
        colouring.shades[id] = std::isfinite(price) ? NodeColouring::Shade{heat, formatHarm(price)}
                                                    : NodeColouring::Shade{0, "no gain"};
    }
    return {headMarksOf(graph, trials), colouring};
}

} // namespace ty::ui
