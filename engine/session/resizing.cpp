#include "engine/session/resizing.h"

#include "engine/core/text.h"
#include "engine/ir/imported.h"
#include "engine/ops/builtin.h"
#include "engine/session/batch_check.h"

#include <algorithm>
#include <deque>

namespace ty {
namespace {

constexpr int mostResizingTrials = 32;

/// Empty unless the first axis of some Inputs goes from one fixed size to another, the same for all of them.
std::optional<BatchChange> batchChangeOf(const Graph& before, const Graph& after) {
    std::optional<BatchChange> change;
    for (const Node* input : before.nodesOf(own::input)) {
        const auto* was = attributeOf<Shape>(*input, "shape");
        const auto* is =
            after.contains(input->id) ? attributeOf<Shape>(after.node(input->id), "shape") : nullptr;
        if (!was || !is || was->empty() || was->size() != is->size() || !was->front().isKnown() ||
            was->front() == is->front())
            continue;
        const BatchChange own{was->front().size(),
                              is->front().isKnown() ? is->front().size() : was->front().size() + 2};
        if (own.from < 1 || own.to < 1 || (change && (change->from != own.from || change->to != own.to)))
            return std::nullopt;
        change = change.value_or(own);
        change->inputs.insert(input->id);
    }
    return change;
}

/// Returns `after` with its batch set back to the old size.
Graph atOldBatch(const Graph& before, Graph after, const BatchChange& change) {
    for (const NodeId id : change.inputs) {
        Shape shape = *attributeOf<Shape>(after.node(id), "shape");
        shape[0] = change.from;
        after.update(id, [&](Node& input) { input.attributes["shape"] = shape; });
    }
    followInputSizes(before, after, builtinOperators());
    return after;
}

} // namespace

std::vector<BakedSize> resizeInputs(const Graph& before, Graph& after, const InputValues& batch) {
    const Graph reshaped = after;
    std::vector<BakedSize> traced = followInputSizes(before, after, builtinOperators());
    const std::optional<BatchChange> change = batchChangeOf(before, reshaped);
    if (!change || (traced.empty() && !hasImportedNodes(before)))
        return traced;
    const std::optional<BatchCheck> check =
        BatchCheck::of(atOldBatch(before, reshaped, *change), reshaped, *change, batch);
    if (!check) {
        if (!traced.empty())
            traced.push_back({*change->inputs.begin(),
                              {},
                              false,
                              "the model cannot be run sample by sample, so its new batch was not checked"});
        return traced;
    }

    std::string disagreement;
    std::deque<Alternatives> trials(1);
    for (int count = 0; count < mostResizingTrials && !trials.empty(); ++count, trials.pop_front()) {
        Alternatives& trial = trials.front();
        Graph graph = reshaped;
        std::vector<BakedSize> found = followInputSizes(before, graph, builtinOperators(), &trial);
        const std::optional<std::string> fault = check->mismatchOf(graph);
        if (fault && fault->empty()) {
            after = std::move(graph);
            return found;
        }
        if (disagreement.empty())
            disagreement = fault.value_or("");
        for (const auto& [key, ways] : trial.met) {
            for (std::size_t way = 1;
                 way < ways && (trial.chosen.empty() || key > trial.chosen.rbegin()->first); ++way)
                trials.emplace_back(trial.chosen).chosen[key] = way;
        }
    }
    if (disagreement.empty())
        return traced; // No trial could run, and the analysis will report why.
    fail("the model is made for a batch of {}: at {}, {}. Keep that batch, or export it with a dynamic one.",
         change->from, change->to, disagreement);
}

} // namespace ty
