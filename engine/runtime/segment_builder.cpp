#include "engine/runtime/segment_builder.h"

#include "engine/analysis/dump.h"
#include "engine/core/os/memory_limit.h"
#include "engine/core/text.h"
#include "engine/ir/portable_kernel.h"
#include "engine/ops/common/low_precision_layer.h"

#include <algorithm>

namespace ty {
namespace {

std::string stepKindOf(const NodeContext& context) {
    const BackwardOf* forward = context.node().backwardOf.get();
    const Operator& definition = forward ? *forward->definition : context.definition();
    return definition.stepKind.empty() ? lowerCase(definition.type) : definition.stepKind;
}

} // namespace

SegmentBuilder::SegmentBuilder(Graph graph, const std::shared_ptr<PlanContext>& plan)
    : graph_(std::move(graph)),
      plan_(plan),
      registry_(plan->registry),
      analysis_(analyze(graph_, registry_)),
      backend_(plan->backend.get()) {
    segment_->context_ = plan.get();
    for (const Node& node : graph_.nodes()) {
        for (int port = 0; port < node.inputCount(); ++port) {
            if (const std::string* weight = node.boundWeight(port))
                ++readersLeft_[*weight];
        }
    }
}

std::unique_ptr<Segment> SegmentBuilder::build(Graph graph, const std::shared_ptr<PlanContext>& plan,
                                               const StepRegistrar& registrar) {
    SegmentBuilder builder(std::move(graph), plan);
    std::set<NodeId> followed;
    for (const Node& node : builder.graph_.nodes()) {
        if (node.fusedAfter)
            followed.insert(*node.fusedAfter);
    }
    for (const NodeId id : builder.analysis_.order) {
        const Node& node = builder.graph_.node(id);
        if (!followed.contains(id) && node.parent == topLevel)
            withErrorContext(plan->names.at(node.origins().back()),
                             [&] { builder.lowerChain(builder.chainEndingAt(id)); });
    }
    return builder.finish(registrar);
}

std::vector<NodeContext> SegmentBuilder::chainEndingAt(NodeId id) const {
    std::vector<NodeContext> chain;
    for (std::optional<NodeId> at = id; at; at = graph_.node(*at).fusedAfter)
        chain.insert(chain.begin(), contextOf(graph_, registry_, analysis_, *at));
    return chain;
}

void SegmentBuilder::lowerChain(std::span<const NodeContext> chain) {
    guard_ = analysis_.of(chain.front().node().id).guard;
    while (!chain.empty()) {
        // Lower the longest prefix of the chain that the back end accepts, or else its first node alone.
        chain_ = chain;
        const std::size_t firstBuffer = buffers_.size();
        while (!backend_ || !backend_->lower(chain_, *this)) {
            if (chain_.size() == 1) {
                lowerBuiltIn(chain_.front());
                break;
            }
            chain_ = chain_.first(chain_.size() - 1);
        }
        if (plan_->isUnfused)
            addObservation(chain_.back().node());
        releaseWeights(chain_, firstBuffer);
        chain = chain.subspan(chain_.size());
    }
}

void SegmentBuilder::releaseWeights(std::span<const NodeContext> chain, std::size_t firstBuffer) {
    for (Buffer& buffer : std::span(buffers_).subspan(firstBuffer)) {
        if (!buffer.isUsed)
            buffer.constant.reset();
    }
    for (const NodeContext& context : chain) {
        for (int port = 0; port < context.node().inputCount(); ++port) {
            if (const std::string* weight = context.node().boundWeight(port);
                weight && --readersLeft_.at(*weight) == 0)
                graph_.removeWeight(*weight);
        }
    }
}

void SegmentBuilder::define(Value value, Slot slot) {
    buffers_[slot.buffer].isUsed = true;
    slots_.insert_or_assign(value, std::move(slot));
}

void SegmentBuilder::lowerBuiltIn(const NodeContext& context) {
    const Node& node = context.node();
    if (node.is(own::input)) {
        lowerInput(node);
    } else if (node.is(own::output)) {
        lowerOutput(node);
    } else if (node.is(own::switchNode)) {
        lowerSwitch(node);
    } else if (node.joinsBranches()) {
        lowerJoin(context);
    } else if (node.is(own::loop)) {
        lowerLoop(context);
    } else if (node.is(own::randomSeed)) {
        lowerRandomSeed(context);
    } else if (node.is(own::updateStatistic)) {
        lowerStatisticUpdate(context);
    } else if (node.is(own::variable)) {
        lowerVariable(context);
    } else if (node.is(own::updateWeight)) {
        lowerWeightUpdate(context);
    } else if (context.definition().dynamicShapeKernel) {
        lowerOpenKernel(context);
    } else if (context.traits().isView && node.outputCount() == 1) {
        lowerView(context);
    } else {
        lowerPortable(context);
    }
}

void SegmentBuilder::lowerView(const NodeContext& context) {
    Slot view = inputInCurrentLayout(context.node(), 0);
    if (const Extents extents = context.outputExtents(); extents != view.extents) {
        view = convert(view, nullptr);
        view.extents = extents;
    }
    define({context.node().id, 0}, view);
}

StepDraft SegmentBuilder::draftOf(const NodeContext& context, std::string_view impl) {
    const Node& node = context.node();
    StepDraft step{.kind = stepKindOf(context), .impl = std::string(impl)};
    step.reads.resize(node.inputs.size());
    for (int port = 0; port < node.inputCount(); ++port) {
        if (node.hasInput(port) && !node.unreadPorts.contains(port) &&
            !context.definition().unreadPorts.contains(port))
            step.reads[port] = convert(inputInCurrentLayout(node, port), nullptr);
    }
    return step;
}

void SegmentBuilder::lowerPortable(const NodeContext& context) {
    StepDraft step = draftOf(context, portableImpl);
    for (int port = 0; port < context.node().outputCount(); ++port)
        step.writes.push_back(allocateOutput({context.node().id, port}));
    step.bind = [kernel = portableKernel(context)](const KernelBuffers& buffers, std::byte*) {
        return [kernel, buffers] { kernel(buffers); };
    };
    addStep(std::move(step));
}

Slot SegmentBuilder::input(const Node& node, int port) {
    const Slot slot = inputInCurrentLayout(node, port);
    return slot.usualLayout ? convert(slot, *slot.usualLayout) : slot;
}

Slot SegmentBuilder::inputInCurrentLayout(const Node& node, int port) {
    if (const Tensor* bound = graph_.boundTensor(node, port))
        return {bound->element(), bound->extents(), nullptr,
                addConstant(std::make_shared<const Tensor>(*bound)), bound->type().entries};
    return slots_.at(*node.wire(port));
}

std::size_t SegmentBuilder::addConstant(std::shared_ptr<const Tensor> tensor) {
    buffers_.push_back({.constant = std::move(tensor)});
    return buffers_.size() - 1;
}

Slot SegmentBuilder::allocate(ElementType element, Extents extents, LayoutPtr layout) {
    Slot slot{element, std::move(extents), std::move(layout), buffers_.size()};
    buffers_.push_back({.life = {.bytes = slot.bytes()}});
    return slot;
}

Slot SegmentBuilder::allocateOutput(Value value, LayoutPtr layout) {
    const TensorType& type = analysis_.factsOf(value)->type;
    Slot slot{type.element, toExtents(type.shape), std::move(layout), buffers_.size(), type.entries};
    buffers_.push_back({.life = {.bytes = slot.bytes()}});
    define(value, slot);
    return slot;
}

Slot SegmentBuilder::convert(const Slot& slot, const LayoutPtr& layout) {
    if (slot.hasLayout(layout)) {
        Slot same = slot;
        same.usualLayout.reset();
        return same;
    }
    // The source layout must match too: a transposing view of a buffer has other values under the same
    // extents.
    const auto isSameRequest = [&](const Conversion& made) {
        return made.from.offset == slot.offset && made.from.extents == slot.extents &&
               made.from.hasLayout(slot.layout) && made.to.hasLayout(layout);
    };
    for (const Conversion& made : buffers_[slot.buffer].conversions) {
        if (isSameRequest(made) && implies(guard_, made.guard))
            return made.to;
    }
    Slot converted = allocate(slot.element, slot.extents, layout);
    if (!backend_->addReorder(slot, converted, *this))
        throw std::logic_error("the back end cannot convert between its own layouts");
    buffers_[slot.buffer].conversions.push_back({guard_, slot, converted});
    return converted;
}

void SegmentBuilder::addStep(StepDraft step) {
    StepInfo info = describeStep(step);
    for (const std::optional<Slot>& slot : step.reads) {
        if (!slot)
            continue;
        buffers_[slot->buffer].life.lastStep = steps_.size();
        buffers_[slot->buffer].isUsed = true;
    }
    for (std::int64_t result = 0; result < std::ssize(step.writes); ++result) {
        Buffer& buffer = buffers_[step.writes[result].buffer];
        buffer.life.firstStep = buffer.life.lastStep = steps_.size();
        buffer.writer = {std::ssize(steps_), result};
    }
    const NodeId leader = info.nodes.front();
    steps_.push_back({std::move(step),
                      std::move(info),
                      {.needs = flagsOf(guard_), .node = leader, .name = plan_->names.at(leader)}});
}

std::size_t SegmentBuilder::flagOf(const Condition& condition) {
    return flags_.try_emplace(condition, flags_.size()).first->second;
}

Flags SegmentBuilder::flagsOf(const Guard& guard) {
    Flags flags;
    for (const Condition& condition : guard)
        flags.push_back(flagOf(condition));
    return flags;
}

std::unique_ptr<Segment> SegmentBuilder::finish(const StepRegistrar& registrar) {
    for (const auto& [id, slot] : outputs_) {
        Buffer& buffer = buffers_[slot.buffer];
        buffer.life.lastStep = steps_.size();
        if (buffer.writer)
            steps_[buffer.writer->step].info.results[buffer.writer->result].isKept = true;
    }
    std::vector<BufferLife> lives(buffers_.size());
    std::ranges::transform(buffers_, lives.begin(), &Buffer::life);
    const ArenaPlan arena = planArena(lives, std::ranges::any_of(steps_, [](const PendingStep& pending) {
                                          return pending.info.isBackward();
                                      }));
    std::size_t scratchpadBytes = 0;
    for (const PendingStep& pending : steps_)
        scratchpadBytes = std::max(scratchpadBytes, pending.draft.scratchpadBytes);
    requireMemory(arena.bytes + scratchpadBytes, "a run");
    segment_->arena_ = AlignedBytes(arena.bytes);
    segment_->scratchpad_ = AlignedBytes(scratchpadBytes);
    segment_->flags_.resize(flags_.size());

    const auto inArena = [&](const Slot& slot) {
        return segment_->arena_.data() + arena.offsets[slot.buffer] + slot.offset;
    };
    const auto addressOf = [&](const Slot& slot) -> const std::byte* {
        if (const std::byte* variable = buffers_[slot.buffer].variable)
            return variable + slot.offset;
        const std::shared_ptr<const Tensor>& constant = buffers_[slot.buffer].constant;
        return constant ? (*segment_->constants_.insert(constant).first)->bytes().data() : inArena(slot);
    };
    for (PendingStep& pending : steps_) {
        KernelBuffers buffers;
        for (const std::optional<Slot>& slot : pending.draft.reads)
            buffers.inputs.push_back(slot ? addressOf(*slot) : nullptr);
        std::ranges::transform(pending.draft.writes, std::back_inserter(buffers.outputs), inArena);
        pending.step.action = pending.draft.bind(buffers, segment_->scratchpad_.data());
        for (StepSource& source : pending.info.sources)
            source.step = segment_->steps_[source.step].index;
        pending.step.index = registrar(std::move(pending.info));
        segment_->steps_.push_back(std::move(pending.step));
    }
    for (const auto& [id, slot] : outputs_)
        segment_->outputs_.at(id).view = std::make_shared<TensorView>(slot.type(), addressOf(slot));
    return std::move(segment_);
}

} // namespace ty
