#include "engine/core/escapes.h"
#include "engine/core/saturate.h"
#include "engine/core/text.h"
#include "engine/ops/common/floats.h"
#include "engine/ops/common/rules.h"
#include "engine/ops/families.h"
#include "engine/target/cpu_clones.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ty::ops {
namespace {

constexpr std::size_t maxQuotedBytes = 40;

void convertThroughDoubles(ElementType from, const std::byte* source, ElementType to, std::byte* target,
                           std::int64_t count) {
    for (std::int64_t at = 0; at < count; ++at)
        storeElement(to, target, at, loadElement(from, source, at));
}

template <class From, class To>
void convertRun(const From* source, To* target, std::int64_t count, bool makesBools) {
    if constexpr (std::is_same_v<To, std::uint8_t>) {
        if (makesBools) {
#pragma omp simd
            for (std::int64_t at = 0; at < count; ++at)
                target[at] = source[at] != 0;
            return;
        }
    }
#pragma omp simd
    for (std::int64_t at = 0; at < count; ++at) {
        if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>)
            target[at] = saturated<To>(source[at]);
        else
            target[at] = static_cast<To>(source[at]); // NOLINT(bugprone-signed-char-misuse): i8 is a number
    }
}

/// Between the types that C++ has. Integers never pass through a double, which would round those above 2^53.
Kernel nativeCastKernel(ElementType from, ElementType to, std::int64_t total) {
    return withNativeType(from, [&]<class From>(From) {
        return withNativeType(to, [&]<class To>(To) -> Kernel {
            return [total, makesBools = to == ElementType::Bool](const KernelBuffers& buffers) {
                forEachRun(total, [&](std::int64_t start, std::int64_t count) {
                    convertRun(buffers.in<From>(0) + start, buffers.out<To>() + start, count, makesBools);
                });
            };
        });
    });
}

/// Rounds to a power of two as `round_mode` says.
double roundedExponent(double value, const std::string& mode) {
    if (!std::isnormal(value) || mode == "nearest")
        return std::abs(value);
    const double below = std::ldexp(1, std::ilogb(value));
    return mode == "up" && std::abs(value) > below ? 2 * below : below;
}

/// Casts to a low-bit type. Low-bit integers wrap around, as wider integers do.
Kernel lowBitCastKernel(const NodeContext& context, ElementType to) {
    return [to, from = context.element(), count = elementCount(context.extents(0)), range = rangeOf(to),
            saturates = context.flag("saturate"),
            mode = context.get<std::string>("round_mode")](const KernelBuffers& buffers) {
        const double span = range.second - range.first + 1;
        for (std::int64_t at = 0; at < count; ++at) {
            double value = loadElement(from, buffers.inputs[0], at);
            if (to == ElementType::F8E8M0)
                value = roundedExponent(value, mode);
            if (isLowBitInteger(to))
                value = std::trunc(value) - span * std::floor((std::trunc(value) - range.first) / span);
            else if (saturates)
                value = std::clamp(value, range.first, range.second);
            storeElement(to, buffers.outputs[0], at, value);
        }
    };
}

Kernel printingKernel(ElementType from, std::int64_t count) {
    return [from, texts = std::make_shared<Texts>(count)](const KernelBuffers& buffers) {
        for (std::int64_t at = 0; at < std::ssize(*texts); ++at)
            buffers.out<std::string_view>()[at] = (*texts)[at] = formatNumber(from, buffers.inputs[0], at);
    };
}

Kernel parsingKernel(ElementType to, std::int64_t count) {
    return [to, count](const KernelBuffers& buffers) {
        for (std::int64_t at = 0; at < count; ++at) {
            const std::string_view text = buffers.in<std::string_view>(0)[at];
            if (!parseNumberInto(to, buffers.outputs[0], at, trimmed(text)))
                fail("{}{} is not a number of type {}", quoteBytes(text.substr(0, maxQuotedBytes)),
                     text.size() > maxQuotedBytes ? "…" : "", nameOf(to));
        }
    };
}

/// Rounds to nearest, with ties to even. A NaN stays a NaN.
TY_FOR_EACH_CPU void narrowToBf16(const float* values, std::int64_t count, std::uint16_t* result) {
#pragma omp simd
    for (std::int64_t at = 0; at < count; ++at) {
        const auto bits = std::bit_cast<std::uint32_t>(values[at]);
        const std::uint32_t rounded = bits + 0x7fffU + (bits >> 16U & 1U);
        result[at] = static_cast<std::uint16_t>((std::isnan(values[at]) ? bits | 0x400000U : rounded) >> 16U);
    }
}

Kernel bf16Kernel(std::int64_t total, bool narrows) {
    return [=](const KernelBuffers& buffers) {
        forEachRun(total, [&](std::int64_t start, std::int64_t count) {
            if (narrows)
                return narrowToBf16(buffers.in<float>(0) + start, count,
                                    buffers.out<std::uint16_t>() + start);
#pragma omp simd
            for (std::int64_t at = start; at < start + count; ++at)
                buffers.out<float>()[at] =
                    std::bit_cast<float>(std::uint32_t{buffers.in<std::uint16_t>(0)[at]} << 16U);
        });
    };
}

Kernel castKernel(const NodeContext& context) {
    const ElementType from = context.element();
    const ElementType to = context.outputTypes()[0].element;
    const std::int64_t count = elementCount(context.extents(0));
    if (from == to)
        return copyingKernel(context);
    if (to == ElementType::String)
        return printingKernel(from, count);
    if (from == ElementType::String)
        return parsingKernel(to, count);
    if (std::set{from, to} == std::set{ElementType::F32, ElementType::BF16})
        return bf16Kernel(count, to == ElementType::BF16);
    if (isLowBit(to))
        return lowBitCastKernel(context, to);
    if (!isHalf(from) && !isLowBit(from) && !isHalf(to))
        return nativeCastKernel(from, to, count);
    return [=](const KernelBuffers& buffers) {
        convertThroughDoubles(from, buffers.inputs[0], to, buffers.outputs[0], count);
    };
}

/// The backward kernel's buffers hold f32 in place of half floats, for both the input and the output.
BackwardKernel castBackward(const NodeContext& context) {
    const ElementType stated = context.outputTypes()[0].element;
    return [from = context.element(), to = isHalf(stated) ? ElementType::F32 : stated,
            count = elementCount(context.extents(0))](const BackwardBuffers& buffers) {
        if (isFloat(from) && isFloat(to))
            convertThroughDoubles(to, buffers.gradOutput<std::byte>(), from, buffers.gradients[0], count);
    };
}

Operator casting(Operator definition) {
    definition.namePrefix = "cast";
    definition.category = Category::Data;
    definition.attributes.insert(
        definition.attributes.end(),
        {inOpsets({.first = 19},
                  flagAttribute("saturate", "", true,
                                "What is too large for an 8-bit float becomes its largest number.")),
         inOpsets({.first = 24},
                  choiceAttribute("round_mode", "", {"up", "down", "nearest"}, "Only for f8e8m0."))});
    definition.takes = anyTensor;
    definition.kernel = castKernel;
    definition.channels = linkSameAxes;
    definition.summary = [](const NodeContext& context) {
        return std::format("to {}", nameOf(context.outputTypes()[0].element));
    };
    definition.gradient = byKernel({});
    definition.backward = castBackward;
    return definition;
}

Types inferBitCast(const NodeContext& context) {
    const ElementType to = elementNamedBy(context, "to");
    if (bitsOf(to) != bitsOf(context.element()) || bitsOf(to) < 8)
        fail("{} and {} are not the same whole number of bytes wide", nameOf(context.element()), nameOf(to));
    return {{to, context.shape(0)}};
}

} // namespace

void addCast(Registry& registry) {
    registry.add(casting({
        .type = "Cast",
        .traits =
            {.onlyMovesData = true, .keepsValues = true, .keepsRanking = true, .isShapeArithmetic = true},
        .title = "Cast",
        .aliases = {"to", "astype", "convert", "fromType", "to string", "parse"},
        .help =
            "Changes the element type. Numbers become their printed form as strings, and back. Integers wrap "
            "around in a narrower one, and floats are cut towards zero and kept in its range.",
        .inputs = {{"X"}},
        .attributes = {elementAttribute("to", "To", isElement, "The new type, by ONNX's code.")},
        .infer =
            [](const NodeContext& context) {
                return Types{{elementNamedBy(context, "to"), context.shape(0)}};
            },
    }));
    registry.add(casting({
        .type = "CastLike",
        .traits = {.onlyMovesData = true},
        .title = "Cast like",
        .aliases = {"type_as"},
        .help = "Casts its first input to the element type of its second.",
        .inputs = {{"X", PortKind::Operand}, {"model"}},
        .infer = [](const NodeContext& context) { return Types{{context.element(1), context.shape(0)}}; },
        .unreadPorts = {1},
    }));
    registry.add({
        .type = "BitCast",
        .opsets = {.first = 26},
        .title = "Reinterpret",
        .namePrefix = "bits",
        .category = Category::Data,
        .help = "Reads the same bits as another type of the same width. No gradient flows through it.",
        .inputs = {{"X"}},
        .attributes = {elementAttribute("to", "To", isNumber, "The new type, by ONNX's code.")},
        .takes = {.halves = true, .lowBit = true},
        .infer = inferBitCast,
        .kernel = copyingKernel,
    });
}

} // namespace ty::ops
