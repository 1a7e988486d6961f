#include "engine/io/pytorch/dropped_parameters.h"

#include "engine/core/text.h"
#include "engine/io/pytorch/fused_norms.h"
#include "engine/ir/topology.h"
#include "engine/ir/weights.h"
#include "engine/ops/common/recurrent.h"

#include <algorithm>

namespace ty {
namespace {

/// Whether the name looks like that of a torch.nn layer's weight or bias.
bool belongsToLayer(const std::string& name) {
    const std::size_t dot = name.rfind('.');
    return dot != std::string::npos &&
           (name.find("weight", dot) != std::string::npos || name.find("bias", dot) != std::string::npos);
}

class DroppedParameters {
public:
    DroppedParameters(Graph& graph, const PyTorchTrace& trace)
        : graph_(graph), original_(graph), trace_(trace) {
        for (const auto& [name, weight] : original_.weights()) {
            found_.insert(weight.parameter);
            kept_.insert(name);
            for (const std::string& source : trace.foldedFrom(name)) {
                kept_.insert(source);
                found_.insert(source);
            }
            if (isParameter(weight.role))
                element_ = weight.tensor.element();
        }
        for (const Node& node : original_.nodes()) {
            if (TracedCall call = trace.callOf(node); !call.name.empty()) {
                kept_.insert(call.name);
                // Recurrent layers, and layers with a fused batch norm, hold several parameters in one
                // weight.
                const bool packs =
                    ops::isRecurrent(node) ||
                    (mayHoldFusedNorm(node) && call.op.find("batch_norm") != std::string::npos);
                for (const std::string& value : packs ? call.valuesRead() : Texts())
                    found_.insert(trace.storedAs(value));
                calls_.emplace(node.id, std::move(call));
            }
        }
        lostValues_ = readersOfLostValues();
    }

    void restoreBiases() {
        const Readers readers(original_);
        for (const auto& [id, call] : calls_) {
            const Node& layer = original_.node(id);
            const std::string bias = trace_.storedAs(call.argument(call.op == "addmm" ? 0 : 2).erase(0, 1));
            const bool isLayer = call.op == "linear" || call.op == "addmm" || call.op.starts_with("conv");
            if (!isLayer || !trace_.isParameter(bias) || layer.hasInput(2))
                continue;
            const std::vector<InputRef>& next = readers.of({id, 0});
            const bool endsCall = std::ranges::none_of(
                next, [&](InputRef inputRef) { return callAt(inputRef.node) == call.name; });
            if (const std::optional<std::int64_t> width = outputChannelsOf(original_, layer))
                graph_.connect({id, 2}, parameterOf(bias, {*width}, 0));
            else if (layer.is("MatMul") && endsCall && !next.empty())
                insert("Add", call.name + "_bias", parameterOf(bias, {}, 0), next);
        }
    }

    /// Restores dropped scalar arithmetic and detach() calls. A dropped call still appears in the trace as an
    /// argument of other calls.
    void restoreScalars() {
        std::map<std::string, std::vector<InputRef>> gaps;
        bool hidesCalls = false;
        for (const auto& [value, inputRefs] : lostValues_) {
            const std::string op = operatorOfValue(value);
            const auto readsAnother = [&](InputRef inputRef) {
                return wireAt(inputRef) != wireAt(inputRefs[0]);
            };
            if (op == "detach" && (inputRefs.empty() || std::ranges::any_of(inputRefs, readsAnother)))
                doubtAll("the exporter dropped a detach(), so gradients would flow where PyTorch stops them");
            else if (op == "detach")
                insert("Identity", value, {}, inputRefs);
            if ((op == "add" || op == "sub" || op == "mul" || op == "div") &&
                std::ranges::none_of(inputRefs, readsAnother))
                gaps[value] = inputRefs;
            hidesCalls = hidesCalls || op != "getitem";
        }
        Texts lost = trace_.parameters();
        // A layer's parameter may be missing just because it is tied to another, or the layer is never
        // called.
        std::erase_if(lost,
                      [&](const std::string& name) { return found_.contains(name) || belongsToLayer(name); });
        if (lost.size() != gaps.size()) {
            if (!lost.empty() && hidesCalls)
                doubtAll(std::format("the exporter dropped {}, without which the rest may learn otherwise; "
                                     "export with optimize=False",
                                     join(lost, ", ")));
            return;
        }
        for (const auto& [value, inputRefs] : gaps) {
            std::string op = operatorOfValue(value);
            const double neutral = op == "mul" || op == "div" ? 1 : 0;
            op[0] = static_cast<char>(std::toupper(op[0]));
            // The trace does not record which of several parameters went where, and training does not depend
            // on it.
            insert(op, value, parameterOf(lost.size() == 1 ? lost[0] : value + ".operand", {}, neutral),
                   inputRefs);
        }
    }

    /// Records a doubt if a parameter has no weight although a call reads it or its module ran. A tied
    /// parameter has no weight either, but is recognised because its module reads another module's parameter.
    void doubtUnaccounted() {
        std::set<std::string> wanted;
        std::set<std::string> called;
        std::set<std::string> borrowing;
        for (const auto& [id, call] : calls_) {
            const std::string module = trace_.moduleOf(original_.node(id));
            called.insert(module);
            for (const std::string& value : call.valuesRead()) {
                const std::string name = trace_.storedAs(value);
                if (wanted.insert(name); trace_.isParameter(name) && !name.starts_with(module + "."))
                    borrowing.insert(module);
            }
        }
        const std::vector<InputRef> merged = readersOfMergedValues();
        for (const std::string& name : trace_.parameters()) {
            const std::string module = name.substr(0, name.rfind('.'));
            const bool mayHaveRun = belongsToLayer(name) && !borrowing.contains(module) &&
                                    (called.contains(module) || !merged.empty());
            const auto readsTwin = [&](InputRef inputRef) { return readsResultOfTwin(inputRef, name); };
            if (found_.contains(name) ? std::ranges::any_of(merged, readsTwin)
                                      : wanted.contains(name) || mayHaveRun)
                doubtAll(std::format(
                    "the exporter merged {} with an equal tensor; export with optimize=False", name));
        }
    }

private:
    std::string callAt(NodeId id) const { return calls_.contains(id) ? calls_.at(id).name : ""; }

    Value wireAt(InputRef inputRef) const { return *original_.node(inputRef.node).wire(inputRef.port); }

    /// Whether a wire carries the traced value of this name.
    bool carriesValue(Value wire, const std::string& value) const {
        const Node& producer = original_.node(wire.node);
        return callAt(wire.node) == value || producer.outputs[wire.port] == value || producer.name == value;
    }

    std::map<std::string, std::vector<InputRef>> readersOfLostValues() const {
        std::map<std::string, std::vector<InputRef>> readers;
        for (const auto& [id, call] : calls_) {
            const Node& node = original_.node(id);
            Texts present;
            Texts lost;
            for (const std::string& value : call.valuesRead())
                (kept_.contains(value) || !trace_.storedAs(value).empty() || original_.findNode(value)
                     ? present
                     : lost)
                    .push_back(value);
            // A wire that carries none of the call's arguments must carry the input of a dropped call.
            for (auto next = lost.begin(); const int port : node.wiredPorts()) {
                const Value wire = *node.wire(port);
                const auto carried = std::ranges::find_if(
                    present, [&](const auto& value) { return carriesValue(wire, value); });
                if (carried != present.end())
                    present.erase(carried);
                else if (next != lost.end() && callAt(wire.node) != call.name &&
                         !weightReadAt(original_, node, port))
                    readers[*next++].push_back({id, port});
            }
            for (const std::string& value : lost) {
                if (operatorOfValue(value) == "detach")
                    readers[value];
            }
        }
        const std::vector<const Node*> outputs = original_.nodesOf(own::output);
        for (std::size_t at = 0; outputs.size() == trace_.results().size() && at < outputs.size(); ++at) {
            if (!kept_.contains(trace_.results()[at]) && outputs[at]->wire(0))
                readers[trace_.results()[at]].push_back({outputs[at]->id, 0});
        }
        return readers;
    }

    /// The ports that may read a deduplicated result. Modules with equal weights give equal results for the
    /// same input, and the exporter keeps only one of those results.
    std::vector<InputRef> readersOfMergedValues() const {
        std::set<NodeId> learnt;
        for (const NodeId id : topologicalOrder(original_)) {
            const Node& node = original_.node(id);
            for (int port = 0; port < node.inputCount(); ++port) {
                const std::string* weight = weightReadAt(original_, node, port);
                if (weight ? isParameter(original_.weights().at(*weight).role)
                           : node.wire(port) && learnt.contains(node.wire(port)->node))
                    learnt.insert(id);
            }
        }
        const Readers readers(original_);
        std::vector<InputRef> merged;
        for (const auto& [value, inputRefs] : lostValues_) {
            std::ranges::copy_if(inputRefs, std::back_inserter(merged), [&](InputRef inputRef) {
                const Value wire = wireAt(inputRef);
                return learnt.contains(wire.node) &&
                       std::ssize(readers.of(wire)) >
                           std::ranges::count(inputRefs, wire,
                                              [this](InputRef other) { return wireAt(other); });
            });
        }
        return merged;
    }

    /// Whether a port in this parameter's module reads the result of another module that has an equal
    /// parameter.
    bool readsResultOfTwin(InputRef inputRef, const std::string& parameter) const {
        const Node& reader = original_.node(inputRef.node);
        const std::size_t dot = parameter.rfind('.');
        if (dot == std::string::npos || !original_.weights().contains(parameter) ||
            trace_.moduleOf(reader) != parameter.substr(0, dot))
            return false;
        const std::string twin =
            trace_.moduleOf(original_.node(wireAt(inputRef).node)) + parameter.substr(dot);
        return twin != parameter && original_.weights().contains(twin) &&
               !holdsOneValue(original_.weights().at(twin).tensor) &&
               original_.weights().at(twin).tensor == original_.weights().at(parameter).tensor;
    }

    Binding parameterOf(const std::string& name, const Extents& extents, double value) {
        const std::string stored =
            found_.contains(name) ? name : unusedName(name, [&](const std::string& taken) {
                return graph_.weights().contains(taken);
            });
        if (!graph_.weights().contains(stored))
            graph_.setWeight(stored,
                             {Tensor::generate(element_, extents, [=](std::int64_t) { return value; }),
                              WeightRole::Trainable, name});
        found_.insert(name);
        return {stored};
    }

    /// Inserts an `op` node between these ports and the value that they read.
    void insert(const std::string& op, const std::string& name, const Source& operand,
                const std::vector<InputRef>& inputRefs) {
        const Node reader = graph_.node(inputRefs[0].node);
        const Value source = *reader.wire(inputRefs[0].port);
        const NodeId id =
            graph_.add({.name = name,
                        .op = op,
                        .opset = (reader.domain.empty() ? reader : graph_.node(source.node)).opset,
                        .inputs = operand == Source() ? std::vector<Source>{source}
                                                      : std::vector<Source>{source, operand},
                        .outputs = Texts(1),
                        .parent = reader.parent});
        for (const InputRef& inputRef : inputRefs)
            graph_.connect(inputRef, Value{id, 0});
    }

    void doubtAll(const std::string& doubt) {
        for (auto [name, weight] : Graph::Weights(graph_.weights())) {
            if (weight.role != WeightRole::Trainable || weight.parameter.empty() || !weight.doubt.empty())
                continue;
            weight.doubt = doubt;
            graph_.setWeight(name, weight);
        }
    }

    Graph& graph_;
    const Graph original_;
    const PyTorchTrace& trace_;
    std::map<NodeId, TracedCall> calls_;
    std::set<std::string> found_; ///< The parameters that weights stand for.
    std::set<std::string> kept_;  ///< The traced values that nodes or weights stand for.
    /// The traced values that were dropped, with the ports that read them.
    std::map<std::string, std::vector<InputRef>> lostValues_;
    ElementType element_ = ElementType::F32;
};

} // namespace

void restoreDroppedParameters(Graph& graph, const PyTorchTrace& trace) {
    DroppedParameters dropped(graph, trace);
    dropped.restoreBiases();
    dropped.restoreScalars();
    dropped.doubtUnaccounted();
}

} // namespace ty
