#pragma once

#include "engine/data/batches.h"
#include "engine/data/model_needs.h"
#include "engine/ops/training/losses.h"
#include "engine/session/session.h"

namespace ty {

/// Receives the true class and the predicted class of one prediction.
using PredictionCallback = std::function<void(std::int64_t truth, std::int64_t predicted)>;

/// The graph and inputs of a training step, unoptimised so that each of the model's values can be inspected.
struct InspectableStep {
    Graph graph;                  ///< Modules are inlined, and the losses are summed.
    std::map<Value, Value> moved; ///< Maps each Module's output to its value after inlining.
    Value loss;
    InputChoices inputs;
};

/// What one run of a training step gave. A loss in a branch that got no rows gives nothing.
struct StepResults {
    std::optional<double> loss;
    std::map<NodeId, double> lossParts; ///< Each loss with its weight, where there are several.
    std::optional<Tensor> prediction;   ///< What the main loss read, if it classifies.
    std::optional<Tensor> target;       ///< The target of those same rows.
    double squaredNorm = 0;             ///< Of the gradients, if the step updated the weights.
};

/// A model together with its losses and its label input. Errors are thrown as Error.
class Task {
public:
    /// A model without a main loss gets a loss of the `fallback` kind on its first output. `classAxis`
    /// applies to each cross-entropy loss that has no axis attribute.
    Task(Graph graph, ops::LossKind fallback, std::optional<std::int64_t> classAxis = {});

    /// The graph that it was given.
    const Graph& model() const { return model_; }

    ops::LossKind fallbackLoss() const { return fallback_; }
    std::optional<std::int64_t> statedClassAxis() const { return classAxis_; }

    /// The same task for another form of the model.
    Task withModel(Graph graph) const { return {std::move(graph), fallback_, classAxis_}; }

    /// The model's graph, with the target of every loss connected.
    const Graph& graph() const { return graph_; }
    const std::vector<Node>& inputs() const { return inputs_; }

    /// Whether its main loss compares classes with the labels, so that it has an accuracy.
    bool classifies() const;

    /// Whether the main loss compares numbers with the labels.
    bool regresses() const { return takesLabels(mainLoss()) && !classifies(); }

    /// Makes batches for the data, and infers the class axis from the labels if the model does not determine
    /// it. Throws for a label that is not one of the model's classes, naming the sample, and for labels that
    /// do not fit at all, naming the file.
    BatchMaker batchesOf(const DataPart& part);

    /// Throws if the model would not train as its author intended: a weight has a doubt, or a batch norm
    /// would see only one value per channel.
    void checkTrainable(const Batch& batch) const;

    /// Throws if a size that the model has baked in does not suit this batch. It compiles nothing.
    void checkSizes(const Batch& batch) const;

    /// Whether a Switch would make one choice from all the samples of this batch.
    bool choosesForWholeBatch(const Batch& batch) const;

    /// The nodes that the losses need, without Modules, at the sizes of this batch.
    Graph trainingGraphFor(const Batch& batch) const;

    /// Compiles a training step for batches of this shape. If the options keep sizes open, it takes any that
    /// the model's Inputs leave open.
    Session openTraining(const Batch& batch, SessionOptions options) const;
    StepResults resultsOf(const Session& training) const;

    /// Compiles inference for batches of this shape. For classification, the first output is the model's own.
    /// Otherwise the outputs are the loss, the prediction that the main loss reads, and its target.
    Session openInference(const Batch& batch, SessionOptions options) const;

    InspectableStep inspectableStep(const Batch& batch) const;

    /// Returns a batch of the model's stored or generated inputs, with all labels zero.
    Batch syntheticBatch(const InputChoices& choices) const;
    InputValues valuesOf(const Batch& batch) const;

    /// Reports the true and the predicted class of each prediction in `scores`. `isFirstOutput` is true if
    /// the scores are the model's first output, as in inference, and false if they are the main loss's input.
    void judge(const Tensor& scores, bool isFirstOutput, const Tensor& labels,
               const PredictionCallback& onPrediction) const;

private:
    Graph sizedFor(const Batch& batch) const;
    Extents extentsAt(InputRef inputRef, const Batch& batch) const;
    std::int64_t classAxisFor(NodeId loss, const BatchMaker& batches) const;
    std::vector<std::int64_t> probeSamplesOf(const BatchMaker& batches,
                                             const std::vector<std::int64_t>& alike) const;
    void checkLabels(const BatchMaker& batches) const;
    static int classAxisOf(const Node& loss, int rank);
    Value addLossResults(Graph& graph) const;
    const Node& mainLoss() const { return graph_.node(mainLoss_); }
    bool takesLabels(const Node& loss) const {
        return ops::hasTarget(loss) && loss.wire(ops::lossTargetPort)->node == labels_;
    }

    Graph model_;
    ops::LossKind fallback_;
    std::optional<std::int64_t> classAxis_;
    Graph graph_;
    Graph flat_;                   ///< Without Modules or bypassed nodes.
    std::map<Value, Value> moved_; ///< Maps each Module's output to its value in flat_.
    /// Caches flat_ resized for each set of batch shapes, because verifying a resize can take a run.
    mutable std::map<std::vector<Extents>, Graph> sized_;
    std::vector<Node> inputs_;
    std::vector<NodeId> losses_; ///< In the order in which they run.
    NodeId mainLoss_{};
    bool hasOwnLoss_ = false;
    NodeId labels_ = topLevel; ///< The Input for the labels, or topLevel if no loss needs them.
    /// The decision thresholds of binary classification: for the main loss's input, and for the first output.
    std::array<double, 2> thresholds_{};
};

} // namespace ty
