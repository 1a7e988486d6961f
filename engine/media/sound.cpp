#include "engine/media/sound.h"

#include "engine/core/error.h"
#include "engine/core/text.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>
#include <numeric>
#include <sndfile.h>
#include <soxr.h>
#include <sstream>

namespace ty {
namespace {

void requireSampleRate(std::int64_t rate) {
    if (rate < leastSampleRate || rate > mostSampleRate)
        fail("a sample rate of {} Hz is not from {} to {}", rate, formatCount(leastSampleRate),
             formatCount(mostSampleRate));
}

/// A file of libsndfile's that lives in memory.
class SoundFile {
public:
    SoundFile(std::string_view content, int mode, SF_INFO wanted = {})
        : bytes_(std::string(content)), info_(wanted) {
        SF_VIRTUAL_IO access{
            [](void* self) { return sf_count_t{std::ssize(from(self).bytes_.view())}; },
            [](sf_count_t offset, int whence, void* self) {
                SoundFile& file = from(self);
                const sf_count_t size = std::ssize(file.bytes_.view());
                const sf_count_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? file.place_ : size;
                return file.place_ = base + std::clamp(offset, -base, size - base);
            },
            [](void* target, sf_count_t count, void* self) {
                SoundFile& file = from(self);
                const auto copied = static_cast<sf_count_t>(
                    file.bytes_.view().copy(static_cast<char*>(target), count, file.place_));
                file.place_ += copied;
                return copied;
            },
            [](const void* source, sf_count_t count, void* self) {
                SoundFile& file = from(self);
                file.bytes_.pubseekpos(file.place_, std::ios::out);
                file.place_ += count;
                return sf_count_t{file.bytes_.sputn(static_cast<const char*>(source), count)};
            },
            [](void* self) { return from(self).place_; }};
        handle_.reset(sf_open_virtual(&access, mode, &info_, this));
        if (!handle_)
            fail("it cannot be read as {}: {}", soundFormats, sf_strerror(nullptr));
        requireSampleRate(info_.samplerate);
    }

    const SF_INFO& info() const { return info_; }
    SNDFILE* handle() const { return handle_.get(); }

    std::string close() {
        handle_.reset();
        return bytes_.str();
    }

private:
    static SoundFile& from(void* self) { return *static_cast<SoundFile*>(self); }

    std::stringbuf bytes_;
    sf_count_t place_ = 0;
    SF_INFO info_;
    std::unique_ptr<SNDFILE, decltype(&sf_close)> handle_{nullptr, sf_close};
};

std::int64_t resampledLength(const SF_INFO& info, std::int64_t rate) {
    requireSampleRate(rate);
    if (info.frames == SF_COUNT_MAX)
        fail("it is cut short, or does not state its length");
    if (info.frames <= 0)
        fail("it holds no sound");
    const std::int64_t length = info.frames > mostSoundSamples
                                    ? info.frames
                                    : (info.frames * rate + info.samplerate - 1) / info.samplerate;
    if (length > mostSoundSamples)
        fail("it lasts {}, and more than {} cannot be read; cut it into parts",
             formatCount(info.frames / info.samplerate / 60, "minute"),
             formatCount(mostSoundSamples, "sample"));
    return length;
}

/// Grows as it reads, because a damaged header can claim any length.
std::vector<float> averageOfChannels(const SoundFile& file) {
    constexpr sf_count_t framesAtOnce = 4'096;
    const SF_INFO& info = file.info();
    std::vector<float> block(framesAtOnce * info.channels);
    std::vector<float> samples;
    while (std::ssize(samples) < info.frames) {
        const sf_count_t count = sf_readf_float(file.handle(), block.data(), framesAtOnce);
        if (count <= 0)
            break;
        for (auto frame = block.begin(); frame < block.begin() + count * info.channels;
             frame += info.channels)
            samples.push_back(std::accumulate(frame, frame + info.channels, 0.F) /
                              static_cast<float>(info.channels));
    }
    // The length of an MP3 file is only an estimate.
    const bool isEstimated = (info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_MPEG;
    if (samples.empty() || (std::ssize(samples) < info.frames && !isEstimated))
        fail("it is cut short or damaged after {} of its {}", formatCount(std::ssize(samples)),
             formatCount(info.frames, "sample"));
    if (!std::ranges::all_of(samples, [](float sample) { return std::isfinite(sample); }))
        fail("it holds a sample that is not finite");
    return samples;
}

} // namespace

std::vector<float> decodeSound(std::string_view content, std::int64_t rate) {
    const SoundFile file(content, SFM_READ);
    const std::int64_t length = resampledLength(file.info(), rate);
    std::vector<float> samples = averageOfChannels(file);
    if (file.info().samplerate == rate) {
        samples.resize(length);
        return samples;
    }
    std::vector<float> resampled(length);
    // soxr designs its filters with tables that all threads share.
    static std::mutex resampling;
    const std::scoped_lock lock(resampling);
    const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
    if (const soxr_error_t error =
            soxr_oneshot(file.info().samplerate, static_cast<double>(rate), 1, samples.data(), samples.size(),
                         nullptr, resampled.data(), resampled.size(), nullptr, nullptr, &quality, nullptr))
        fail("it cannot be resampled: {}", error);
    return resampled;
}

std::int64_t lengthOfSound(std::string_view content, std::int64_t rate) {
    return resampledLength(SoundFile(content, SFM_READ).info(), rate);
}

std::string encodeWav(std::span<const float> samples, std::int64_t rate) {
    requireSampleRate(rate);
    if (std::ranges::any_of(samples, [](float sample) { return std::isnan(sample); }))
        fail("the sound holds NaN");
    SoundFile file(
        {}, SFM_WRITE,
        {.samplerate = static_cast<int>(rate), .channels = 1, .format = SF_FORMAT_WAV | SF_FORMAT_PCM_16});
    sf_command(file.handle(), SFC_SET_CLIPPING, nullptr, SF_TRUE);
    sf_writef_float(file.handle(), samples.data(), std::ssize(samples));
    return file.close();
}

} // namespace ty
