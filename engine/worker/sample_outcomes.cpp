#include "engine/worker/sample_outcomes.h"

#include "engine/core/stopwatch.h"
#include "engine/inspect/tensor_ranking.h"
#include "engine/session/session_answers.h"
#include "engine/worker/sample_cards.h"

#include <cmath>

namespace ty {
namespace {

/// The class that the first output gives the batch's first sample, if it has one row of scores or names one.
std::optional<std::int64_t> classIn(const Graph& graph, const Node& output, const Tensor& scores,
                                    std::size_t classes) {
    if (!isNumber(scores.element()) || scores.size() == 0 || scores.extents().empty())
        return std::nullopt;
    const std::int64_t count = scores.size() / scores.extents()[0];
    if (count == 1 && !isFloat(scores.element()))
        return std::llround(scores.at(0));
    if (count == 1 && classes == 2 && output.wire(0))
        return scores.at(0) > (graph.node(output.wire(0)->node).is("Sigmoid") ? 0.5 : 0) ? 1 : 0;
    const bool isOneRow = count > 1 && std::ranges::count(scores.extents() | std::views::drop(1), count) == 1;
    const std::optional<Ranking> ranking = isOneRow ? rankingOf(scores, {0, count}) : std::nullopt;
    return ranking && !ranking->classes.empty() ? std::optional(ranking->classes[0]) : std::nullopt;
}

} // namespace

SampleOutcome outcomeOfRun(const Graph& graph, Session& session, const LiveData& data, std::size_t run) {
    SampleOutcome outcome;
    RunTrace trace;
    session.inspect(run, &trace);
    std::ranges::copy_if(trace.branches, std::back_inserter(outcome.branches),
                         [](const Branch& branch) { return branch.count > 0; });
    const std::optional<double> label = data.labelOf(run);
    if (label)
        outcome.label = nameOfLabel(*label, data.classes());
    if (const std::vector<Answer> answers = answersOf(graph, session, session.feed().samples.at(run));
        !answers.empty())
        outcome.answer = answers[0].summary;

    const std::optional<Tensor> scores = session.outputs().empty() ? std::nullopt : session.findOutput(0);
    const Node* output = scores && graph.contains(session.outputs()[0].node)
                             ? &graph.node(session.outputs()[0].node)
                             : nullptr;
    const bool mayClassify = output && ops::presentationOf(*output) <= ops::Presentation::Classes &&
                             (label || !data.classes().empty());
    if (const std::optional<std::int64_t> number =
            scores && mayClassify ? classIn(graph, *output, *scores, data.classes().size()) : std::nullopt) {
        outcome.answer = nameOfLabel(static_cast<double>(*number), data.classes());
        outcome.isRight = label ? std::optional(*label == static_cast<double>(*number)) : std::nullopt;
    }
    const Stopwatch clock;
    session.inspect(run);
    outcome.latencyNs = clock.elapsedNs();
    return outcome;
}

} // namespace ty
