// Fourier transforms. A last axis of size 2 holds real and imaginary parts, and of size 1 only the real part.

#include "engine/core/fourier_transform.h"
#include "engine/ops/common/floats.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ty::ops {
namespace {

using Complex = FourierTransform::Complex;

constexpr std::int64_t maxTransformLength = 1 << 24;

Complex loadComplex(const FloatReader& values, std::int64_t at, std::int64_t parts) {
    return {values[at * parts], parts == 2 ? values[at * parts + 1] : 0};
}

void storeComplex(const FloatWriter& values, std::int64_t at, std::int64_t parts, Complex value) {
    values.set(at * parts, value.real());
    if (parts == 2)
        values.set(at * parts + 1, value.imag());
}

void requireSignal(const NodeContext& context) {
    requireFloat(context);
    const Shape& shape = context.shape(0);
    if (shape.size() < 2 || (shape.back().conflictsWith(1) && shape.back().conflictsWith(2)))
        failAt(0, "expected a last axis of 1 for real values or 2 for complex ones, got {}", toString(shape));
}

Dim checkedLength(const Dim& length) {
    if (length == Dim(0) || length.size() > maxTransformLength)
        fail("a transform's length must be from 1 to {}, not {}", maxTransformLength, length.size());
    return length;
}

Dim binCount(const Dim& length, bool isOneSided) {
    if (!isOneSided)
        return length;
    return floorDivide(length, 2) + 1;
}

constexpr int axisAsInputOpset = 20;

int transformAxis(const NodeContext& context) {
    const int rank = context.type(0).rank();
    const std::int64_t unstated = context.node().opset < axisAsInputOpset ? context.integer("axis") : -2;
    const int axis = resolveAxis(context.has(2) ? integerAt(context, 2) : unstated, rank);
    if (axis == rank - 1)
        fail("the last axis holds the parts of each number, so it cannot be transformed");
    return axis;
}

/// Whether the node turns a one-sided spectrum back into real values, as irfft does.
bool isInverseRealTransform(const NodeContext& context) {
    return context.flag("inverse") && context.flag("onesided");
}

Dim transformLength(const NodeContext& context) {
    const Dim& side = context.shape(0)[transformAxis(context)];
    if (context.has(1))
        return checkedLength(checkedSize(numberAt(context, 1)));
    return checkedLength(isInverseRealTransform(context) ? resized(side, 2, -2) : side);
}

Types inferTransform(const NodeContext& context) {
    requireSignal(context);
    TensorType result = context.type(0);
    result.shape[transformAxis(context)] =
        binCount(transformLength(context), context.flag("onesided") && !isInverseRealTransform(context));
    result.shape.back() = isInverseRealTransform(context) ? 1 : 2;
    return {result};
}

Kernel transformKernel(const NodeContext& context) {
    const auto numbersIn = [&](Extents extents) {
        extents.pop_back();
        return splitAtAxis(extents, transformAxis(context));
    };
    const std::int64_t length = transformLength(context).size();
    return onFloats(
        context.element(),
        [length, from = numbersIn(context.extents(0)), to = numbersIn(context.outputExtents()),
         parts = context.extents(0).back(), mirrors = isInverseRealTransform(context),
         divisor = static_cast<double>(context.flag("inverse") ? length : 1),
         fourier = FourierTransform(length, context.flag("inverse"))](const FloatBuffers& buffers) mutable {
            for (std::int64_t line = 0; line < from.lineCount(); ++line) {
                for (std::int64_t at = 0; at < length; ++at) {
                    if (mirrors && at > length / 2)
                        fourier.signal()[at] = std::conj(fourier.signal()[length - at]);
                    else
                        fourier.signal()[at] =
                            at < from.length ? loadComplex(buffers.in(0), from.offset(line, at), parts) : 0;
                }
                const std::vector<Complex>& spectrum = fourier.run();
                for (std::int64_t at = 0; at < to.length; ++at)
                    storeComplex(buffers.out(), to.offset(line, at), mirrors ? 1 : 2, spectrum[at] / divisor);
            }
        });
}

Dim frameLength(const NodeContext& context) {
    if (context.has(3))
        return checkedLength(checkedSize(numberAt(context, 3)));
    return checkedLength(context.has(2) ? product(context.shape(2)) : context.shape(0)[1]);
}

Types inferFrames(const NodeContext& context) {
    // PyTorch leaves out the last axis of a real signal.
    (context.type(0).rank() == 2 ? requireFloat : requireSignal)(context);
    if (context.type(0).rank() != 2)
        requireShape(context, 0, Shape(3));
    const Dim length = frameLength(context);
    requireShape(context, 2, {length});
    requireTypeOf(context, 2, 0);
    const std::int64_t step = integerAt(context, 1);
    const Dim& samples = context.shape(0)[1];
    if (step < 1 || (samples.isKnown() && samples.size() < length.size()))
        fail("frames of {} at a step of {} do not fit {} samples", toString(length), step, toString(samples));
    const Dim frames = floorDivide(samples - length, step) + 1;
    return {
        {context.element(), {context.shape(0)[0], frames, binCount(length, context.flag("onesided")), 2}}};
}

Kernel framesKernel(const NodeContext& context) {
    const std::int64_t length = frameLength(context).size();
    const std::int64_t frames = context.outputExtents()[0] * context.outputExtents()[1];
    const std::int64_t bands =
        frames * length > leastParallelElements ? std::min<std::int64_t>(teamSize(), frames) : 1;
    return onFloats(context.element(), [length, input = context.extents(0),
                                        parts = context.type(0).rank() == 2 ? 1 : context.extents(0)[2],
                                        result = context.outputExtents(), step = integerAt(context, 1),
                                        transforms = std::vector(bands, FourierTransform(length, false)),
                                        frames, bands](const FloatBuffers& buffers) mutable {
        const FloatReader window = buffers.in(2);
        forEachTask(bands, teamSize(), [&](std::int64_t band, int) {
            FourierTransform& fourier = transforms[band];
            for (std::int64_t frame = startOfPart(band, bands, frames);
                 frame < startOfPart(band + 1, bands, frames); ++frame) {
                const std::int64_t start = frame / result[1] * input[1] + frame % result[1] * step;
                for (std::int64_t at = 0; at < length; ++at)
                    fourier.signal()[at] =
                        loadComplex(buffers.in(0), start + at, parts) * (window ? window[at] : 1);
                const std::vector<Complex>& spectrum = fourier.run();
                for (std::int64_t bin = 0; bin < result[2]; ++bin)
                    storeComplex(buffers.out(), frame * result[2] + bin, 2, spectrum[bin]);
            }
        });
    });
}

AttributeSpec oneSidedAttribute(bool fallback) {
    return flagAttribute("onesided", "One side", fallback,
                         "Leaves out the half of the spectrum that mirrors the other.");
}

} // namespace

void addFourier(Registry& registry) {
    registry.add({
        .type = "DFT",
        .title = "Fourier transform",
        .namePrefix = "dft",
        .category = Category::Signal,
        .aliases = {"fft", "rfft", "ifft"},
        .help = "The spectrum along an axis. The last axis has 1 real part, or 2 parts of a complex number.",
        .inputs = {{"X"},
                   optionalPort(settingPort("length")),
                   portFrom(axisAsInputOpset, settingPort("axis"))},
        .attributes = {inOpsets({.last = axisAsInputOpset - 1}, axisAttribute(1)),
                       flagAttribute("inverse", "Inverse", false, "Goes from the spectrum to the signal."),
                       oneSidedAttribute(false)},
        .infer = inferTransform,
        .kernel = transformKernel,
        .lacksGradient = true,
    });
    registry.add({
        .type = "STFT",
        .title = "Short-time Fourier transform",
        .namePrefix = "stft",
        .category = Category::Signal,
        .aliases = {"spectrogram"},
        .help = "The spectrum of each frame of a signal, which is batch × samples × 1 or 2 parts.",
        .inputs = {{"signal"},
                   settingPort("step", integerScalar(1)),
                   optionalPort({"window", PortKind::Operand}),
                   optionalPort(settingPort("length"))},
        .attributes = {oneSidedAttribute(true)},
        .infer = inferFrames,
        .kernel = framesKernel,
        .lacksGradient = true,
    });
}

} // namespace ty::ops
