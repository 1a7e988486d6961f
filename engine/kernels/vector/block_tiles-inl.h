// Products of bytes and block-quantised weights. Each lane sums one column, so no sum crosses lanes.

namespace ty::kernels::HWY_NAMESPACE {

inline constexpr hn::ScalableTag<std::uint8_t> codeTag;
inline constexpr hn::ScalableTag<std::int8_t> byteTag;
inline constexpr hn::ScalableTag<std::int16_t> pairTag;
using Codes = hn::Vec<hn::ScalableTag<std::uint8_t>>;
using Pairs = hn::Vec<hn::ScalableTag<std::int16_t>>;
using Sums = hn::Vec<hn::ScalableTag<std::int32_t>>;

void roundToBytes(const BlockLayout& layout, const float* from, Size depth, const ByteRows& to) {
    constexpr float largestByte = 127;
    const hn::Rebind<std::int8_t, hn::ScalableTag<float>> narrow;
    const std::int32_t middle = layout.hasOffsets ? 0 : 1 << (layout.bits - 1);
    for (Size group = 0; group < layout.groups; ++group) {
        const Size first = group * layout.groupDepth;
        const auto valuesAt = [&](Size at) { return at < depth ? load(from + at, depth - at) : Floats{}; };
        Floats largest{};
        Floats poison{}; // NaN if any value is not finite, since rounding would hide that.
        for (Size at = first; at < first + layout.groupDepth; at += lanes) {
            largest = hn::Max(largest, hn::Abs(valuesAt(at)));
            poison = hn::MulAdd(valuesAt(at), Floats{}, poison);
        }
        const float scale = hn::ReduceMax(floats, largest) / largestByte + hn::ReduceSum(floats, poison);
        const float inverse = scale >= std::numeric_limits<float>::min() ? 1 / scale : 0;
        Sums totals = hn::Zero(integers);
        for (Size at = first; at < first + layout.groupDepth; at += lanes) {
            const Sums rounded = inverse > 0 ? hn::NearestInt(valuesAt(at) * inverse) : hn::Zero(integers);
            hn::StoreU(hn::DemoteTo(narrow, rounded), narrow, to.bytes.at(0, at));
            totals += rounded;
        }
        const std::int32_t total = hn::ReduceSum(integers, totals);
        *to.groups.at(0, group) = {scale, scale * static_cast<float>(total), -middle * total};
    }
}

TY_INLINE Codes lowHalves(Codes codes) { return codes & hn::Set(codeTag, 0xF); }

TY_INLINE Codes highHalves(Codes codes) {
    const hn::ScalableTag<std::uint16_t> wide;
    return lowHalves(hn::BitCast(codeTag, hn::ShiftRight<4>(hn::BitCast(wide, codes))));
}

template <int Bits, Size GroupDepth>
TY_INLINE Codes codesOfQuad(const std::byte* group, Size quad) {
    const auto vectorAt = [group](Size index) {
        return hn::LoadU(codeTag, reinterpret_cast<const std::uint8_t*>(group + index * lanes * 4));
    };
    if constexpr (Bits == 8)
        return vectorAt(quad);
    const Codes low = quad % 2 == 0 ? lowHalves(vectorAt(quad / 2)) : highHalves(vectorAt(quad / 2));
    if constexpr (Bits == 4)
        return low;
    const auto rest = hn::BitCast(hn::ScalableTag<std::uint16_t>(), vectorAt(GroupDepth / 8));
    const int up = 4 - static_cast<int>(quad) * (Bits - 4);
    const auto moved = up >= 0 ? hn::ShiftLeftSame(rest, up) : hn::ShiftRightSame(rest, -up);
    return hn::OrAnd(low, hn::BitCast(codeTag, moved),
                     hn::Set(codeTag, static_cast<std::uint8_t>((1 << Bits) - 16)));
}

/// The exact sums of one group's products, for one row and one panel.
template <int Bits, bool UsesVnni>
class GroupSums {
public:
    TY_INLINE void start(std::int32_t value) {
        sums_ = hn::Set(integers, value);
        low_ = high_ = hn::Zero(pairTag);
    }

    /// Every lane of `four` holds the same four inputs.
    TY_INLINE void add(Codes codes, Sums four) {
        const auto inputs = hn::BitCast(byteTag, four);
        if constexpr (UsesVnni && lanes == 16) {
            // Highway would need one more target for this one instruction.
            asm("vpdpbusd %2, %1, %0" : "+v"(sums_.raw) : "v"(codes.raw), "v"(inputs.raw));
        } else if constexpr (UsesVnni) {
            asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums_.raw) : "x"(codes.raw), "x"(inputs.raw));
        } else {
            // A group's products with 4 bits cannot overflow 16, so wider codes go in two halves.
            low_ += hn::SatWidenMulPairwiseAdd(pairTag, Bits == 4 ? codes : lowHalves(codes), inputs);
            if constexpr (Bits > 4)
                high_ += hn::SatWidenMulPairwiseAdd(pairTag, highHalves(codes), inputs);
        }
    }

    TY_INLINE Floats total() const {
        Sums sums = sums_;
        if constexpr (!UsesVnni)
            sums += hn::WidenMulPairwiseAdd(integers, low_, hn::Set(pairTag, 1));
        if constexpr (!UsesVnni && Bits > 4)
            sums += hn::WidenMulPairwiseAdd(integers, high_, hn::Set(pairTag, 16));
        return hn::ConvertTo(floats, sums);
    }

private:
    Sums sums_;
    Pairs low_;
    Pairs high_;
};

TY_INLINE Floats scalesAt(const std::byte* from, bool areHalves) {
    const hn::Rebind<std::uint16_t, hn::ScalableTag<float>> raw;
    const hn::Rebind<hwy::float16_t, hn::ScalableTag<float>> halves;
    if (!areHalves)
        return load(reinterpret_cast<const float*>(from));
    return hn::PromoteTo(floats,
                         hn::BitCast(halves, hn::LoadU(raw, reinterpret_cast<const std::uint16_t*>(from))));
}

TY_INLINE void finishColumns(const auto& strip, Size row, Size column, Floats sums) {
    const Epilogue& epilogue = strip.epilogue;
    const Size left = strip.columns - column;
    if (left <= 0)
        return;
    if (epilogue.bias)
        sums += load(epilogue.bias + column, left);
    if (epilogue.residual.data)
        sums += load(epilogue.residual.at(row, column), left);
    store(strip.result.at(row, column), clamped(sums, epilogue.low, epilogue.high), left);
}

template <int Bits, Size GroupDepth, bool UsesVnni, Size Height, Size Panels>
void multiplyBlockTile(const BlockLayout& layout, const BlockStrip& strip, Size row, Size panel) {
    constexpr Size codeBytes = GroupDepth * lanes * Bits / 8;
    constexpr Size prefetchedBytes = 2048;
    const Size groupBytes = layout.groupBytes();
    const Size panelBytes = layout.panelBytes();
    const ByteRows left = strip.left.from(row);
    const std::byte* right = strip.right + panel * panelBytes;

    Floats results[Height][Panels] = {};
    for (Size group = 0; group < layout.groups; ++group, right += groupBytes) {
        if constexpr (Height == 1) {
            TY_UNROLL
            for (Size line = 0; line <= codeBytes; line += 64)
                __builtin_prefetch(right + prefetchedBytes + line);
        }
        GroupSums<Bits, UsesVnni> sums[Height][Panels];
        TY_UNROLL
        for (Size at = 0; at < Height * Panels; ++at)
            sums[at / Panels][at % Panels].start(left.groups.at(at / Panels, group)->start);

        TY_UNROLL
        for (Size quad = 0; quad < GroupDepth / 4; ++quad) {
            Codes codes[Panels];
            TY_UNROLL
            for (Size x = 0; x < Panels; ++x)
                codes[x] = codesOfQuad<Bits, GroupDepth>(right + x * panelBytes, quad);
            TY_UNROLL
            for (Size y = 0; y < Height; ++y) {
                std::int32_t four = 0;
                hwy::CopyBytes<4>(left.bytes.at(y, group * GroupDepth + quad * 4), &four);
                TY_UNROLL
                for (Size x = 0; x < Panels; ++x)
                    sums[y][x].add(codes[x], hn::Set(integers, four));
            }
        }

        TY_UNROLL
        for (Size x = 0; x < Panels; ++x) {
            const std::byte* factors = right + x * panelBytes + codeBytes;
            const Floats scales = scalesAt(factors, layout.hasHalfScales);
            TY_UNROLL
            for (Size y = 0; y < Height; ++y)
                results[y][x] =
                    hn::MulAdd(sums[y][x].total(), scales * left.groups.at(y, group)->scale, results[y][x]);
            if (!layout.hasOffsets)
                continue;
            const Floats offsets = scalesAt(factors + layout.scaleBytes(), false);
            TY_UNROLL
            for (Size y = 0; y < Height; ++y)
                results[y][x] = hn::MulAdd(offsets, splat(left.groups.at(y, group)->total), results[y][x]);
        }
    }
    TY_UNROLL
    for (Size at = 0; at < Height * Panels; ++at)
        finishColumns(strip, row + at / Panels, (panel + at % Panels) * lanes,
                      results[at / Panels][at % Panels]);
}

/// A prompt goes in tiles that fill the registers, and a single row one panel after another.
template <int Bits, Size GroupDepth, bool UsesVnni>
void multiplyBlockRows(const BlockLayout& layout, const BlockStrip& strip) {
    constexpr Size height = 4;
    constexpr Size panels = lanes == 16 ? 2 : 1;
    Size row = 0;
    for (; row + height <= strip.rows; row += height) {
        for (Size panel = 0; panel * lanes < strip.columns; panel += panels)
            multiplyBlockTile<Bits, GroupDepth, UsesVnni, height, panels>(layout, strip, row, panel);
    }
    for (; row < strip.rows; ++row) {
        for (Size panel = 0; panel * lanes < strip.columns; ++panel)
            multiplyBlockTile<Bits, GroupDepth, UsesVnni, 1, 1>(layout, strip, row, panel);
    }
}

void multiplyBlocks(const BlockLayout& layout, const BlockStrip& strip) {
    asConstant<3>(layout.bits == 4   ? 1
                  : layout.bits == 8 ? 3
                                     : 2,
                  [&](auto width) {
                      asConstant<2>(layout.groupDepth / 16, [&](auto sixteens) {
                          constexpr int bits = width == 1 ? 4 : width == 3 ? 8 : middleBits(16 * sixteens);
                          if (strip.usesVnni)
                              multiplyBlockRows<bits, 16 * sixteens, true>(layout, strip);
                          else
                              multiplyBlockRows<bits, 16 * sixteens, false>(layout, strip);
                      });
                  });
    applyPostOps(strip.epilogue, strip.result, strip.rows, strip.columns);
}

} // namespace ty::kernels::HWY_NAMESPACE
