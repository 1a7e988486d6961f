// The part of SegmentBuilder for nodes that move values rather than compute them.

#include "engine/analysis/control_flow.h"
#include "engine/ir/portable_kernel.h"
#include "engine/runtime/segment_builder.h"

#include <algorithm>

namespace ty {
namespace {

struct JoinInput {
    Flags needs;
    std::string name;
};

/// The kernel receives null for each dead input. At least one input must be live.
Kernel mergeKernel(const std::vector<JoinInput>& inputs, std::size_t bytes) {
    return [inputs, bytes](const KernelBuffers& buffers) {
        const auto isLive = [](const std::byte* data) { return data != nullptr; };
        const auto live = std::ranges::find_if(buffers.inputs, isLive);
        const auto second = std::find_if(live + 1, buffers.inputs.end(), isLive);
        const auto port = live - buffers.inputs.begin();
        if (second != buffers.inputs.end())
            fail("{}",
                 describeMergeConflict(inputs[port].name, inputs[second - buffers.inputs.begin()].name));
        std::copy_n(*live, bytes, buffers.outputs[0]);
        *buffers.out<std::int64_t>(1) = port;
    };
}

} // namespace

void SegmentBuilder::lowerInput(const Node& node) {
    const Slot slot = allocateOutput({node.id, 0});
    const std::byte* const* source = &segment_->inputs_[node.id];
    // An Input with a provenance was added by a cut, and receives a value from the previous segment.
    addStep({.kind = node.standsFor.empty() ? "input" : "handover",
             .impl = std::string(builtInImpl),
             .writes = {slot},
             .bind = [source, bytes = slot.bytes()](const KernelBuffers& buffers, std::byte*) {
                 return [source, bytes, target = buffers.outputs[0]] { std::copy_n(*source, bytes, target); };
             }});
}

void SegmentBuilder::lowerOutput(const Node& node) {
    Segment::Output& output = segment_->outputs_[node.id];
    if (const Value* value = node.wire(0); value && openValues_.contains(*value)) {
        output.view = openValues_.at(*value);
    } else {
        const Slot& slot = outputs_[node.id] = convert(inputInCurrentLayout(node, 0), nullptr);
        buffers_[slot.buffer].isUsed = true;
    }
    output.needs = flagsOf(guard_);
    for (const Condition& condition : guard_)
        output.deciders.push_back(deciderOf(graph_, node.id, condition).name);
}

void SegmentBuilder::lowerSwitch(const Node& node) {
    const Slot data = input(node, 0);
    define({node.id, 0}, data);
    define({node.id, 1}, data);
    const std::array ports{flagOf(switchCondition(node, 0)), flagOf(switchCondition(node, 1))};
    addStep({.kind = "switch",
             .impl = std::string(builtInImpl),
             .reads = {input(node, 1)},
             .bind = [segment = segment_.get(), ports](const KernelBuffers& buffers, std::byte*) {
                 return [segment, ports, predicate = buffers.inputs[0]] {
                     segment->flags_[ports[*predicate == std::byte{0} ? 0 : 1]] = 1;
                 };
             }});
    steps_.back().step.branch = {node.id, ports[1]};
    segment_->switchSteps_.push_back(steps_.size() - 1);
}

void SegmentBuilder::lowerJoin(const NodeContext& context) {
    const Node& node = context.node();
    const bool isMerge = node.is(own::merge);
    std::vector<int> ports;
    std::ranges::copy_if(std::views::iota(0, node.inputCount()), std::back_inserter(ports),
                         [&](int port) { return node.hasInput(port); });
    // A Merge keeps the layout if all branches agree on it. Otherwise each branch is reordered to row-major,
    // in a step that runs only when that branch does.
    LayoutPtr layout = input(node, ports[0]).layout;
    if (!isMerge ||
        !std::ranges::all_of(ports, [&](int port) { return input(node, port).hasLayout(layout); }))
        layout = nullptr;

    StepDraft step{.kind = isMerge ? "merge" : "sum",
                   .impl = std::string(isMerge ? builtInImpl : portableImpl)};
    step.reads.resize(node.inputs.size());
    std::vector<JoinInput> inputs(node.inputs.size());
    const Guard& own = analysis_.of(node.id).guard;
    for (const int port : ports) {
        guard_ = node.wire(port) ? analysis_.guardOf(*node.wire(port)) : Guard();
        guard_.insert(own.begin(), own.end());
        step.reads[port] = convert(input(node, port), layout);
        inputs[port] = {flagsOf(guard_), sourceName(graph_, node, port)};
    }
    guard_ = own;
    for (int port = 0; port < node.outputCount(); ++port)
        step.writes.push_back(allocateOutput({node.id, port}, port == 0 ? layout : nullptr));
    const std::size_t bytes = step.writes[0].bytes();

    step.bind = [inputs, kernel = isMerge ? mergeKernel(inputs, bytes) : portableKernel(context),
                 segment = segment_.get(), liveFlag = flagOf({{node.id, 0}, Condition::Kind::IsLive})](
                    const KernelBuffers& buffers, std::byte*) {
        return [=, live = buffers]() mutable {
            for (std::size_t port = 0; port < inputs.size(); ++port)
                live.inputs[port] = segment->holds(inputs[port].needs) ? buffers.inputs[port] : nullptr;
            if (std::ranges::count(live.inputs, nullptr) == std::ssize(inputs))
                return;
            kernel(live);
            segment->flags_[liveFlag] = 1;
        };
    };
    addStep(std::move(step));
    if (isMerge)
        steps_.back().info.bytes = static_cast<std::int64_t>(2 * bytes); // Only the live input is read.
}

} // namespace ty
