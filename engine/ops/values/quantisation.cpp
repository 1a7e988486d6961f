// Quantisation and dequantisation, where x = (q − zero point) × scale.

#include "engine/ops/common/quantisation.h"
#include "engine/ops/common/floats.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"
#include "engine/target/cpu_clones.h"

#include <algorithm>
#include <cmath>

namespace ty::ops {
namespace {

bool hasOneScale(const NodeContext& context) {
    return context.integer("block_size") == 0 && product(context.shape(1)) == Dim(1);
}

void checkScales(const NodeContext& context) {
    if (!isFloat(context.element(1)) && !isLowBitFloat(context.element(1)))
        failAt(1, "the scale must be a float, not {}", nameOf(context.element(1)));
    if (hasOneScale(context)) {
        requireSingle(context, 2);
        return;
    }
    const Dim& length = context.shape(0)[axisOf(context)];
    Shape expected{length};
    if (context.integer("block_size") != 0) {
        const std::int64_t block = positive(context, "block_size");
        expected = context.shape(0);
        expected[axisOf(context)] = length.isKnown() ? Dim((length.size() + block - 1) / block) : Dim();
    }
    // A scale whose shape is not yet known may turn out to be a single value.
    if (isConcrete(context.shape(1)))
        requireShape(context, 1, expected);
    requireShape(context, 2, context.shape(1));
}

/// Visits the runs of contiguous elements that share a scale and a zero point. A run is the whole tensor
/// (per-tensor), one slice of the axis (per-axis), or a single element (blocked).
class ScaleWalk {
public:
    explicit ScaleWalk(const NodeContext& context)
        : split_(hasOneScale(context) ? AxisSplit{1, 1, elementCount(context.extents(0))}
                                      : splitAtAxis(context.extents(0), axisOf(context))),
          block_(context.integer("block_size")),
          scaleType_(context.element(1)),
          zeroType_(context.has(2) ? context.element(2) : ElementType::U8) {}

    /// Calls `visit(start, count, scale, zero)`.
    template <class Visit>
    void run(const KernelBuffers& buffers, const Visit& visit) const {
        const auto visitWith = [&](std::int64_t start, std::int64_t count, std::int64_t index) {
            const auto* zeros = buffers.in<std::byte>(2);
            visit(start, count, loadElement(scaleType_, buffers.inputs[1], index),
                  zeros ? loadElement(zeroType_, zeros, index) : 0);
        };
        for (std::int64_t row = 0; row < split_.outer * split_.length; ++row) {
            if (block_ == 0) {
                visitWith(row * split_.inner, split_.inner, row % split_.length);
                continue;
            }
            const std::int64_t block =
                row / split_.length * ((split_.length + block_ - 1) / block_) + row % split_.length / block_;
            for (std::int64_t at = 0; at < split_.inner; ++at)
                visitWith(row * split_.inner + at, 1, block * split_.inner + at);
        }
    }

private:
    AxisSplit split_;
    std::int64_t block_;
    ElementType scaleType_;
    ElementType zeroType_;
};

/// The element type that an attribute names, or `otherwise` if the attribute is 0.
ElementType statedOr(const NodeContext& context, std::string_view attribute, ElementType otherwise) {
    return context.integer(attribute) == 0 ? otherwise : elementNamedBy(context, attribute);
}

AttributeSpec optionalElementAttribute(int opset, std::string name, std::string label,
                                       bool (*isOffered)(ElementType)) {
    AttributeSpec spec = elementAttribute(std::move(name), std::move(label), isOffered, "By ONNX's code.");
    spec.opsets = {.first = opset};
    spec.initial.reset();
    spec.fallback = std::int64_t{0};
    spec.choices.emplace(spec.choices.begin(), std::int64_t{0}, "as its inputs say");
    return spec;
}

bool isQuantised(ElementType type) { return (isInteger(type) && bytesOf(type) <= 4) || isLowBit(type); }

Types inferQuantised(const NodeContext& context) {
    requireNumeric(context);
    checkScales(context);
    const ElementType element =
        statedOr(context, "output_dtype", context.has(2) ? context.element(2) : ElementType::U8);
    if (!isQuantised(element) || (context.has(2) && context.element(2) != element))
        failAt(2, "it cannot quantise to {} with a zero point of {}", nameOf(element),
               nameOf(context.element(2)));
    return {{element, context.shape(0)}};
}

double roundedTo(ElementType type, double value) {
    alignas(double) std::array<std::byte, sizeof(double)> stored{};
    storeElement(type, stored.data(), 0, value);
    return loadElement(type, stored.data(), 0);
}

Kernel quantiseKernel(const NodeContext& context) {
    const ElementType from = context.element();
    const ElementType to = context.outputTypes()[0].element;
    const ElementType precision =
        statedOr(context, "precision", isFloat(context.element(1)) ? context.element(1) : ElementType::F32);
    if (from == ElementType::F32 && precision == from && isEightBitInteger(to)) {
        return [walk = ScaleWalk(context), to](const KernelBuffers& buffers) {
            walk.run(buffers, [&](std::int64_t start, std::int64_t count, double scale, double zero) {
                quantiseToInt8(buffers.in<float>(0) + start, count, static_cast<float>(scale),
                               static_cast<float>(zero), to, buffers.outputs[0] + start);
            });
        };
    }
    return [=, walk = ScaleWalk(context), range = rangeOf(to),
            saturates = context.flag("saturate")](const KernelBuffers& buffers) {
        walk.run(buffers, [&](std::int64_t start, std::int64_t count, double scale, double zero) {
            for (std::int64_t at = start; at < start + count; ++at) {
                const double steps = roundedTo(precision, loadElement(from, buffers.inputs[0], at) / scale);
                const double value = (isLowBitFloat(to) ? steps : std::nearbyint(steps)) + zero;
                storeElement(to, buffers.outputs[0], at,
                             saturates ? std::clamp(value, range.first, range.second) : value);
            }
        });
    };
}

Types inferDequantised(const NodeContext& context) {
    if (!isQuantised(context.element()))
        failAt(0, "{} is not a quantised type", nameOf(context.element()));
    checkScales(context);
    requireTypeOf(context, 2, 0);
    return {{statedOr(context, "output_dtype",
                      isFloat(context.element(1)) ? context.element(1) : ElementType::F32),
             context.shape(0)}};
}

/// With its top bit flipped, an i8 reads as a u8 that is 128 larger.
TY_FOR_EACH_CPU void dequantiseRun(const std::uint8_t* steps, std::int64_t count, int flip, float scale,
                                   float zero, float* result) {
#pragma omp simd
    for (std::int64_t at = 0; at < count; ++at)
        result[at] = (static_cast<float>((steps[at] ^ flip) - flip) - zero) * scale;
}

TY_FOR_EACH_CPU void quantiseRun(const float* values, std::int64_t count, float scale, float zero,
                                 float least, std::byte* result) {
    const float low = least - zero;
    const float high = low + 255;
#pragma omp simd
    for (std::int64_t at = 0; at < count; ++at) {
        const float steps = values[at] / scale;
        const float atLeast = steps > low ? steps : low;
        const float inRange = atLeast < high ? atLeast : high;
        result[at] = static_cast<std::byte>(static_cast<int>(roundedToEven(inRange) + zero));
    }
}

/// The range of the values, extended to include zero. The upper bound is infinite if a value is NaN.
TY_FOR_EACH_CPU std::pair<float, float> rangeOfRun(const float* values, std::int64_t count) {
    float low = 0;
    float high = 0;
#pragma omp simd reduction(min : low) reduction(max : high)
    for (std::int64_t at = 0; at < count; ++at) {
        low = values[at] < low ? values[at] : low;
        const float value = std::isnan(values[at]) ? HUGE_VALF : values[at];
        high = value > high ? value : high;
    }
    return {low, high};
}

Kernel dequantiseInt8Kernel(const NodeContext& context) {
    return [walk = ScaleWalk(context),
            flip = context.element() == ElementType::I8 ? 128 : 0](const KernelBuffers& buffers) {
        walk.run(buffers, [&](std::int64_t first, std::int64_t length, double scale, double zero) {
            forEachRun(length, [&](std::int64_t start, std::int64_t count) {
                dequantiseRun(buffers.in<std::uint8_t>(0) + first + start, count, flip,
                              static_cast<float>(scale), static_cast<float>(zero),
                              buffers.out<float>() + first + start);
            });
        });
    };
}

Kernel addDequantisedKernel(const NodeContext& context) {
    return [count = elementCount(context.extents(0)), scale = context.real("scale"),
            zero = context.real("zero")](const KernelBuffers& buffers) {
        dequantiseRun(buffers.in<std::uint8_t>(1), count, 0, scale, zero, buffers.out<float>());
        std::transform(buffers.in<float>(0), buffers.in<float>(0) + count, buffers.out<float>(),
                       buffers.out<float>(), std::plus());
    };
}

Kernel dequantiseKernel(const NodeContext& context) {
    const ElementType from = context.element();
    const ElementType to = context.outputTypes()[0].element;
    if (isEightBitInteger(from) && to == ElementType::F32)
        return dequantiseInt8Kernel(context);
    return [=, walk = ScaleWalk(context)](const KernelBuffers& buffers) {
        walk.run(buffers, [&](std::int64_t start, std::int64_t count, double scale, double zero) {
            for (std::int64_t at = start; at < start + count; ++at)
                storeElement(to, buffers.outputs[0], at,
                             (loadElement(from, buffers.inputs[0], at) - zero) * scale);
        });
    };
}

Kernel dynamicKernel(const NodeContext& context) {
    return [count = elementCount(context.extents(0))](const KernelBuffers& buffers) {
        constexpr float top = 255;
        const auto* values = buffers.in<float>(0);
        float low = 0;
        float high = 0;
        for (const auto& [least, largest] :
             measuresOfParts(count, [&](std::int64_t start, std::int64_t length) {
                 return rangeOfRun(values + start, length);
             })) {
            low = std::min(low, least);
            high = std::max(high, largest);
        }
        const float scale = high == low ? 1 : (high - low) / top;
        // No u8 value can represent NaN or infinity, so a NaN scale propagates them instead.
        *buffers.out<float>(1) = std::isfinite(scale) ? scale : NAN;
        const float least = -low;
        quantiseToInt8(&least, 1, scale, 0, ElementType::U8, buffers.outputs[2]);
        quantiseToInt8(values, count, scale, *buffers.out<std::uint8_t>(2), ElementType::U8,
                       buffers.outputs[0]);
    };
}

Operator scaled(Operator definition) {
    definition.category = Category::Quantise;
    definition.help +=
        " There is one scale, one for each place along the axis, or one for each block along it.";
    definition.inputs = {
        {"X", PortKind::Operand},
        {.name = "scale",
         .kind = PortKind::Operand,
         .literalType = ElementType::F32,
         .initial = Tensor::fromValues(ElementType::F32, {}, {0.0625})},
        {.name = "zero", .kind = PortKind::Operand, .optional = true, .literalType = ElementType::U8}};
    definition.attributes.insert(
        definition.attributes.begin(),
        {axisAttribute(1),
         inOpsets({.first = 21}, integerAttribute("block_size", "Block", 0,
                                                  "How many neighbours share a scale; 0 for no blocks."))});
    definition.takes = {.halves = true, .lowBit = true};
    definition.flops = flopsPerInputElement(2);
    definition.stepKind = "quantization";
    return definition;
}

} // namespace

void quantiseToInt8(const float* values, std::int64_t count, float scale, float zero, ElementType to,
                    std::byte* result) {
    forEachRun(count, [&](std::int64_t start, std::int64_t length) {
        quantiseRun(values + start, length, scale, zero, to == ElementType::I8 ? -128.0F : 0.0F,
                    result + start);
    });
}

void requireInt8(const NodeContext& context, int port) {
    if (context.has(port) && !isEightBitInteger(context.element(port)))
        failAt(port, "{} must be u8 or i8, not {}", context.definition().inputName(port),
               nameOf(context.element(port)));
}

void addQuantisation(Registry& registry) {
    registry.add(scaled({
        .type = "QuantizeLinear",
        .traits = {.quantised = QuantisedRole::Quantiser},
        .title = "Quantise",
        .namePrefix = "quantise",
        .aliases = {"quantize"},
        .help =
            "Divides by a scale, rounds to even, adds a zero point, and saturates to the zero point's type.",
        .attributes = {optionalElementAttribute(21, "output_dtype", "To", isQuantised),
                       optionalElementAttribute(23, "precision", "", isFloat),
                       inOpsets({.first = 19},
                                flagAttribute("saturate", "", true, "Only for 8-bit floats."))},
        .infer = inferQuantised,
        .kernel = quantiseKernel,
    }));
    registry.add(scaled({
        .type = "DequantizeLinear",
        .traits = {.quantised = QuantisedRole::Dequantiser, .quantisedWeightPort = 0},
        .title = "Dequantise",
        .namePrefix = "dequantise",
        .aliases = {"dequantize"},
        .help = "Subtracts a zero point and multiplies by a scale.",
        .attributes = {optionalElementAttribute(23, "output_dtype", "To", isFloat)},
        .infer = inferDequantised,
        .kernel = dequantiseKernel,
        .lacksGradient = true,
    }));
    registry.add({
        .type = "DynamicQuantizeLinear",
        .traits = {.quantised = QuantisedRole::Quantiser},
        .title = "Quantise to fit",
        .namePrefix = "quantise",
        .category = Category::Quantise,
        .aliases = {"quantize_dynamic"},
        .help = "Quantises f32 to u8, with the scale and zero point that fit its range in this run.",
        .inputs = {{"X"}},
        .outputs = {{"Y"}, {"scale"}, {"zero"}},
        .infer =
            [](const NodeContext& context) {
                if (context.element() != ElementType::F32)
                    failAt(0, "it quantises f32, not {}", nameOf(context.element()));
                return Types{{ElementType::U8, context.shape(0)}, {ElementType::F32}, {ElementType::U8}};
            },
        .kernel = dynamicKernel,
        .flops = flopsPerInputElement(4),
        .lacksGradient = true,
        .stepKind = "quantization",
    });
    // Dequantises input 1 and adds it to input 0. As a single node, it lets a layer's primitive add the int8
    // values without storing them as floats first.
    registry.add({.type = "AddDequantised",
                  .domain = std::string(ownDomain),
                  .inputs = {{"X"}, {"bytes"}},
                  .attributes = {realAttribute("scale", "", 1, ""), realAttribute("zero", "", 0, "")},
                  .infer = [](const NodeContext& context) { return Types{context.type(0)}; },
                  .kernel = addDequantisedKernel,
                  .flops = flopsPerInputElement(3),
                  .stepKind = "quantization",
                  .isInternal = true});
}

} // namespace ty::ops
