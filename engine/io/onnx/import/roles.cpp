#include "engine/io/onnx/import/roles.h"

#include "engine/io/pytorch/fused_norms.h"
#include "engine/ir/bodies.h"
#include "engine/ir/weights.h"
#include "engine/ops/builtin.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

constexpr auto bufferDoubt = "the file does not say whether they are parameters or buffers";
constexpr auto sharedDoubt =
    "several nodes read each, and the file does not say whether they were tied, or only "
    "equal and merged by an exporter";
constexpr auto copiedDoubt =
    "they are equal to other weights, and the file does not say whether they were tied; "
    "export with do_constant_folding=False";
constexpr auto paddingDoubt = "a row of zeros suggests a padding_idx, which the file does not state; set the "
                              "Gather's padding index";

/// How a weight is used, ordered from the weakest evidence that it is a parameter to the strongest. Exporters
/// write a Linear layer on sequences as a MatMul and an Add, and an Embedding as a Gather.
enum class WeightUse : std::uint8_t { Other, Factor, Offset, Table, Matrix, Bias, LayerParameter };

/// Whether the tensor's first values look like a mask, an identity matrix or a table of sines and cosines,
/// rather than learnt values.
bool looksComputed(const Tensor& tensor) {
    constexpr std::int64_t mostValuesRead = 4096;
    constexpr double maskingOffset = -1e4;
    bool hasZero = false;
    double largest = 0;
    for (std::int64_t at = 0; at < std::min(tensor.size(), mostValuesRead); ++at) {
        const double value = tensor.at(at);
        if (!std::isfinite(value) || value <= maskingOffset)
            return true;
        hasZero = hasZero || value == 0;
        largest = std::max(largest, std::abs(value));
    }
    return hasZero && largest == 1;
}

bool hasRowOfZeros(const Tensor& table) {
    const std::int64_t width = table.extents().size() == 2 ? table.extents()[1] : 0;
    for (std::int64_t first = 0; width > 1 && first < table.size(); first += width) {
        if (std::ranges::all_of(std::views::iota(first, first + width),
                                [&](std::int64_t at) { return table.at(at) == 0; }))
            return !holdsOneValue(table);
    }
    return false;
}

/// The number of leading inputs whose values the node only moves or reorders, without computing with them.
int rearrangedPortCount(const Node& node) {

    if (node.is("Concat"))
        return node.inputCount();
    return builtinOperators().traitsOf(node).onlyMovesData ? 1 : 0;
}

/// Whether the name is one that torch.nn's layers give their parameters.
bool namesLayerParameter(std::string_view name) {
    const std::string_view own = name.substr(name.rfind('.') + 1);
    return own == "weight" || own == "bias" || own.ends_with("_proj_weight") || own == "in_proj_bias" ||
           std::ranges::any_of(std::array{"weight_ih", "weight_hh", "bias_ih", "bias_hh"},
                               [&](const char* start) { return own.starts_with(start); });
}

/// The TorchScript exporter names a constant-folded tensor after the operator that reads it, as in
/// "onnx::MatMul_12".
bool namesFoldedTensor(std::string_view name) { return name.starts_with("onnx::"); }

class RoleFinder {
public:
    RoleFinder(Graph& graph, bool isFromPyTorch) : graph_(graph), isFromPyTorch_(isFromPyTorch) {}

    void visit(const Node& node, int port, const InputPort& definition) {
        const InputRef inputRef = outermost({node.id, port});
        if (const std::string* name = weightAt(inputRef); name && definition.role == WeightRole::State)
            statistics_[*name].emplace(inputRef, port);
        else if (port >= rearrangedPortCount(node))
            trace(inputRef, useOf(node, port, definition));
    }

    void decide() {
        for (const auto& [name, use] : uses_) {
            Weight weight{graph_.weights().at(name).tensor};
            if (isFloat(weight.tensor.element()))
                assignRole(name, use, weight);
            graph_.setWeight(name, weight);
        }
        doubtFoldedCopies();
        for (const auto& [name, ports] : statistics_)
            keepStatistic(name, ports);
    }

private:
    /// Follows a port's wire outwards through BodyInputs, and returns the outermost port that carries the
    /// value.
    InputRef outermost(InputRef inputRef) const {
        for (const Value* value = graph_.node(inputRef.node).wire(inputRef.port);
             value && graph_.node(value->node).is(own::bodyInput);
             value = graph_.node(inputRef.node).wire(inputRef.port))
            inputRef = inputRefOf(graph_, graph_.node(value->node));
        return inputRef;
    }

    const std::string* weightAt(InputRef inputRef) const {
        return weightReadAt(graph_, graph_.node(inputRef.node), inputRef.port);
    }

    /// Whether `result` comes from a matrix product or convolution that has stored weights and no bias input.
    bool lacksBias(const Value* result) const {
        const Node* layer = result ? &graph_.node(result->node) : nullptr;
        return layer && (layer->is("MatMul") || mayHoldFusedNorm(*layer)) && !layer->hasInput(2) &&
               weightAt(outermost({layer->id, 1}));
    }

    WeightUse useOf(const Node& node, int port, const InputPort& definition) const {
        if (definition.kind == PortKind::Parameter && definition.role == WeightRole::Trainable)
            return WeightUse::LayerParameter;
        if (node.is("MatMul") || node.is("Gather"))
            return node.is("Gather") ? WeightUse::Table : WeightUse::Matrix;
        if (node.is("Add") && lacksBias(node.wire(1 - port)))
            return WeightUse::Bias;
        return node.is("Add") ? WeightUse::Offset : node.is("Mul") ? WeightUse::Factor : WeightUse::Other;
    }

    /// Records `use` for every weight that reaches `start` through nodes that only move data. Exporters add
    /// such nodes to reorder an LSTM's gates and to split attention's projections.
    void trace(InputRef start, WeightUse use) {
        for (std::vector pending{start}; !pending.empty();) {
            const InputRef inputRef = outermost(pending.back());
            pending.pop_back();
            if (const std::string* name = weightAt(inputRef)) {
                uses_[*name] = std::max(uses_[*name], use);
                readers_[*name].insert(inputRef);
            }
            const Value* wire = graph_.node(inputRef.node).wire(inputRef.port);
            if (!wire || !traced_.emplace(wire->node, use).second)
                continue;
            for (int port = 0; port < rearrangedPortCount(graph_.node(wire->node)); ++port)
                pending.push_back({wire->node, port});
        }
    }

    void assignRole(const std::string& name, WeightUse use, Weight& weight) const {
        const Tensor& tensor = weight.tensor;
        const auto longAxes =
            std::ranges::count_if(tensor.extents(), [](std::int64_t size) { return size > 1; });
        const bool isProduct = use == WeightUse::Matrix || use == WeightUse::Table;
        const bool suitsLayer = use == WeightUse::LayerParameter ||
                                (isProduct && tensor.extents().size() == 2) ||
                                (use == WeightUse::Bias && longAxes <= 1 && !tensor.extents().empty());
        // PyTorch's exporters make initializers only from a module's own tensors. Those that simplifiers add
        // are recognised by their names.
        const bool isModuleTensor = isFromPyTorch_ && !name.starts_with('/') && !name.starts_with("val_");
        if (!suitsLayer && !isModuleTensor && (use == WeightUse::Other || longAxes == 0))
            return;
        const bool isComputed = use != WeightUse::LayerParameter && looksComputed(tensor);
        const bool isCertain =
            !isComputed &&
            (isModuleTensor && !namesFoldedTensor(name) ? namesLayerParameter(name) : suitsLayer);
        // For a weight with a doubt, the role decides only whether it is included in the parameter count.
        if (isCertain ||
            (!isComputed && use != WeightUse::Other && (use != WeightUse::Factor || longAxes <= 1)))
            weight.role = WeightRole::Trainable;
        if (!isCertain)
            weight.doubt = bufferDoubt;
        else if (isModuleTensor && name.starts_with("onnx::Conv"))
            weight.doubt = fusedNormDoubt;
        else if (readers_.at(name).size() > 1 && !isOnlySliced(name) && holdsOneValue(tensor))
            weight.doubt = sharedDoubt;
        else if (isModuleTensor && use == WeightUse::Table && hasRowOfZeros(tensor))
            weight.doubt = paddingDoubt;
    }

    /// Whether only Slices read the weight, as when attention splits one bias in three, or an LSTM one into
    /// its gates.
    bool isOnlySliced(const std::string& name) const {
        return std::ranges::all_of(readers_.at(name),
                                   [&](InputRef inputRef) { return graph_.node(inputRef.node).is("Slice"); });
    }

    /// Constant folding stores a transposed copy of a Linear layer's matrix for each call of the layer.
    /// Copies that look equal get a doubt, because they may be one tied parameter.
    void doubtFoldedCopies() {
        const auto isFolded = [](const std::string& name) { return name.starts_with("onnx::MatMul"); };
        const auto sidesOf = [&](const std::string& name) {
            const Extents& extents = graph_.weights().at(name).tensor.extents();
            return std::multiset(extents.begin(), extents.end());
        };
        std::set<std::multiset<std::int64_t>> foldedSides;
        for (const std::string& name : uses_ | std::views::keys | std::views::filter(isFolded))
            foldedSides.insert(sidesOf(name));
        std::map<std::tuple<std::multiset<std::int64_t>, double, double>, Texts> alike;
        for (const std::string& name : uses_ | std::views::keys) {
            const Weight& weight = graph_.weights().at(name);
            const Tensor& matrix = weight.tensor;
            // The first and last elements are the same after transposing, so they serve as a fingerprint.
            if (weight.role == WeightRole::Trainable && matrix.size() > 1 &&
                foldedSides.contains(sidesOf(name)) &&
                std::isfinite(matrix.at(0) + matrix.at(matrix.size() - 1)))
                alike[{sidesOf(name), matrix.at(0), matrix.at(matrix.size() - 1)}].push_back(name);
        }
        for (const Texts& names : alike | std::views::values) {
            for (const std::string& name : names) {
                if (names.size() > 1 && isFolded(name))
                    graph_.setWeight(
                        name, {graph_.weights().at(name).tensor, WeightRole::Trainable, {}, copiedDoubt});
            }
        }
    }

    /// Marks a batch norm's running statistic as state. In an untrained norm the variance equals the scale
    /// and the mean equals the bias, so an exporter may have merged them; the statistic then gets its own
    /// copy.
    void keepStatistic(const std::string& name, const std::map<InputRef, int>& ports) {
        const Weight statistic{graph_.weights().at(name).tensor, WeightRole::State};
        if (!uses_.contains(name)) {
            graph_.setWeight(name, statistic);
            return;
        }
        for (const auto& [inputRef, port] : ports) {
            graph_.connect(inputRef, {});
            graph_.bind(inputRef,
                        graph_.node(inputRef.node).name + (port == 3 ? ".running_mean" : ".running_var"),
                        statistic);
        }
    }

    Graph& graph_;
    bool isFromPyTorch_;
    std::map<std::string, WeightUse> uses_;
    std::map<std::string, std::set<InputRef>> readers_;
    std::map<std::string, std::map<InputRef, int>>
        /// For each running statistic, its readers and the batch norm's port that each one feeds.
        statistics_;
    std::set<std::pair<NodeId, WeightUse>> traced_;
};

} // namespace

void assignWeightRoles(Graph& graph, const Registry& registry, bool isFromPyTorch) {
    RoleFinder finder(graph, isFromPyTorch);
    for (const Node& node : graph.nodes()) {
        const Operator* definition = node.is(own::input) || node.hasBody() ? nullptr : registry.find(node);
        for (int port = 0; definition && port < node.inputCount(); ++port) {
            if (const InputPort* input = definition->inputPort(port))
                finder.visit(node, port, *input);
        }
    }
    finder.decide();
}

} // namespace ty
