#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

/// Sound is one channel of f32 samples, from −1 to 1. These functions throw Error.
namespace ty {

inline constexpr std::string_view soundFormats = "WAV, FLAC, Ogg or MP3";

inline constexpr std::int64_t leastSampleRate = 1'000;
inline constexpr std::int64_t mostSampleRate = 768'000;

/// Before and after resampling. It is 46 minutes at 48 kHz.
inline constexpr std::int64_t mostSoundSamples = std::int64_t{1} << 27;

/// Averages a sound file's channels, and resamples it to `rate`, as librosa does.
std::vector<float> decodeSound(std::string_view content, std::int64_t rate);

/// The number of samples that decodeSound() gives, from the file's header.
std::int64_t lengthOfSound(std::string_view content, std::int64_t rate);

/// A WAV file of 16 bits. Samples beyond ±1 are clipped.
std::string encodeWav(std::span<const float> samples, std::int64_t rate);

} // namespace ty
