#include "engine/session/batch_check.h"

#include "engine/core/random.h"
#include "engine/core/text.h"
#include "engine/ir/weights.h"
#include "engine/ops/builtin.h"
#include "engine/ops/training/losses.h"
#include "engine/passes/autodiff/training.h"
#include "engine/session/session.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ty {
namespace {

constexpr std::int64_t mostCheckedSamples = 3;

/// Removes all randomness from the graph. It also fills trainable weights that are all zero, since they would
/// hide the branch that they multiply.
Graph repeatable(Graph graph) {
    ops::removeLosses(graph);
    leaveTrainingMode(graph);
    for (const NodeId id : graph.nodeIds()) {
        if (graph.node(id).op.starts_with("RandomNormal"))
            graph.update(id, [](Node& node) { node.attributes["scale"] = 0.0F; });
        else if (graph.node(id).op.starts_with("RandomUniform"))
            graph.update(id, [](Node& node) { node.attributes["low"] = node.attributes["high"] = 0.5F; });
    }
    for (const auto& [name, weight] : Graph::Weights(graph.weights())) {
        const Tensor& values = weight.tensor;
        if (!mayBeTrained(weight) || values.size() == 0 || values.at(0) != 0 || !holdsOneValue(values))
            continue;
        Random random(name);
        setWeightValues(graph, name, Tensor::generate(values.element(), values.extents(), [&](std::int64_t) {
                            return random.uniform(0.1, 0.3);
                        }));
    }
    return graph;
}

/// Whether the model is quantised or has floats smaller than f32. Its rounding can then depend on the whole
/// batch.
bool roundsCoarsely(const Graph& graph) {
    return std::ranges::any_of(graph.nodes(),
                               [](const Node& node) {
                                   return builtinOperators().traitsOf(node).quantised ==
                                              QuantisedRole::Quantiser ||
                                          node.is("FakeQuantize");
                               }) ||
           std::ranges::any_of(graph.weights() | std::views::values, [](const Weight& weight) {
               return isFloat(weight.tensor.element()) && bytesOf(weight.tensor.element()) < sizeof(float);
           });
}

Tensor cycledRows(const Tensor& rows, std::int64_t period, std::int64_t count, std::int64_t first) {
    Extents extents = rows.extents();
    const std::size_t bytes = rows.bytes().size() / std::exchange(extents[0], count);
    return {rows.element(), extents, [&](std::byte* data) {
                for (std::int64_t row = 0; row < count; ++row)
                    data = std::copy_n(rows.bytes().data() + (first + row) % period * bytes, bytes, data);
            }};
}

/// For each way in which a result may hold the batch, the number of consecutive values that belong to one
/// sample.
std::vector<std::int64_t> possibleRunLengths(const Extents& extents, const Extents& old, std::int64_t batch) {
    std::vector<std::int64_t> lengths;
    std::int64_t inner = elementCount(extents);
    for (std::size_t axis = 0; axis < extents.size(); inner /= extents[axis++]) {
        if (extents[axis] % batch == 0 &&
            (old.size() != extents.size() || old == extents || old[axis] != extents[axis]))
            lengths.insert(lengths.end(), {inner / batch, inner / extents[axis]});
    }
    if (batch == 1)
        lengths.push_back(elementCount(extents));
    return lengths;
}

} // namespace

std::optional<BatchCheck> BatchCheck::of(const Graph& original, const Graph& reshaped,
                                         const BatchChange& change, const InputValues& batch) {
    BatchCheck check;
    check.change_ = change;
    check.samples_ = std::min(change.to, mostCheckedSamples);
    check.tolerance_ = roundsCoarsely(original) ? 0.2 : 0.01;
    try {
        Graph fed = reshaped;
        ops::removeLosses(fed);
        InputChoices choices{.batch = change.to};
        for (const auto& [id, tensor] : batch) {
            if (fed.contains(id))
                choices.tensors[interfaceName(fed.node(id))] = tensor;
        }
        check.values_ = makeFeed(fed, builtinOperators(), choices).samples.front();
        std::vector<std::int64_t> firsts(check.samples_);
        std::iota(firsts.begin(), firsts.end(), 0);
        check.answers_ = check.run(original, change.from, firsts);
    } catch (const Error&) {
        return std::nullopt;
    }
    for (std::size_t output = 0; change.from > 1 && output < check.answers_[0].size(); ++output) {
        if (!check.agrees(output, check.answers_[0][output].second, change.from))
            return std::nullopt;
    }
    return check;
}

std::optional<std::string> BatchCheck::mismatchOf(const Graph& resized) const {
    Outputs outputs;
    try {
        outputs = run(resized, change_.to, {0}).front();
    } catch (const Error&) {
        return std::nullopt;
    }
    for (std::size_t output = 0; output < outputs.size(); ++output) {
        const auto& [name, values] = outputs[output];
        const Tensor& old = answers_[0][output].second;
        // An output that does not grow with the batch, such as a mean over it, cannot be compared sample by
        // sample.
        if (values.size() * change_.from == old.size() * change_.to && !agrees(output, values, change_.to))
            return std::format("the same samples get other values in {}", name);
        if (old.extents().size() > 1 && old.extents()[0] == change_.from && values.type() == old.type() &&
            std::ranges::any_of(answers_,
                                [&](const Outputs& other) { return other[output].second != old; }) &&
            agrees(output, values, change_.from))
            return std::format("{} still has answers for only {}", name, formatCount(change_.from, "sample"));
    }
    return std::string();
}

std::vector<BatchCheck::Outputs> BatchCheck::run(const Graph& graph, std::int64_t batch,
                                                 const std::vector<std::int64_t>& firsts) const {
    std::optional<Session> session;
    std::vector<Outputs> runs;
    for (const std::int64_t first : firsts) {
        InputValues inputs = values_;
        InputChoices choices;
        for (auto& [id, tensor] : inputs) {
            tensor = change_.inputs.contains(id) ? cycledRows(tensor, samples_, batch, first) : tensor;
            choices.tensors[interfaceName(graph.node(id))] = tensor;
        }
        if (!session)
            session.emplace(repeatable(graph), SessionOptions{.inputs = choices, .compilesOnce = true});
        session->run(inputs);
        Outputs& outputs = runs.emplace_back();
        for (const SessionOutput& output : session->outputs())
            outputs.emplace_back(output.name, session->output(outputs.size()));
    }
    return runs;
}

bool BatchCheck::agrees(std::size_t output, const Tensor& values, std::int64_t batch) const {
    const Tensor& model = answers_[0][output].second;
    if (!isNumber(values.element()) || values.size() == 0)
        return true;
    double largest = 0;
    double spread = 0;
    for (const Outputs& answer : answers_) {
        const Tensor& other = answer[output].second;
        if (other.type() != model.type())
            return true; // The output's size depends on the data, so it cannot be split by sample.
        for (std::int64_t at = 0; at < model.size(); ++at) {
            if (std::isfinite(other.at(at) - model.at(at))) {
                largest = std::max(largest, std::abs(other.at(at)));
                spread = std::max(spread, std::abs(other.at(at) - model.at(at)));
            }
        }
    }
    const double allowed = tolerance_ * (spread + 0.01 * largest);
    const auto agreesInRunsOf = [&](std::int64_t length) {
        return std::ranges::all_of(std::views::iota(std::int64_t{0}, values.size()), [&](std::int64_t at) {
            const Tensor& answer = answers_[at / length % batch % samples_][output].second;
            const double expected = answer.at(at / (length * batch) * length * change_.from + at % length);
            return std::abs(values.at(at) - expected) <= allowed || values.at(at) == expected ||
                   (std::isnan(values.at(at)) && std::isnan(expected));
        });
    };
    return std::ranges::any_of(possibleRunLengths(values.extents(), model.extents(), batch), agreesInRunsOf);
}

} // namespace ty
