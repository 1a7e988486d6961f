#include "engine/onednn/own/own_step.h"

#include "engine/onednn/threads.h"
#include "engine/onednn/views.h"

namespace ty::onednn {

OwnStep::OwnStep(const OwnTools& tools, std::string kind, std::string_view kernel)
    : tools_(tools),
      draft_{.kind = std::move(kind), .impl = std::format("own:{}:{}", kernel, tools.routines.name)} {}

kernels::Processor OwnStep::processorFor(double flops, Size floatsMoved) const {
    return {&tools_.routines, threadsFor(flops, floatsMoved, builder().optimisations())};
}

Address OwnStep::read(const Slot& slot) {
    draft_.reads.emplace_back(slot);
    return Address(draft_.reads.size() - 1);
}

Address OwnStep::read(const NodeContext& node, int port, const LayoutPtr& layout) {
    return node.has(port) ? read(builder().convert(builder().inputAsItIs(node.node(), port), layout))
                          : Address();
}

RowsAddress OwnStep::readRows(const NodeContext& node, int columnAxis) {
    const Slot slot = builder().inputAsItIs(node.node(), 0);
    const Size columns = slot.extents[columnAxis];
    if (std::optional<Extents> strides = stridesOf(slot)) {
        Extents extents = slot.extents;
        const bool areNeighbours = columns == 1 || (*strides)[columnAxis] == 1;
        extents.erase(extents.begin() + columnAxis);
        strides->erase(strides->begin() + columnAxis);
        if (const auto down = reshapedStrides(extents, *strides, {elementCount(extents)});
            down && areNeighbours)
            return {read(slot), down->front()};
    }
    const bool isLast = columnAxis + 1 == std::ssize(slot.extents);
    return {read(node, 0, isLast ? nullptr : layoutOf(channelsLast(slot.extents))), columns};
}

Address OwnStep::readPacked(const Tensor& weights, const std::string& recipe, Size floats,
                            const std::function<void(const float*, float*)>& pack) {
    const auto packed = tools_.cache.derived(weights, recipe, [&] {
        return Tensor(ElementType::F32, {floats}, [&](std::byte* data) {
            pack(weights.values<float>().data(), reinterpret_cast<float*>(data));
        });
    });
    return read({.extents = {floats}, .buffer = builder().addConstant(packed), .isPacked = true});
}

void OwnStep::writeResult(const NodeContext& last, LayoutPtr layout) {
    write(builder().allocate(ElementType::F32, last.outputExtents(), std::move(layout)));
    builder().define({last.node().id, 0}, asView(draft_.writes.back()));
}

void OwnStep::add(Size scratchFloats,
                  const std::function<std::function<void()>(const KernelBuffers&, float*)>& bind) {
    draft_.scratchpadBytes = scratchFloats * sizeof(float);
    draft_.bind = [bind](const KernelBuffers& buffers, std::byte* scratchpad) {
        return bind(buffers, reinterpret_cast<float*>(scratchpad));
    };
    builder().addStep(std::move(draft_));
}

} // namespace ty::onednn
