// Nodes are written on demand, each in the outermost graph in which its guard is known to hold. A Merge
// becomes nested Ifs that test its predicates until only one input can be live. Switches and gates produce no
// ONNX node.

#include "engine/io/onnx/export/graph_writer.h"

#include "engine/analysis/body_analysis.h"
#include "engine/analysis/control_flow.h"
#include "engine/core/text.h"
#include "engine/io/onnx/export/branches.h"
#include "engine/io/onnx/export/node_writer.h"
#include "engine/io/onnx/types.h"
#include "engine/ir/bodies.h"
#include "engine/ir/topology.h"
#include "engine/ops/common/rules.h"

#include <algorithm>
#include <onnx/onnx_pb.h>

namespace ty {
namespace {

/// Protobuf parses at most 100 levels of nested messages, and each subgraph takes three levels.
constexpr int maxGraphNesting = 30;

/// A node whose guard does not nest with the Ifs is copied into several branches. This limits the copies,
/// which can grow exponentially with the number of predicates.
constexpr int maxRepeats = 256;

/// The search for Merges that can share an If stops after skipping this many others. Such Merges lie close
/// together, and an unlimited search would take quadratic time.
constexpr int maxMergesSkipped = 64;

class OnnxGraphWriter {
public:
    explicit OnnxGraphWriter(ExportDraft& draft) : draft_(draft) {
        for (const NodeId id : logic_.order()) {
            orderIndex_.emplace(id, orderIndex_.size());
            imported_.insert(graph_.node(id).outputs.begin(), graph_.node(id).outputs.end());
        }
    }

    WrittenGraph run(onnx::GraphProto& proto) && {
        proto.set_name("main");
        Scope main{proto};
        for (const Node* input : graph_.nodesOf(own::input))
            writeInput(*input, main);
        const std::vector<const Node*> outputs = graph_.nodesOf(own::output);
        std::map<std::string, Source> named;
        for (const Node* output : outputs) {
            const auto [first, isNew] = named.emplace(interfaceName(*output), output->source(0));
            if (isNew ? !claimName(*output, main) : first->second != output->source(0))
                refuse(*output, "another input or output has its name, which ONNX does not allow");
        }
        const Texts names = namesOfResults(outputs, main);
        for (std::size_t index = 0; index < outputs.size(); ++index) {
            const std::string& name = interfaceName(*outputs[index]);
            if (names[index] != name && !main.made.contains(name))
                addNode(main, "Identity", outputs[index]->name, {names[index]}, name);
            proto.add_output()->set_name(name);
        }
        return {std::move(initializers_), std::move(origins_)};
    }

private:
    /// One ONNX graph: the model's, a Loop's body, or a branch of an If.
    struct Scope {
        onnx::GraphProto& proto;
        Scope* outer = nullptr; ///< The enclosing scope. Only an If branch has one.
        int depth = 0;
        Guard known;
        std::map<Value, std::string> names;
        std::set<std::string> made; ///< The names that this graph's own nodes produce.
    };

    [[noreturn]] static void refuse(const Node& node, std::string_view reason) {
        throw NodeError(node.id, std::format("{}: {}", node.name, reason));
    }

    void writeInput(const Node& input, Scope& main) {
        const std::string& name = interfaceName(input);
        if (!valueNames_.insert(name).second)
            refuse(input, "another input has its name, which ONNX does not allow");
        onnx::ValueInfoProto& value = *main.proto.add_input();
        value.set_name(name);
        fillOnnxType(*value.mutable_type(), declaredTypeOfInput(graph_, input));
        main.names[{input.id, 0}] = name;
        if (const Tensor* fallback = graph_.boundTensor(input, 0))
            initializers_.emplace_back(name, *fallback);
    }

    /// Reserves an Output's name, and gives it to the value that the Output reads unless that value has
    /// another name. Returns false if the name belongs to another value.
    bool claimName(const Node& output, const Scope& main) {
        const std::string& name = interfaceName(output);
        const Value* value = output.wire(0);
        if (!valueNames_.insert(name).second)
            return value && main.names.contains(*value) && main.names.at(*value) == name;
        if (!value && *output.boundWeight(0) == name) {
            weightNames_[name] = name;
            initializers_.emplace_back(name, *graph_.boundTensor(output, 0));
        } else if (value) {
            const std::string& own = graph_.node(value->node).outputs[value->port];
            if (own.empty() || own == name)
                claims_.emplace(*value, name);
        }
        return true;
    }

    std::string newValueName(const std::string& wanted, bool isOwnName) {
        std::string name = unusedName(wanted, [&](const std::string& candidate) {
            const bool isSpokenFor = imported_.contains(candidate) || graph_.weights().contains(candidate);
            return valueNames_.contains(candidate) || (isSpokenFor && !(isOwnName && candidate == wanted));
        });
        valueNames_.insert(name);
        return name;
    }

    std::string newNameOf(Value value, const Scope& scope, bool isInterim = false) {
        if (scope.depth == 0 && claims_.contains(value))
            return claims_.extract(value).mapped();
        const Node& node = graph_.node(value.node);
        const std::string& own = node.outputs[value.port];
        if (!own.empty())
            return newValueName(own, !isInterim);
        return newValueName(value.port == 0 ? node.name : std::format("{}:{}", node.name, value.port), false);
    }

    std::string addInitializer(const std::string& wanted, const Tensor& tensor, bool isOwnName = false) {
        return initializers_.emplace_back(newValueName(wanted, isOwnName), tensor).first;
    }

    void append(Scope& scope, onnx::NodeProto proto, const std::string& name, NodeId origin = topLevel) {
        proto.set_name(
            unusedName(name, [this](const std::string& taken) { return origins_.contains(taken); }));
        origins_[proto.name()] = origin;
        scope.made.insert(proto.output().begin(), proto.output().end());
        *scope.proto.add_node() = std::move(proto);
    }

    /// Adds a helper node that has no counterpart in our graph. Returns its output's name.
    std::string addNode(Scope& scope, const std::string& op, const std::string& name, const Texts& inputs,
                        std::string output = {}) {
        onnx::NodeProto proto;
        proto.set_op_type(op);
        proto.mutable_input()->Assign(inputs.begin(), inputs.end());
        if (output.empty())
            output = newValueName(name, false);
        proto.add_output(output);
        append(scope, std::move(proto), std::format("{}/{}", name, op));
        return output;
    }

    static const std::string* findName(Value value, const Scope& scope) {
        for (const Scope* at = &scope; at; at = at->outer) {
            if (const auto found = at->names.find(value); found != at->names.end())
                return &found->second;
        }
        return nullptr;
    }

    std::string nameOf(const Source& source, Scope& scope) {
        if (const auto* binding = std::get_if<Binding>(&source)) {
            if (!weightNames_.contains(binding->weight))
                weightNames_[binding->weight] =
                    addInitializer(binding->weight, graph_.weights().at(binding->weight).tensor, true);
            return weightNames_.at(binding->weight);
        }
        const auto* value = std::get_if<Value>(&source);
        if (value && !findName(*value, scope))
            write({source}, scope);
        return value ? *findName(*value, scope) : "";
    }

    /// Writes what these Outputs or BodyOutputs read, and returns the ONNX names of those values.
    Texts namesOfResults(const std::vector<const Node*>& sinks, Scope& scope) {
        std::vector<Source> sources;
        for (const Node* sink : sinks) {
            for (const Condition& condition : logic_.guardOf(sink->id)) {
                const std::optional<bool> holds = logic_.holds(Guard{condition}, {});
                if (holds == true)
                    continue;
                const Node& decider = deciderOf(graph_, sink->id, condition);
                if (holds == false || condition.isOfSwitch())
                    refuse(*sink,
                           std::format("ONNX needs a value in every run, but {} can leave it without one; "
                                       "join the branches with a Merge",
                                       decider.name));
                draft_.warn(decider, "a run stops here unless exactly one input is live, but ONNX then takes "
                                     "one all the same");
            }
            sources.push_back(sink->source(0));
        }
        write(sources, scope);
        Texts names;
        for (const Source& source : sources)
            names.push_back(nameOf(source, scope));
        return names;
    }

    /// The unwritten nodes that `sources` may depend on, in topological order.
    std::vector<NodeId> pendingFor(std::vector<Source> sources, const Scope& scope) const {
        std::map<std::size_t, NodeId> pending;
        while (!sources.empty()) {
            const Source source = sources.back();
            sources.pop_back();
            const auto* value = std::get_if<Value>(&source);
            if (!value || findName(*value, scope) ||
                logic_.holds(logic_.guardOf(source), scope.known) == false ||
                !pending.emplace(orderIndex_.at(value->node), value->node).second)
                continue;
            const Node& node = graph_.node(value->node);
            sources.insert(sources.end(), node.inputs.begin(),
                           node.is(own::switchNode) ? node.inputs.begin() + 1 : node.inputs.end());
        }
        const auto ids = pending | std::views::values;
        return {ids.begin(), ids.end()};
    }

    /// The outermost scope in which the node's guard holds. Null if the node belongs in a branch that has not
    /// been opened yet.
    Scope* outermostScopeFor(NodeId id, Scope& scope) const {
        Scope* home = nullptr;
        for (Scope* at = &scope; at; at = at->outer)
            home = logic_.holds(logic_.guardOf(id), at->known) == true ? at : home;
        return home;
    }

    /// Writes the nodes that compute `sources`. Their guards are assumed to hold in `scope`, because the run
    /// would fail otherwise.
    void write(const std::vector<Source>& sources, Scope& scope) {
        for (const Source& source : sources) {
            const Guard guard = logic_.guardOf(source);
            if (logic_.holds(guard, scope.known) == false)
                refuse(graph_.node(std::get<Value>(source).node), "it is needed where it never runs");
            scope.known.insert(guard.begin(), guard.end());
        }
        const std::vector<NodeId> pending = pendingFor(sources, scope);
        for (auto next = pending.begin(); next != pending.end(); ++next) {
            const Node& node = graph_.node(*next);
            Scope* home = findName({node.id, 0}, scope) ? nullptr : outermostScopeFor(node.id, scope);
            if (!home)
                continue;
            countRepeat(node);
            if (node.is(own::switchNode)) {
                home->names[{node.id, 1}] = nameOf(node.source(0), *home);
                home->names[{node.id, 0}] = home->names.at({node.id, 1});
            } else if (node.is(own::merge)) {
                writeMerges(mergesSharingIf(node, {next + 1, pending.end()}, *home), *home, false);
            } else if (node.is(own::loop)) {
                writeLoop(node, *home);
            } else {
                writeOperator(node, *home);
            }
        }
    }

    void countRepeat(const Node& node) {
        const Operator* definition = draft_.registry->find(node);
        const bool mayBeRandom = !definition || definition->traits.isRandom || node.is("Dropout");
        if (++repeats_[node.id] > (mayBeRandom ? 1 : maxRepeats))
            refuse(node, "its guard does not nest with those of its readers, so no one If can hold it");
    }

    void writeOperator(const Node& node, Scope& scope) {
        if (node.domain == ownDomain)
            refuse(node, std::format("ONNX has no operator that does what {} does", node.op));
        Texts inputs;
        for (const Source& source : node.inputs)
            inputs.push_back(nameOf(source, scope));
        onnx::NodeProto proto;
        withErrorContext(node.name, [&] { fillOnnxNode(proto, node, std::move(inputs)); });
        for (int port = 0; port < node.outputCount(); ++port) {
            const Value value{node.id, port};
            const bool isLeftOut =
                isImported(node) && node.outputs[port].empty() && readers_.of(value).empty();
            proto.add_output(scope.names[value] = isLeftOut ? "" : newNameOf(value, scope));
            // ONNX's checker cannot infer another domain's types, and refuses an If with a type in only one
            // branch.
            const bool needsType = scope.outer && !isLeftOut && !node.domain.empty();
            if (const std::optional<TensorType> type =
                    needsType ? draft_.outline->find(value) : std::nullopt) {
                DeclaredType declared = declaredTypeOf(*type);
                declared.shape.reset();
                onnx::ValueInfoProto& info = *scope.proto.add_value_info();
                info.set_name(scope.names[value]);
                fillOnnxType(*info.mutable_type(), declared);
            }
        }
        append(scope, std::move(proto), node.name, node.origins()[0]);
    }

    /// Returns `merge` and the later Merges that can share its If: those that branch on the same predicate
    /// and do not depend on its result.
    std::vector<const Node*> mergesSharingIf(const Node& merge, std::span<const NodeId> later,
                                             Scope& scope) const {
        std::vector<const Node*> group{&merge};
        const BranchLogic::Choice choice = logic_.choose(merge, scope.known);
        if (std::holds_alternative<int>(choice))
            return group;
        std::set<NodeId> dependents{merge.id};
        auto next = later.begin();
        int passed = 0;
        for (const NodeId id : std::span(logic_.order()).subspan(orderIndex_.at(merge.id) + 1)) {
            if (next == later.end() || passed == maxMergesSkipped)
                break;
            const Node& other = graph_.node(id);
            if (std::ranges::any_of(other.wires(),
                                    [&](Value input) { return dependents.contains(input.node); }))
                dependents.insert(id);
            const bool isPending = *next == id;
            next += isPending ? 1 : 0;
            if (!isPending || !other.is(own::merge) || findName({id, 0}, scope))
                continue;
            if (!dependents.contains(id) && outermostScopeFor(id, scope) == &scope &&
                logic_.choose(other, scope.known) == choice) {
                group.push_back(&other);
                dependents.insert(id);
            } else {
                ++passed;
            }
        }
        return group;
    }

    std::vector<Value> resultsOf(const std::vector<const Node*>& merges) const {
        std::vector<Value> results;
        for (const Node* merge : merges) {
            results.push_back({merge->id, 0});
            if (!readers_.of({merge->id, 1}).empty())
                results.push_back({merge->id, 1});
        }
        return results;
    }

    /// `areInterim` is set inside a branch of the Merges' own If. Results there get derived names, so that
    /// the outermost If keeps the Merges' own.
    void writeMerges(const std::vector<const Node*>& merges, Scope& scope, bool areInterim) {
        std::map<Value, std::vector<const Node*>> byPredicate;
        std::vector<std::pair<const Node*, int>> settled;
        std::vector<Source> sources;
        for (const Node* merge : merges) {
            const BranchLogic::Choice choice = logic_.choose(*merge, scope.known);
            if (const int* port = std::get_if<int>(&choice)) {
                settled.emplace_back(merge, *port);
                sources.push_back(merge->source(*port));
            } else {
                byPredicate[std::get<Value>(choice)].push_back(merge);
            }
        }
        write(sources, scope);
        for (const auto& [merge, port] : settled) {
            scope.names[{merge->id, 0}] = nameOf(merge->source(port), scope);
            if (!readers_.of({merge->id, 1}).empty())
                scope.names[{merge->id, 1}] =
                    addInitializer(std::format("{}.{}", merge->name, port), ops::integerScalar(port));
        }
        for (const auto& [predicate, group] : byPredicate)
            writeIf(predicate, group, scope, areInterim);
    }

    onnx::GraphProto& addSubgraph(onnx::NodeProto& proto, const std::string& name, const Node& node,
                                  const Scope& outer) const {
        if (outer.depth == maxGraphNesting)
            refuse(node, std::format("it needs Ifs and Loops nested more than {} deep", maxGraphNesting));
        onnx::AttributeProto& attribute = *proto.add_attribute();
        attribute.set_name(name);
        attribute.set_type(onnx::AttributeProto::GRAPH);
        attribute.mutable_g()->set_name(std::format("{}/{}", node.name, name));
        return *attribute.mutable_g();
    }

    /// ONNX requires each output of a subgraph to be distinct and produced inside it. An Identity is added
    /// where that is not so.
    onnx::ValueInfoProto& addResult(Scope& scope, std::string name, const Node& owner) {
        if (scope.made.erase(name) == 0)
            scope.made.erase(name = addNode(scope, "Identity", owner.name, {name}));
        onnx::ValueInfoProto& result = *scope.proto.add_output();
        result.set_name(name);
        return result;
    }

    void writeIf(Value predicate, const std::vector<const Node*>& merges, Scope& scope, bool isInterim) {
        onnx::NodeProto proto;
        proto.set_op_type("If");
        proto.add_input(nameOf(predicate, scope));
        for (const bool answer : {true, false}) {
            Scope branch{addSubgraph(proto, answer ? "then_branch" : "else_branch", *merges[0], scope),
                         &scope, scope.depth + 1, scope.known};
            branch.known.insert({predicate, answer ? 1 : 0});
            writeMerges(merges, branch, true);
            for (const Value result : resultsOf(merges))
                addResult(branch, branch.names.at(result), graph_.node(result.node));
        }
        for (const Value result : resultsOf(merges))
            proto.add_output(scope.names[result] = newNameOf(result, scope, isInterim));
        append(scope, std::move(proto), merges[0]->name, merges[0]->origins()[0]);
    }

    /// Our Loop accepts a one-element tensor of any rank as its trip count or condition, but ONNX needs a
    /// scalar.
    std::string asScalar(const Node& node, int port, const std::string& name, Scope& scope) {
        if (name.empty() || draft_.rankAt(node, port).value_or(0) == 0)
            return name;
        return addNode(scope, "Reshape", name,
                       {name, addInitializer(name + ".shape", Tensor::fromIntegers({}))});
    }

    void writeLoop(const Node& loop, Scope& scope) {
        const Body body = bodyOf(graph_, loop.id);
        const int firstInvariantPort = firstCarriedPort + carriedCount(loop);
        onnx::NodeProto proto;
        proto.set_op_type("Loop");
        Scope inside{addSubgraph(proto, "body", loop, scope), nullptr, scope.depth + 1};
        for (int port = 0; port < std::ssize(body.inputs); ++port) {
            const Value value{body.inputs[port], 0};
            std::string name = nameOf(loop.source(port), scope);
            if (port >= firstInvariantPort) {
                inside.names[value] = name;
                continue;
            }
            // Without a condition input, ONNX would ignore the condition that the body returns.
            if (port == loopConditionPort && name.empty())
                name =
                    addInitializer(loop.name + ".condition", Tensor::fromValues(ElementType::Bool, {}, {1}));
            proto.add_input(port < firstCarriedPort ? asScalar(loop, port, name, scope) : name);
            onnx::ValueInfoProto& input = *inside.proto.add_input();
            const Node& node = graph_.node(value.node);
            input.set_name(inside.names[value] =
                               newValueName(isImported(loop) ? localName(graph_, node) : node.name, false));
            if (port < firstCarriedPort)
                fillOnnxType(
                    *input.mutable_type(),
                    declaredTypeOf(TensorType{port == tripLimitPort ? ElementType::I64 : ElementType::Bool}));
        }

        std::vector<const Node*> sinks;
        std::ranges::transform(body.outputs, std::back_inserter(sinks),
                               [this](NodeId id) { return &graph_.node(id); });
        Texts results = namesOfResults(sinks, inside);
        results[0] = asScalar(*sinks[0], 0, results[0], inside);
        for (int index = 0; index < std::ssize(sinks); ++index) {
            onnx::ValueInfoProto& result = addResult(inside, results[index], *sinks[index]);
            // If the Loop runs no iteration, only this declared type gives the shape of a scan output.
            if (const TensorType* type = draft_.exactTypeAt(*sinks[index], 0);
                type && index > carriedCount(loop))
                fillOnnxType(*result.mutable_type(), declaredTypeOf(*type));
        }
        for (int port = 0; port < loop.outputCount(); ++port)
            proto.add_output(scope.names[{loop.id, port}] = newNameOf({loop.id, port}, scope));
        append(scope, std::move(proto), loop.name, loop.id);
    }

    ExportDraft& draft_;
    const Graph& graph_ = draft_.graph;
    BranchLogic logic_{graph_, *draft_.outline};
    Readers readers_{graph_};
    std::map<NodeId, std::size_t> orderIndex_; ///< Each node's index in topological order.
    std::map<NodeId, int> repeats_;
    std::set<std::string> imported_; ///< The value names in our graph, which new names avoid.
    std::set<std::string> valueNames_;
    NodeOrigins origins_;
    std::map<Value, std::string> claims_;
    std::map<std::string, std::string> weightNames_;
    Initializers initializers_;
};

} // namespace

WrittenGraph writeOnnxGraph(ExportDraft& draft, onnx::GraphProto& proto) {
    return OnnxGraphWriter(draft).run(proto);
}

} // namespace ty
