#include "engine/debug/pausing.h"

#include "engine/core/text.h"
#include "engine/debug/run_walker.h"
#include "engine/ir/bodies.h"

#include <algorithm>

namespace ty {
namespace {

constexpr std::int64_t maxPrintedElements = 6;

/// Returns an empty string for a value too large to print beside a wire. Semicolons separate rows.
std::string printedForWire(const ObservedValue& observed) {
    const TensorType& type = observed.view.type;
    if (!isNumber(type.element) || elementCount(toExtents(type.shape)) > maxPrintedElements)
        return {};
    const Tensor tensor = observed.toTensor();
    std::string text;
    for (std::int64_t index = 0; index < tensor.size(); ++index) {
        if (index > 0)
            text += index % tensor.extents().back() == 0 ? "; " : ", ";
        // Adding zero turns -0, which would confuse a beginner, into 0.
        text += isFloat(type.element) ? std::format("{:.4g}", tensor.at(index) + 0.0)
                                      : formatElement(tensor, index);
    }
    return tensor.size() == 1 ? text : "[" + text + "]";
}

/// Builds a Pause from the visits of a run, in terms of the nodes and wires that the user sees.
class PauseWriter {
public:
    PauseWriter(const Graph& graph, const Session& session) : graph_(graph), session_(session) {}

    void note(const Visit& visit) {
        pause_.position = visit.position;
        pause_.nodes = visit.nodes;
        pause_.step = visit.step;
        pause_.title = titleOf(visit);
        for (const ObservedValue& result : visit.results) {
            if (visit.gradient)
                noteGradient(*visit.gradient, printedForWire(result));
            else
                values_[result.value] = printedForWire(result);
        }
    }

    Pause finish(const RunProgress& progress) && {
        pause_.doneNodes.assign(progress.done.begin(), progress.done.end());
        for (const Node& node : graph_.nodes()) {
            for (int port = 0; port < node.outputCount(); ++port) {
                const Value observed = session_.observedAs({node.id, port});
                const auto value = values_.find(observed);
                if (value != values_.end() && !value->second.empty() && progress.done.contains(observed.node))
                    pause_.values.push_back({{node.id, port}, value->second});
                if (const auto sum = sums_.find(observed); sum != sums_.end())
                    pause_.sums.push_back({{node.id, port}, sum->second});
            }
        }
        return std::move(pause_);
    }

private:
    std::string titleOf(const Visit& visit) const {
        if (visit.step)
            return session_.steps()[*visit.step].title();
        const std::string& name = graph_.node(visit.nodes.front()).name;
        if (!visit.gradient)
            return name;
        switch (visit.gradient->kind) {
        case GradientMark::Kind::Seed: return "the first gradient, at " + name;
        case GradientMark::Kind::Sum: return "the sum of the gradients at " + name;
        default: return name + " backward";
        }
    }

    void noteGradient(const GradientMark& mark, const std::string& text) {
        const Node& node = graph_.node(mark.node);
        if (mark.kind == GradientMark::Kind::Sum) {
            sums_[{mark.node, mark.port}] = text;
        } else if (mark.kind == GradientMark::Kind::Part) {
            const InputRef port =
                node.is(own::bodyInput) ? inputRefOf(graph_, node) : InputRef{mark.node, mark.port};
            // In a Loop, each iteration's gradient replaces that of the one before.
            if (loopAround(graph_, port.node) != topLevel)
                std::erase_if(pause_.gradients, [&](const auto& shown) { return shown.key == port; });
            pause_.gradients.push_back({port, text});
        } else {
            for (const Node* output : graph_.nodesOf(own::output)) {
                if (output->wire(0) && session_.observedAs(*output->wire(0)) == Value{mark.node, mark.port})
                    pause_.gradients.push_back({{output->id, 0}, text});
            }
        }
    }

    const Graph& graph_;
    const Session& session_;
    Pause pause_;
    std::map<Value, std::string> values_;
    std::map<Value, std::string> sums_;
};

/// Runs to a position within one pass, forward or backward. The pause has no nodes if nothing was visited.
PausedRun walkTo(const Graph& graph, Session& session, std::int64_t sample, StepRequest request) {
    RunWalker walk(graph, session, request.position.unit);
    PauseWriter writer(graph, session);
    std::optional<RunPosition> next;
    std::optional<RunPosition> lastForward;
    std::string failure;
    try {
        walk.run(sample, [&](const Visit& visit) {
            if (request.after && std::ranges::count(visit.nodes, *request.after) > 0 &&
                !(visit.step && session.steps()[*visit.step].isReorder())) {
                request.position.done += visit.position.done;
                request.after.reset();
            }
            if (!request.after && visit.position.isBackward == request.position.isBackward &&
                visit.position.done > request.position.done) {
                next = visit.position;
                return false;
            }
            if (!visit.position.isBackward)
                lastForward = visit.position;
            writer.note(visit);
            return true;
        });
    } catch (const Error& error) {
        failure = error.what();
    }
    const RunProgress progress = walk.progress();
    Pause pause = std::move(writer).finish(progress);
    pause.next = next;
    pause.remark = failure;
    if (pause.position.done > 1)
        pause.previous = {pause.position.unit, pause.position.isBackward, pause.position.done - 1};
    else if (pause.position.isBackward)
        pause.previous = lastForward;
    return {std::move(pause), progress, walk.branches()};
}

std::optional<Objective> watchedObjective(const Graph& graph, const CaptureRequest& request) {
    for (const Watch& watch : request.watches) {
        if (watch.tensorRef.gradientOf && watch.tensorRef.existsIn(graph))
            return watch.tensorRef.gradientOf;
    }
    return std::nullopt;
}

} // namespace

PausedRun runToPause(UnfusedRuns& unfused, Session* timed, const CaptureRequest& request,
                     const StepRequest& stepping) {
    const Graph& graph = unfused.graph();
    if (stepping.position.unit == StepUnit::Primitive && timed)
        return walkTo(graph, *timed, request.sample, stepping);

    const RunPosition backwardStart{StepUnit::Node, true, 1};
    const auto forwardTo = [&](std::int64_t done) {
        return walkTo(graph, unfused.forward(), request.sample,
                      {{StepUnit::Node, false, done}, stepping.after});
    };
    if (!stepping.position.isBackward) {
        PausedRun run = forwardTo(stepping.position.done);
        if (run.pause.next || !run.pause.remark.empty() || run.pause.nodes.empty())
            return run;
        if (stepping.after || run.pause.position.done == stepping.position.done) {
            run.pause.next = backwardStart;
            return run;
        }
    }
    std::string whyNot = "nothing that the objective depends on has a gradient";
    try {
        PausedRun run = walkTo(graph, unfused.withBackward(watchedObjective(graph, request)), request.sample,
                               {stepping.position.isBackward ? stepping.position : backwardStart});
        if (run.pause.position.isBackward || !run.pause.remark.empty())
            return run;
    } catch (const Error& error) {
        whyNot = error.what();
    }
    PausedRun run = forwardTo(std::numeric_limits<std::int32_t>::max());
    run.pause.remark = "There is no backward pass: " + whyNot;
    return run;
}

} // namespace ty
