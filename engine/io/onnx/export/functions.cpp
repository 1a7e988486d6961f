#include "engine/io/onnx/export/functions.h"

#include "engine/core/text.h"
#include "engine/edit/modules.h"
#include "engine/io/onnx/types.h"
#include "engine/ir/bodies.h"
#include "engine/ir/topology.h"

#include <algorithm>
#include <onnx/onnx_pb.h>

namespace ty {
namespace {

constexpr std::string_view moduleDomain = "tensoryard.modules";
constexpr std::int64_t localFunctionsIr = 8;

bool holdsGraphs(const onnx::NodeProto& node) {
    return std::ranges::any_of(node.attribute(), [](const auto& attribute) {
        return attribute.has_g() || attribute.graphs_size() > 0;
    });
}

/// The node's inputs, and every name that its subgraphs read.
Texts namesReadBy(onnx::NodeProto& node) {
    Texts names(node.input().begin(), node.input().end());
    forEachGraphIn(node, [&](const onnx::GraphProto& graph) {
        for (const onnx::NodeProto& inner : graph.node())
            names.insert(names.end(), inner.input().begin(), inner.input().end());
        for (const onnx::ValueInfoProto& output : graph.output())
            names.push_back(output.name());
    });
    return names;
}

/// The ONNX nodes of one module instance, all in one graph, with the function and the call that replace them.
struct InstanceCall {
    NodeId instance{};
    onnx::GraphProto* graph = nullptr;
    std::set<std::string> members; ///< The names of the instance's nodes.
    onnx::NodeProto call;
    onnx::FunctionProto function;
};

/// Fills in the function's body, inputs and outputs. Returns false if the nodes cannot form a function, as
/// when a name inside lacks the instance's `prefix`.
bool extractFunction(InstanceCall& found, const std::string& prefix) {
    std::set<std::string> readOutside;
    for (const onnx::ValueInfoProto& output : found.graph->output())
        readOutside.insert(output.name());
    std::set<std::string> taken;
    for (onnx::NodeProto& node : *found.graph->mutable_node()) {
        if (!found.members.contains(node.name())) {
            std::ranges::copy(namesReadBy(node), std::inserter(readOutside, readOutside.end()));
            continue;
        }
        if (!node.name().starts_with(prefix) || holdsGraphs(node))
            return false;
        (*found.function.add_node() = node).set_name(node.name().substr(prefix.size()));
        taken.insert(node.name().substr(prefix.size()));
        for (const std::string& output : node.output()) {
            if (output.starts_with(prefix))
                taken.insert(output.substr(prefix.size()));
        }
    }

    std::map<std::string, std::string> localNames{{"", ""}};
    const auto addPort = [&](const std::string& outer, const std::string& wanted) {
        return localNames[outer] =
                   *taken
                        .insert(
                            unusedName(wanted, [&](const std::string& name) { return taken.contains(name); }))
                        .first;
    };
    for (onnx::NodeProto& node : *found.function.mutable_node()) {
        for (std::string& input : *node.mutable_input()) {
            if (!localNames.contains(input)) {
                found.call.add_input(input);
                found.function.add_input(
                    addPort(input, input.starts_with(prefix) ? input.substr(prefix.size()) : "in"));
            }
            input = localNames.at(input);
        }
        for (std::string& output : *node.mutable_output()) {
            if (output.empty())
                continue;
            if (readOutside.contains(output)) {
                found.call.add_output(output);
                found.function.add_output(addPort(output, "out"));
            } else if (output.starts_with(prefix)) {
                localNames[output] = output.substr(prefix.size());
            } else {
                return false;
            }
            output = localNames.at(output);
        }
    }
    return found.call.output_size() > 0;
}

/// The graph's nodes in a valid order, with the call in place of its members and its dependents after it.
/// Empty if the call would depend on its own result, which can happen through an If that several Merges
/// share.
std::optional<std::vector<onnx::NodeProto*>> orderAround(InstanceCall& found) {
    std::vector<onnx::NodeProto*> before;
    std::vector<onnx::NodeProto*> after;
    std::set<std::string> later(found.call.output().begin(), found.call.output().end());
    const auto isLater = [&](const std::string& name) { return !name.empty() && later.contains(name); };
    std::size_t membersLeft = found.members.size();
    for (onnx::NodeProto& node : *found.graph->mutable_node()) {
        if (found.members.contains(node.name())) {
            --membersLeft;
        } else if (membersLeft == 0 || std::ranges::any_of(namesReadBy(node), isLater)) {
            after.push_back(&node);
            later.insert(node.output().begin(), node.output().end());
        } else {
            before.push_back(&node);
        }
    }
    if (std::ranges::any_of(found.call.input(), isLater))
        return std::nullopt;
    before.push_back(&found.call);
    before.insert(before.end(), after.begin(), after.end());
    return before;
}

/// Throws Error if a node still calls a local function of the imported file. Import turns such calls into
/// modules and discards the definitions, so a remaining call cannot be written.
void refuseCallsOfLostFunctions(onnx::ModelProto& proto, const Metadata& metadata) {
    forEachOnnxGraph(*proto.mutable_graph(), [&](const onnx::GraphProto& graph) {
        for (const onnx::NodeProto& node : graph.node()) {
            const auto function = metadata.functions.find(node.op_type());
            if (function != metadata.functions.end() && function->second == node.domain() &&
                !node.domain().empty())
                fail("{}: it calls the function {}, which the import did not keep", graph.name(),
                     node.op_type());
        }
    });
}

class ModuleOutliner {
public:
    ModuleOutliner(onnx::ModelProto& proto, const Model& model, NodeOrigins origins)
        : proto_(proto), model_(model), origins_(std::move(origins)) {}

    void outline(const std::string& module) {
        std::vector<NodeId> instances;
        onnx::FunctionProto function;
        for (const NodeId instance : instancesOf(model_.graph, module)) {
            std::optional<InstanceCall> found = findCall(instance);
            if (found && found->members.empty())
                continue;
            if (!found ||
                (!instances.empty() && found->function.SerializeAsString() != function.SerializeAsString()))
                return;
            function = found->function;
            instances.push_back(instance);
        }
        const auto imported = model_.metadata.functions.find(module);
        const bool hasDomain = imported != model_.metadata.functions.end() && !imported->second.empty() &&
                               imported->second != "ai.onnx";
        function.set_domain(hasDomain ? imported->second : std::string(moduleDomain));
        function.set_name(module);
        // Each instance is looked up again, because replacing one moves the nodes of the others.
        bool isCalled = false;
        for (const NodeId instance : instances) {
            if (std::optional<InstanceCall> found = findCall(instance))
                isCalled = replaceWithCall(*found, function) || isCalled;
        }
        if (isCalled)
            define(std::move(function));
    }

private:
    bool isInside(const std::string& name, NodeId instance) const {
        const auto origin = origins_.find(name);
        return origin != origins_.end() && origin->second != instance &&
               model_.graph.contains(origin->second) && ancestorIn(model_.graph, instance, origin->second);
    }

    std::optional<InstanceCall> findCall(NodeId instance) {
        InstanceCall found{instance};
        bool isScattered = false;
        forEachOnnxGraph(*proto_.mutable_graph(), [&](onnx::GraphProto& graph) {
            for (const onnx::NodeProto& node : graph.node()) {
                if (!isInside(node.name(), instance))
                    continue;
                isScattered = isScattered || (found.graph && found.graph != &graph);
                found.graph = &graph;
                found.members.insert(node.name());
            }
        });
        if (found.graph && (isScattered || !extractFunction(found, model_.graph.node(instance).name + "/")))
            return std::nullopt;
        return found;
    }

    bool replaceWithCall(InstanceCall& found, const onnx::FunctionProto& function) {
        const auto order = orderAround(found);
        if (!order)
            return false;
        found.call.set_name(unusedName(model_.graph.node(found.instance).name,
                                       [this](const std::string& name) { return origins_.contains(name); }));
        found.call.set_op_type(function.name());
        found.call.set_domain(function.domain());
        origins_[found.call.name()] = found.instance;
        google::protobuf::RepeatedPtrField<onnx::NodeProto> nodes;
        for (onnx::NodeProto* node : *order)
            nodes.Add(std::move(*node));
        found.graph->mutable_node()->Swap(&nodes);
        return true;
    }

    void define(onnx::FunctionProto function) {
        if (std::ranges::none_of(proto_.opset_import(),
                                 [&](const auto& entry) { return entry.domain() == function.domain(); })) {
            onnx::OperatorSetIdProto& entry = *proto_.add_opset_import();
            entry.set_domain(function.domain());
            entry.set_version(1);
        }
        *function.mutable_opset_import() = proto_.opset_import();
        *proto_.add_functions() = std::move(function);
        proto_.set_ir_version(std::max<std::int64_t>(proto_.ir_version(), localFunctionsIr));
    }

    onnx::ModelProto& proto_;
    const Model& model_;
    NodeOrigins origins_;
};

} // namespace

void outlineModulesAsFunctions(onnx::ModelProto& proto, const Model& model, NodeOrigins origins) {
    refuseCallsOfLostFunctions(proto, model.metadata);
    ModuleOutliner outliner(proto, model, std::move(origins));
    std::set<std::string> seen{""};
    // In topological order a body precedes its Module, so inner modules have become calls before the
    // instances of outer modules are compared.
    for (const NodeId id : topologicalOrder(model.graph)) {
        if (const std::string module = moduleNameOf(model.graph.node(id)); seen.insert(module).second)
            outliner.outline(module);
    }
}

} // namespace ty
