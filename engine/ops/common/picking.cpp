#include "engine/ops/common/picking.h"

#include "engine/ops/common/floats.h"

#include <algorithm>
#include <cstring>

namespace ty::ops {
namespace {

/// Fills with zero bytes if `value` is null. That suits strings too, since zero bytes are an empty string.
void fillResult(std::byte* result, std::int64_t count, std::size_t size, const std::byte* value) {
    if (!value)
        std::fill_n(result, count * size, std::byte{0});
    for (std::int64_t at = 0; value && at < count; ++at)
        std::copy_n(value, size, result + at * size);
}

Kernel pickingKernel(const NodeContext& context, Picker picker, std::optional<int> fillPort) {
    return [picker = std::move(picker), fillPort, size = bytesOf(context.element()),
            count = elementCount(context.outputExtents())](const KernelBuffers& buffers) {
        if (fillPort)
            fillResult(buffers.outputs[0], count, size, buffers.in<std::byte>(*fillPort));
        picker(buffers.inputs, [&buffers, size](std::int64_t from, std::int64_t to, std::int64_t length) {
            std::copy_n(buffers.inputs[0] + from * size, length * size, buffers.outputs[0] + to * size);
        });
    };
}

/// The fill value's gradient is the sum of gradOutput over the elements that no run covers.
BackwardKernel pickingBackward(const NodeContext& context, Picker picker, std::optional<int> fillPort) {
    return backwardOnFloats(context.element(), [picker = std::move(picker), fillPort,
                                                count = elementCount(context.outputExtents())](
                                                   const FloatBackwardBuffers& buffers) {
        const bool wantsFill = fillPort && buffers.gradient(*fillPort);
        double taken = 0;
        const auto take = [&](std::int64_t from, std::int64_t to, std::int64_t length) {
            if (buffers.gradient())
                buffers.gradient().addRun(from, buffers.raw.gradOutput<std::byte>(), to, length);
            for (std::int64_t at = 0; wantsFill && at < length; ++at)
                taken += buffers.gradOutput()[to + at];
        };
        picker(buffers.raw.inputs.first(buffers.raw.gradients.size()), std::cref(take));
        if (!fillPort || !wantsFill)
            return;
        double total = 0;
        for (std::int64_t at = 0; at < count; ++at)
            total += buffers.gradOutput()[at];
        buffers.gradient(*fillPort).set(0, total - taken);
    });
}

/// Copies a strided view, in the largest blocks that are contiguous in the input.
class ViewCopy {
public:
    ViewCopy(StridedView view, std::size_t elementBytes)
        : start_(view.offset * elementBytes),
          block_(takeBlock(view) * elementBytes),
          walk_(view.extents, {inBytes(view.strides, elementBytes)}) {}

    void run(const std::byte* input, std::byte* result) const {
        // A compile-time size lets the compiler inline the copy.
        if (block_ == sizeof(float))
            copyBlocks(input, result, std::integral_constant<std::size_t, sizeof(float)>());
        else if (block_ > 0)
            copyBlocks(input, result, block_);
    }

private:
    static std::int64_t takeBlock(StridedView& view) {
        std::int64_t block = 1;
        for (; !view.extents.empty() && (view.strides.back() == block || view.extents.back() == 1);
             view.extents.pop_back(), view.strides.pop_back())
            block *= view.extents.back();
        return block;
    }

    static Extents inBytes(Extents strides, std::size_t elementBytes) {
        for (std::int64_t& stride : strides)
            stride *= static_cast<std::int64_t>(elementBytes);
        return strides;
    }

    template <class Size>
    void copyBlocks(const std::byte* input, std::byte* result, Size size) const {
        walk_.run([&](const auto& at) {
            std::memcpy(result, input + start_ + at[0], size);
            result += size;
        });
    }

    std::size_t start_;
    std::size_t block_;
    StridedWalk<1> walk_;
};

int batchAxesOf(const NodeContext& context) {
    const auto* stated = context.find<std::int64_t>("batch_dims");
    return stated && *stated != 0
               ? resolveAxis(*stated, std::min(context.type(0).rank(), context.type(1).rank()))
               : 0;
}

/// The data's strides, with 0 on the axis whose coordinate comes from the indices.
Extents stridesWithoutAxis(const NodeContext& context) {
    Extents strides = rowMajorStrides(context.extents(0));
    strides[axisOf(context)] = 0;
    return strides;
}

} // namespace

Operator picking(Operator definition, Picker (*pickerOf)(const NodeContext&), std::optional<int> fillPort) {
    definition.takes = anyTensor;
    definition.traits.readsOnlySelectedElements = true;
    definition.kernel = [=](const NodeContext& context) {
        return pickingKernel(context, pickerOf(context), fillPort);
    };
    definition.gradient = [fillPort](GradientBuilder& builder) {
        const auto others = std::views::iota(1, std::max(builder.context().node().inputCount(), 1));
        builder.giveByKernel(fillPort ? std::vector{0, *fillPort} : std::vector{0},
                             {{others.begin(), others.end()}});
    };
    definition.backward = [=](const NodeContext& context) {
        return pickingBackward(context, pickerOf(context), fillPort);
    };
    return definition;
}

Operator viewing(Operator definition, std::vector<StridedView> (*viewsOf)(const NodeContext&)) {
    definition.views = viewsOf;
    definition.takes = anyTensor;
    definition.traits.readsOnlySelectedElements = true;
    definition.kernel = [viewsOf](const NodeContext& context) -> Kernel {
        std::vector<ViewCopy> copies;
        for (const StridedView& view : viewsOf(context))
            copies.emplace_back(view, bytesOf(context.element()));
        return [copies](const KernelBuffers& buffers) {
            for (std::size_t port = 0; port < buffers.outputs.size(); ++port)
                copies[port].run(buffers.inputs[0], buffers.outputs[port]);
        };
    };
    definition.gradient = byKernel({});
    definition.backward = [viewsOf](const NodeContext& context) {
        std::vector<std::pair<std::int64_t, StridedWalk<1>>> walks;
        for (const StridedView& view : viewsOf(context))
            walks.emplace_back(view.offset, StridedWalk<1>(view.extents, {view.strides}));
        return backwardOnFloats(context.element(), [walks](const FloatBackwardBuffers& buffers) {
            const auto& [start, walk] = walks[buffers.raw.result];
            std::int64_t next = 0;
            const auto addRun = [&](std::int64_t at, std::int64_t length) {
                buffers.gradient().addRun(start + at, buffers.raw.gradOutput<std::byte>(), next, length);
                next += length;
            };
            if (walk.stridesInRow()[0] == 1)
                walk.runRows([&](const auto& at) { addRun(at[0], walk.rowLength()); });
            else
                walk.run([&](const auto& at) { addRun(at[0], 1); });
        });
    };
    return definition;
}

void ElementIndexWalk::check(const NodeContext& context) {
    requireIndices(context, 1);
    const Shape& data = context.shape(0);
    const Shape& indices = context.shape(1);
    bool fits = data.size() == indices.size();
    for (int axis = 0; fits && axis < std::ssize(data); ++axis)
        fits = axis == axisOf(context) || !data[axis].isKnown() || indices[axis].size() <= data[axis].size();
    if (!fits)
        failAt(1, "indices of {} do not fit data of {}", toString(indices), toString(data));
    axisOf(context);
}

ElementIndexWalk::ElementIndexWalk(const NodeContext& context)
    : walk_(context.extents(1), {stridesWithoutAxis(context)}),
      split_(splitAtAxis(context.extents(0), axisOf(context))),
      indexType_(context.element(1)) {}

void ElementIndexWalk::run(const std::byte* indices, const TakeRun& take) const {
    std::int64_t next = 0;
    walk_.run([&](const auto& at) {
        take(at[0] + resolveIndex(loadIndex(indexType_, indices, next), split_.length) * split_.inner, next,
             1);
        ++next;
    });
}

Shape SliceIndexWalk::slicesShape(const NodeContext& context) {
    requireIndices(context, 1);
    const Shape& data = context.shape(0);
    Shape shape = context.shape(1);
    const int batchAxes = batchAxesOf(context);
    if (shape.empty() || !shape.back().isKnown() || batchAxes + shape.back().size() > std::ssize(data) ||
        !std::equal(data.begin(), data.begin() + batchAxes, shape.begin(), std::not_fn(&Dim::conflictsWith)))
        failAt(1, "indices of {} do not fit data of {}", toString(shape), toString(data));
    const std::int64_t indexed = batchAxes + shape.back().size();
    shape.pop_back();
    shape.insert(shape.end(), data.begin() + indexed, data.end());
    return shape;
}

SliceIndexWalk::SliceIndexWalk(const NodeContext& context) : indexType_(context.element(1)) {
    const Extents data = context.extents(0);
    const Extents indices = context.extents(1);
    const int batchAxes = batchAxesOf(context);
    indexed_.assign(data.begin() + batchAxes, data.begin() + batchAxes + indices.back());
    sliceSize_ = elementCount(std::span(data).subspan(batchAxes + indices.back()));
    const auto places = std::span(indices).first(indices.size() - 1);
    slices_ = elementCount(places);
    slicesPerBatch_ = elementCount(places.subspan(batchAxes));
}

void SliceIndexWalk::run(const std::byte* indices, const TakeRun& take) const {
    for (std::int64_t slice = 0, next = 0; slice < slices_; ++slice) {
        std::int64_t row = slice / slicesPerBatch_;
        for (const std::int64_t length : indexed_)
            row = row * length + resolveIndex(loadIndex(indexType_, indices, next++), length);
        take(row * sliceSize_, slice * sliceSize_, sliceSize_);
    }
}

} // namespace ty::ops
