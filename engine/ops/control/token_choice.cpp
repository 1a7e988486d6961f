// The nodes that end each iteration of a generation loop: what may come next, and what does.

#include "engine/core/random.h"
#include "engine/kernels/sampler.h"
#include "engine/ops/common/rules.h"
#include "engine/ops/families.h"

#include <algorithm>
#include <cmath>

namespace ty::ops {
namespace {

enum Port : std::uint8_t { Logits, Text, Position };

std::vector<InputPort> portsOfChoice() { return {{"logits"}, {"text"}, indexPort("position", 0)}; }

AttributeSpec tokensAttribute(std::string name, std::string label, std::string help) {
    return {.name = std::move(name),
            .label = std::move(label),
            .kind = AttributeKind::IntegerList,
            .fallback = Integers(),
            .help = std::move(help)};
}

/// Returns the type of the last token's scores.
TensorType checkChoice(const NodeContext& context) {
    const Shape& logits = context.shape(Logits);
    const Shape& text = context.shape(Text);
    if (context.element(Logits) != ElementType::F32 || logits.size() < 2 || logits.size() > 3 ||
        product(logits) == Dim(0))
        failAt(Logits, "expected f32 scores for each sample, or for each of its tokens, not {}",
               toString(context.type(Logits)));
    if (context.element(Text) != ElementType::I64 || text.size() != 2 || text[0].conflictsWith(logits[0]))
        failAt(Text, "expected a row of i64 tokens for each sample, not {}", toString(context.type(Text)));
    if (context.element(Position) != ElementType::I64 || product(context.shape(Position)) != Dim(1))
        failAt(Position, "the position must be one i64, not {}", toString(context.type(Position)));
    return {ElementType::F32, {logits[0], logits.back()}};
}

/// Where one sample's scores and text are.
class ChoiceLayout {
public:
    explicit ChoiceLayout(const NodeContext& context)
        : batch(context.extents(Text)[0]),
          room(context.extents(Text)[1]),
          vocabulary(context.extents(Logits).back()),
          scoresOfSample_(elementCount(context.extents(Logits)) / batch) {}

    std::span<const float> scoresIn(const KernelBuffers& buffers, std::int64_t sample) const {
        return {buffers.in<float>(Logits) + (sample + 1) * scoresOfSample_ - vocabulary,
                static_cast<std::size_t>(vocabulary)};
    }

    /// It ends with the place of the token to choose.
    std::span<const std::int64_t> textIn(const KernelBuffers& buffers, std::int64_t sample) const {
        const std::int64_t last = *buffers.in<std::int64_t>(Position);
        if (last < 0 || last >= room - 1)
            fail("a text of {} has no room for a token after position {}", room, last);
        return {buffers.in<std::int64_t>(Text) + sample * room, static_cast<std::size_t>(last + 2)};
    }

    std::int64_t batch;
    std::int64_t room;
    std::int64_t vocabulary;

private:
    std::int64_t scoresOfSample_;
};

kernels::Sampling samplingOf(const NodeContext& context) {
    const kernels::Sampling sampling{context.real("temperature"), context.integer("top_k"),
                                     context.real("top_p"), context.real("repetition_penalty")};
    if (!(sampling.temperature >= 0) || sampling.topK < 0 || !(sampling.topP >= 0) ||
        !(sampling.repetitionPenalty > 0))
        fail("its temperature, top-k and top-p must be numbers from 0, and its penalty one above 0");
    return sampling;
}

Types inferSample(const NodeContext& context) {
    samplingOf(context);
    return {{ElementType::I64, {checkChoice(context).shape[0], 1}}, context.type(Text), {ElementType::Bool}};
}

Kernel sampleKernel(const NodeContext& context) {
    return [layout = ChoiceLayout(context), sampler = kernels::Sampler(samplingOf(context)),
            seed = static_cast<std::uint64_t>(context.integer("seed")),
            ends = context.get<Integers>("end_tokens")](const KernelBuffers& buffers) mutable {
        if (buffers.outputs[1] != buffers.inputs[Text])
            std::copy_n(buffers.in<std::int64_t>(Text), layout.batch * layout.room,
                        buffers.out<std::int64_t>(1));
        bool goesOn = false;
        for (std::int64_t sample = 0; sample < layout.batch; ++sample) {
            const std::span<const std::int64_t> text = layout.textIn(buffers, sample);
            const std::int64_t place = std::ssize(text) - 1;
            const std::int64_t token =
                text.back() >= 0 ? text.back()
                                 : sampler.choose(layout.scoresIn(buffers, sample), text.first(place),
                                                  uniformAt(seed + sample, place));
            buffers.out<std::int64_t>(0)[sample] =
                buffers.out<std::int64_t>(1)[sample * layout.room + place] = token;
            goesOn = goesOn || std::ranges::count(ends, token) == 0;
        }
        *buffers.out<bool>(2) = goesOn;
    };
}

Operator sample() {
    return {
        .type = std::string(own::sample.type),
        .domain = std::string(ownDomain),
        .traits = {.updatesInPlace = {{Text, 1}}},
        .title = "Sample",
        .namePrefix = "sample",
        .category = Category::Control,
        .aliases = {"next token", "greedy", "generate"},
        .help =
            "Chooses the token after a position of the text, from the last row of scores. A place that holds "
            "-1 "
            "is free, and any other token there is kept. Each draw follows from the seed and the position.",
        .inputs = portsOfChoice(),
        .outputs = {{"token"}, {"text"}, {"goes on"}},
        .attributes = {realAttribute("temperature", "Temperature", 0,
                                     "Higher is more varied. 0 takes the likeliest token."),
                       integerAttribute("top_k", "Top-k", 0,
                                        "Draws among this many of the likeliest tokens. 0 means all."),
                       realAttribute("top_p", "Top-p", 1,
                                     "Draws among the likeliest tokens that reach this probability."),
                       realAttribute("repetition_penalty", "Penalty", 1,
                                     "Above 1, tokens that the text has are less likely."),
                       integerAttribute("seed", "Seed", 0, "For the draws."),
                       tokensAttribute("end_tokens", "End tokens", "It does not go on after one of these.")},
        .infer = inferSample,
        .kernel = sampleKernel,
        .summary =
            [](const NodeContext& context) {
                const float temperature = context.real("temperature");
                return temperature == 0 ? std::string("greedy") : std::format("temperature {}", temperature);
            },
    };
}

/// Whisper's vocabulary has words, the end token, the tokens that open a transcript, "no timestamps", and
/// then a timestamp for each 20 ms.
class TranscriptRules {
public:
    explicit TranscriptRules(const NodeContext& context)
        : opening_(positive(context, "opening")),
          end_(context.integer("end_token")),
          firstTime_(positive(context, "no_timestamps_token") + 1),
          latestStart_(context.integer("latest_start")),
          languages_(context.get<Integers>("languages")),
          never_(context.get<Integers>("suppressed")),
          notFirst_(context.get<Integers>("suppressed_first")) {}

    void apply(std::span<const std::int64_t> text, std::span<const float> logits,
               std::span<float> scores) const {
        if (text.size() == 1 && !languages_.empty()) {
            forbid(scores, 0, std::ssize(scores));
            for (const std::int64_t id : languages_)
                scores[id] = logits[id];
            return;
        }
        std::ranges::copy(logits, scores.begin());
        if (std::ssize(text) < opening_)
            return;
        const bool isTimed = std::ssize(text) == opening_ || text[opening_] != firstTime_ - 1;
        const std::span<const std::int64_t> written = text.subspan(opening_ + (isTimed ? 0 : 1));
        for (const std::int64_t id : never_)
            forbid(scores, id, id + 1);
        for (const std::int64_t id : written.empty() ? notFirst_ : std::span<const std::int64_t>())
            forbid(scores, id, id + 1);
        if (isTimed)
            placeTimestamps(written, scores);
    }

    void requireVocabulary(std::int64_t size) const {
        const auto isOutside = [size](std::int64_t id) { return id < 0 || id >= size; };
        if (isOutside(end_) || isOutside(firstTime_) || std::ranges::any_of(languages_, isOutside))
            fail("it names a token outside the vocabulary of {}", size);
    }

private:
    static constexpr float never = -std::numeric_limits<float>::infinity();

    static void forbid(std::span<float> scores, std::int64_t first, std::int64_t end) {
        for (std::int64_t id = std::max<std::int64_t>(first, 0); id < std::min(end, std::ssize(scores)); ++id)
            scores[id] = never;
    }

    /// Each stretch of words lies between two timestamps, and time never goes back.
    void placeTimestamps(std::span<const std::int64_t> written, std::span<float> scores) const {
        const std::int64_t size = std::ssize(scores);
        const auto isTime = [this](std::int64_t id) { return id >= firstTime_; };
        forbid(scores, firstTime_ - 1, firstTime_);
        if (written.empty()) {
            forbid(scores, 0, firstTime_);
            forbid(scores, latestStart_ < 0 ? size : firstTime_ + std::min(latestStart_, size) + 1, size);
            return;
        }
        const bool hasClosed = isTime(written.back()) && written.size() > 1 && !isTime(written.end()[-2]);
        if (hasClosed)
            forbid(scores, 0, end_);
        else if (isTime(written.back()))
            forbid(scores, firstTime_, size);
        if (const auto latest = std::find_if(written.rbegin(), written.rend(), isTime);
            latest != written.rend())
            forbid(scores, firstTime_, std::min(*latest, size) + (hasClosed ? 0 : 1));

        // The timestamps share their probability, so together they compete with the best word.
        const float bestWord = std::ranges::max(scores.first(firstTime_));
        double odds = 0;
        for (const float score : scores.subspan(firstTime_))
            odds += std::exp(double{score} - bestWord);
        if (odds > 1)
            forbid(scores, 0, firstTime_);
    }

    std::int64_t opening_;
    std::int64_t end_;
    std::int64_t firstTime_;
    std::int64_t latestStart_;
    Integers languages_;
    Integers never_;
    Integers notFirst_;
};

Operator transcriptRules() {
    return {
        .type = "TranscriptRules",
        .domain = std::string(ownDomain),
        .title = "Transcript rules",
        .namePrefix = "rules",
        .category = Category::Control,
        .aliases = {"Whisper", "timestamps"},
        .help = "Takes from Whisper's scores the tokens that cannot come next. The text has timestamps "
                "unless the "
                "token after its opening says that it has none.",
        .inputs = portsOfChoice(),
        .attributes = {integerAttribute("opening", "Opening", 1, "How many tokens say what the task is."),
                       tokensAttribute("languages", "Languages", "The second token is one of these."),
                       tokensAttribute("suppressed", "Never", "Tokens that are never written."),
                       tokensAttribute("suppressed_first", "Not first",
                                       "Tokens that do not start a transcript."),
                       integerAttribute("end_token", "End token", 0, "The words come before it."),
                       integerAttribute("no_timestamps_token", "No timestamps", 1,
                                        "The timestamps come after this token."),
                       integerAttribute("latest_start", "Latest start", -1,
                                        "The highest first timestamp, counted from 0. -1 means any.")},
        .infer =
            [](const NodeContext& context) {
                const TensorType scores = checkChoice(context);
                TranscriptRules(context).requireVocabulary(scores.shape[1].number().value_or(maxElements));
                return Types{scores};
            },
        .kernel = [](const NodeContext& context) -> Kernel {
            return [layout = ChoiceLayout(context),
                    rules = TranscriptRules(context)](const KernelBuffers& buffers) {
                for (std::int64_t sample = 0; sample < layout.batch; ++sample) {
                    const std::span<const std::int64_t> text = layout.textIn(buffers, sample);
                    rules.apply(text.first(text.size() - 1), layout.scoresIn(buffers, sample),
                                {buffers.out<float>() + sample * layout.vocabulary,
                                 static_cast<std::size_t>(layout.vocabulary)});
                }
            };
        },
        .lacksGradient = true,
    };
}

} // namespace

void addTokenChoice(Registry& registry) {
    registry.add(sample());
    registry.add(transcriptRules());
}

} // namespace ty::ops
