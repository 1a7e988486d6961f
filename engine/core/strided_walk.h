#pragma once

#include "engine/core/shape.h"

#include <algorithm>

namespace ty {

/// Visits every index of a shape in row-major order, tracking its offset in `Count` strided operands.
/// Broadcasting, reducing and transposing are all such walks; a stride of 0 repeats an element.
template <std::size_t Count>
class StridedWalk {
public:
    using Offsets = std::array<std::int64_t, Count>;

    StridedWalk(const Extents& extents, const std::array<Extents, Count>& strides) {
        if (std::ranges::count(extents, 0) > 0) {
            axes_.push_back({0, {}});
            return;
        }
        for (std::size_t axis = 0; axis < extents.size(); ++axis) {
            Axis next{extents[axis], {}};
            bool continuesLast = !axes_.empty();
            for (std::size_t operand = 0; operand < Count; ++operand) {
                next.strides[operand] = strides[operand][axis];
                continuesLast =
                    continuesLast && axes_.back().strides[operand] == next.size * next.strides[operand];
            }
            // Merging contiguous axes lengthens the innermost loop, which reduces the loop overhead.
            if (continuesLast)
                axes_.back() = {axes_.back().size * next.size, next.strides};
            else if (next.size != 1)
                axes_.push_back(next);
        }
        if (axes_.empty())
            axes_.push_back({1, {}});
    }

    template <class Visit>
    void run(const Visit& visit) const {
        walk(0, axes_.size(), {}, visit);
    }

    /// A row is a run along the innermost axis. runRows() visits only the first element of each.
    std::int64_t rowLength() const { return axes_.back().size; }
    const Offsets& stridesInRow() const { return axes_.back().strides; }
    template <class Visit>
    void runRows(const Visit& visit) const {
        if (axes_.size() == 1)
            visit(Offsets{});
        else
            walk(0, axes_.size() - 1, {}, visit);
    }

private:
    struct Axis {
        std::int64_t size;
        Offsets strides;
    };

    template <class Visit>
    void walk(std::size_t depth, std::size_t end, Offsets offsets, const Visit& visit) const {
        const Axis axis = axes_[depth];
        const bool innermost = depth + 1 == end;
        for (std::int64_t index = 0; index < axis.size; ++index) {
            if (innermost)
                visit(offsets);
            else
                walk(depth + 1, end, offsets, visit);
            for (std::size_t operand = 0; operand < Count; ++operand)
                offsets[operand] += axis.strides[operand];
        }
    }

    std::vector<Axis> axes_;
};

/// Describes a tensor as a strided view of another tensor's buffer. Strides and offset count elements.
struct StridedView {
    Extents extents;
    Extents strides;
    std::int64_t offset = 0;
};

/// `extents` with ones in front, up to `rank`.
inline Extents paddedToRank(Extents extents, std::size_t rank) {
    extents.insert(extents.begin(), rank - extents.size(), 1);
    return extents;
}

/// The strides that read a row-major tensor of `extents` as if it were broadcast to `rank` dimensions.
inline Extents broadcastStrides(const Extents& extents, std::size_t rank) {
    const Extents padded = paddedToRank(extents, rank);
    Extents strides = rowMajorStrides(padded);
    for (std::size_t axis = 0; axis < rank; ++axis)
        strides[axis] = padded[axis] == 1 ? 0 : strides[axis];
    return strides;
}

} // namespace ty
