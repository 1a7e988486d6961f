#include "engine/study/comparison_parts.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

constexpr std::size_t mostComparedSamples = 32;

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
    const auto found = std::ranges::find(session.outputs(), name, &Session::Output::name);
    return found == session.outputs().end() ? std::nullopt
                                            : std::optional<std::size_t>(found - session.outputs().begin());
}

/// Returns the first sample on which one diverges, or else 0.
std::size_t compareOutputs(const Both<Contender>& models, double tolerance, Comparison& result) {
    Both<Session> sessions{openContender(models, 0), openContender(models, 1)};
    for (const int side : {0, 1}) {
        for (const Session::Output& output : sessions[side].outputs()) {
            const bool isShared = outputNamed(sessions[1 - side], output.name).has_value();
            if (side == 0 || !isShared)
                result.outputs.push_back({.name = output.name,
                                          .node = models[side].graph.node(output.node).name,
                                          .whyNot = isShared    ? ""
                                                    : side == 0 ? "only the baseline has it"
                                                                : "the baseline does not have it"});
        }
    }
    std::vector<Distance> distances(sessions[0].outputs().size());
    std::optional<std::size_t> diverging;
    for (std::size_t sample = 0; sample < std::min(sessions[0].feed().samples.size(), mostComparedSamples);
         ++sample) {
        for (Session& session : sessions)
            session.look(sample);
        for (std::size_t index = 0; index < distances.size(); ++index) {
            ValueComparison& output = result.outputs[index];
            const std::optional<std::size_t> twin = outputNamed(sessions[1], output.name);
            if (!twin || !output.whyNot.empty())
                continue;
            const Both<std::optional<Tensor>> values{sessions[0].findOutput(index),
                                                     sessions[1].findOutput(*twin)};
            const auto& [before, after] = values;
            if (before && after) {
                distances[index].add(*before, *after);
                distances[index].describeIn(output, *before, *after);
            } else {
                output.whyNot = "a run left it dead";
            }
            if (!output.whyNot.empty())
                output.error = output.cosine = std::nullopt;
            if (!diverging && output.error.value_or(HUGE_VAL) > tolerance)
                diverging = sample;
        }
    }
    return diverging.value_or(0);
}

/// The user's values of one run, in the order in which they came. One in a Loop has its last turn's.
class ValueKeeper : public RunObserver {
public:
    struct Kept {
        std::string name;
        std::string node;
        Tensor tensor;
    };

    ValueKeeper(const Both<Contender>& models, int side, std::size_t sample) : graph_(models[side].graph) {
        Both<Contender> unfused = models;
        unfused[side].options.isUnfused = true;
        openContender(unfused, side).look(sample, nullptr, this);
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

void compareValues(const Both<Contender>& models, double tolerance, Comparison& result) {
    const std::size_t sample = compareOutputs(models, tolerance, result);
    const ValueKeeper before(models, 0, sample);
    const ValueKeeper after(models, 1, sample);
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
