#include "engine/backends/cpu/native/native_step.h"

#include "engine/backends/cpu/native/concat.h"
#include "engine/backends/cpu/threads.h"
#include "engine/backends/cpu/views.h"

namespace ty::cpu::native {

NativeStep::NativeStep(const NativeTools& tools, std::string kind, std::string_view kernel)
    : tools_(tools), draft_{.kind = std::move(kind)} {
    constexpr std::size_t usualReads = 4;
    draft_.reads.reserve(usualReads);
    nameKernel(kernel);
}

void NativeStep::nameKernel(std::string_view kernel) {
    draft_.impl = std::string("own:").append(kernel).append(":").append(tools_.table.name);
}

kernels::Processor NativeStep::processorFor(double flops, Size floatsMoved) const {
    return {&tools_.table, threadsFor(flops, floatsMoved, builder().optimisations())};
}

Address NativeStep::read(const Slot& slot) {
    draft_.reads.emplace_back(slot);
    return Address(draft_.reads.size() - 1);
}

Address NativeStep::read(const NodeContext& node, int port, const LayoutPtr& layout) {
    return node.has(port) ? read(builder().convert(builder().inputInCurrentLayout(node.node(), port), layout))
                          : Address();
}

RowsAddress NativeStep::readRows(const NodeContext& node, int columnAxis, int port) {
    const Slot slot = builder().inputInCurrentLayout(node.node(), port);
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
    return {read(node, port, isLast ? nullptr : channelsLastLayout(slot.extents)), columns};
}

Address NativeStep::readPacked(const Tensor& weights, const std::string& recipe, Size floats,
                               const Packer& pack) {
    const auto make = [&] {
        return Tensor(ElementType::F32, Extents{floats}, [&](std::byte* data) {
            pack(weights.unkept().values<float>().data(), reinterpret_cast<float*>(data));
        });
    };
    return readPacked(weights.contentHash() + recipe, make);
}

Address NativeStep::readPacked(const NodeContext& node, int port, const std::string& recipe, Size floats,
                               const Packer& pack) {
    if (const Tensor* constant = node.constant(port))
        return readPacked(*constant, recipe, floats, pack);
    NativeStep packing(tools_, "reorder", "pack");
    const Address weights = packing.read(node, port);
    Slot packed = builder().allocate(ElementType::F32, {floats}, nullptr);
    packed.isPacked = true;
    packing.write(packed);
    packing.add(
        0, [=](const KernelBuffers& buffers, float*) { pack(weights.in(buffers), buffers.out<float>()); });
    return read(packed);
}

Address NativeStep::readPacked(const std::string& key, const std::function<Tensor()>& make) {
    lastPacked_ = tools_.packedWeights.get(key, {}, [&] { return std::make_shared<const Tensor>(make()); });
    return read({.element = lastPacked_->element(),
                 .extents = lastPacked_->extents(),
                 .buffer = builder().addPacked(lastPacked_),
                 .isPacked = true});
}

void NativeStep::writeResult(const NodeContext& last, LayoutPtr layout) {
    write(builder().allocate(ElementType::F32, last.outputExtents(), std::move(layout)));
    builder().define({last.node().id, 0}, asView(draft_.writes.back()));
}

ResultRows NativeStep::writePixels(const NodeContext& last) {
    const Extents extents = last.outputExtents();
    if (const std::optional<PlaceInConcat> place = placeInConcat(last.node(), tools_)) {
        write(place->part);
        builder().define({last.node().id, 0}, place->part);
        return {place->channels};
    }
    writeResult(last, channelsLastLayout(extents));
    return {extents[1]};
}

void NativeStep::writeAll(const NodeContext& node) {
    for (int port = 0; port < node.node().outputCount(); ++port)
        write(builder().allocateOutput({node.node().id, port}));
}

} // namespace ty::cpu::native
