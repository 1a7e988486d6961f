// The loss nodes, and LossValue, which computes any of them in training.

#include "engine/ops/training/losses.h"
#include "engine/ir/topology.h"
#include "engine/ops/common/floats.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"
#include "engine/ops/training/loss_definition.h"

#include <algorithm>
#include <cmath>

namespace ty::ops {
namespace {

/// Keeps logarithms finite. Smaller gradients count as zero, or they would turn denormal and slow.
constexpr double leastProbability = 1e-18;

Shape withoutOnes(Shape shape) {
    std::erase(shape, Dim(1));
    return shape;
}

void checkLoss(const NodeContext& context, LossKind kind) {
    requireFloat(context);
    if (!std::isfinite(context.real("weight")))
        fail("its weight must be finite");
    const Shape& predicted = context.shape(0);
    Shape classes = predicted;
    if (kind == LossKind::CrossEntropy) {
        const bool hasAxis = context.node().attributes.contains("axis");
        if (!hasAxis && predicted.size() > 2)
            return; // Training takes the axis from the labels.
        const int axis = hasAxis ? axisOf(context) : 1;
        if (predicted.size() < 2 || predicted[axis] == Dim(1))
            failAt(0, "cross-entropy needs a score for each of two classes or more, not {}",
                   toString(predicted));
        classes.erase(classes.begin() + axis);
    }
    if (!context.has(lossTargetPort) || !isConcrete(predicted) || !isConcrete(context.shape(lossTargetPort)))
        return;
    const Shape target = withoutOnes(context.shape(lossTargetPort));
    if (target != withoutOnes(predicted) && target != withoutOnes(classes))
        failAt(lossTargetPort, "a prediction of {} needs a target of {}, not {}", toString(predicted),
               toString(classes), toString(context.shape(lossTargetPort)));
}

/// Computes the weighted mean loss. If `gradient` is not null, it also writes the loss's gradient times
/// `gradOutput`.
class LossFunction {
public:
    explicit LossFunction(const NodeContext& context)
        : kind_(static_cast<LossKind>(context.integer("kind"))),
          takesProbabilities_(context.flag("probabilities")),
          count_(elementCount(context.extents(0))),
          split_(kind_ == LossKind::CrossEntropy ? splitAtAxis(context.extents(0), axisOf(context))
                                                 : AxisSplit{count_, 1, 1}),
          hasSoftLabels_(elementCount(context.extents(lossTargetPort)) == count_),
          scale_(context.real("weight") / static_cast<double>(split_.lineCount())) {}

    double operator()(const FloatReader& scores, const FloatReader& target, const FloatWriter& gradient,
                      double gradOutput) const {
        double total = 0;
        const auto add = [&](std::int64_t at, Term term) {
            total += term.loss;
            if (gradient)
                gradient.set(at,
                             std::abs(term.slope) < leastProbability ? 0 : term.slope * scale_ * gradOutput);
        };
        for (std::int64_t line = 0; line < split_.lineCount(); ++line) {
            if (kind_ == LossKind::CrossEntropy)
                addClasses(scores, target, line, add);
            else
                add(line, termOf(scores[line], target[line]));
        }
        return total * scale_;
    }

private:
    struct Term {
        double loss;
        double slope;
    };

    static Term negativeLogLikelihood(double probability, double share) {
        const double bounded = std::max(probability, leastProbability);
        return {-share * std::log(bounded), -share / bounded};
    }

    Term termOf(double score, double target) const {
        const double gap = score - target;
        if (kind_ == LossKind::MeanSquared)
            return {gap * gap, 2 * gap};
        if (kind_ == LossKind::MeanAbsolute)
            return {std::abs(gap), gap == 0 ? 0 : std::copysign(1.0, gap)};
        if (takesProbabilities_) {
            const Term yes = negativeLogLikelihood(score, target);
            const Term no = negativeLogLikelihood(1 - score, 1 - target);
            return {yes.loss + no.loss, yes.slope - no.slope};
        }
        return {std::max(score, 0.0) - score * target + std::log1p(std::exp(-std::abs(score))),
                1 / (1 + std::exp(-score)) - target};
    }

    template <class Add>
    void addClasses(const FloatReader& scores, const FloatReader& target, std::int64_t line,
                    const Add& add) const {
        const auto targetProbability = [&](std::int64_t place) {
            return hasSoftLabels_ ? target[split_.offset(line, place)]
                                  : double(target[line] == static_cast<double>(place));
        };
        double largest = -HUGE_VAL;
        double shares = 0;
        for (std::int64_t place = 0; place < split_.length; ++place) {
            largest = std::max(largest, scores[split_.offset(line, place)]);
            shares += targetProbability(place);
        }
        if (!hasSoftLabels_ && shares == 0)
            fail("the label {} is none of the classes 0 to {}", target[line], split_.length - 1);
        double sum = 0;
        for (std::int64_t place = 0; place < split_.length; ++place)
            sum += std::exp(scores[split_.offset(line, place)] - largest);
        for (std::int64_t place = 0; place < split_.length; ++place) {
            const std::int64_t at = split_.offset(line, place);
            const double share = targetProbability(place);
            const double logarithm = scores[at] - largest - std::log(sum);
            // A masked class has the score −∞, and 0 × ∞ must not reach the total.
            add(at, takesProbabilities_
                        ? negativeLogLikelihood(scores[at], share)
                        : Term{share == 0 ? 0 : -share * logarithm, shares * std::exp(logarithm) - share});
        }
    }

    LossKind kind_;
    bool takesProbabilities_;
    std::int64_t count_;
    AxisSplit split_;
    /// True if the target holds a probability for each class instead of a class index.
    bool hasSoftLabels_;
    double scale_;
};

Operator lossNode(LossKind kind, std::string title, Texts aliases, const std::string& help) {
    Operator definition =
        asLossNode(kind, {.title = std::move(title),
                          .aliases = std::move(aliases),
                          .help = help + " Its target is the data's label, unless one is wired.",
                          .inputs = {{"prediction"}, optionalPort({"target"})},
                          .attributes = {lossWeight(1)},
                          .infer = [kind](const NodeContext& context) {
                              if (context.node().parent != topLevel)
                                  fail("a loss with a target cannot be inside a module or loop");
                              checkLoss(context, kind);
                              return Types();
                          }});
    if (kind == LossKind::CrossEntropy)
        definition.attributes.push_back(
            {.name = "axis",
             .label = "Class axis",
             .help =
                 "The axis of the scores that has the classes. If empty, the Softmax or the labels tell."});
    return definition;
}

Operator lossValue() {
    return {
        .type = "LossValue",
        .domain = std::string(ownDomain),
        .traits = {.averagesRows = true},
        .title = "Loss",
        .inputs = {{"prediction"}, {"target"}},
        .attributes = {integerAttribute("kind", "", 0, {}), lossWeight(1), axisAttribute(1),
                       flagAttribute("probabilities", "", false, {})},
        .infer =
            [](const NodeContext& context) {
                checkLoss(context, static_cast<LossKind>(context.integer("kind")));
                return Types{{context.element()}};
            },
        .kernel =
            [](const NodeContext& context) {
                return onFloats(context.element(), [loss =
                                                        LossFunction(context)](const FloatBuffers& buffers) {
                    buffers.out().set(0, loss(buffers.in(0), buffers.in(1), {buffers.element, nullptr}, 0));
                });
            },
        .flops = flopsPerInputElement(4),
        .gradient = byKernel({.inputs = {0, lossTargetPort}}),
        .backward =
            [](const NodeContext& context) {
                return backwardOnFloats(
                    context.element(), [loss = LossFunction(context)](const FloatBackwardBuffers& buffers) {
                        loss(buffers.in(0), buffers.in(1), buffers.gradient(), buffers.gradOutput()[0]);
                    });
            },
        .stepKind = "loss",
        .isInternal = true};
}

} // namespace

std::optional<LossKind> lossKindOf(const Node& node) {
    const auto* found = std::ranges::find(lossTypes, node.op);
    return found != lossTypes.end() && node.domain == ownDomain
               ? std::optional(static_cast<LossKind>(found - lossTypes.begin()))
               : std::nullopt;
}

AttributeSpec lossWeight(float fallback) {
    return realAttribute("weight", "Weight", fallback,
                         "Multiplies it. Training minimises the sum of all losses that run.");
}

Operator asLossNode(LossKind kind, Operator definition) {
    definition.type = lossTypes.at(static_cast<std::size_t>(kind));
    definition.domain = ownDomain;
    definition.namePrefix = "loss";
    definition.category = Category::Loss;
    definition.help += " Only training runs it.";
    definition.outputs = {};
    definition.summary = [](const NodeContext& context) {
        return context.real("weight") == 1 ? "" : "× " + formatAttribute(context.real("weight"));
    };
    definition.enterPhase = [](Graph& graph, const Registry&, NodeId id, Phase) { graph.remove({id}); };
    return definition;
}

bool hasTarget(const Node& node) { return lossKindOf(node).value_or(LossKind::Scalar) < LossKind::Scalar; }

std::optional<NodeId> mainLossAmong(const Graph& graph, const std::vector<NodeId>& losses) {
    std::optional<NodeId> main;
    for (const NodeId id : losses) {
        const Node& loss = graph.node(id);
        if (hasTarget(loss) ||
            (lossKindOf(loss) == LossKind::Scalar && !(main && hasTarget(graph.node(*main)))))
            main = id;
    }
    return main;
}

std::vector<NodeId> lossesOf(const Graph& graph) {
    std::vector<NodeId> ids = graph.nodeIds();
    std::erase_if(ids, [&](NodeId id) { return !lossKindOf(graph.node(id)); });
    return ids;
}

void removeLosses(Graph& graph) {
    std::set<NodeId> served = upstreamOf(graph, lossesOf(graph));
    if (served.empty())
        return;
    std::erase_if(served, [&](NodeId id) { return graph.node(id).is(own::bodyInput); });
    std::vector<NodeId> others = graph.nodeIds();
    std::erase_if(others, [&](NodeId id) { return served.contains(id); });
    for (const NodeId id : upstreamOf(graph, others))
        served.erase(id);
    graph.remove(served);
    graph.removeUnusedWeights();
}

void addLosses(Registry& registry) {
    registry.add(lossNode(LossKind::CrossEntropy, "Cross-entropy", {"NLLLoss", "CrossEntropyCriterion"},
                          "The loss for one class among many. It takes scores, or a Softmax of them."));
    registry.add(lossNode(LossKind::BinaryCrossEntropy, "Binary cross-entropy",
                          {"BCELoss", "BCEWithLogitsLoss"},
                          "The loss for answers of yes or no. It takes scores, or a Sigmoid of them."));
    registry.add(lossNode(LossKind::MeanSquared, "Mean squared error", {"MSELoss", "L2 loss"},
                          "The mean of the squared differences."));
    registry.add(lossNode(LossKind::MeanAbsolute, "Mean absolute error", {"L1Loss", "MAE"},
                          "The mean of the differences' sizes."));
    registry.add(lossValue());
}

} // namespace ty::ops
