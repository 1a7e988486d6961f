// The part of PlanBuilder for nodes that move values rather than compute them.

#include "engine/ir/routing.h"
#include "engine/analysis/control_flow.h"
#include "engine/ir/portable_kernel.h"
#include "engine/runtime/chosen_port.h"
#include "engine/runtime/plan_builder.h"

#include <algorithm>

namespace ty {
namespace {

/// The kernel receives null for each dead input. At least one input must be live.
Kernel mergeKernel(const Graph& graph, const Node& merge, std::size_t bytes) {
    return [&graph, &merge, bytes](const KernelBuffers& buffers) {
        const auto isLive = [](const std::byte* data) { return data != nullptr; };
        const auto live = std::ranges::find_if(buffers.inputs, isLive);
        const auto second = std::find_if(live + 1, buffers.inputs.end(), isLive);
        const auto portOf = [&](auto input) { return static_cast<int>(input - buffers.inputs.begin()); };
        if (second != buffers.inputs.end())
            fail("{}", describeMergeConflict(sourceName(graph, merge, portOf(live)),
                                             sourceName(graph, merge, portOf(second))));
        std::copy_n(*live, bytes, buffers.outputs[0]);
        *buffers.out<std::int64_t>(1) = portOf(live);
    };
}

} // namespace

/// Later steps read the caller's memory in place. This one only marks where the value enters.
void PlanBuilder::lowerInput(const Node& node) {
    const Slot slot = slotOf(values_[program_.crossingOf(node.id).value_or(0)]);
    define({node.id, 0}, slot);
    addStep({.kind = "input",
             .impl = std::string(builtInImpl),
             .writes = {slot},
             .run = [](const KernelBuffers&, std::byte*) {}});
    plan_->steps.back().bytes = 0;
}

void PlanBuilder::lowerOutput(const NodeContext& context) {
    const Node& node = context.node();
    if (node.wire(0) && program_.nodeOf(node.wire(0)->node).hasOpenResults)
        return;
    Slot slot = convert(inputInCurrentLayout(node, 0), nullptr);
    // An output outlives the run, so it cannot stay in the memory of an input.
    if (plan_->buffers[slot.buffer].import) {
        Slot copy = slot;
        copy.offset = 0;
        copy.buffer = addBuffer({.life = {.bytes = slot.bytes()}});
        addStep({.kind = "output",
                 .impl = std::string(builtInImpl),
                 .reads = {slot},
                 .writes = {copy},
                 .run = [bytes = slot.bytes()](const KernelBuffers& buffers, std::byte*) {
                     std::copy_n(buffers.inputs[0], bytes, buffers.outputs[0]);
                 }});
        slot = copy;
    }
    const std::size_t crossing = program_.crossingOf(node.id).value_or(0);
    Plan::Buffer& buffer = plan_->buffers[slot.buffer];
    buffer.isKept = isUsed_[slot.buffer] = true;
    if (buffer.isInArena() && !buffer.output && buffer.life.bytes == slot.bytes() && isNumber(slot.element)) {
        buffer.output = crossing;
        buffer.element = slot.element;
    }
    plan_->exports.push_back({crossing, context.type(0), slot, program_.flagsOf(*guard_)});
}

void PlanBuilder::exportResults(const ProgramNode& node) {
    for (std::size_t port = 0; port < node.node->outputs.size(); ++port) {
        const std::optional<CrossingUse>& use = section_.exports[node.firstValue + port];
        BoundValue& value = values_[node.firstValue + port];
        if (!use || !value.facts)
            continue;
        guard_ = &node.facts->outputGuards[port];
        Plan::Export exported{use->crossing, value.facts->type, {}, program_.flagsOf(*guard_)};
        if (use->needsData) {
            const Slot& slot = exported.slot.emplace(convert(slotOf(value), nullptr));
            plan_->buffers[slot.buffer].isKept = isUsed_[slot.buffer] = true;
        }
        plan_->exports.push_back(std::move(exported));
    }
}

Flags PlanBuilder::flagsOfPorts(const Node& switchNode) const {
    Flags flags;
    for (int port = 0; port < switchNode.outputCount(); ++port)
        flags.push_back(program_.flagOf(switchCondition(switchNode, port)));
    return flags;
}

void PlanBuilder::markAsSwitch(Plan::Routing routing) {
    plan_->steps.back().routing = std::make_shared<const Plan::Routing>(std::move(routing));
    plan_->switchSteps.push_back(plan_->steps.size() - 1);
}

void PlanBuilder::lowerSwitch(const NodeContext& context) {
    const Node& node = context.node();
    const Slot data = input(node, 0);
    for (int port = 0; port < node.outputCount(); ++port)
        define({node.id, port}, data);
    const Flags ports = flagsOfPorts(node);
    addStep({.kind = "switch",
             .impl = std::string(builtInImpl),
             .reads = {input(node, predicatePort)},
             .run = [flags = context_.flags_.data(), ports,
                     element = context.element(predicatePort)](const KernelBuffers& buffers, std::byte*) {
                 flags[ports[chosenPort(element, buffers.inputs[0], 0, ports.size())]] = 1;
             }});
    markAsSwitch({ports});
}

void PlanBuilder::lowerJoin(const NodeContext& context) {
    const Node& node = context.node();
    const bool isMerge = node.is(own::merge);
    std::vector<int> ports;
    std::ranges::copy_if(std::views::iota(0, node.inputCount()), std::back_inserter(ports),
                         [&](int port) { return context.has(port); });
    // A Merge keeps the layout if all branches agree on it. Otherwise each branch is reordered to row-major,
    // in a step that runs only when that branch does.
    const auto layoutAt = [&](int port) {
        const Slot slot = inputInCurrentLayout(node, port);
        return slot.usualLayout.value_or(slot.layout);
    };
    Slot model{.layout = isMerge ? layoutAt(ports[0]) : nullptr};
    if (!std::ranges::all_of(ports, [&](int port) { return model.hasLayout(layoutAt(port)); }))
        model.layout = nullptr;

    StepDraft step{.kind = isMerge ? "merge" : "sum",
                   .impl = std::string(isMerge ? builtInImpl : portableImpl)};
    step.reads.resize(node.inputs.size());
    std::vector<std::pair<int, Flags>> branches;
    const Guard* own = guard_;
    for (const int port : ports) {
        Guard branch = node.wire(port) ? program_.analysis().guardOf(*node.wire(port)) : Guard();
        branch.insert(own->begin(), own->end());
        guard_ = &branch;
        step.reads[port] = convert(inputInCurrentLayout(node, port), model.layout);
        branches.emplace_back(port, program_.flagsOf(branch));
        guard_ = own;
    }
    for (int port = 0; port < node.outputCount(); ++port)
        step.writes.push_back(allocateOutput({node.id, port}, port == 0 ? model.layout : nullptr));
    const std::size_t bytes = step.writes[0].bytes();

    step.run = [branches,
                kernel = isMerge ? mergeKernel(program_.graph(), node, bytes) : portableKernel(context),
                live = KernelBuffers{std::vector<const std::byte*>(node.inputs.size())}, &running = context_,
                liveFlag = program_.flagOf(Condition::isLive(node.id))](const KernelBuffers& buffers,
                                                                        std::byte*) mutable {
        // An empty tensor of the caller's may have no address, which must not make it look dead.
        static constexpr std::byte nothing{};
        bool hasLiveInput = false;
        for (const auto& [port, needs] : branches) {
            const bool isLive = running.holds(needs);
            live.inputs[port] = !isLive ? nullptr : buffers.inputs[port] ? buffers.inputs[port] : &nothing;
            hasLiveInput = hasLiveInput || isLive;
        }
        if (!hasLiveInput)
            return;
        live.outputs = buffers.outputs;
        kernel(live);
        running.flags_[liveFlag] = 1;
    };
    addStep(std::move(step));
    if (isMerge)
        plan_->steps.back().bytes = static_cast<std::int64_t>(2 * bytes); // Only the live input is read.
}

} // namespace ty
