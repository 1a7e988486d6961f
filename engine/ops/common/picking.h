#pragma once

#include "engine/core/strided_walk.h"
#include "engine/ops/common/settings.h"

/// Helpers for operators that copy elements of input 0, of any type, such as Gather and Pad. An operator only
/// says where each output element comes from, and its forward and backward kernels are derived from that.
namespace ty::ops {

/// Receives one run: `count` contiguous elements at input offset `from` that go to output offset `to`.
using TakeRun = std::function<void(std::int64_t from, std::int64_t to, std::int64_t count)>;

/// Calls `take` for each run, given the node's input buffers. It must not read input 0, which the backward
/// pass does not keep.
using Picker = std::function<void(std::span<const std::byte* const> inputs, const TakeRun& take)>;

/// Completes an operator from its Picker. With a `fillPort`, output elements that no run covers get the value
/// on that port, or zero if the port is absent.
Operator picking(Operator definition, Picker (*pickerOf)(const NodeContext&),
                 std::optional<int> fillPort = {});

/// A faster alternative to picking(), for operators whose outputs are strided views of input 0. `viewsOf`
/// returns one view for each output.
Operator viewing(Operator definition, std::vector<StridedView> (*viewsOf)(const NodeContext&));

inline InputPort indicesPort() {
    return {.name = "indices", .kind = PortKind::Operand, .literalType = ElementType::I64};
}

/// Whether the number of coordinates in each index on port 1 is unknown until run time.
inline bool hasOpenIndexDepth(const NodeContext& context) {
    return !context.shape(1).empty() && !context.shape(1).back().isKnown();
}

/// Visits a tensor of indices in order, and computes the data offset that each refers to. As in
/// GatherElements and ScatterElements, that is the index's own position, with the coordinate on `axis`
/// replaced by its value.
class ElementIndexWalk {
public:
    /// Throws Error when the indices on port 1 do not suit the data on port 0.
    static void check(const NodeContext& context);
    explicit ElementIndexWalk(const NodeContext& context);

    /// Calls `take(dataOffset, indexOffset, 1)`.
    void run(const std::byte* indices, const TakeRun& take) const;

private:
    StridedWalk<1> walk_;
    AxisSplit split_;
    ElementType indexType_;
};

/// Like ElementIndexWalk, but for GatherND and ScatterND, where the last axis of the indices holds the
/// leading coordinates of a slice.
class SliceIndexWalk {
public:
    /// The shape of all the slices together. Throws Error when the indices do not suit the data.
    static Shape slicesShape(const NodeContext& context);
    explicit SliceIndexWalk(const NodeContext& context);

    /// Calls `take(dataOffset, slicesOffset, sliceSize)`.
    void run(const std::byte* indices, const TakeRun& take) const;

private:
    Extents indexed_; ///< The sizes of the data axes that the coordinates index.
    std::int64_t sliceSize_ = 0;
    std::int64_t slices_ = 0;
    std::int64_t slicesPerBatch_ = 0;
    ElementType indexType_;
};

} // namespace ty::ops
