#include "engine/io/pytorch/origins.h"

#include "engine/core/text.h"
#include "engine/io/pytorch/fused_norms.h"
#include "engine/ir/weights.h"
#include "engine/ops/common/recurrent.h"

#include <algorithm>

namespace ty {
namespace {

using OriginKind = WeightOrigin::Kind;

constexpr auto computedDoubt =
    "the exporter stored a value that PyTorch computes from a parameter, in place of "
    "the parameter; export with optimize=False";
constexpr auto mergedDoubt = "the exporter merged equal tensors, and does not say which of them a node read; "
                             "export with optimize=False";

constexpr auto momentumDoubt =
    "their batch norm would never change its statistics, which is also how the exporter "
    "writes momentum=None; give it a momentum";

/// When the PyTorch operator `call` is exported as `node`, port p reads argument `first` + `step` × p.
struct ArgumentRule {
    std::string_view call; ///< A part of the operator's name.
    std::string_view node;
    int first = 0;
    int step = 1;
};

constexpr std::array<ArgumentRule, 17> argumentRules{{
    {"linear", "Gemm"},
    {"linear", "MatMul"},
    {"linear", "Transpose", 1},
    {"linear", "Add", 2, 0},
    {"conv", "Conv"},
    {"conv", "ConvTranspose"},
    {"batch_norm", "BatchNormalization"},
    {"instance_norm", "InstanceNormalization"},
    {"layer_norm", "LayerNormalization", 1},
    {"rms_norm", "RMSNormalization", 1},
    {"group_norm", "GroupNormalization", 1},
    {"group_norm", "InstanceNormalization", 1, 0},
    {"group_norm", "Mul", 2, 0},
    {"group_norm", "Add", 3, 0},
    {"embedding", "Gather"},
    {"mm", "MatMul"},
    {"select", "Gather"},
}};

template <std::size_t Count>
bool isAmong(const std::string& word, const std::array<const char*, Count>& words) {
    return std::ranges::count(words, word) > 0;
}

constexpr std::array reshapingCalls{"view",      "reshape", "_unsafe_view", "unsqueeze", "squeeze",
                                    "flatten",   "clone",   "contiguous",   "alias",     "_to_copy",
                                    "unflatten", "to",      "type_as"};
constexpr std::array transposingCalls{"t", "numpy_t", "transpose", "permute", "m_t"};
constexpr std::array repeatingCalls{"expand", "expand_as", "repeat"};
constexpr std::array splittingCalls{"getitem", "split", "split_with_sizes", "chunk", "unbind"};
constexpr std::array slicingCalls{"slice", "select", "narrow"};
constexpr std::array generatingCalls{"zeros",     "ones",      "full",         "zeros_like", "ones_like",
                                     "full_like", "new_zeros", "new_ones",     "new_full",   "arange",
                                     "eye",       "linspace",  "scalar_tensor"};

/// Whether the first two slices along any axis but the last are equal, as they are after expand() or
/// repeat().
bool repeatsItself(const Tensor& tensor) {
    std::int64_t inner = tensor.size();
    for (const std::int64_t size : tensor.extents()) {
        inner /= std::max<std::int64_t>(size, 1);
        if (size > 1 && inner > 1 &&
            std::ranges::all_of(std::views::iota(std::int64_t{0}, inner),
                                [&](std::int64_t at) { return tensor.at(at) == tensor.at(at + inner); }))
            return true;
    }
    return false;
}

/// Distinct rows show that no row of the embedding table was looked up twice.
bool hasDistinctRows(const Tensor& rows) {
    const std::string_view bytes = asText(rows.bytes());
    const std::size_t length = (rows.extents().empty() ? 1 : rows.extents().back()) * bytesOf(rows.element());
    std::set<std::string_view> seen;
    for (std::size_t at = 0; at < bytes.size(); at += length) {
        if (!seen.insert(bytes.substr(at, length)).second)
            return false;
    }
    return true;
}

class OriginTracer {
public:
    OriginTracer(const Graph& graph, const PyTorchTrace& trace, const ServedModules& served)
        : graph_(graph), trace_(trace), served_(served) {}

    WeightOrigins run() && {
        for (const Node& node : graph_.nodes()) {
            computed_.insert(node.outputs.begin(), node.outputs.end());
            for (int port = 0; !node.is(own::input) && port < node.inputCount(); ++port) {
                if (const std::string* name = weightReadAt(graph_, node, port);
                    name && isFloat(graph_.weights().at(*name).tensor.element()))
                    origins_[*name][{node.id, port}];
            }
            if (ops::isRecurrent(node))
                layerInCall_[node.id] = layersOfCall_[trace_.callOf(node).name]++;
        }
        for (auto& [weight, ports] : origins_) {
            for (auto& [inputRef, origin] : ports)
                origin = originOf(graph_.node(inputRef.node), inputRef.port, weight);
        }
        return std::move(origins_);
    }

private:
    WeightOrigin originOf(const Node& node, int port, const std::string& weight) const {
        const TracedCall call = trace_.callOf(node);
        if (call.op.find("batch_norm") != std::string::npos && port > 0 && mayHoldFusedNorm(node))
            return {.kind = OriginKind::Parameter,
                    .name = trace_.isParameter(weight) ? weight : "",
                    .piece = std::format("{} {}", call.argument(3), port),
                    .doubt = std::string(fusedNormDoubt)};
        if (ops::isRecurrent(node) && port >= 1 && port <= 3 && !call.op.empty())
            return recurrentOrigin(node, port, call);
        if (served_.contains(node.id) && trace_.isParameter(weight) && isShared(weight)) {
            const std::string twin = twinIn(served_.at(node.id), weight);
            return twin.empty() ? doubted(weight, mergedDoubt) : stored(twin);
        }
        const std::string argument = argumentAt(node, port, call);
        if (argument.empty())
            return originByName(call, weight);
        if (!argument.starts_with('%'))
            return trace_.isParameter(weight) && !isShared(weight) ? stored(weight)
                                                                   : WeightOrigin{OriginKind::Constant};
        const std::string value = argument.substr(1);
        WeightOrigin origin = trace_.storedAs(value).empty() ? foldedOrigin(node, value, weight)
                                                             : stored(trace_.storedAs(value));
        if (ops::isRecurrent(node) && origin.kind == OriginKind::Parameter)
            origin.piece +=
                // Each layer reads its own slice of the initial state.
                std::to_string(layerInCall_.at(node.id));
        if (const auto* kept = attributeOf<float>(node, "momentum");
            node.is("BatchNormalization") && kept && *kept == 1 && origin.kind == OriginKind::Parameter)
            origin.doubt = momentumDoubt;
        origin.isTransposed ^= call.op == "linear" && node.is("MatMul") && port == 1;
        return origin;
    }

    WeightOrigin stored(const std::string& name) const {
        return {trace_.isParameter(name) ? OriginKind::Parameter : OriginKind::Buffer, name};
    }

    /// Each of these ports holds one layer's parameters for both directions, with the gates in ONNX's order.
    WeightOrigin recurrentOrigin(const Node& node, int port, const TracedCall& call) const {
        const std::string wanted = std::format(
            "{}_l{}", std::array{"weight_ih", "weight_hh", "bias_ih"}.at(port - 1), layerInCall_.at(node.id));
        for (const std::string& value : call.valuesRead()) {
            if (const std::string name = trace_.storedAs(value); name.ends_with(wanted))
                return stored(name);
        }
        return port == 3 ? WeightOrigin{OriginKind::Constant} : doubted({}, computedDoubt);
    }

    static WeightOrigin doubted(const std::string& name, const char* doubt) {
        return {.kind = OriginKind::Parameter, .name = name, .piece = doubt, .doubt = doubt};
    }

    Texts parametersIn(const std::string& weight) const {
        Texts names = trace_.foldedFrom(weight);
        names.push_back(weight);
        std::erase_if(names, [&](const std::string& name) { return !trace_.isParameter(name); });
        return names;
    }

    bool isShared(const std::string& weight) const { return origins_.at(weight).size() > 1; }

    /// Falls back on the weight's name, for a port whose traced argument is not known.
    WeightOrigin originByName(const TracedCall& call, const std::string& weight) const {
        const Texts values = call.valuesRead();
        const bool isNamed = std::ranges::any_of(
            values, [&](const std::string& value) { return trace_.storedAs(value) == weight; });
        if (trace_.isStored(weight) && (isNamed || !isShared(weight) || call.name.empty()))
            return stored(weight);
        if (call.name.empty())
            return {};
        const Texts parameters = parametersIn(weight);
        const bool readsOnlyResults = std::ranges::all_of(values, [&](const std::string& value) {
            return computed_.contains(value) || graph_.findNode(value);
        });
        if (parameters.empty() || (readsOnlyResults && isShared(weight)))
            return {OriginKind::Constant};
        return doubted(parameters[0], trace_.isStored(weight) ? mergedDoubt : computedDoubt);
    }

    /// The origin of a value that the exporter constant-folded.
    WeightOrigin foldedOrigin(const Node& node, const std::string& value, const std::string& weight) const {
        Texts steps = trace_.foldedFrom(weight);
        if (isAmong(operatorOfValue(value), generatingCalls))
            return {OriginKind::Constant};
        if (steps.empty() && !trace_.isStored(weight))
            return {};
        const bool isOwn = value == weight || !isShared(weight) || std::ranges::count(steps, value) > 0;
        const Texts parameters = parametersIn(weight);
        const std::string name = parameters.empty() ? ""
                                 : isOwn            ? parameters[0]
                                                    : twinIn(trace_.moduleOf(node), parameters[0]);
        // A uniform tensor may stand for another expression: if p is 0.5 everywhere, 1 − p equals p.
        const bool mayBeAnother = name.empty() || name == parameters[0];
        if (!isOwn && ((mayBeAnother && holdsOneValue(graph_.weights().at(weight).tensor)) ||
                       (name.empty() && !parameters.empty())))
            return doubted({}, mergedDoubt);
        if (parameters.empty())
            return {OriginKind::Constant};
        // A Linear layer on an initial state of zeros folds to its bias.
        for (const std::string& bias : operatorOfValue(value) == "linear" ? parameters : Texts()) {
            if (const auto own = graph_.weights().find(bias);
                own != graph_.weights().end() &&
                std::ranges::equal(own->second.tensor.bytes(), graph_.weights().at(weight).tensor.bytes()))
                return stored(bias);
        }
        if (operatorOfValue(value) == "embedding")
            steps.clear(); // The earlier calls only computed the embedding's indices.
        if (std::ranges::count(steps, value) == 0)
            steps.push_back(value);
        return parameters.size() == 1 ? rearranged(name, steps, weight) : doubted(name, computedDoubt);
    }

    /// The parameter of `module` that has the same local name as `parameter`, or an empty string. Copies of a
    /// module have equal parameters, which the exporter merges.
    std::string twinIn(const std::string& module, const std::string& parameter) const {
        const std::string twin =
            (module.empty() ? "" : module + ".") + parameter.substr(parameter.rfind('.') + 1);
        return trace_.isParameter(twin) ? twin : "";
    }

    /// The origin of a weight that the calls in `steps` computed from the parameter `name`. Reordering or
    /// slicing does not change how the values train; any other call gives a doubt.
    WeightOrigin rearranged(const std::string& name, const Texts& steps, const std::string& weight) const {
        WeightOrigin origin = stored(name);
        for (const std::string& step : steps) {
            const std::string op = operatorOfValue(step);
            if (isAmong(op, transposingCalls)) {
                origin.isTransposed = !origin.isTransposed;
            } else if (isAmong(op, splittingCalls) || isAmong(op, slicingCalls) ||
                       (op == "embedding" && hasDistinctRows(graph_.weights().at(weight).tensor))) {
                origin.piece = weight;
                origin.mayOverlap = origin.mayOverlap || !isAmong(op, splittingCalls);
            } else if (isAmong(op, repeatingCalls)
                           ? repeatsItself(graph_.weights().at(weight).tensor)
                           : op != "val" && !trace_.isStored(step) && !isAmong(op, reshapingCalls) &&
                                 !isAmong(op, generatingCalls)) {
                return doubted(name, computedDoubt);
            }
        }
        return origin;
    }

    const Graph& graph_;
    const PyTorchTrace& trace_;
    const ServedModules& served_;
    WeightOrigins origins_;
    std::set<std::string> computed_; ///< The values that nodes give.
    std::map<std::string, int> layersOfCall_;
    std::map<NodeId, int> layerInCall_;
};

} // namespace

std::string argumentAt(const Node& node, int port, const TracedCall& call) {
    if (call.op.empty() || call.keywords.find("alpha") != std::string::npos)
        return {};
    if (const bool joins = (call.op == "cat" || call.op == "stack") && node.is("Concat");
        joins || (call.op == "einsum" && node.is("Einsum"))) {
        const Texts items = itemsOfPythonList(call.argument(joins ? 0 : 1));
        return std::ssize(items) == node.inputCount() ? items[port] : "";
    }
    if (ops::isRecurrent(node)) {
        constexpr int firstStatePort = 5;
        const Texts states = node.is("LSTM") ? itemsOfPythonList(call.argument(1)) : Texts{call.argument(1)};
        return port >= firstStatePort && port - firstStatePort < std::ssize(states)
                   ? states[port - firstStatePort]
                   : "";
    }
    if (call.op == "addmm" && node.is("Gemm"))
        return call.argument((port + 1) % 3);
    const auto* rule = std::ranges::find_if(argumentRules, [&](const ArgumentRule& row) {
        return call.op.find(row.call) != std::string::npos && call.op != "bilinear" && node.op == row.node;
    });
    if (rule == argumentRules.end())
        return lowerCase(node.op) == call.op ? call.argument(port) : "";
    const std::string argument = call.argument(rule->first + rule->step * port);
    return argument.empty() ? "None" : argument;
}

WeightOrigins traceWeightOrigins(const Graph& graph, const PyTorchTrace& trace, const ServedModules& served) {
    return OriginTracer(graph, trace, served).run();
}

} // namespace ty
