#include "engine/generate/transcription.h"

#include "engine/data/inputs/sound_inputs.h"
#include "engine/generate/decoder_ports.h"
#include "engine/ops/control/preparation.h"

#include <algorithm>

namespace ty {
namespace {

/// The encoder halves the frames, and there is a timestamp for each that is left.
constexpr std::int64_t framesInTimestamp = 2;

Integers openingFor(const GenerateJob& job, const Tokenizer& tokenizer) {
    const Integers& languages = job.model.speech.languages;
    Integers opening(job.model.opening.begin() + 1, job.model.opening.end());
    if (job.language.empty()) {
        if (std::ranges::count(opening, unknownLanguage) > 0)
            fail("the model's files name its language by a word, not a code; give the code, such as "
                 "--language en");
        return opening;
    }
    const std::optional<std::int64_t> id = tokenizer.idOf(std::format("<|{}|>", lowerCase(job.language)));
    if (languages.empty() || opening.empty()) {
        if (!opening.empty() || lowerCase(job.language) != "en")
            fail("the model knows only one language, so none can be chosen");
        return opening; // A Whisper with no token for the language is one for English.
    }
    if (!id || std::ranges::count(languages, *id) == 0)
        fail("'{}' is not the code of one of the model's languages: {}", job.language,
             join(languages, ", ", [&](std::int64_t each) {
                 std::string code = tokenizer.labelOf(each);
                 std::erase_if(code,
                               [](char letter) { return letter == '<' || letter == '|' || letter == '>'; });
                 return code;
             }));
    opening[0] = *id;
    return opening;
}

/// Past the end of the sound, the features are zeros.
Tensor clipOf(const Tensor& features, std::int64_t first, std::int64_t length) {
    Extents extents = features.extents();
    const std::int64_t frames = std::exchange(extents.back(), length);
    return {ElementType::F32, extents, [&](std::byte* data) {
                auto* to = reinterpret_cast<float*>(data);
                for (std::int64_t bin = 0; bin < features.size() / frames; ++bin, to += length)
                    std::fill(std::copy_n(&features.values<float>()[bin * frames + first],
                                          std::min(length, frames - first), to),
                              to + length, 0.F);
            }};
}

/// Holds one clip's tokens back until they are sure to stay. Words after the last pair of timestamps may be
/// cut off by the clip's end, and so are left to the next clip.
class ClipReader {
public:
    ClipReader(std::int64_t firstTime, const TokenSource::Take& give) : firstTime_(firstTime), give_(give) {}

    void take(GeneratedToken token) {
        const bool isTime = token.id >= firstTime_;
        const bool endsPair = isTime && wasTime_;
        endsOnOneTime_ = isTime && !wasTime_;
        if (endsPair)
            resumesAt_ = (held_.empty() ? token.id : held_.back().id) - firstTime_;
        wasTime_ = isTime;
        held_.push_back(std::move(token));
        if (endsPair)
            release();
    }

    /// Returns how many frames of the clip are done with.
    std::int64_t finish(std::int64_t frames) {
        if (resumesAt_ > 0 && !endsOnOneTime_)
            return resumesAt_ * framesInTimestamp;
        release();
        return frames;
    }

    void release() {
        for (GeneratedToken& token : std::exchange(held_, {}))
            give_(std::move(token));
    }

private:
    std::int64_t firstTime_;
    const TokenSource::Take& give_;
    std::vector<GeneratedToken> held_;
    std::int64_t resumesAt_ = 0;
    bool wasTime_ = false;
    bool endsOnOneTime_ = false;
};

} // namespace

GenerationEnd transcribe(const GenerateJob& job, const Tokenizer& tokenizer, TokenSource& source,
                         const PassageListener& listener) {
    const Node& input = *soundInputOf(job.graph);
    const std::optional<std::int64_t> noTimestamps = job.model.speech.noTimestamps;
    if (!noTimestamps || job.model.opening.empty() || job.model.contextLength == 0)
        fail("the model does not say how a transcript opens; put its config.json and generation_config.json "
             "beside it");
    const SoundEncoder encoder(input);
    const std::int64_t clip = encoder.shapeFor(job.sound).back();
    const Tensor features = withErrorContext("the sound", [&] { return encoder.encodeWhole(job.sound); });
    const std::int64_t frames = features.extents().back();
    const bool isTimed = frames > clip;

    Passage passage{.prompt = {job.model.opening[0]}, .opening = openingFor(job, tokenizer)};
    if (!isTimed)
        passage.opening.push_back(*noTimestamps);
    const std::int64_t room = job.model.contextLength - 1 - std::ssize(passage.opening);
    if (room < 1)
        fail("the model's context has no room for a transcript");
    std::int64_t left = job.mostTokens.value_or(std::numeric_limits<std::int64_t>::max());
    bool hasEnded = false;
    for (std::int64_t first = 0; first < frames && left > 0;) {
        passage.source = {{interfaceName(input), clipOf(features, first, clip)}};
        bool isAnnounced = false;
        const TokenSource::Take give = [&](GeneratedToken token) {
            if (!std::exchange(isAnnounced, true))
                listener.begin(passage);
            --left;
            listener.add(std::move(token), static_cast<double>(first) / static_cast<double>(frames));
        };
        ClipReader reader(*noTimestamps + 1, give);
        const std::int64_t most = std::min(room, left);
        hasEnded =
            source.write(passage, isTimed ? Integers() : job.keptTokens, most, [&](GeneratedToken token) {
                if (!isTimed)
                    give(std::move(token));
                else if (!source.isEndToken(token.id))
                    reader.take(std::move(token));
            });
        if (!hasEnded && most < room) {
            reader.release();
            return GenerationEnd::MostTokens;
        }
        first += reader.finish(clip);
        hasEnded = isTimed ? first >= frames : hasEnded;
    }
    return hasEnded  ? GenerationEnd::EndToken
           : isTimed ? GenerationEnd::MostTokens
                     : GenerationEnd::FullContext;
}

} // namespace ty
