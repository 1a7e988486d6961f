// Before: x is 1×3×8×8, y = Reshape(x, [1, 192])      After: x is 4×3×8×8, y = Reshape(x, [4, 192])

#include "engine/passes/resize/baked_sizes.h"

#include "engine/analysis/control_flow.h"
#include "engine/analysis/reanalysis.h"
#include "engine/core/text.h"
#include "engine/ir/bodies.h"
#include "engine/ir/topology.h"
#include "engine/ops/common/recurrent.h"
#include "engine/passes/resize/repeated_constants.h"
#include "engine/passes/resize/size_factors.h"
#include "engine/passes/resize/trial_graphs.h"

#include <algorithm>

namespace ty {
namespace {

constexpr int resizeSizesPort = 3;

Integers integersIn(const Tensor& tensor) {
    const Tensor wide = tensor.convertedTo(ElementType::I64);
    return {wide.values<std::int64_t>().begin(), wide.values<std::int64_t>().end()};
}

/// Walks the graph at the old and at the new size side by side.
class SizeFollower {
public:
    /// `shared` is null, or the analysis of the graph at the new size.
    SizeFollower(TrialGraphs graphs, Graph& result, const Registry& registry, Alternatives* alternatives,
                 const FormerFacts& old, const Analysis* shared)
        : registry_(registry),
          alternatives_(alternatives),
          before_(std::move(graphs.before)),
          old_(old),
          shared_(shared),
          trial_(std::move(graphs.after)),
          result_(result),
          order_(shared ? shared->order : topologicalOrder(trial_)),
          isComputed_(trial_.indexLimit()) {}

    std::vector<BakedSize> run() && {
        const Graph unchanged = trial_; // A copy, because a rewrite replaces the node in trial_.
        for (const NodeId id : order_) {
            const Node& node = unchanged.node(id);
            inherit(node);
            const std::size_t listed = found_.size();
            const bool wasValid = before_.contains(id) && old_.of(id).state == NodeState::Valid;
            if (wasValid && node.is("Reshape"))
                followReshape(node);
            else if (wasValid && node.is("Resize"))
                followResize(node);
            else if (wasValid && node.is("Flatten"))
                followFactors(node);
            analyzeTrial(id);
            ++analysedCount_;
            const Operator* definition = registry_.find(node);
            if (!wasValid || found_.size() > listed || node.sizesParameters || !definition)
                continue;
            if (newFacts().of(id).state == NodeState::Invalid || node.is("Expand"))
                followRepeats(node);
            if (newFacts().of(id).state == NodeState::Invalid)
                flagMismatch(node);
            else if (!node.is("Reshape") && !node.is("Resize"))
                flagSettings(node, *definition);
        }
        return std::move(found_);
    }

private:
    /// The factors of each merged axis, by its old and its new size.
    using Compositions = std::map<std::pair<std::int64_t, std::string>, SizeFactors>;

    const Analysis& newFacts() const { return shared_ ? *shared_ : own_; }

    void analyzeTrial(NodeId id) {
        if (!shared_)
            analyzeNode(trial_, registry_, id, own_);
    }

    /// Call this before changing a graph or a fact. From then on, the shared analysis no longer holds.
    void prepareToChange() {
        if (!readers_)
            readers_ = std::make_unique<Readers>(result_);
        if (const Analysis* shared = std::exchange(shared_, nullptr)) {
            for (const NodeId id : std::span(order_).first(analysedCount_))
                own_.nodes[id] = shared->of(id);
        }
    }

    void inherit(const Node& node) {
        const auto inheritFrom = [&](NodeId source) {
            if (const auto known = compositions_.find(source); known != compositions_.end())
                compositions_[node.id].insert(known->second.begin(), known->second.end());
            if (isComputed_[indexOf(source)])
                isComputed_[indexOf(node.id)] = true;
        };
        isComputed_[indexOf(node.id)] = node.is(own::input);
        // Where two sources know the same axis, the first counts.
        for (int output = node.hasBody() ? node.outputCount() - 1 : -1; output >= 0; --output) {
            if (const Node* port = bodyOutputOf(trial_, {node.id, output}))
                inheritFrom(port->id);
        }
        for (int port = 0; port < node.inputCount(); ++port) {
            if (const Value* wire = node.wire(port))
                inheritFrom(wire->node);
        }
        if (const Value* gate = node.wire(gatePort))
            inheritFrom(gate->node);
        if (node.is(own::bodyInput)) {
            if (const Value* outer = trial_.node(node.parent).wire(inputRefOf(trial_, node).port))
                inheritFrom(outer->node);
        }
    }

    bool isComputed(const Value* wire) const { return wire && isComputed_[indexOf(wire->node)]; }

    /// The old and new size of each axis of the value on a port. Empty unless both types are known.
    SizeFactors axesAt(const Node& node, int port) const {
        const Value* wire = node.wire(port);
        const ValueFacts* was = wire && before_.contains(wire->node) ? old_.factsOf(*wire) : nullptr;
        const ValueFacts* is = was ? newFacts().factsOf(*wire) : nullptr;
        SizeFactors axes;
        if (is && isConcrete(was->type) && !was->type.isTable() && was->type.rank() == is->type.rank()) {
            for (int axis = 0; axis < was->type.rank(); ++axis)
                axes.push_back({was->type.shape[axis].size(), is->type.shape[axis]});
        }
        return axes;
    }

    /// Null for a value that is computed from the Inputs, since that adapts to their sizes by itself.
    const Tensor* constantAt(const Node& node, int port) const {
        const Value* wire = node.wire(port);
        const ValueFacts* facts = wire && !isComputed(wire) ? newFacts().factsOf(*wire) : nullptr;
        return facts && facts->constant ? &*facts->constant : trial_.boundTensor(node, port);
    }

    /// The old and new size of each axis of a Reshape's or Flatten's result. Empty if they cannot be traced.
    std::optional<SizeFactors> followFactors(const Node& node) {
        Compositions& known = compositions_[node.id];
        SizeFactors factors;
        for (const SizeFactor& axis : axesAt(node, 0)) {
            const auto parts = known.find({axis.was, toString(axis.is)});
            if (parts == known.end())
                factors.push_back(axis);
            else
                factors.insert(factors.end(), parts->second.begin(), parts->second.end());
        }
        const Shape& was = old_.of(node.id).outputs[0].type.shape;
        const auto distributed =
            isConcrete(was) ? distributeFactors(factors, toExtents(was), alternatives_) : std::nullopt;
        if (!distributed)
            return std::nullopt;
        SizeFactors axes;
        for (const SizeFactors& parts : *distributed) {
            const SizeFactor& axis = axes.emplace_back(productOf(parts));
            if (axis.changes() && parts.size() > 1)
                known[{axis.was, toString(axis.is)}] = parts;
        }
        return axes;
    }

    void followReshape(const Node& node) {
        const SizeFactors input = axesAt(node, 0);
        if (std::ranges::none_of(input, &SizeFactor::changes))
            return;
        const std::optional<SizeFactors> axes = followFactors(node);
        const Tensor* stated = constantAt(node, 1);
        if (!stated)
            return;
        const Integers old = integersIn(*stated);
        const auto* allowsZero = attributeOf<std::int64_t>(node, "allowzero");
        const bool zeroCopies = !allowsZero || *allowsZero == 0;
        Integers target = old;
        for (std::size_t axis = 0; axes && axis < target.size(); ++axis) {
            const auto& [was, is] = (*axes)[axis];
            const bool canCopy = zeroCopies && axis < input.size() && input[axis] == (*axes)[axis];
            if (target[axis] == -1 || (target[axis] == 0 ? canCopy : is == Dim(was)))
                continue;
            if (is.isKnown())
                target[axis] = is.size();
            else
                target[axis] = canCopy && is.isSymbol() ? 0 : -1;
        }
        if (!axes || std::ranges::count(target, -1) > 1)
            flagTarget(node, 1, old);
        else if (target != old)
            rewrite(node, 1, old, target);
    }

    /// An axis that was upsampled by a whole factor keeps that factor. Any other target may have been meant
    /// as an absolute size, so it is only flagged.
    void followResize(const Node& node) {
        const SizeFactors input = axesAt(node, 0);
        const Tensor* stated = constantAt(node, resizeSizesPort);
        if (!stated || stated->size() == 0 || std::ranges::none_of(input, &SizeFactor::changes))
            return;
        const Integers old = integersIn(*stated);
        const auto* axes = attributeOf<Integers>(node, "axes");
        const auto* policy = attributeOf<std::string>(node, "keep_aspect_ratio_policy");
        bool isTraced = !policy || *policy == "stretch";
        Integers target = old;
        for (std::int64_t at = 0; at < std::ssize(target); ++at) {
            const SizeFactor& axis =
                input[((axes ? (*axes)[at] : at) + std::ssize(input)) % std::ssize(input)];
            if (!axis.changes())
                continue;
            isTraced = isTraced && axis.is.isKnown() && axis.was > 0 && target[at] % axis.was == 0;
            if (isTraced)
                target[at] = target[at] / axis.was * axis.is.size();
        }
        if (isTraced)
            rewrite(node, resizeSizesPort, old, target);
        else
            flagTarget(node, resizeSizesPort, old);
    }

    /// The sizes, axis by axis, in which a node's constant inputs must match its computed inputs.
    SizeFactors axesToMatch(const Node& node) const {
        if (ops::isRecurrent(node)) {
            const auto* isBatchFirst = attributeOf<std::int64_t>(node, "layout");
            SizeFactors axes = axesAt(node, 0);
            if (!axes.empty())
                axes[isBatchFirst && *isBatchFirst != 0 ? 1 : 0] = axes[2] = {1, 1};
            return axes;
        }
        for (int port = 0; node.is("Concat") && port < node.inputCount(); ++port) {
            if (SizeFactors axes = axesAt(node, port); std::ranges::any_of(axes, &SizeFactor::changes)) {
                const auto* joined = attributeOf<std::int64_t>(node, "axis");
                axes[((joined ? *joined : 1) + std::ssize(axes)) % std::ssize(axes)] = {1, 1};
                return axes;
            }
        }
        return node.is("Expand") ? axesOfTarget(node) : SizeFactors();
    }

    /// The old and new sizes of an Expand's target shape, if it has the rank of the input. An axis that was 1
    /// stays 1, since it broadcasts to any size.
    SizeFactors axesOfTarget(const Node& node) const {
        const ValueFacts* was = node.wire(1) ? old_.factsOf(*node.wire(1)) : nullptr;
        const ValueFacts* is = was ? newFacts().factsOf(*node.wire(1)) : nullptr;
        if (!is || !was->constant || !is->constant)
            return {};
        const Integers old = integersIn(*was->constant);
        const Integers sizes = integersIn(*is->constant);
        const Tensor* bound = trial_.boundTensor(node, 0);
        const std::size_t rank = bound ? bound->extents().size() : axesAt(node, 0).size();
        SizeFactors axes;
        for (std::size_t axis = 0; axis < rank && old.size() == rank && sizes.size() == rank; ++axis)
            axes.push_back({old[axis], old[axis] == 1 ? 1 : sizes[axis]});
        return axes;
    }

    /// Resizes constants that were repeated for each sample of the old batch, such as a class token or a
    /// recurrent layer's initial state.
    void followRepeats(const Node& node) {
        constexpr int firstStatePort = 5;
        const SizeFactors axes = axesToMatch(node);
        const int first = node.is("Concat") || node.is("Expand") ? 0 : firstStatePort;
        const int end = node.is("Concat") ? node.inputCount() : first + (node.is("Expand") ? 1 : 2);
        for (int port = first; port < end; ++port) {
            if (!node.hasInput(port) || isComputed(node.wire(port)))
                continue;
            for (int axis = 0; axis < std::ssize(axes); ++axis) {
                if (axes[axis].changes() && axes[axis].is.isKnown())
                    followRepeat({node.id, port}, axis, axes[axis]);
            }
        }
        analyzeTrial(node.id);
    }

    /// Looks through Slices, because each layer of an LSTM slices one shared constant, which must be
    /// rewritten only once.
    void followRepeat(InputRef inputRef, int axis, const SizeFactor& size) {
        std::vector<NodeId> between;
        const Value* wire = trial_.node(inputRef.node).wire(inputRef.port);
        for (; wire && trial_.node(wire->node).is("Slice"); wire = trial_.node(inputRef.node).wire(0))
            inputRef = {between.emplace_back(wire->node), 0};
        const std::optional<Node> source = wire ? std::optional(trial_.node(wire->node)) : std::nullopt;
        const ValueFacts* facts = wire ? newFacts().factsOf(*wire) : nullptr;
        const Tensor* bound = trial_.boundTensor(trial_.node(inputRef.node), inputRef.port);
        if (!bound && !(facts && isConcrete(facts->type)))
            return;
        const Extents old = bound ? bound->extents() : toExtents(facts->type.shape);
        if (axis < std::ssize(old) && old[axis] == size.was) {
            Extents extents = old;
            extents[axis] = size.is.size();
            if (source && (source->is("Expand") || source->is("ConstantOfShape"))) {
                rewrite(*source, source->is("Expand") ? 1 : 0, old, extents);
            } else {
                growConstant(inputRef, axis, old, extents);
            }
        }
        if (source)
            between.push_back(source->id);
        for (const NodeId id : between | std::views::reverse)
            analyzeTrial(id);
    }

    void growConstant(InputRef inputRef, int axis, const Extents& old, const Extents& extents) {
        prepareToChange();
        const Node reader = trial_.node(inputRef.node);
        const Tensor* values = constantAt(reader, inputRef.port);
        const auto note = [&](std::string_view change) {
            found_.push_back(
                {inputRef.node, inputRef.port, true,
                 std::format("its constant of {} {} {}", toString(old), change, toString(extents))});
        };
        // At a batch of 1, arange(batch) and zeros(batch) are the same tensor.
        if (alternatives_ && values && countsAlong(*values, axis) &&
            (old[axis] > 1 || alternatives_->choose("count " + reader.name, 2) == 0)) {
            const Weight counts{Tensor::generate(values->element(), extents, std::identity())};
            for (Graph* graph : {&trial_, &result_})
                graph->bind(inputRef, reader.name + ".samples", counts);
            note("now counts the samples in");
        } else if (repeatConstant(trial_, inputRef, axis, extents[axis])) {
            repeatConstant(result_, inputRef, axis, extents[axis]);
            note("is now repeated to");
        } else if (alternatives_ && old[axis] == 1) {
            analyzeTrial(expandAt(trial_, inputRef, extents));
            expandAt(result_, inputRef, extents);
            note("is now expanded to");
        }
    }

    /// Gives a port a new target shape. A Constant node that has other readers keeps its old value for them.
    void rewrite(const Node& node, int port, const Integers& old, const Integers& target) {
        prepareToChange();
        const Tensor tensor = Tensor::fromIntegers(target);
        const std::string* weight = node.boundWeight(port);
        const std::string name = weight ? *weight : node.name + ".target";
        trial_.bind({node.id, port}, name, {tensor});
        const Value* wire = node.wire(port);
        if (wire && result_.node(wire->node).is("Constant") && --readersLeft(*wire) == 0) {
            result_.update(wire->node, [&](Node& constant) { constant.attributes = {{"value", tensor}}; });
        } else {
            result_.bind({node.id, port}, name, {tensor});
        }
        found_.push_back(
            {node.id, port, true,
             std::format("its target [{}] is now [{}]", formatAttribute(old), formatAttribute(target))});
    }

    std::size_t& readersLeft(Value value) {
        return readersLeft_.emplace(value, readers_->of(value).size()).first->second;
    }

    std::string describeChange(const Node& node) const {
        for (int port = 0; port < node.inputCount(); ++port) {
            if (std::ranges::any_of(axesAt(node, port), &SizeFactor::changes))
                return std::format("{}, which is now {}",
                                   toString(old_.factsOf(*node.wire(port))->type.shape),
                                   toString(newFacts().factsOf(*node.wire(port))->type.shape));
        }
        return "the old size";
    }

    void flagTarget(const Node& node, int port, const Integers& target) {
        found_.push_back({node.id, port, false,
                          std::format("its target [{}] was made for {}; check it", formatAttribute(target),
                                      describeChange(node))});
    }

    /// Flags settings that equal an input size which has changed, such as a Slice's ends or a pool's window.
    void flagSettings(const Node& node, const Operator& definition) {
        const auto flagIfRepeated = [&](std::optional<int> port, const std::string& name,
                                        const Integers& values) {
            if (std::ranges::any_of(axesAt(node, 0), [&](const SizeFactor& axis) {
                    return axis.changes() && axis.was > 1 && std::ranges::count(values, axis.was) > 0;
                }))
                found_.push_back({node.id, port, false,
                                  std::format("its {} [{}] may have been made for {}; check it", name,
                                              formatAttribute(values), describeChange(node))});
        };
        for (int port = 1; port < node.inputCount(); ++port) {
            const Tensor* setting =
                kindOfPort(node, definition, port) == PortKind::Setting ? constantAt(node, port) : nullptr;
            if (setting && isInteger(setting->element()) && definition.inputName(port) != "axes")
                flagIfRepeated(port, definition.inputName(port), integersIn(*setting));
        }
        if (node.is("Conv") || node.attributes.empty())
            return;
        for (const char* name : {"kernel_shape", "ends", "split", "output_shape"}) {
            if (const auto* values = attributeOf<Integers>(node, name))
                flagIfRepeated(std::nullopt, name, *values);
        }
    }

    void flagMismatch(const Node& node) {
        BakedSize& baked = found_.emplace_back(BakedSize{.node = node.id});
        baked.message = std::format("it was made for {}", describeChange(node));
        for (int port = 0; port < node.inputCount() && !baked.port; ++port) {
            const Value* wire = node.wire(port);
            const ValueFacts* facts = wire && !isComputed(wire) ? newFacts().factsOf(*wire) : nullptr;
            if (const Tensor* bound = trial_.boundTensor(node, port); bound || facts) {
                baked.port = port;
                baked.message = std::format(
                    "{} of {} was made for {}; replace it", sourceName(trial_, node, port),
                    toString(bound ? bound->type().shape : facts->type.shape), describeChange(node));
            }
        }
        assumeValid(node);
    }

    /// Treats an invalid node as valid, and applies its inputs' size changes to its results, so that problems
    /// further downstream are listed too.
    void assumeValid(const Node& node) {
        prepareToChange();
        NodeFacts& facts = own_.nodes.at(node.id);
        facts.state = NodeState::Valid;
        for (const ValueFacts& output : old_.of(node.id).outputs) {
            Shape& shape = facts.outputs.emplace_back(ValueFacts{output.type}).type.shape;
            for (int port = 0; port < node.inputCount(); ++port) {
                const SizeFactors input = axesAt(node, port);
                for (std::size_t axis = 0; input.size() == shape.size() && axis < shape.size(); ++axis) {
                    if (input[axis].changes() && output.type.shape[axis] == Dim(input[axis].was))
                        shape[axis] = input[axis].is;
                }
            }
        }
    }

    const Registry& registry_;
    Alternatives* alternatives_; ///< May be null.
    Graph before_;
    const FormerFacts& old_;
    const Analysis* shared_; ///< Null once own_ has taken its place.
    Analysis own_;
    Graph trial_; ///< The graph at the new size, with fixed sizes in place of open ones.
    Graph& result_;
    std::vector<NodeId> order_;
    std::size_t analysedCount_ = 0;
    std::unique_ptr<Readers> readers_; ///< Those of result_ before its first change.
    std::map<Value, std::size_t> readersLeft_;
    std::map<NodeId, Compositions> compositions_;
    /// By node index, whether it depends on an Input.
    std::vector<bool> isComputed_;
    std::vector<BakedSize> found_;
};

std::vector<BakedSize> analyzeAndFollow(TrialGraphs graphs, Graph& result, const Registry& registry,
                                        Alternatives* alternatives) {
    const Analysis old = analyze(graphs.before, registry);
    return SizeFollower(std::move(graphs), result, registry, alternatives, FormerFacts(old), nullptr).run();
}

} // namespace

std::vector<BakedSize> followInputSizes(const Graph& before, Graph& after, const Registry& registry,
                                        Alternatives* alternatives) {
    std::optional<TrialGraphs> graphs = trialGraphsOf(before, after);
    if (!graphs)
        return {};
    return analyzeAndFollow(std::move(*graphs), after, registry, alternatives);
}

std::vector<BakedSize> followInputSizes(const Graph& before, Graph& after, const Registry& registry,
                                        const FormerFacts& facts) {
    std::optional<TrialGraphs> graphs = trialGraphsOf(before, after);
    if (!graphs)
        return {};
    if (!graphs->areAsGiven)
        return analyzeAndFollow(std::move(*graphs), after, registry, nullptr);
    return SizeFollower(std::move(*graphs), after, registry, nullptr, facts, &facts.current()).run();
}

std::string describe(const Graph& graph, const BakedSize& baked) {
    return std::format("{}: {}", graph.node(baked.node).name, baked.message);
}

} // namespace ty
