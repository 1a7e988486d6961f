#include "engine/debug/pausing.h"

#include "engine/core/text.h"
#include "engine/debug/run_walker.h"
#include "engine/ir/bodies.h"

#include <algorithm>

namespace ty {
namespace {

constexpr std::int64_t maxPrintedElements = 6;

/// Empty for what would not fit beside a wire. Rows are parted by semicolons.
std::string printedForWire(const ObservedValue& observed) {
    const TensorType& type = observed.view.type;
    if (!isNumber(type.element) || elementCount(toExtents(type.shape)) > maxPrintedElements)
        return {};
    const Tensor tensor = observed.toTensor();
    std::string text;
    for (std::int64_t index = 0; index < tensor.size(); ++index) {
        if (index > 0)
            text += index % tensor.extents().back() == 0 ? "; " : ", ";
        // Adding zero turns -0, which a learner would wonder at, into 0.
        text += isFloat(type.element) ? std::format("{:.4g}", tensor.at(index) + 0.0)
                                      : formatElement(tensor, index);
    }
    return tensor.size() == 1 ? text : "[" + text + "]";
}

/// Notes what a walk passes, in the terms of the graph as it is drawn.
class HaltWriter {
public:
    HaltWriter(const Graph& graph, const Session& session) : graph_(graph), session_(session) {}

    void note(const Visit& visit) {
        halt_.place = visit.place;
        halt_.nodes = visit.nodes;
        halt_.step = visit.step;
        halt_.title = titleOf(visit);
        for (const ObservedValue& result : visit.results) {
            if (visit.delta)
                noteDelta(*visit.delta, printedForWire(result));
            else
                values_[result.value] = printedForWire(result);
        }
    }

    Halt finish(const Horizon& horizon) && {
        halt_.doneNodes.assign(horizon.done.begin(), horizon.done.end());
        for (const Node& node : graph_.nodes()) {
            for (int port = 0; port < node.outputCount(); ++port) {
                const Value observed = session_.observedAs({node.id, port});
                const auto value = values_.find(observed);
                if (value != values_.end() && !value->second.empty() && horizon.done.contains(observed.node))
                    halt_.values.push_back({{node.id, port}, value->second});
                if (const auto sum = sums_.find(observed); sum != sums_.end())
                    halt_.sums.push_back({{node.id, port}, sum->second});
            }
        }
        return std::move(halt_);
    }

private:
    std::string titleOf(const Visit& visit) const {
        if (visit.step)
            return session_.plan().steps()[*visit.step].title();
        const std::string& name = graph_.node(visit.nodes.front()).name;
        if (!visit.delta)
            return name;
        switch (visit.delta->kind) {
        case DeltaMark::Kind::Seed: return "the first delta, at " + name;
        case DeltaMark::Kind::Sum: return "the sum of the deltas at " + name;
        default: return name + " backward";
        }
    }

    void noteDelta(const DeltaMark& mark, const std::string& text) {
        const Node& node = graph_.node(mark.node);
        if (mark.kind == DeltaMark::Kind::Sum) {
            sums_[{mark.node, mark.port}] = text;
        } else if (mark.kind == DeltaMark::Kind::Part) {
            halt_.deltas.push_back(
                {node.is(own::bodyInput) ? inletOf(graph_, node) : Inlet{mark.node, mark.port}, text});
        } else {
            for (const Node* output : graph_.nodesOf(own::output)) {
                if (output->wire(0) && session_.observedAs(*output->wire(0)) == Value{mark.node, mark.port})
                    halt_.deltas.push_back({{output->id, 0}, text});
            }
        }
    }

    const Graph& graph_;
    const Session& session_;
    Halt halt_;
    std::map<Value, std::string> values_;
    std::map<Value, std::string> sums_;
};

/// In one direction only. Its halt has no nodes if the run never gets there.
HaltedRun walkTo(const Graph& graph, Session& session, std::int64_t sample, StepRequest request) {
    Walk walk(graph, session, request.place.unit);
    HaltWriter writer(graph, session);
    std::optional<Place> next;
    std::optional<Place> lastForward;
    std::string failure;
    try {
        walk.run(sample, [&](const Visit& visit) {
            if (request.after && std::ranges::count(visit.nodes, *request.after) > 0 &&
                !(visit.step && session.plan().steps()[*visit.step].isReorder())) {
                request.place.done += visit.place.done;
                request.after.reset();
            }
            if (!request.after && visit.place.isBackward == request.place.isBackward &&
                visit.place.done > request.place.done) {
                next = visit.place;
                return false;
            }
            if (!visit.place.isBackward)
                lastForward = visit.place;
            writer.note(visit);
            return true;
        });
    } catch (const Error& error) {
        failure = error.what();
    }
    const Horizon horizon = walk.horizon();
    Halt halt = std::move(writer).finish(horizon);
    halt.next = next;
    halt.remark = failure;
    if (halt.place.done > 1)
        halt.previous = {halt.place.unit, halt.place.isBackward, halt.place.done - 1};
    else if (halt.place.isBackward)
        halt.previous = lastForward;
    return {std::move(halt), horizon, walk.branches()};
}

std::optional<Objective> watchedObjective(const Graph& graph, const CaptureRequest& request) {
    for (const Watch& watch : request.watches) {
        if (watch.subject.gradientOf && watch.subject.existsIn(graph))
            return watch.subject.gradientOf;
    }
    return std::nullopt;
}

} // namespace

HaltedRun runToHalt(UnfusedRuns& unfused, Session* timed, const CaptureRequest& request,
                    const StepRequest& stepping) {
    const Graph& graph = unfused.graph();
    if (stepping.place.unit == StepUnit::Primitive && timed)
        return walkTo(graph, *timed, request.sample, stepping);

    const Place turn{StepUnit::Node, true, 1};
    const auto forwardTo = [&](std::int64_t done) {
        return walkTo(graph, unfused.forward(), request.sample,
                      {{StepUnit::Node, false, done}, stepping.after});
    };
    if (!stepping.place.isBackward) {
        HaltedRun run = forwardTo(stepping.place.done);
        if (run.halt.next || !run.halt.remark.empty() || run.halt.nodes.empty())
            return run;
        if (stepping.after || run.halt.place.done == stepping.place.done) {
            run.halt.next = turn;
            return run;
        }
    }
    std::string whyNot = "nothing that the objective depends on has a gradient";
    try {
        HaltedRun run = walkTo(graph, unfused.withBackward(watchedObjective(graph, request)), request.sample,
                               {stepping.place.isBackward ? stepping.place : turn});
        if (run.halt.place.isBackward || !run.halt.remark.empty())
            return run;
    } catch (const Error& error) {
        whyNot = error.what();
    }
    HaltedRun run = forwardTo(std::numeric_limits<std::int32_t>::max());
    run.halt.remark = "There is no backward pass: " + whyNot;
    return run;
}

} // namespace ty
