#include "widgets/tensors/sound_player.h"

#include <algorithm>
#include <cmath>
#include <pulse/error.h>
#include <pulse/simple.h>
#include <span>

namespace ty::ui {
namespace {

/// Returns PulseAudio's error code, or zero. It writes short pieces to a short buffer, so that it stops soon.
int playThroughPulse(std::span<const float> samples, std::int64_t rate, const std::stop_token& stop) {
    const pa_sample_spec format{PA_SAMPLE_FLOAT32NE, static_cast<std::uint32_t>(rate), 1};
    const std::size_t piece = rate / 20;
    constexpr auto usual = static_cast<std::uint32_t>(-1);
    const pa_buffer_attr buffer{usual, static_cast<std::uint32_t>(4 * piece * sizeof(float)), usual, usual,
                                usual};
    int error = 0;
    const std::unique_ptr<pa_simple, decltype(&pa_simple_free)> stream(
        pa_simple_new(nullptr, "Tensoryard", PA_STREAM_PLAYBACK, nullptr, "A tensor", &format, nullptr,
                      &buffer, &error),
        pa_simple_free);
    if (!stream)
        return error;
    for (std::size_t start = 0; start < samples.size() && !stop.stop_requested(); start += piece) {
        const std::span part = samples.subspan(start, std::min(piece, samples.size() - start));
        if (pa_simple_write(stream.get(), part.data(), part.size_bytes(), &error) < 0)
            return error;
    }
    return stop.stop_requested() || pa_simple_drain(stream.get(), &error) >= 0 ? 0 : error;
}

} // namespace

void SoundPlayer::play(std::vector<float> samples, std::int64_t rate) {
    // Values that are not sound could be very loud.
    for (float& sample : samples)
        sample = std::isnan(sample) ? 0 : std::clamp(sample, -1.F, 1.F);
    stop();
    thread_ = std::jthread([this, own = std::move(samples), rate](const std::stop_token& wish) {
        const int error = playThroughPulse(own, rate, wish);
        emit ended(error == 0 ? QString()
                              : QString("It cannot be played: %1. Playing needs PulseAudio or PipeWire; "
                                        "Save… writes a WAV file.")
                                    .arg(pa_strerror(error)));
    });
}

} // namespace ty::ui
