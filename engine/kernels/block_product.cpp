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

void packColumn(const BlockLayout& layout, const BlockWeights& weights, Size column, std::byte* panel) {
    const Size lane = column % layout.lanes;
    const Size words = layout.groupDepth * layout.bits / 32;
    const std::uint8_t* codes = weights.codesOf(column);
    for (Size group = 0; group < layout.groups; ++group, panel += layout.groupBytes()) {
        for (Size word = 0; word < words; ++word, codes += 4) {
            std::uint32_t four = 0;
            std::memcpy(&four, codes, 4);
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

bool hasHalfScales(const BlockWeights& weights) {
    return std::all_of(weights.scales, weights.scales + weights.columns * weights.blocks(),
                       [](float scale) { return floatOfF16(truncatedToF16(scale)) == scale; });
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

BlockLayout BlockProduct::layoutWith(bool hasHalfScales) const {
    BlockLayout layout = layout_;
    layout.hasHalfScales = hasHalfScales;
    return layout;
}

Size BlockProduct::scratchSize() const {
    return rows_ * layout_.groups * (layout_.groupDepth + Size{sizeof(ByteGroup)}) / Size{sizeof(float)};
}

Size BlockProduct::packedSize(bool hasHalfScales) const {
    return strips() * blockStripWidth / layout_.lanes * layoutWith(hasHalfScales).panelBytes() /
           Size{sizeof(float)};
}

void BlockProduct::pack(const BlockWeights& weights, bool hasHalfScales, float* packed) const {
    const BlockLayout layout = layoutWith(hasHalfScales);
    forEachTask(strips() * blockStripWidth / layout.lanes, processor_.threads, [&](Size index, int) {
        std::byte* panel = reinterpret_cast<std::byte*>(packed) + index * layout.panelBytes();
        std::fill_n(panel, layout.panelBytes(), std::byte{});
        for (Size column = index * layout.lanes; column < std::min((index + 1) * layout.lanes, columns_);
             ++column)
            packColumn(layout, weights, column, panel);
    });
}

void BlockProduct::unpackColumn(std::span<const float> packed, Size column, float* weights) const {
    const BlockLayout layout = layoutOf(packed);
    const Size lane = column % layout.lanes;
    const std::byte* group = std::as_bytes(packed).data() + column / layout.lanes * layout.panelBytes();
    for (Size index = 0; index < layout.groups; ++index, group += layout.groupBytes()) {
        const std::byte* scales = group + layout.codeBytes();
        const float scale = layout.hasHalfScales ? floatOfF16(loadAt<std::uint16_t>(scales, lane))
                                                 : loadAt<float>(scales, lane);
        for (Size at = 0; at < layout.groupDepth; ++at)
            *weights++ =
                scale * static_cast<float>(
                            loadAt<std::uint8_t>(group, (at / 4 * layout.lanes + lane) * 4 + at % 4) - 128);
    }
}

void BlockProduct::operator()(Rows<const float> left, std::span<const float> packed, Rows<float> result,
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
        processor_.table->multiplyBlocks(
            layout, {.left = bytes.from(row),
                     .rows = std::min(rowsInBlock, rows_ - row),
                     .right = std::as_bytes(packed).data() + column / layout.lanes * layout.panelBytes(),
                     .columns = std::min(blockStripWidth, columns_ - column),
                     .result = result.from(row, column),
                     .epilogue = epilogue.from(row, column),
                     .usesVnni = usesVnni_});
    });
}

} // namespace ty::kernels
