#include "widgets/canvas/canvas_faces.h"

#include "engine/edit/collapsed_groups.h"
#include "engine/ir/bodies.h"
#include "engine/ir/bypass.h"
#include "engine/ir/routing.h"
#include "widgets/canvas/pause_marks.h"
#include "widgets/common/plain_text.h"

#include <QRegularExpression>

namespace ty::ui {
namespace {

/// An expression has each of its symbols shortened. If it is still long, the inspector has to show it.
Dim abridged(const Dim& dim) {
    constexpr qsizetype maxExpressionLetters = 18;
    if (dim.isKnown() || !dim.isExact())
        return dim;
    // The inspector says which rows a branch has.
    if (toString(dim).find('#') != std::string::npos)
        return Dim::named(dim.isSymbol() ? "n" : "…");
    if (dim.isSymbol())
        return Dim::named(abridgedSymbol(toQt(dim.symbol())).toStdString());
    static const QRegularExpression wordEdge(R"(\b)");
    QString text;
    for (const QString& part : toQt(toString(dim)).split(wordEdge))
        text += abridgedSymbol(part);
    if (text.size() > maxExpressionLetters)
        return Dim::named("…");
    static const QRegularExpression arithmetic("[-+*/]");
    return Dim::named((text.contains(arithmetic) ? QString("(" + text + ")") : text).toStdString());
}

QString wireLabel(const ValueFacts* facts) {
    if (!facts)
        return {};
    TensorType type = facts->type;
    if (type.isTable())
        return QString("table of %1").arg(type.entries.size());
    std::ranges::transform(type.shape, type.shape.begin(), abridged);
    if (type.element == ElementType::F32)
        return toQt(toString(type.shape));
    return toQt(type.shape.empty() ? std::string(nameOf(type.element)) : toString(type));
}

} // namespace

CanvasFaces::CanvasFaces(const Document& document, const LiveRun& live, const BodyMap& map, HeatMetric metric,
                         const NodeColouring& colouring)
    : document_(document),
      live_(live),
      colouring_(colouring),
      rowShares_(document.graph(), document.analysis(), live.store().live().profile.branches) {
    const Graph& graph = document.graph();
    for (Diagnostic& problem : live.store().problems()) {
        // A problem inside a body shows on the node that has the body.
        const std::optional<NodeId> shown = ancestorIn(graph, document.scope(), problem.node);
        if (shown && shown != problem.node)
            problem = {problem.severity, *shown, std::nullopt, describe(graph, problem)};
        problems_[problem.node].push_back(problem);
    }
    std::vector<NodeId> timed;
    std::ranges::copy_if(live.store().live().timings | std::views::keys, std::back_inserter(timed),
                         [&](NodeId id) { return map.contains(id); });
    heatScale_ = HeatScale(metric, live.store().live().timings, timed);
    if (const Pause* pause = live.store().live().pause()) {
        marks_ = pauseMarksOf(*pause, graph, document.scope());
        for (const auto& [value, text] : pause->values)
            printed_[value] = toQt(text);
    }
}

const std::vector<Diagnostic>& CanvasFaces::problemsOf(NodeId id) const {
    static const std::vector<Diagnostic> none;
    const auto found = problems_.find(id);
    return found == problems_.end() ? none : found->second;
}

int CanvasFaces::shadePercentOf(NodeId id) const {
    return colouring_.shades.contains(id) ? qRound(100 * colouring_.shades.at(id).heat) : 0;
}

NodeFace CanvasFaces::ofNode(NodeFace baseFace, NodeId id) const {
    const Graph& graph = document_.graph();
    NodeFace face = liveFace(std::move(baseFace), graph, graph.node(id), live_.store().live(), heatScale_,
                             problemsOf(id));
    if (!colouring_.shades.empty()) {
        face.isTimed = colouring_.shades.contains(id);
        face.time = face.isTimed ? colouring_.shades.at(id).figure : "";
        face.heatPercent = shadePercentOf(id);
        face.sharePercent = 0;
    }
    face.hasBreakpoint = std::ranges::count(live_.debugger().breakpoints().nodes, id) > 0;
    if (const auto marks = marks_.find(id); marks != marks_.end())
        face.pause = marks->second;
    return face;
}

NodeTint CanvasFaces::tintOf(NodeId id) const {
    const bool isIdle =
        live_.store().live().skippedNodes.contains(id) || isBypassed(document_.graph().node(id));
    const auto marks = marks_.find(id);
    NodeTint tint{.isDimmed = isIdle || (marks != marks_.end() && marks->second.isPending)};
    if (!colouring_.shades.empty())
        tint.heatPercent = shadePercentOf(id);
    else if (!heatScale_.isEmpty())
        tint.heatPercent = isIdle ? 0 : heatPercentOf(id, live_.store().live().timings, heatScale_);
    else if (const Operator* definition = document_.operatorOf(id))
        tint.category = definition->category;
    for (const Diagnostic& problem : problemsOf(id))
        tint.severity = std::max(tint.severity.value_or(problem.severity), problem.severity);
    return tint;
}

/// Empty where it would add nothing: before any run, and for a batch of 1 that no data has chosen.
QString CanvasFaces::presentShapeOf(Value value, const TensorType& type) const {
    const ResultStore& store = live_.store();
    if (type.isTable() || isConcrete(type.shape) || (!store.live().plan && store.history().moments().empty()))
        return {};
    const bool isOnlyBatchOpen =
        type.shape.size() > 1 && isConcrete(Shape(type.shape.begin() + 1, type.shape.end()));
    const std::optional<Shape> present = store.presentShapeOf(value);
    if (!present || (isOnlyBatchOpen && present->front() == Dim(1) && store.variedDims().empty()))
        return {};
    return toQt(toString(*present));
}

WireFace CanvasFaces::ofWire(const BodyMap::Link& link) const {
    const auto [inputRef, value] = std::pair(link.inputRef, link.source);
    const bool isSelected = document_.selection().wire == inputRef;
    const ValueFacts* facts = live_.store().factsOf(value);
    const bool isConstant = document_.graph().node(value.node).is("Constant");
    // The labels of wires that fan out would cover each other.
    const Node& source = document_.graph().node(value.node);
    const bool isCrowded = value.port > 0 && source.outputCount() > 2 && isCollapsedGroup(source);
    const bool hasLabel = inputRef.port != gatePort && link.wireCount == 1 &&
                          (isSelected || (!isConstant && !isCrowded && link.isFirstOfValue));
    const bool isValue = hasLabel && printed_.contains(value);
    // While wires show values, a 1-D shape such as "1" would be mistaken for a value.
    const bool showsShape = hasLabel && facts && (printed_.empty() || facts->type.shape.size() > 1);
    const QString label = isValue ? printed_.at(value) : wireLabel(showsShape ? facts : nullptr);
    const std::optional<double> share =
        isValue ? std::nullopt : rowShares_.of(document_.analysis().guardOf(value));
    return {.label = inputRef.port == gatePort ? "gate" : label,
            .presentShape = showsShape && !isValue ? presentShapeOf(value, facts->type) : QString(),
            .sharePercent = share ? std::optional(qRound(100 * *share)) : std::nullopt,
            .isValue = isValue,
            .isBundle = link.wireCount > 1,
            .isPredicate =
                (facts && facts->type.element == ElementType::Bool) ||
                (document_.graph().node(inputRef.node).is(own::switchNode) && inputRef.port == predicatePort),
            .isDead = live_.store().live().deadValues.contains(value),
            .isBlamed = std::ranges::count(problemsOf(inputRef.node), inputRef.port, &Diagnostic::port) > 0,
            .isHighlighted = isSelected};
}

} // namespace ty::ui
