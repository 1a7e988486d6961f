#pragma once

#include "engine/backends/cpu/native/native_lowerings.h"
#include "engine/kernels/parallel.h"

namespace ty::cpu::native {

using kernels::Size;

/// A handle to one of a step's inputs. Each run resolves it to a pointer.
class Address {
public:
    Address() = default; ///< An absent input, which resolves to null.
    explicit Address(std::size_t read) : read_(read) {}

    explicit operator bool() const { return read_.has_value(); }
    const float* in(const KernelBuffers& buffers) const {
        return read_ ? buffers.in<float>(*read_) : nullptr;
    }

private:
    std::optional<std::size_t> read_;
};

/// An input viewed as a matrix with contiguous rows.
struct RowsAddress {
    Address data;
    Size stride = 0;

    kernels::Rows<const float> in(const KernelBuffers& buffers) const { return {data.in(buffers), stride}; }
};

/// A step's first result, viewed in the same way.
struct ResultRows {
    Size stride = 0;

    kernels::Rows<float> in(const KernelBuffers& buffers) const { return {buffers.out<float>(), stride}; }
};

using Packer = std::function<void(const float* from, float* to)>;

/// Builds a step that runs a native kernel, by collecting what the step reads and writes.
class NativeStep {
public:
    NativeStep(const NativeTools& tools, std::string kind, std::string_view kernel);

    PlanBuilder& builder() const { return tools_.builder; }

    /// For a kernel that depends on how the weights turn out to be packed.
    void nameKernel(std::string_view kernel);

    /// The kernel table, with a thread count that suits this amount of work.
    kernels::Processor processorFor(double flops, Size floatsMoved) const;

    Address read(const Slot& slot);

    /// Reads an input port, reordered to `layout` if necessary. An absent port gives an empty Address.
    Address read(const NodeContext& node, int port, const LayoutPtr& layout = nullptr);

    /// Reads an input as a matrix whose columns are `columnAxis` and whose rows are all other axes. A view is
    /// read in place if its strides allow that.
    RowsAddress readRows(const NodeContext& node, int columnAxis, int port = 0);

    /// Reads weights that `pack` rearranges once, cached by content and `recipe`. The recipe must differ for
    /// any two ways of packing the same weights.
    Address readPacked(const Tensor& weights, const std::string& recipe, Size floats, const Packer& pack);

    /// The same for a port. If it is not constant, a step before this one packs it in each run.
    Address readPacked(const NodeContext& node, int port, const std::string& recipe, Size floats,
                       const Packer& pack);

    /// The same for what `make` packs from several tensors. The key must stand for all of them.
    Address readPacked(const std::string& key, const std::function<Tensor()>& make);

    /// What the latest of those calls found or made for constant weights.
    const Tensor& lastPacked() const { return *lastPacked_; }

    /// For a step that touches only a part of its buffers.
    void countMoved(Size floats) { draft_.movedBytes = floats * Size{sizeof(float)}; }

    void write(const Slot& slot) { draft_.writes.push_back(slot); }

    /// Allocates and defines the result of the chain that ends in `last`.
    void writeResult(const NodeContext& last, LayoutPtr layout);

    /// The same with a row of channels for each pixel. It may be a part of a Concat's result.
    ResultRows writePixels(const NodeContext& last);

    /// Allocates and defines all the node's results, row-major.
    void writeAll(const NodeContext& node);

    /// Each run calls `run(buffers, scratch)`.
    template <class Run>
    void add(Size scratchFloats, Run run) {
        draft_.scratchpadBytes = scratchFloats * sizeof(float);
        draft_.run = [run = std::move(run)](const KernelBuffers& buffers, std::byte* scratchpad) mutable {
            run(buffers, reinterpret_cast<float*>(scratchpad));
        };
        builder().addStep(std::move(draft_));
    }

private:
    NativeTools tools_;
    StepDraft draft_;
    std::shared_ptr<const Tensor> lastPacked_;
};

} // namespace ty::cpu::native
