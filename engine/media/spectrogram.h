#pragma once

#include "engine/core/tensor.h"

namespace ty {

/// The power in each Hann window of `fftSize` samples, as f32 frequencies × frames. Frame t is centred on
/// sample t × `hop`, and the sound is mirrored at its ends. There is a frame for each whole hop.
Tensor powerSpectrogram(std::span<const float> samples, std::int64_t fftSize, std::int64_t hop);

struct MelSettings {
    std::int64_t sampleRate = 0;
    std::int64_t bins = 0;
    std::int64_t fftSize = 0;
    std::int64_t hop = 0;
};

/// Whisper's features, as f32 bins × frames: Slaney's mel filters up to 8 kHz, and logarithms that reach
/// eight decades below the loudest.
Tensor whisperLogMel(std::span<const float> samples, const MelSettings& settings);

} // namespace ty
