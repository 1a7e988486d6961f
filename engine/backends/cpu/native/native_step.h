#pragma once

#include "engine/backends/cpu/native/native_lowerings.h"
#include "engine/kernels/parallel.h"

namespace ty::cpu::native {

using kernels::Size;

/// Where something will be, once the segment's memory is laid out.
class Address {
public:
    Address() = default; ///< Of nothing.
    explicit Address(std::size_t read) : read_(read) {}

    explicit operator bool() const { return read_.has_value(); }
    const float* in(const KernelBuffers& buffers) const {
        return read_ ? buffers.in<float>(*read_) : nullptr;
    }

private:
    std::optional<std::size_t> read_;
};

/// An input as a matrix whose columns are neighbours.
struct RowsAddress {
    Address data;
    Size stride = 0;

    kernels::Rows<const float> in(const KernelBuffers& buffers) const { return {data.in(buffers), stride}; }
};

/// Gathers what a step on one of our kernels reads and writes.
class NativeStep {
public:
    NativeStep(const NativeTools& tools, std::string kind, std::string_view kernel);

    SegmentBuilder& builder() const { return tools_.builder; }

    /// With as many threads as this much work is worth.
    kernels::Processor processorFor(double flops, Size floatsMoved) const;

    Address read(const Slot& slot);

    /// In that layout. An absent port has no address.
    Address read(const NodeContext& node, int port, const LayoutPtr& layout = nullptr);

    /// Input 0, with `columnAxis` across and the other axes down. A view is read where it is, if it can be.
    RowsAddress readRows(const NodeContext& node, int columnAxis);

    /// `recipe` must differ for any two ways of packing the same weights.
    Address readPacked(const Tensor& weights, const std::string& recipe, Size floats,
                       const std::function<void(const float* from, float* to)>& pack);

    void write(const Slot& slot) { draft_.writes.push_back(slot); }

    /// The result of the chain that ends in this node.
    void writeResult(const NodeContext& last, LayoutPtr layout);

    /// `bind` gets the buffers and the scratch floats, and returns what each run calls.
    void add(Size scratchFloats,
             const std::function<std::function<void()>(const KernelBuffers&, float*)>& bind);

private:
    NativeTools tools_;
    StepDraft draft_;
};

} // namespace ty::cpu::native
