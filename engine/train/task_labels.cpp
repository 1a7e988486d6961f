// The part of Task that fits the data's labels to the losses.

#include "engine/core/text.h"
#include "engine/ops/builtin.h"
#include "engine/ops/common/rules.h"
#include "engine/train/task.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

/// Labels must be class indices below `classes`, or probabilities if `classes` is empty.
void checkLabelRange(const BatchMaker& batches, const Column& labels, std::optional<std::int64_t> classes,
                     const std::string& scorer) {
    constexpr std::int64_t mostClassesListed = 12;
    for (const std::int64_t& sample : batches.part().samples) {
        const Tensor values = batches.labelsOf({&sample, 1});
        for (std::int64_t at = 0; at < values.size(); ++at) {
            const double label = values.at(at);
            if (const std::int64_t named = std::ssize(labels.classes);
                classes && label >= static_cast<double>(*classes) && label < static_cast<double>(named))
                fail("{}: its class is {}, but {} has only {} of the data's {}: {}{}", labels.placeOf(sample),
                     labels.classes[static_cast<std::size_t>(label)], scorer, *classes, named,
                     join(labels.classes | std::views::take(mostClassesListed), ", "),
                     named > mostClassesListed ? "…" : "");
            if (classes &&
                !(label >= 0 && label < static_cast<double>(*classes) && label == std::floor(label)))
                fail("{}: its label is {}, but the classes of {} are 0 to {}", labels.placeOf(sample),
                     formatElement(values, at), scorer, *classes - 1);
            if (!classes && !(label >= 0 && label <= 1))
                fail("{}: its label is {}, but those for {} must be from 0 to 1", labels.placeOf(sample),
                     formatElement(values, at), scorer);
        }
    }
}

Extents withoutUnitAxes(Extents extents) {
    std::erase(extents, 1);
    return extents;
}

/// Whether the labels are class probabilities, which sum to 1 along the class axis.
bool sumsToOneAlong(const Tensor& shares, const Extents& extents, int axis) {
    const ops::AxisSplit split = ops::splitAtAxis(extents, axis);
    return std::ranges::all_of(std::views::iota(std::int64_t{0}, split.lineCount()), [&](std::int64_t line) {
        double total = 0;
        for (std::int64_t place = 0; place < split.length; ++place)
            total += shares.at(split.offset(line, place));
        return std::abs(total - 1) < 0.01;
    });
}

/// Cross-entropy is only the default loss, and would silently accept regression or multi-label targets.
void requireProbabilities(const BatchMaker& batches, const Column& labels, Extents scores, int axis) {
    scores[0] = 1;
    for (const std::int64_t& sample : batches.part().samples) {
        if (const Tensor shares = batches.labelsOf({&sample, 1});
            shares.size() == elementCount(scores) && !sumsToOneAlong(shares, scores, axis))
            fail("{}: its labels are not class probabilities, since they do not come to 1; choose another "
                 "loss "
                 "with --loss",
                 labels.placeOf(sample));
    }
}

} // namespace

BatchMaker Task::batchesOf(const DataPart& part) {
    BatchMaker batches(part, inputs_,
                       ops::hasTarget(mainLoss()) ? ops::lossKindOf(mainLoss()) : std::nullopt);
    if (part.samples.empty())
        return batches;
    if (labels_ != topLevel)
        batches.labelsOf(std::span(part.samples).first(1));
    for (const NodeId id : losses_) {
        if (ops::lossKindOf(graph_.node(id)) == ops::LossKind::CrossEntropy &&
            !graph_.node(id).attributes.contains("axis"))
            graph_.update(id,
                          [axis = classAxisFor(id, batches)](Node& loss) { loss.attributes["axis"] = axis; });
    }
    checkLabels(batches);
    return batches;
}

std::int64_t Task::classAxisFor(NodeId loss, const BatchMaker& batches) const {
    constexpr std::size_t mostShapesTried = 8;
    const SampleGroups groups = batches.groupByShape();
    std::vector<int> axes;
    Extents scores;
    for (const std::vector<std::int64_t>& alike : groups | std::views::take(mostShapesTried)) {
        const Batch batch = batches.make(probeSamplesOf(batches, alike));
        scores = extentsAt({loss, 0}, batch);
        if (scores.size() <= 2)
            return 1;
        const bool hasLabels = batch.labels && takesLabels(graph_.node(loss));
        const Extents target = withoutUnitAxes(hasLabels ? batch.labels->extents()
                                                         : extentsAt({loss, ops::lossTargetPort}, batch));
        for (int axis = 1; &alike == &groups.front() && axis < std::ssize(scores); ++axis)
            axes.push_back(axis);
        std::erase_if(axes, [&](int axis) {
            Extents others = scores;
            others.erase(others.begin() + axis);
            if (scores[axis] > 1 && target == withoutUnitAxes(scores))
                return hasLabels && !sumsToOneAlong(*batch.labels, scores, axis);
            return scores[axis] == 1 || target != withoutUnitAxes(others);
        });
        if (axes.size() < 2)
            return axes.empty() ? 1 : axes[0]; // If no axis fits, the loss reports why.
    }
    fail("scores of {} could have their classes on axis {} or {}, and the labels do not tell; give "
         "--class-axis, "
         "or set the loss node's Class axis",
         toString(scores), axes[0], axes[1]);
}

/// Repeats one sample up to the model's fixed batch size, so that probing the shapes does not resize the
/// model.
std::vector<std::int64_t> Task::probeSamplesOf(const BatchMaker& batches,
                                               const std::vector<std::int64_t>& alike) const {
    return std::vector(batches.isRow(alike[0]) ? fixedBatchOf(inputs_[0]).value_or(1) : 1, alike[0]);
}

void Task::checkLabels(const BatchMaker& batches) const {
    const DataPart& part = batches.part();
    if (labels_ == topLevel || !part.labels)
        return;
    const Batch batch = batches.make(probeSamplesOf(batches, part.samples));
    const Graph graph = sizedFor(batch);
    const Analysis analysis = analyze(graph, builtinOperators());
    for (const NodeId id : losses_) {
        const Node& loss = graph.node(id);
        const ValueFacts* scores = analysis.factsOf(*loss.wire(0));
        if (!takesLabels(loss) || !scores || !isConcrete(scores->type))
            continue;
        for (const Diagnostic& problem : analysis.diagnostics) {
            if (problem.node == id && problem.severity == Severity::Error)
                fail("{}: {}",
                     problem.port == ops::lossTargetPort
                         ? part.labels->file + ": its labels do not fit " + loss.name
                         : loss.name,
                     problem.message);
        }
        const Extents extents = toExtents(scores->type.shape);
        const std::optional<ops::LossKind> kind = ops::lossKindOf(loss);
        const bool areNumbered = kind == ops::LossKind::CrossEntropy && batch.labels &&
                                 batch.labels->size() != elementCount(extents);
        if (kind == ops::LossKind::CrossEntropy && !areNumbered && !hasOwnLoss_)
            requireProbabilities(batches, *part.labels, extents, classAxisOf(loss, scores->type.rank()));
        if (kind == ops::LossKind::CrossEntropy || kind == ops::LossKind::BinaryCrossEntropy)
            checkLabelRange(batches, *part.labels,
                            areNumbered ? std::optional(extents[classAxisOf(loss, scores->type.rank())])
                                        : std::nullopt,
                            graph.node(loss.wire(0)->node).name);
    }
}

int Task::classAxisOf(const Node& loss, int rank) {
    const auto* axis = attributeOf<std::int64_t>(loss, "axis");
    return ops::resolveAxis(axis ? *axis : 1, rank);
}

} // namespace ty
