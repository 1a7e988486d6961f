#include "engine/session/lookup.h"
#include "engine/session/sample_runner.h"
#include "engine/study/comparison_parts.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

struct Distance {
    double difference = 0;
    double magnitude = 0;
    double product = 0;
    Both<double> squares{};
    bool hasOtherType = false;

    void add(const Tensor& before, const Tensor& after) {
        if (before.type().shape != after.type().shape ||
            (before.element() != after.element() &&
             !(isNumber(before.element()) && isNumber(after.element()))) ||
            before.type().entries.size() != after.type().entries.size()) {
            hasOtherType = true;
        } else if (before.type().isTable()) {
            const std::vector<Tensor> others = after.entries();
            for (std::size_t at = 0; const Tensor& entry : before.entries())
                add(entry, others[at++]);
        } else if (!isNumber(before.element())) {
            difference = before == after ? difference : HUGE_VAL;
        } else if (before.element() == ElementType::F32 && after.element() == ElementType::F32) {
            const float* next = after.values<float>().data();
            for (const float value : before.values<float>())
                add(value, *next++);
        } else {
            for (std::int64_t at = 0; at < before.size(); ++at)
                add(before.at(at), after.at(at));
        }
    }

    void add(double before, double after) {
        if (!std::isfinite(before) || !std::isfinite(after)) {
            difference = before == after || (std::isnan(before) && std::isnan(after)) ? difference : HUGE_VAL;
            return;
        }
        difference = std::max(difference, std::abs(after - before));
        magnitude = std::max(magnitude, std::abs(before));
        product += before * after;
        squares[0] += before * before;
        squares[1] += after * after;
    }

    void describeIn(ValueComparison& value, const Tensor& before, const Tensor& after) const {
        if (hasOtherType) {
            value.whyNot = std::format("it is {} in the baseline and {} in the other",
                                       toString(before.type()), toString(after.type()));
            return;
        }
        value.error = difference == 0 ? 0 : difference / magnitude;
        if (squares[0] > 0 && squares[1] > 0)
            value.cosine = product / std::sqrt(squares[0]) / std::sqrt(squares[1]);
    }
};

std::optional<std::size_t> outputNamed(const Session& session, const std::string& name) {
    const auto found = std::ranges::find(session.outputs(), name, &SessionOutput::name);
    return found == session.outputs().end() ? std::nullopt
                                            : std::optional<std::size_t>(found - session.outputs().begin());
}

/// Lists the baseline's outputs, and then the outputs that only the other model has.
void listOutputs(const Both<Variant>& models, const Both<const Session*>& sessions, Comparison& result) {
    for (const int side : {0, 1}) {
        for (const SessionOutput& output : sessions[side]->outputs()) {
            const bool isShared = outputNamed(*sessions[1 - side], output.name).has_value();
            if (side == 0 || !isShared)
                result.outputs.push_back({.name = output.name,
                                          .node = models[side].graph.node(output.node).name,
                                          .whyNot = isShared    ? ""
                                                    : side == 0 ? "only the baseline has it"
                                                                : "the baseline does not have it"});
        }
    }
}

Both<NamedInputs> inputsOfBoth(const SampleRun& run, const std::map<std::string, std::string>& otherNames) {
    Both<NamedInputs> inputs{run.inputs};
    for (const auto& [name, tensor] : run.inputs) {
        if (otherNames.contains(name))
            inputs[1][otherNames.at(name)] = tensor;
    }
    return inputs;
}

/// Returns the index of the first run in which an output diverges, or 0 if none does.
std::size_t compareOutputs(const Both<Variant>& models, const std::map<std::string, std::string>& otherNames,
                           const SampleRuns& runs, double tolerance, const Progress& progress,
                           Comparison& result) {
    Both<SampleRunner> runners{SampleRunner(models[0].graph, models[0].options),
                               SampleRunner(models[1].graph, models[1].options)};
    std::vector<Distance> distances;
    std::vector<AgreementCounter> counters;
    std::optional<std::size_t> diverging;
    for (std::size_t at = 0, count = runs.size(); at < count; ++at) {
        progress(static_cast<double>(at) / static_cast<double>(count));
        const SampleRun run = runs.at(at);
        const Both<NamedInputs> inputs = inputsOfBoth(run, otherNames);
        const auto runSide = [&](int side) {
            return withErrorContext(sideNames[side], [&] { return &runners[side].run(inputs[side]); });
        };
        const Both<const Session*> sessions{runSide(0), runSide(1)};
        if (at == 0) {
            listOutputs(models, sessions, result);
            distances.resize(sessions[0]->outputs().size());
            for (const SessionOutput& output : sessions[0]->outputs())
                counters.emplace_back(models[0].graph, output.node);
        }
        for (std::size_t index = 0; index < distances.size(); ++index) {
            ValueComparison& output = result.outputs[index];
            const std::optional<std::size_t> twin = outputNamed(*sessions[1], output.name);
            if (!twin || !output.whyNot.empty())
                continue;
            if (const auto before = sessions[0]->findOutput(index), after = sessions[1]->findOutput(*twin);
                before && after) {
                distances[index].add(*before, *after);
                distances[index].describeIn(output, *before, *after);
                counters[index].add(*before, *after, run);
            } else {
                output.whyNot = "it had no value in a run";
            }
            if (!output.whyNot.empty())
                output.error = output.cosine = std::nullopt;
            if (!diverging && output.error.value_or(HUGE_VAL) > tolerance)
                diverging = at;
        }
    }
    for (std::size_t index = 0; index < counters.size(); ++index)
        result.outputs[index].agreement =
            result.outputs[index].whyNot.empty() ? counters[index].agreement() : Agreement();
    return diverging.value_or(0);
}

/// Captures the values of the user's nodes in one run, in execution order. A value in a Loop is that of the
/// last iteration.
class ValueKeeper : public RunObserver {
public:
    struct Kept {
        std::string name;
        std::string node;
        Tensor tensor;
    };

    ValueKeeper(const Both<Variant>& models, int side, const NamedInputs& inputs)
        : graph_(models[side].graph) {
        Both<Variant> unfused = models;
        unfused[side].options.isUnfused = true;
        unfused[side].options.inputs = {.tensors = inputs};
        openVariant(unfused, side).inspect(0, nullptr, this);
    }

    const std::vector<Kept>& values() const { return values_; }
    const Tensor* find(const std::string& name) const {
        return places_.contains(name) ? &values_[places_.at(name)].tensor : nullptr;
    }

    void computed(NodeId id, std::span<const ObservedValue> results) override {
        for (const ObservedValue& result : results) {
            if (!graph_.contains(id) || result.value.port >= graph_.node(id).outputCount())
                continue;
            const std::string name = nameOfValue(graph_, result.value);
            if (const auto [place, isNew] = places_.try_emplace(name, values_.size()); isNew)
                values_.push_back({name, graph_.node(id).name, result.toTensor()});
            else
                values_[place->second].tensor = result.toTensor();
        }
    }

private:
    const Graph& graph_;
    std::vector<Kept> values_;
    std::map<std::string, std::size_t> places_;
};

} // namespace

void compareValues(const Both<Variant>& models, const std::map<std::string, std::string>& otherNames,
                   const ComparisonChoices& choices, const Progress& progress, Comparison& result) {
    const double tolerance = choices.tolerance;
    const SampleRuns runs = choices.data ? *choices.data : runsOf(models[0].graph, models[0].options.inputs);
    const Both<NamedInputs> inputs = inputsOfBoth(
        runs.at(compareOutputs(models, otherNames, runs, tolerance, progress, result)), otherNames);
    const ValueKeeper before(models, 0, inputs[0]);
    const ValueKeeper after(models, 1, inputs[1]);
    std::map<std::string, double> errors;
    std::int64_t added = 0;
    for (const auto& [name, node, tensor] : after.values()) {
        const Tensor* old = before.find(name);
        if (!old) {
            ++added;
            continue;
        }
        ValueComparison value{name, node};
        Distance distance;
        distance.add(*old, tensor);
        distance.describeIn(value, *old, tensor);
        if (value.error) {
            ++result.comparedValues;
            errors[node] = std::max(errors[node], *value.error);
        }
        if (!result.firstDivergence && value.error.value_or(HUGE_VAL) > tolerance)
            result.firstDivergence = value;
    }
    for (NodeComparison& node : result.nodes) {
        if (errors.contains(node.name))
            node.error = errors.at(node.name);
    }
    result.unmatchedValues = std::ssize(before.values()) + added - result.comparedValues;
    for (const ValueComparison& output : result.outputs) {
        if (!output.error)
            result.notCompared.push_back(
                std::format("The output {} was not compared: {}.", output.name, output.whyNot));
    }
    if (result.unmatchedValues > 0)
        result.notCompared.push_back(formatCount(result.unmatchedValues, "inner value") +
                                     " had no match by name and shape.");
}

} // namespace ty
