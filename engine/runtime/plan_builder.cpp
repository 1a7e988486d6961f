#include "engine/runtime/plan_builder.h"

#include "engine/core/text.h"
#include "engine/ir/portable_kernel.h"
#include "engine/ops/common/low_precision_layer.h"

#include <algorithm>
#include <numeric>

namespace ty {
namespace {

std::string stepKindOf(const Node& node, const Operator& own) {
    const Operator& definition = node.backwardOf ? *node.backwardOf->definition : own;
    return definition.stepKind.empty() ? lowerCase(definition.type) : definition.stepKind;
}

/// Portable kernels keep tables along the axes, and an f32 copy of half floats.
std::size_t bytesHeldByKernel(const StepDraft& step) {
    constexpr std::size_t bytesForEachIndex = 32;
    std::size_t bytes = 0;
    for (const Slot& slot : step.writes) {
        bytes += bytesForEachIndex *
                 std::min<std::int64_t>(std::reduce(slot.extents.begin(), slot.extents.end()), 1024);
        bytes += isHalf(slot.element) || slot.element == ElementType::String ? 4 * slot.bytes() : 0;
    }
    return bytes;
}

} // namespace

PlanBuilder::PlanBuilder(Context& context, std::size_t section)
    : context_(context),
      program_(context.program()),
      settings_(program_.settings()),
      section_(program_.sections()[section]),
      hasOpenSizes_(section > 0 || !program_.inputTypes().areConcrete()),
      symbols_(program_.inputTypes().symbolsOf(context.values_)),
      nodes_(section_.nodes.size()),
      values_(section_.exports.size()) {
    for (const std::size_t count : section_.rowCounts)
        symbols_.set(program_.rowCounts()[count], context.rowCounts_[count]);
    for (const std::size_t count : section_.otherRowCounts)
        symbols_.set(program_.rowCounts()[count], 0);
    plan_->steps.reserve(nodes_.size() / 2);
    plan_->buffers.reserve(nodes_.size());
}

std::shared_ptr<Plan> PlanBuilder::build(Context& context, std::size_t section) {
    PlanBuilder builder(context, section);
    builder.importValues();
    for (std::size_t index = 0; index < builder.nodes_.size(); ++index) {
        builder.sizeNode(index);
        builder.noteReaders(index);
    }
    Plan& plan = *builder.plan_;
    for (std::size_t index = 0; const std::size_t end : builder.section_.segmentEnds) {
        Plan::Part part{.firstStep = plan.steps.size(), .firstExport = plan.exports.size()};
        for (; index < end; ++index) {
            if (!builder.nodes_[index].hasFollower)
                builder.lowerChainEndingAt(index);
        }
        part.endStep = plan.steps.size();
        part.endExport = plan.exports.size();
        plan.parts.push_back(part);
    }
    builder.layOutArena();
    return std::move(builder.plan_);
}

void PlanBuilder::noteReaders(std::size_t index) {
    const ProgramNode& node = section_.nodes[index];
    const bool joins = nodes_[index].context && !node.isEvaluated && node.node->is("Concat");
    for (const auto& [kind, value] : node.operands) {
        if (kind == ProgramOperand::Kind::Value && joins)
            values_[value].lastConcat = index;
        else if (kind == ProgramOperand::Kind::Value)
            values_[value].hasOtherReaders = true;
    }
}

const NodeContext* PlanBuilder::lastConcatOf(const Node& node) const {
    const std::size_t index = program_.nodeOf(node.id).firstValue;
    const BoundValue& value = values_[index];
    if (!value.lastConcat || value.hasOtherReaders || section_.exports[index])
        return nullptr;
    const std::optional<NodeContext>& concat = nodes_[*value.lastConcat].context;
    return concat ? &*concat : nullptr;
}

Slot PlanBuilder::defineInParts(Value value, LayoutPtr layout) {
    if (const std::optional<Slot> defined = findDefined(value))
        return *defined;
    Slot slot = allocateOutput(value, std::move(layout));
    plan_->buffers[slot.buffer].isWrittenInParts = true;
    plan_->buffers[slot.buffer].life.firstStep = plan_->steps.size();
    return slot;
}

void PlanBuilder::lowerChainEndingAt(std::size_t index) {
    const ProgramNode& last = section_.nodes[index];
    if (!nodes_[index].failure.empty())
        return lowerFailure(last, nodes_[index].failure);
    std::vector<NodeContext>& chain = contexts_;
    chain.clear();
    for (std::optional<std::size_t> at = index; at; at = nodes_[*at].fusedAfter) {
        if (std::optional<NodeContext> context = std::exchange(nodes_[*at].context, std::nullopt))
            chain.push_back(std::move(*context));
    }
    std::ranges::reverse(chain);
    try {
        for (std::span<const NodeContext> rest = chain; !rest.empty(); rest = rest.subspan(chain_.size()))
            lowerPrefix(rest);
    } catch (const Error& error) {
        fail("{}: {}", settings_.names.at(last.node->origins().back()), error.what());
    }
}

/// Lowers the longest prefix of the chain that the back end accepts, or else its first node alone.
void PlanBuilder::lowerPrefix(std::span<const NodeContext> chain) {
    const std::size_t firstBuffer = plan_->buffers.size();
    chain_ = chain;
    links_.clear();
    for (const NodeContext& link : chain)
        links_.push_back(&program_.nodeOf(link.node().id));
    guard_ = &links_.front()->facts->guard;
    // A join may have dead inputs, which no back end expects.
    Backend* backend = chain.front().node().joinsBranches() ? nullptr : settings_.backend.get();
    while (!links_.front()->isEvaluated && !(backend && backend->lower(chain_, *this))) {
        if (chain_.size() == 1) {
            lowerBuiltIn(chain_.front());
            break;
        }
        chain_ = chain_.first(chain_.size() - 1);
        links_.pop_back();
    }
    if (settings_.isUnfused)
        addObservation(*links_.back());
    for (const ProgramNode* link : links_)
        exportResults(*link);
    for (std::size_t buffer = firstBuffer; buffer < isUsed_.size(); ++buffer) {
        if (!isUsed_[buffer])
            plan_->buffers[buffer].constant.reset();
    }
    releaseWeights();
}

/// A section of fixed sizes is bound only once, so the original of a packed weight can go.
void PlanBuilder::releaseWeights() {
    if (hasOpenSizes_ || context_.ownWeights_.empty())
        return;
    for (const ProgramNode* link : links_) {
        for (const auto& [kind, index] : link->operands) {
            if (kind == ProgramOperand::Kind::Weight && --context_.ownWeights_[index].readers == 0)
                context_.ownWeights_[index].tensor.reset();
        }
    }
}

void PlanBuilder::define(Value value, Slot slot) {
    isUsed_[slot.buffer] = true;
    valueOf(value).slot = std::move(slot);
}

void PlanBuilder::lowerBuiltIn(const NodeContext& context) {
    const Node& node = context.node();
    if (node.is(own::input)) {
        lowerInput(node);
    } else if (node.is(own::output)) {
        lowerOutput(context);
    } else if (node.is(own::switchNode)) {
        lowerSwitch(context);
    } else if (node.is(own::routeRows)) {
        lowerRouteRows(context);
    } else if (node.is(own::joinRows)) {
        lowerJoinRows(context);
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

void PlanBuilder::lowerView(const NodeContext& context) {
    Slot view = inputInCurrentLayout(context.node(), 0);
    if (const Extents extents = context.outputExtents(); extents != view.extents) {
        view = convert(view, nullptr);
        view.extents = extents;
    }
    define({context.node().id, 0}, std::move(view));
}

StepDraft PlanBuilder::draftOf(const NodeContext& context, std::string_view impl) {
    const Node& node = context.node();
    StepDraft step{.kind = stepKindOf(node, context.definition()), .impl = std::string(impl)};
    step.reads.resize(node.inputs.size());
    for (int port = 0; port < node.inputCount(); ++port) {
        if (node.hasInput(port) && readsData(node, context.definition(), port))
            step.reads[port] = convert(inputInCurrentLayout(node, port), nullptr);
    }
    return step;
}

void PlanBuilder::lowerPortable(const NodeContext& context) {
    // Copying rows is as fast as it can be, so nothing should take it for a layer that missed its kernel.
    StepDraft step = draftOf(context, context.node().is(own::takeRows) ? builtInImpl : portableImpl);
    for (int port = 0; port < context.node().outputCount(); ++port)
        step.writes.push_back(allocateOutput({context.node().id, port}));
    step.heldBytes = bytesHeldByKernel(step);
    step.run = [kernel = portableKernel(context)](const KernelBuffers& buffers, std::byte*) {
        kernel(buffers);
    };
    addStep(std::move(step));
}

void PlanBuilder::lowerFailure(const ProgramNode& node, const std::string& failure) {
    chain_ = {};
    links_ = {&node};
    guard_ = &node.facts->guard;
    addStep({.kind = stepKindOf(*node.node, *node.definition),
             .impl = std::string(builtInImpl),
             .run = [failure](const KernelBuffers&, std::byte*) { throw Error(failure); }});
}

Slot PlanBuilder::input(const Node& node, int port) {
    const Slot slot = inputInCurrentLayout(node, port);
    return slot.usualLayout ? convert(slot, *slot.usualLayout) : slot;
}

Slot PlanBuilder::inputInCurrentLayout(const Node& node, int port) {
    const auto [kind, index] = program_.nodeOf(node.id).operands[port];
    return kind == ProgramOperand::Kind::Weight ? weightSlot(weightAt(index)) : slotOf(values_[index]);
}

Slot PlanBuilder::weightSlot(const Tensor& weights) {
    Slot slot = constantSlot(weights);
    plan_->buffers.back().isWeight = true;
    return slot;
}

/// A value that binding computed gets a buffer only when a step asks for it.
const Slot& PlanBuilder::slotOf(BoundValue& value) {
    if (value.slot)
        return *value.slot;
    if (!value.facts || !value.facts->constant)
        throw std::logic_error("a step reads a value that no step writes");
    const Slot& slot = value.slot.emplace(constantSlot(*value.facts->constant));
    isUsed_[slot.buffer] = true;
    return slot;
}

Slot PlanBuilder::constantSlot(const Tensor& tensor) {
    return {tensor.element(), tensor.extents(), nullptr, addConstant(std::make_shared<const Tensor>(tensor)),
            tensor.type().entries};
}

std::size_t PlanBuilder::addBuffer(Plan::Buffer buffer) {
    plan_->buffers.push_back(std::move(buffer));
    isUsed_.push_back(false);
    return isUsed_.size() - 1;
}

std::size_t PlanBuilder::addConstant(std::shared_ptr<const Tensor> tensor) {
    return addBuffer({.constant = std::move(tensor)});
}

std::size_t PlanBuilder::addPacked(std::shared_ptr<const Tensor> packed) {
    program_.keep(packed);
    return addBuffer({.constant = std::move(packed), .isWeight = true});
}

void PlanBuilder::keepForOtherSizes(std::shared_ptr<const void> derived) const {
    if (hasOpenSizes_)
        program_.keep(std::move(derived));
}

Slot PlanBuilder::allocate(ElementType element, Extents extents, LayoutPtr layout) {
    Slot slot{element, std::move(extents), std::move(layout)};
    slot.buffer = addBuffer({.life = {.bytes = slot.bytes()}});
    return slot;
}

Slot PlanBuilder::allocateOutput(Value value, LayoutPtr layout) {
    const std::optional<ValueFacts>& facts = valueOf(value).facts;
    if (!facts)
        throw std::logic_error("a result has no type");
    Slot slot{facts->type.element, toExtents(facts->type.shape), std::move(layout), 0, facts->type.entries};
    slot.buffer = addBuffer({.life = {.bytes = slot.bytes()}});
    define(value, slot);
    return slot;
}

Slot PlanBuilder::convert(const Slot& slot, const LayoutPtr& layout) {
    if (slot.hasLayout(layout)) {
        Slot same = slot;
        same.usualLayout.reset();
        return same;
    }
    // The source layout must match too: a transposing view of a buffer has other values under the same
    // extents.
    for (auto [entry, end] = conversions_.equal_range(slot.buffer); entry != end; ++entry) {
        const auto& [guard, from, to] = entry->second;
        if (from.offset == slot.offset && from.extents == slot.extents && from.hasLayout(slot.layout) &&
            to.hasLayout(layout) && implies(*guard_, guard))
            return to;
    }
    Slot converted = allocate(slot.element, slot.extents, layout);
    if (!settings_.backend->addReorder(slot, converted, *this))
        throw std::logic_error("the back end cannot convert between its own layouts");
    conversions_.emplace(slot.buffer, Conversion{*guard_, slot, converted});
    return converted;
}

void PlanBuilder::addStep(StepDraft draft) {
    const std::size_t position = plan_->steps.size();
    Plan::Step& step = plan_->steps.emplace_back(std::move(draft));
    const auto& [kind, impl, reads, writes, scratchpadBytes, heldBytes, movedBytes, run] = step.draft;
    step.addresses = {std::vector<const std::byte*>(reads.size()), std::vector<std::byte*>(writes.size())};
    step.needs = program_.flagsOf(*guard_);
    step.chain = links_;
    step.guard = *guard_;
    step.isLowPrecision = !chain_.empty() && isLowPrecisionLayer(chain_.front());
    for (const NodeContext& link : step.isHelper() ? chain_.first(0) : chain_) {
        if (link.definition().flops && (&link == chain_.data() || link.traits().multipliesFloats()))
            step.flops += link.definition().flops(link);
    }

    for (const Slot& slot : writes) {
        Plan::Buffer& buffer = plan_->buffers[slot.buffer];
        buffer.life.firstStep = buffer.isWrittenInParts ? buffer.life.firstStep : position;
        buffer.life.lastStep = position;
        step.bytes += static_cast<std::int64_t>(slot.bytes());
    }
    const std::int64_t writtenBytes = step.bytes;
    const bool picks = links_.front()->definition->traits.readsOnlySelectedElements &&
                       (impl == portableImpl || impl == builtInImpl);
    for (const std::optional<Slot>& slot : reads) {
        if (!slot)
            continue;
        plan_->buffers[slot->buffer].life.lastStep = position;
        isUsed_[slot->buffer] = true;
        const auto bytes = static_cast<std::int64_t>(slot->bytes());
        step.bytes +=
            picks && &slot == reads.data() && writtenBytes > 0 ? std::min(bytes, writtenBytes) : bytes;
    }
    step.bytes = movedBytes.value_or(step.bytes);
    plan_->scratchpadBytes = std::max(plan_->scratchpadBytes, scratchpadBytes);
}

void PlanBuilder::layOutArena() {
    std::vector<BufferLife> lives;
    lives.reserve(plan_->buffers.size());
    for (Plan::Buffer& buffer : plan_->buffers) {
        buffer.life.lastStep = buffer.isKept ? plan_->steps.size() : buffer.life.lastStep;
        buffer.address = buffer.constant ? buffer.constant->bytes().data() : buffer.variable;
        lives.push_back(buffer.life);
    }
    const ArenaPlan arena = planArena(lives, std::ranges::any_of(plan_->steps, [](const Plan::Step& step) {
                                          return !step.chain.front()->node->gradientOf.empty();
                                      }));
    for (std::size_t index = 0; index < lives.size(); ++index)
        plan_->buffers[index].offset = arena.offsets[index];
    plan_->arenaBytes = arena.bytes;
    plan_->resolveAddresses(plan_->steps);
}

} // namespace ty
