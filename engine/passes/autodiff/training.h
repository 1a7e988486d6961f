#pragma once

#include "engine/passes/autodiff/differentiate.h"

/// What turns a model into a training step. The graph has no Modules and no errors.
namespace ty {

/// Whether a value comes from an `activation`, Softmax or Sigmoid, whichever branches are taken. Throws Error
/// if that depends on the branch.
bool comesFrom(const Graph& graph, const Registry& registry, Value value, OperatorName activation);

/// The axis of the Softmax or LogSoftmax that gives a value, as the node counts it. Empty if none does.
std::optional<std::int64_t> softmaxAxisOf(const Graph& graph, const Registry& registry, Value value);

/// A model that was exported in training mode drops values, and normalises by the batch, in inference too.
/// Afterwards it does so only in the training phase. The graph may have Modules and errors.
void leaveTrainingMode(Graph& graph);

/// Replaces each loss node, whose target must be wired, by what computes it. Returns the sum of those that
/// run.
Value sumLosses(Graph& graph, const Registry& registry);

/// Makes the request's weights variables, and adds the steps that update them by these gradients. Returns the
/// gradients' squared norm. No weight changes in a run where that or the objective is not finite.
Value addUpdates(Graph& graph, const Registry& registry, const GradientRequest& request,
                 const std::vector<Value>& gradients);

} // namespace ty
