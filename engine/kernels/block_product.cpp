#include "engine/kernels/block_product.h"

#include "engine/core/halves.h"

#include <cstring>

namespace ty::kernels {
namespace {

constexpr Size deepestGroup = 32;

/// The bytes of this many rows stay in a core's cache while the weights stream past.
constexpr Size rowsInBlock = 192;

template <class T>
void storeAt(std::byte* array, Size index, T value) {
    std::memcpy(array + index * sizeof value, &value, sizeof value);
}

template <class T>
T loadAt(const std::byte* array, Size index) {
    T value{};
    std::memcpy(&value, array + index * sizeof value, sizeof value);
    return value;
}

/// Moves eight codes of 4 bits, in order, to the low halves of four bytes and then to their high halves.
std::uint32_t spreadOverBytes(std::uint32_t codes) {
    const auto spread = [](std::uint32_t four) {
        four = (four | four << 8U) & 0x00FF00FFU;
        return (four | four << 4U) & 0x0F0F0F0FU;
    };
    return spread(codes & 0xFFFFU) | spread(codes >> 16U) << 4U;
}

/// A cache line, which holds the layout.
constexpr Size headerSize = 16;
static_assert(sizeof(BlockLayout) <= headerSize * sizeof(float));

BlockLayout layoutOf(const float* packed) {
    return loadAt<BlockLayout>(reinterpret_cast<const std::byte*>(packed), 0);
}

const std::byte* panelOf(const float* packed, Size column) {
    const BlockLayout layout = layoutOf(packed);
    return reinterpret_cast<const std::byte*>(packed + headerSize) +
           column / layout.lanes * layout.panelBytes();
}

/// The byte that becomes code 0 of a narrower layout. Without offsets, the middle must stay the middle.
int lowestCodeOf(const BlockLayout& layout) { return layout.hasOffsets ? 0 : 128 - (1 << (layout.bits - 1)); }

/// Packs one group of bytes into 5 or 6 bits, four at a time.
void packNarrowed(const BlockLayout& layout, const std::byte* codes, Size lane, std::byte* group) {
    constexpr std::uint32_t eachByte = 0x01010101;
    std::uint32_t rest = 0;
    std::uint32_t halves = 0;
    for (Size quad = 0; quad < layout.groupDepth / 4; ++quad) {
        const std::uint32_t four = loadAt<std::uint32_t>(codes, quad) - eachByte * lowestCodeOf(layout);
        halves = (four & eachByte * 0xF) << (quad % 2 * 4) | (quad % 2 == 0 ? 0 : halves);
        rest |= (four >> 4U & eachByte * 0x3) << (quad * (layout.bits - 4));
        storeAt(group, quad / 2 * layout.lanes + lane, halves);
    }
    storeAt(group, layout.groupDepth / 8 * layout.lanes + lane, rest);
}

void packColumn(const BlockLayout& layout, const BlockWeights& weights, Size column, std::byte* panel) {
    const Size lane = column % layout.lanes;
    const Size words = layout.groupDepth * weights.bits / 32;
    const auto* codes = reinterpret_cast<const std::byte*>(weights.codesOf(column));
    for (Size group = 0; group < layout.groups; ++group, panel += layout.groupBytes(), codes += 4 * words) {
        if (layout.bits != weights.bits)
            packNarrowed(layout, codes, lane, panel);
        for (Size word = 0; layout.bits == weights.bits && word < words; ++word) {
            const auto four = loadAt<std::uint32_t>(codes, word);
            storeAt(panel, word * layout.lanes + lane, layout.bits == 4 ? spreadOverBytes(four) : four);
        }
        const Size block = column * weights.blocks() + group * layout.groupDepth / weights.blockDepth;
        const float scale = weights.scales[block];
        std::byte* scales = panel + layout.codeBytes();
        if (layout.hasHalfScales)
            storeAt(scales, lane, truncatedToF16(scale));
        else
            storeAt(scales, lane, scale);
        if (layout.hasOffsets)
            storeAt(scales + layout.scaleBytes(), lane, -scale * weights.zeroPoints[block]);
    }
}

} // namespace

void BlockWeights::dequantise(Size column, float* weights) const {
    const std::uint8_t* own = codesOf(column);
    for (Size first = 0, block = column * blocks(); first < depth; first += blockDepth, ++block) {
        const float zero = zeroPoints ? zeroPoints[block] : static_cast<float>(1 << (bits - 1));
        for (Size at = first; at < std::min(first + blockDepth, depth); ++at) {
            const int code = bits == 8 ? own[at] : own[at / 2] >> (at % 2 * 4) & 0xF;
            weights[at] = scales[block] * (static_cast<float>(code) - zero);
        }
    }
}

BlockProduct::BlockProduct(const Processor& processor, bool usesVnni, Size rows, const BlockWeights& weights,
                           bool hasOffsets)
    : processor_(processor),
      usesVnni_(usesVnni),
      rows_(rows),
      depth_(weights.depth),
      columns_(weights.columns),
      layout_{.lanes = processor.table->lanes,
              .groupDepth = std::min(weights.blockDepth, deepestGroup),
              .groups = partsOf(weights.depth, std::min(weights.blockDepth, deepestGroup)),
              .bits = weights.bits,
              .hasOffsets = hasOffsets} {}

/// Files of 5 and 6 bits arrive as bytes, since the operator has no such width.
BlockLayout BlockProduct::layoutFor(const BlockWeights& weights) const {
    BlockLayout layout = layout_;
    layout.hasHalfScales =
        std::all_of(weights.scales, weights.scales + weights.columns * weights.blocks(),
                    [](float scale) { return floatOfF16(truncatedToF16(scale)) == scale; });
    if (layout.bits == 4)
        return layout;
    layout.bits = middleBits(layout.groupDepth);
    const auto lowest = static_cast<std::uint8_t>(lowestCodeOf(layout));
    unsigned used = 0;
    for (Size column = 0; column < weights.columns && used >> layout.bits == 0; ++column) {
        for (const std::uint8_t code : std::span(weights.codesOf(column), weights.codesOf(column + 1)))
            used |= static_cast<std::uint8_t>(code - lowest);
    }
    layout.bits = used >> layout.bits == 0 ? layout.bits : 8;
    return layout;
}

Size BlockProduct::scratchSize() const {
    return rows_ * layout_.groups * (layout_.groupDepth + Size{sizeof(ByteGroup)}) / Size{sizeof(float)};
}

Size BlockProduct::packedSize(const BlockLayout& layout) const {
    return headerSize + strips() * blockStripWidth / layout.lanes * layout.panelBytes() / Size{sizeof(float)};
}

void BlockProduct::pack(const BlockWeights& weights, const BlockLayout& layout, float* packed) const {
    std::fill_n(packed, headerSize, 0.F);
    storeAt(reinterpret_cast<std::byte*>(packed), 0, layout);
    forEachTask(strips() * blockStripWidth / layout.lanes, processor_.threads, [&](Size index, int) {
        std::byte* panel = reinterpret_cast<std::byte*>(packed + headerSize) + index * layout.panelBytes();
        std::fill_n(panel, layout.panelBytes(), std::byte{});
        for (Size column = index * layout.lanes; column < std::min((index + 1) * layout.lanes, columns_);
             ++column)
            packColumn(layout, weights, column, panel);
    });
}

void unpackColumn(const float* packed, Size column, float* weights) {
    const BlockLayout layout = layoutOf(packed);
    const Size lane = column % layout.lanes;
    const std::byte* group = panelOf(packed, column);
    const int extraBits = layout.bits - 4;
    for (Size index = 0; index < layout.groups; ++index, group += layout.groupBytes()) {
        const std::byte* scales = group + layout.codeBytes();
        const float scale = layout.hasHalfScales ? floatOfF16(loadAt<std::uint16_t>(scales, lane))
                                                 : loadAt<float>(scales, lane);
        for (Size at = 0; at < layout.groupDepth; ++at) {
            const auto byteIn = [&](Size vector) {
                return int{loadAt<std::uint8_t>(group, (vector * layout.lanes + lane) * 4 + at % 4)};
            };
            int code = layout.bits == 8 ? byteIn(at / 4) : byteIn(at / 8) >> (at / 4 % 2 * 4) & 0xF;
            if (layout.bits != 8 && extraBits > 0)
                code |= (byteIn(layout.groupDepth / 8) >> (at / 4 * extraBits) & ((1 << extraBits) - 1)) << 4;
            *weights++ = scale * static_cast<float>(code - (1 << (layout.bits - 1)));
        }
    }
}

void BlockProduct::operator()(Rows<const float> left, const float* packed, Rows<float> result,
                              const Epilogue& epilogue, float* scratch) const {
    const BlockLayout layout = layoutOf(packed);
    const Size rowBytes = layout.groups * layout.groupDepth;
    auto* start = reinterpret_cast<std::int8_t*>(scratch);
    const ByteRows bytes{{start, rowBytes},
                         {reinterpret_cast<ByteGroup*>(start + rows_ * rowBytes), layout.groups}};

    constexpr Size rowsRounded = 8;
    forEachTask(partsOf(rows_, rowsRounded), processor_.threads, [&](Size task, int) {
        for (Size row = task * rowsRounded; row < std::min((task + 1) * rowsRounded, rows_); ++row)
            processor_.table->roundToBytes(layout, left.at(row), depth_, bytes.from(row));
    });

    forEachTask(partsOf(rows_, rowsInBlock) * strips(), processor_.threads, [&](Size task, int) {
        const Size row = task / strips() * rowsInBlock;
        const Size column = task % strips() * blockStripWidth;
        processor_.table->multiplyBlocks(layout, {.left = bytes.from(row),
                                                  .rows = std::min(rowsInBlock, rows_ - row),
                                                  .right = panelOf(packed, column),
                                                  .columns = std::min(blockStripWidth, columns_ - column),
                                                  .result = result.from(row, column),
                                                  .epilogue = epilogue.from(row, column),
                                                  .usesVnni = usesVnni_});
    });
}

} // namespace ty::kernels
