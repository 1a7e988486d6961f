#include "engine/debug/unfused_runs.h"

#include "engine/ops/builtin.h"
#include "engine/session/lookup.h"

namespace ty {

GradientRequest everyGradient(const Graph& graph, const Objective& objective, bool withInputs) {
    GradientRequest request{.objective = objective, .fillsWithZeros = false};
    for (const auto& [name, weight] : graph.weights()) {
        if (weight.role == WeightRole::Trainable)
            request.sources.emplace_back(Binding{name});
    }
    if (!withInputs && !request.sources.empty())
        return request;
    for (const Node* input : graph.nodesOf(own::input)) {
        if (isFloat(statedElement(*input)))
            request.sources.emplace_back(Value{input->id, 0});
    }
    return request;
}

UnfusedRuns::UnfusedRuns(Graph graph, SessionOptions options)
    : graph_(std::move(graph)), options_(std::move(options)) {}

Session& UnfusedRuns::forward() { return ready(forward_, std::nullopt); }

Session& UnfusedRuns::withBackward(const std::optional<Objective>& objective) {
    Objective wanted = objective ? *objective : findObjective(graph_, {});
    if (!objective && !constantObjectiveWarning(graph_, builtinOperators(), wanted).empty())
        wanted.takesLargest = true;
    if (wanted != objective_)
        backward_.reset();
    objective_ = wanted;
    return ready(backward_, everyGradient(graph_, wanted, true));
}

Session& UnfusedRuns::ready(std::unique_ptr<Session>& session, std::optional<GradientRequest> gradients) {
    if (!session) {
        SessionOptions options = options_;
        options.isUnfused = true;
        options.gradients = std::move(gradients);
        session = std::make_unique<Session>(graph_, options);
    }
    session->setPhase(options_.settings.phase);
    return *session;
}

} // namespace ty
