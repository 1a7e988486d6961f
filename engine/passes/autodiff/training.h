#pragma once

#include "engine/passes/autodiff/differentiate.h"
#include "engine/passes/rewriter.h"

/// These functions turn a model into a training step. The graph has no Modules and no errors.
namespace ty {

/// Whether a value comes from an `activation`, Softmax or Sigmoid, whichever branches are taken. Throws Error
/// if that depends on the branch.
bool comesFrom(const Graph& graph, const Registry& registry, Value value, OperatorName activation);

/// The axis of the Softmax or LogSoftmax that produces `value`, which may be negative. Empty if another
/// operator produces it.
std::optional<std::int64_t> softmaxAxisOf(const Graph& graph, const Registry& registry, Value value);

/// A model that was exported in training mode applies dropout and batch statistics even in inference. This
/// restricts both to the training phase. The graph may have Modules and errors.
void leaveTrainingMode(Graph& graph);

/// Replaces each loss node, whose target must be wired, with the nodes that compute it. Returns the sum of
/// the losses that are live in a run.
Value sumLosses(Graph& graph, const Registry& registry);

/// Turns the request's weights into variables, and adds the steps that update them. Returns the gradients'
/// squared norm. No weight changes in a run where the norm or the objective is not finite.
Value addUpdates(Graph& graph, const Registry& registry, const GradientRequest& request,
                 const std::vector<Value>& gradients);

/// The same for a shard of a batch, whose gradients are first summed with those of the other shards.
Value addSummedUpdates(Graph& graph, const Registry& registry, const GradientRequest& request,
                       const std::vector<Value>& gradients);

/// Makes each random seed follow from TrainingState::draws and its place in the graph, whichever branches
/// run.
void numberSeeds(Graph& graph);

/// A pattern for a graph in its training phase, before it is differentiated.
void poolWithinNorm(Rewriter& rewriter, const Node& pool);

} // namespace ty
