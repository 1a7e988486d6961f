#include "engine/media/spectrogram.h"

#include "engine/core/fourier_transform.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ty {
namespace {

// Slaney's scale is linear up to the knee, and logarithmic above it.
constexpr double kneeHertz = 1'000;
constexpr double kneeMel = 15;

double melsPerLogarithm() { return 27 / std::log(6.4); }

double hertzOfMel(double mel) {
    return mel < kneeMel ? mel * kneeHertz / kneeMel
                         : kneeHertz * std::exp((mel - kneeMel) / melsPerLogarithm());
}

std::int64_t mirroredIndex(std::int64_t index, std::int64_t length) {
    if (index >= 0 && index < length)
        return index;
    const std::int64_t period = std::max<std::int64_t>(2 * (length - 1), 1);
    const std::int64_t within = std::abs(index) % period;
    return within < length ? within : period - within;
}

} // namespace

Tensor powerSpectrogram(std::span<const float> samples, std::int64_t fftSize, std::int64_t hop) {
    const std::int64_t frames = std::ssize(samples) / hop;
    const std::int64_t frequencies = fftSize / 2 + 1;
    std::vector<double> window(fftSize);
    for (std::int64_t at = 0; at < fftSize; ++at)
        window[at] =
            std::pow(std::sin(std::numbers::pi * static_cast<double>(at) / static_cast<double>(fftSize)), 2);
    FourierTransform fourier(fftSize, false);
    const auto sampleAt = [&](std::int64_t at) {
        return samples[mirroredIndex(at - fftSize / 2, std::ssize(samples))];
    };
    // Frames are real, so one transform takes two, and the symmetry of their spectra tells them apart.
    const auto writePair = [&](std::int64_t frame, float* powers) {
        for (std::int64_t at = 0; at < fftSize; ++at)
            fourier.signal()[at] = {window[at] * sampleAt(frame * hop + at),
                                    window[at] * sampleAt((frame + 1) * hop + at)};
        // Most of a short clip is padding, whose spectrum is as zero as its samples.
        const bool isSilent = std::ranges::all_of(fourier.signal(), [](auto value) { return value == 0.0; });
        const auto& spectrum = isSilent ? fourier.signal() : fourier.run();
        for (std::int64_t bin = 0; bin < frequencies; ++bin) {
            const auto mirrored = std::conj(spectrum[bin == 0 ? 0 : fftSize - bin]);
            powers[bin * frames] = static_cast<float>(std::norm(spectrum[bin] + mirrored) / 4);
            if (frame + 1 < frames)
                powers[bin * frames + 1] = static_cast<float>(std::norm(spectrum[bin] - mirrored) / 4);
        }
    };
    return {ElementType::F32, {frequencies, frames}, [&](std::byte* data) {
                for (std::int64_t frame = 0; frame < frames; frame += 2)
                    writePair(frame, reinterpret_cast<float*>(data) + frame);
            }};
}

Tensor whisperLogMel(std::span<const float> samples, const MelSettings& settings) {
    constexpr double highestHertz = 8'000;
    constexpr double decadesKept = 8;
    const Tensor powers = powerSpectrogram(samples, settings.fftSize, settings.hop);
    const std::int64_t frequencies = powers.extents()[0];
    const std::int64_t frames = powers.extents()[1];
    const double melStep = (kneeMel + std::log(highestHertz / kneeHertz) * melsPerLogarithm()) /
                           static_cast<double>(settings.bins + 1);
    const double hertzStep =
        static_cast<double>(settings.sampleRate) / 2 / static_cast<double>(frequencies - 1);
    std::vector<double> levels(settings.bins * frames);
    for (std::int64_t bin = 0; bin < settings.bins; ++bin) {
        const auto corner = [&](int which) { return hertzOfMel(static_cast<double>(bin + which) * melStep); };
        const double low = corner(0);
        const double peak = corner(1);
        const double high = corner(2);
        for (std::int64_t frequency = 0; frequency < frequencies; ++frequency) {
            const double hertz = static_cast<double>(frequency) * hertzStep;
            const double weight =
                std::min((hertz - low) / (peak - low), (high - hertz) / (high - peak)) * 2 / (high - low);
            const std::span row = powers.values<float>().subspan(frequency * frames, frames);
            for (std::int64_t frame = 0; weight > 0 && frame < frames; ++frame)
                levels[bin * frames + frame] += weight * row[frame];
        }
    }
    double loudest = -HUGE_VAL;
    for (double& level : levels)
        loudest = std::max(loudest, level = std::log10(std::max(level, 1e-10)));
    return Tensor::generate(ElementType::F32, {settings.bins, frames}, [&](std::int64_t at) {
        return (std::max(levels[at], loudest - decadesKept) + 4) / 4;
    });
}

} // namespace ty
