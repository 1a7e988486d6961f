#pragma once

#include "engine/core/strided_walk.h"
#include "engine/ops/common/settings.h"

/// For operators whose result is made of input 0's elements, of any type. They say only where each comes
/// from, and get their kernel and their gradient from that.
namespace ty::ops {

/// Takes `count` neighbours from one offset of the input to one of the result.
using TakeRun = std::function<void(std::int64_t from, std::int64_t to, std::int64_t count)>;

/// Lists the runs, given the bytes of the node's inputs. It must not read input 0.
using Picker = std::function<void(std::span<const std::byte* const> inputs, const TakeRun& take)>;

/// With a `fillPort`, what no run covers is the value there, or zero if the node lacks that port.
Operator picking(Operator definition, Picker (*pickerOf)(const NodeContext&),
                 std::optional<int> fillPort = {});

/// The quicker way, for results that are strided views. There is a view for each output.
Operator viewing(Operator definition, std::vector<StridedView> (*viewsOf)(const NodeContext&));

inline InputPort indicesPort() {
    return {.name = "indices", .kind = PortKind::Operand, .literalType = ElementType::I64};
}

/// Whether the number of coordinates in each index on port 1 is still open.
inline bool hasOpenIndexDepth(const NodeContext& context) {
    return !context.shape(1).empty() && !context.shape(1).back().isKnown();
}

/// Visits a tensor of indices in order, and gives the offset in the data that each stands for. Each index
/// replaces one coordinate of its own place, as in GatherElements and ScatterElements.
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

/// The same where the indices' last axis holds the first coordinates of a slice, as in GatherND and
/// ScatterND.
class SliceIndexWalk {
public:
    /// The shape of all the slices together. Throws Error when the indices do not suit the data.
    static Shape slicesShape(const NodeContext& context);
    explicit SliceIndexWalk(const NodeContext& context);

    /// Calls `take(dataOffset, slicesOffset, sliceSize)`.
    void run(const std::byte* indices, const TakeRun& take) const;

private:
    Extents indexed_; ///< The sizes of the axes that the coordinates are on.
    std::int64_t sliceSize_ = 0;
    std::int64_t slices_ = 0;
    std::int64_t slicesPerBatch_ = 0;
    ElementType indexType_;
};

} // namespace ty::ops
