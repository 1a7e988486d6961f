#pragma once

#include "engine/data/batches.h"
#include "engine/data/model_needs.h"
#include "engine/ops/training/losses.h"
#include "engine/session/session.h"

namespace ty {

/// Hears a line of scores as the class that it should be and the one that it is.
using Verdicts = std::function<void(std::int64_t truth, std::int64_t guess)>;

/// A training step in which each of the model's values still exists, to be looked at.
struct OpenStep {
    Graph graph;                  ///< Without Modules, and with its losses computed.
    std::map<Value, Value> moved; ///< Where the Modules' outputs are now.
    Value loss;
    InputChoices inputs;
};

/// A model with what it is to learn. Errors are thrown as Error.
class Task {
public:
    /// A model without a loss node gets one of the `fallback` kind, on its first output. The `classAxis` is
    /// for cross-entropies that state none.
    Task(Graph graph, ops::LossKind fallback, std::optional<std::int64_t> classAxis = {});

    /// Each loss's target is wired in it.
    const Graph& graph() const { return graph_; }
    const std::vector<Node>& inputs() const { return inputs_; }

    /// Whether its last loss compares classes with the labels, so that it has an accuracy.
    bool classifies() const;

    /// Whether that loss compares numbers with the labels.
    bool regresses() const { return takesLabels(lastLoss()) && !classifies(); }

    /// Takes the class axis from the labels where the model does not tell it. Names the sample whose label is
    /// no class of the model, and the file whose labels do not fit at all.
    BatchMaker batchesOf(const DataPart& part);

    /// Throws for what would make it learn otherwise than its author meant: a weight with a doubt, or a batch
    /// norm with one value to go by.
    void checkTrainable(const Batch& batch) const;

    /// Throws if a size that the model has baked in does not suit this batch. It compiles nothing.
    void checkSizes(const Batch& batch) const;

    /// For batches shaped like this one. Its outputs are the loss, what the last loss judges, and if it
    /// `updatesWeights` the gradients' squared norm.
    Session openTraining(const Batch& batch, SessionOptions options) const;

    /// Its first output is the model's if it classifies, and else the loss, followed by what that judges.
    Session openInference(const Batch& batch, SessionOptions options) const;

    OpenStep openStep(const Batch& batch) const;

    /// Data of the model's own choice, with labels of zero.
    Batch madeUpBatch(const InputChoices& choices) const;
    InputValues valuesOf(const Batch& batch) const;

    /// `isFirstOutput` tells the scores of inference from those of training.
    void judge(const Tensor& scores, bool isFirstOutput, const Batch& batch, const Verdicts& hear) const;

private:
    Graph sizedFor(const Batch& batch) const;
    Extents extentsAt(InputRef inputRef, const Batch& batch) const;
    std::int64_t classAxisFor(NodeId loss, const BatchMaker& batches) const;
    std::vector<std::int64_t> probeOf(const BatchMaker& batches,
                                      const std::vector<std::int64_t>& alike) const;
    void checkLabels(const BatchMaker& batches) const;
    static int classAxisOf(const Node& loss, int rank);
    Graph trainingGraphFor(const Batch& batch) const;
    const Node& lastLoss() const { return graph_.node(losses_.back()); }
    bool takesLabels(const Node& loss) const { return loss.wire(ops::lossTargetPort)->node == labels_; }

    Graph graph_;
    Graph flat_;                                          ///< Without Modules or bypassed nodes.
    std::map<Value, Value> moved_;                        ///< Where the Modules' outputs are in that.
    mutable std::map<std::vector<Extents>, Graph> sized_; ///< Those that took a run to verify.
    std::vector<Node> inputs_;
    std::vector<NodeId> losses_; ///< In the order in which they run.
    bool hasOwnLoss_ = false;
    NodeId labels_ = topLevel;           ///< The Input that they come by, if any loss needs them.
    std::array<double, 2> thresholds_{}; ///< Between no and yes: for the last loss, and for the first output.
};

} // namespace ty
