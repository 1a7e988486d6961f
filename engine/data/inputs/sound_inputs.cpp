#include "engine/data/inputs/sound_inputs.h"

#include "engine/media/sound.h"
#include "engine/media/spectrogram.h"
#include "engine/ops/builtin.h"
#include "engine/ops/control/interface.h"
#include "engine/ops/control/preparation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ty {
namespace {

/// As wav2vec 2.0 does.
void standardiseSound(std::vector<float>& samples) {
    const auto count = static_cast<double>(samples.size());
    const double mean = std::accumulate(samples.begin(), samples.end(), 0.0) / count;
    double squares = 0;
    for (const float sample : samples)
        squares += (sample - mean) * (sample - mean);
    const double deviation = std::sqrt(squares / count + 1e-7);
    for (float& sample : samples)
        sample = static_cast<float>((sample - mean) / deviation);
}

} // namespace

bool isSoundFile(const Path& path) {
    constexpr std::array extensions{".wav",  ".wave", ".flac", ".ogg", ".oga",
                                    ".opus", ".mp3",  ".aif",  ".aiff"};
    return std::ranges::count(extensions, extensionOf(path)) > 0;
}

SoundEncoder::SoundEncoder(const Node& input)
    : shape_(ops::settingOf<Shape>(input, "shape")),
      rate_(ops::settingOf<std::int64_t>(input, "sample_rate")),
      form_(ops::settingOf<std::string>(input, "sound")) {
    ops::requireKnownPreparation(input);
    if (rate_ == 0)
        fail("{} does not say at which rate it takes sound; put preprocessor_config.json beside the model, "
             "give "
             "--sample-rate, or set the Input's Sample rate",
             interfaceName(input));
    const NodeContext context(input, *builtinOperators().find(input), {});
    ops::checkPreparation(context, shape_);
    const bool isMel = form_ == "log-mel";
    if (!isFloat(ops::statedElement(input)) || shape_.size() < (isMel ? 2 : 1))
        fail("{} is {} {}, which cannot hold sound", interfaceName(input), nameOf(ops::statedElement(input)),
             toString(shape_));
    timeAxis_ = shape_.size() - (!isMel && shape_.size() == 3 && shape_.back() == Dim(1) ? 2 : 1);
    if (isMel) {
        bins_ = context.integer("mel_bins");
        fftSize_ = context.integer("fft_size");
        hop_ = context.integer("hop_length");
    }
    const Dim& time = shape_[timeAxis_];
    clipLength_ = ops::settingOf(input, "clip_length",
                                 time.isKnown() ? std::min(time.size(), mostSoundSamples) * hop_ : 0);
}

Extents SoundEncoder::shapeOfLength(std::int64_t length) const {
    constexpr std::int64_t mostTransformed = std::int64_t{1} << 29;
    const std::int64_t frames = length / hop_;
    if (frames == 0 || length > mostSoundSamples || frames * std::max(fftSize_, bins_) > mostTransformed)
        fail("{} of sound are too {} for this input", formatCount(length, "sample"),
             frames == 0 ? "few" : "many");
    Extents extents(shape_.size(), 1);
    extents[timeAxis_] = frames;
    if (bins_ > 0)
        extents[timeAxis_ - 1] = bins_;
    return extents;
}

Extents SoundEncoder::shapeFor(std::string_view file) const {
    return shapeOfLength(hasFixedLength() ? clipLength_ : lengthOfSound(file, rate_));
}

Tensor SoundEncoder::encode(std::string_view file, std::string* remark) const {
    std::vector<float> samples = decodeSound(file, rate_);
    const std::int64_t length = hasFixedLength() ? clipLength_ : std::ssize(samples);
    const auto seconds = [this](std::int64_t count) {
        return static_cast<double>(count) / static_cast<double>(rate_);
    };
    if (remark && length < std::ssize(samples))
        *remark = std::format("the model takes {:.4g} s, so only the start of these {:.4g} s is used",
                              seconds(length), seconds(std::ssize(samples)));
    return encodeSamples(std::move(samples), length);
}

Tensor SoundEncoder::encodeWhole(std::string_view file) const {
    std::vector<float> samples = decodeSound(file, rate_);
    const std::int64_t length = std::max(clipLength_, std::ssize(samples));
    return encodeSamples(std::move(samples), length);
}

Tensor SoundEncoder::encodeSamples(std::vector<float> samples, std::int64_t length) const {
    const Extents extents = shapeOfLength(length);
    samples.resize(std::min(length, std::ssize(samples)));
    if (form_ == "normalised")
        standardiseSound(samples);
    samples.resize(length);
    if (bins_ > 0)
        return Tensor::fromBytes(ElementType::F32, extents,
                                 whisperLogMel(samples, {rate_, bins_, fftSize_, hop_}).bytes());
    return Tensor::fromBytes(ElementType::F32, extents, std::as_bytes(std::span(samples)));
}

} // namespace ty
