#include "engine/generate/generation.h"

#include "engine/core/stopwatch.h"
#include "engine/data/inputs/text_inputs.h"
#include "engine/generate/decoder.h"
#include "engine/text/chat_template.h"
#include "engine/text/text_stream.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

Integers promptOf(const GenerateJob& job, const Tokenizer& tokenizer) {
    std::string text = job.prompt;
    if (job.isChat && job.model.chatTemplate.empty())
        fail("the model has no chat template, so it can only continue a text");
    if (job.isChat)
        text = withErrorContext("the chat template", [&] {
            return ChatTemplate(job.model.chatTemplate)
                .render(std::array{ChatMessage{"user", job.prompt}}, job.model.specialTokens);
        });
    // A template writes its own special tokens.
    const Integers ids = withErrorContext(
        "the prompt", [&] { return tokenizer.encode(text, {}, {!job.isChat, maxElements}).ids; });
    if (ids.empty())
        fail("the prompt has no tokens");
    if (job.model.contextLength > 0 && std::ssize(ids) > job.model.contextLength)
        fail("the prompt has {}, and the model's context holds {}", formatCount(std::ssize(ids), "token"),
             formatCount(job.model.contextLength));
    return ids;
}

/// The last token is written, but never read.
std::int64_t roomFor(const GenerateJob& job, std::int64_t promptLength) {
    const std::int64_t wanted = promptLength + job.mostTokens - 1;
    return job.model.contextLength > 0 ? std::min(wanted, job.model.contextLength) : wanted;
}

class Writer {
public:
    Writer(const GenerateJob& job, Tokenizer tokenizer)
        : job_(job),
          tokenizer_(std::move(tokenizer)),
          result_{.prompt = promptOf(job, tokenizer_)},
          room_(roomFor(job, std::ssize(result_.prompt))),
          decoder_(job.graph, job.settings, room_),
          sampler_(job.sampling),
          stream_(tokenizer_, job.isChat ? Integers() : result_.prompt) {
        decoder_.prepare(std::ssize(result_.prompt));
        result_.cacheBytes = decoder_.cacheBytes();
        result_.conditions = decoder_.conditions();
    }

    Generation run(const std::function<void(const Generation&)>& onToken) && {
        constexpr std::int64_t nsBetweenProfiles = 300'000'000;
        Stopwatch sinceProfile;
        while (result_.end == GenerationEnd::NotYet) {
            writeToken();
            Generation news{.tokens = {result_.tokens.back()}, .end = result_.end};
            if (result_.tokens.size() == 1)
                news = result_;
            if (job_.isInspected && sinceProfile.elapsedNs() > nsBetweenProfiles &&
                result_.tokens.size() > 2) {
                news.tokenProfile = profileOf(tokenTimes_);
                sinceProfile = {};
            }
            onToken(news);
        }
        if (job_.isInspected)
            addProfiles();
        return std::move(result_);
    }

private:
    void writeToken() {
        const std::size_t index = result_.tokens.size();
        const std::span<const std::int64_t> ids =
            index == 0 ? std::span(result_.prompt) : std::span(&result_.tokens.back().id, 1);
        const bool isTimed = job_.isInspected && index > 0 && index % 2 == 0;
        TimedRun timed;

        const Stopwatch clock;
        const std::span<const float> logits = decoder_.read(ids, isTimed ? &timed.trace : nullptr);
        timed.latencyNs = clock.elapsedNs();
        GeneratedToken token{sampler_.choose(logits, decoder_.text())};
        result_.end = endAfter(token.id);
        token.text = (result_.end == GenerationEnd::EndToken ? "" : stream_.add(token.id));
        token.text += result_.end == GenerationEnd::NotYet ? "" : stream_.finish();
        token.latencyNs = clock.elapsedNs();

        if (job_.isInspected) {
            (index == 0 ? promptTimes_ : tokenTimes_)
                .add(isTimed ? Samples{{}, {timed}} : Samples{{{timed.latencyNs}}});
            addChances(token, logits);
        }
        result_.tokens.push_back(std::move(token));
    }

    GenerationEnd endAfter(std::int64_t id) const {
        if (!job_.ignoresEnd && std::ranges::count(job_.model.endTokens, id) > 0)
            return GenerationEnd::EndToken;
        if (std::ssize(result_.tokens) + 1 == job_.mostTokens)
            return GenerationEnd::MostTokens;
        return std::ssize(decoder_.text()) == room_ ? GenerationEnd::FullContext : GenerationEnd::NotYet;
    }

    void addChances(GeneratedToken& token, std::span<const float> logits) const {
        constexpr std::int64_t shown = 8;
        const std::vector<TokenChance> chances = chancesOf(logits, token.id, shown);
        token.probability = chances[0].probability;
        for (const auto& [id, probability] : chances | std::views::drop(1))
            token.alternatives.push_back({tokenizer_.labelOf(id), probability});
    }

    Profile profileOf(const Recorder& times) const {
        return times.profile(decoder_.context().stepsOfLatestRun());
    }

    void addProfiles() {
        if (result_.tokens.size() > 2)
            result_.tokenProfile = profileOf(tokenTimes_);
        TimedRun timed;
        decoder_.clear();
        const Stopwatch clock;
        decoder_.read(result_.prompt, &timed.trace);
        timed.latencyNs = clock.elapsedNs();
        promptTimes_.add({{}, {timed}});
        result_.promptProfile = profileOf(promptTimes_);
    }

    static constexpr std::size_t runsKept = 2048;

    const GenerateJob& job_;
    Tokenizer tokenizer_;
    Generation result_;
    std::int64_t room_;
    Decoder decoder_;
    Sampler sampler_;
    TextStream stream_;
    Recorder promptTimes_{runsKept};
    Recorder tokenTimes_{runsKept};
};

} // namespace

double Generation::promptTokensPerSecond() const {
    return tokens.empty() ? 0 : 1e9 * static_cast<double>(prompt.size()) / firstTokenNs();
}

double Generation::newTokensPerSecond() const {
    double totalNs = 0;
    for (const GeneratedToken& token : tokens | std::views::drop(1))
        totalNs += static_cast<double>(token.latencyNs);
    return totalNs > 0 ? 1e9 * static_cast<double>(tokens.size() - 1) / totalNs : 0;
}

std::string Generation::describeSpeed() const {
    const auto rate = [](double perSecond) {
        return perSecond < 100 ? std::format("{:.1f}", perSecond) : formatCount(std::llround(perSecond));
    };
    return std::format("{} read at {} a second, {} written{}", formatCount(std::ssize(prompt), "token"),
                       rate(promptTokensPerSecond()), formatCount(std::ssize(tokens)),
                       tokens.size() > 1 ? std::format(" at {} a second", rate(newTokensPerSecond())) : "");
}

Generation runJob(const GenerateJob& job, const std::function<void(const Generation&)>& onToken) {
    if (job.mostTokens < 1)
        fail("at least one token must be asked for");
    return Writer(job, tokenizerOfDecoder(job.graph)).run(onToken);
}

} // namespace ty
