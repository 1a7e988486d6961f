#pragma once

#include "engine/kernels/post_op.h"

#include <cstddef>

namespace ty::kernels {

/// A product of block-quantised weights works on strips of this many columns.
inline constexpr Size blockStripWidth = 32;

/// The width of codes whose bits beyond four fill exactly one vector: 5 in groups of 32, and 6 in groups
/// of 16.
constexpr int middleBits(Size groupDepth) { return 4 + static_cast<int>(32 / groupDepth); }

/// How block-quantised weights are packed: in panels that are one vector wide, and each panel group by group
/// along the depth, so that one row of results reads its weights as one stream.
///
/// A group has its codes, a scale for each column, and perhaps an offset. Each lane of the codes holds four
/// neighbouring depths of one column. With fewer than 8 bits, the high halves of its bytes hold the next
/// four. With 5 or 6, one more vector follows, whose bytes hold the remaining bits of each four in turn, from
/// their low end.
struct BlockLayout {
    Size lanes = 0;
    Size groupDepth = 0; ///< 16 or 32
    Size groups = 0;
    int bits = 0;            ///< 4, 8, or `middleBits`
    bool hasOffsets = false; ///< Otherwise the middle code stands for zero.
    bool hasHalfScales = false;

    Size codeBytes() const { return groupDepth * lanes * bits / 8; }
    Size scaleBytes() const { return lanes * (hasHalfScales ? 2 : 4); }
    Size groupBytes() const { return codeBytes() + scaleBytes() + (hasOffsets ? lanes * 4 : 0); }
    Size panelBytes() const { return groups * groupBytes(); }
};

/// One group of a row of inputs, rounded to bytes.
struct ByteGroup {
    float scale = 0;
    float total = 0;        ///< The sum of the rounded inputs, which an offset multiplies.
    std::int32_t start = 0; ///< What the sum of products starts from, to take the middle code off.
};

struct ByteRows {
    Rows<std::int8_t> bytes;
    Rows<ByteGroup> groups;

    ByteRows from(Size row) const { return {bytes.from(row), groups.from(row)}; }
};

/// result = left · one strip of packed weights.
struct BlockStrip {
    ByteRows left;
    Size rows = 0;
    const std::byte* right = nullptr;
    Size columns = 0;
    Rows<float> result;
    Epilogue epilogue;
    bool usesVnni = false;
};

} // namespace ty::kernels
