// The part of SegmentBuilder for nodes that move values rather than compute them.

#include "engine/ir/control_flow.h"
#include "engine/runtime/segment_builder.h"

#include <algorithm>

namespace ty {
namespace {

struct MergeInput {
    std::int64_t port = 0;
    Flags needs;
    std::string name;
};

} // namespace

void SegmentBuilder::lowerInput(const Node& node) {
    const Slot slot = allocateOutput({node.id, 0});
    const std::byte* const* source = &segment_->inputs_[node.id];
    addStep({.kind = "input",
             .impl = std::string(builtInImpl),
             .writes = {slot},
             .bind = [source, bytes = slot.bytes()](const KernelBuffers& buffers, std::byte*) {
                 return [source, bytes, target = buffers.outputs[0]] { std::copy_n(*source, bytes, target); };
             }});
}

void SegmentBuilder::lowerOutput(const Node& node) {
    outputs_.emplace(node.id, convert(input(node, 0), nullptr));
    Segment::Output& output = segment_->outputs_[node.id];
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
}

void SegmentBuilder::lowerMerge(const Node& node) {
    std::vector<int> ports;
    for (int port = 0; port < node.inputCount(); ++port) {
        if (node.hasInput(port))
            ports.push_back(port);
    }
    // Branches that agree on a layout keep it. Otherwise each becomes row-major, on its own time.
    LayoutPtr layout = input(node, ports[0]).layout;
    if (!std::ranges::all_of(ports, [&](int port) { return input(node, port).hasLayout(layout); }))
        layout = nullptr;

    StepDraft step{.kind = "merge", .impl = std::string(builtInImpl)};
    std::vector<MergeInput> inputs;
    for (const int port : ports) {
        guard_ = node.wire(port) ? analysis_.guardOf(*node.wire(port)) : Guard();
        step.reads.emplace_back(convert(input(node, port), layout));
        inputs.push_back({port, flagsOf(guard_), sourceName(graph_, node, port)});
    }
    guard_ = analysis_.of(node.id).guard;
    step.writes = {allocateOutput({node.id, 0}, layout), allocateOutput({node.id, 1})};
    const std::size_t bytes = step.writes[0].bytes();
    const std::size_t liveFlag = flagOf({{node.id, 0}, Condition::Kind::IsLive});

    step.bind = [=, segment = segment_.get(), id = node.id, name = node.name](const KernelBuffers& buffers,
                                                                              std::byte*) {
        return [=] {
            const MergeInput* live = nullptr;
            for (const MergeInput& candidate : inputs) {
                if (!segment->holds(candidate.needs))
                    continue;
                if (live)
                    throw NodeError(id,
                                    std::format("{}: {}", name, describeClash(live->name, candidate.name)));
                live = &candidate;
            }
            if (!live)
                return;
            std::copy_n(buffers.inputs[live - inputs.data()], bytes, buffers.outputs[0]);
            *buffers.out<std::int64_t>(1) = live->port;
            segment->flags_[liveFlag] = 1;
        };
    };
    addStep(std::move(step));
    steps_.back().info.bytes = static_cast<std::int64_t>(2 * bytes); // Only the live input is read.
}

} // namespace ty
