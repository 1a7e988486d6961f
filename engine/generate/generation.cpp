#include "engine/generate/generation.h"

#include "engine/core/stopwatch.h"
#include "engine/data/inputs/text_inputs.h"
#include "engine/generate/decoder_ports.h"
#include "engine/generate/generation_loop.h"
#include "engine/generate/transcription.h"
#include "engine/ops/control/preparation.h"
#include "engine/profile/ceilings.h"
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
    // An encoder's limit is its tokenizer's.
    const std::int64_t most = isEncoderDecoder(job.graph)
                                  ? ops::settingOf<std::int64_t>(*textInputOf(job.graph), "max_tokens")
                                  : job.model.contextLength;
    if (most > 0 && std::ssize(ids) > most)
        fail("the prompt has {}, and the model's context holds {}", formatCount(std::ssize(ids), "token"),
             formatCount(most));
    return ids;
}

/// Gathers the tokens into a Generation, and tells the listener of each.
class Writer {
public:
    Writer(const GenerateJob& job, const TokenListener& onToken)
        : job_(job), onToken_(onToken), tokenizer_(tokenizerOfDecoder(job.graph)), stream_(tokenizer_, {}) {}

    Generation run() && {
        if (!sampleNodeOf(job_.graph))
            decoderPortsOf(job_.graph); // Half of a model is told so, before anything else is wrong with it.
        const bool takesSound = soundInputOf(job_.graph) != nullptr;
        if (takesSound == job_.sound.empty())
            fail("{}", takesSound ? "the model transcribes speech, so it needs a sound file, not a prompt"
                                  : "the model takes a prompt, not a sound");
        if (!takesSound)
            result_.prompt = promptOf(job_, tokenizer_);
        source_ = std::make_unique<TokenSource>(job_, tokenizer_);
        const PassageListener listener{std::bind_front(&Writer::begin, this),
                                       std::bind_front(&Writer::add, this)};
        result_.end = takesSound ? transcribe(job_, tokenizer_, *source_, listener) : answerPrompt();
        result_.done = 1;
        source_->describe(result_);
        result_.tokenProfile = source_->tokenProfile();
        if (job_.measuresBandwidth)
            result_.memoryBytesPerSecond = measureCeilings(static_cast<int>(result_.conditions.threads))
                                               .bandwidths.front()
                                               .bytesPerSecond;
        return std::move(result_);
    }

private:
    GenerationEnd answerPrompt() {
        Passage passage{.prompt = result_.prompt};
        if (isEncoderDecoder(job_.graph)) {
            passage.source = {{interfaceName(*textInputOf(job_.graph)), rowOfTokens(result_.prompt)},
                              {"attention_mask", rowOfTokens(Integers(result_.prompt.size(), 1))}};
            passage.prompt = {job_.model.opening.empty() ? 0 : job_.model.opening[0]};
        } else if (!job_.isChat) {
            stream_ = TextStream(tokenizer_, result_.prompt);
        }
        // The last token is written, but never read.
        const std::int64_t wanted = job_.mostTokens.value_or(usualMostTokens);
        const std::int64_t most =
            job_.model.contextLength > 0
                ? std::min(wanted, job_.model.contextLength - std::ssize(passage.prompt) + 1)
                : wanted;
        begin(passage);
        const bool hasEnded = source_->write(passage, job_.keptTokens, most, [&](GeneratedToken token) {
            add(std::move(token), static_cast<double>(result_.tokens.size() + 1) / static_cast<double>(most));
        });
        return hasEnded        ? GenerationEnd::EndToken
               : most < wanted ? GenerationEnd::FullContext
                               : GenerationEnd::MostTokens;
    }

    void begin(const Passage& passage) {
        if (result_.prompt.empty()) {
            result_.prompt = passage.prompt;
            std::ranges::copy(passage.opening, std::back_inserter(result_.prompt));
        }
        if (job_.isInspected)
            result_.passages.emplace_back(passage).firstToken = std::ssize(result_.tokens);
    }

    void add(GeneratedToken token, double done) {
        constexpr std::int64_t nsBetweenProfiles = 300'000'000;
        const bool isTimestamp = token.id > job_.model.speech.noTimestamps.value_or(token.id);
        token.text = isTimestamp || source_->isEndToken(token.id) ? "" : stream_.add(token.id);
        token.text += done >= 1 || isTimestamp || source_->isEndToken(token.id) ? stream_.finish() : "";
        Generation news{.tokens = {token}, .done = done};
        if (result_.tokens.empty()) {
            news.prompt = result_.prompt;
            source_->describe(news);
        }
        if (!result_.passages.empty() && result_.passages.back().firstToken == std::ssize(result_.tokens))
            news.passages = {result_.passages.back()};
        if (job_.isInspected && sinceProfile_.elapsedNs() > nsBetweenProfiles) {
            news.tokenProfile = source_->tokenProfile();
            sinceProfile_ = {};
        }
        result_.tokens.push_back(std::move(token));
        onToken_(news);
    }

    const GenerateJob& job_;
    const TokenListener& onToken_;
    Tokenizer tokenizer_;
    TextStream stream_;
    std::unique_ptr<TokenSource> source_;
    Generation result_;
    Stopwatch sinceProfile_;
};

} // namespace

void applySampling(Node& sample, const SamplingChoices& choices) {
    const auto set = [&](const char* name, const auto& value) {
        if (value)
            sample.attributes[name] = *value;
    };
    if ((choices.topK || choices.topP) && ops::settingOf<float>(sample, "temperature") == 0)
        sample.attributes["temperature"] = 1.F;
    set("temperature", choices.temperature);
    set("top_k", choices.topK);
    set("top_p", choices.topP);
    set("repetition_penalty", choices.repetitionPenalty);
    if (choices.seed)
        sample.attributes["seed"] = static_cast<std::int64_t>(*choices.seed);
}

double Generation::promptTokensPerSecond() const {
    return tokens.empty() ? 0 : 1e9 * static_cast<double>(prompt.size()) / firstTokenNs();
}

double Generation::newTokensPerSecond() const {
    double spentNs = 0;
    for (const GeneratedToken& token : tokens | std::views::drop(1))
        spentNs += static_cast<double>(token.latencyNs);
    return spentNs > 0 ? 1e9 * static_cast<double>(tokens.size() - 1) / spentNs : 0;
}

std::string Generation::describeSpeed() const {
    const auto rate = [](double perSecond) {
        return perSecond < 100 ? std::format("{:.1f}", perSecond) : formatCount(std::llround(perSecond));
    };
    return std::format("{} read at {} a second, {} written{}", formatCount(std::ssize(prompt), "token"),
                       rate(promptTokensPerSecond()), formatCount(std::ssize(tokens)),
                       tokens.size() > 1 ? std::format(" at {} a second", rate(newTokensPerSecond())) : "");
}

std::optional<double> Generation::bytesPerSecond() const {
    if (!tokenProfile || tokenProfile->latency.count == 0)
        return std::nullopt;
    double bytes = 0;
    for (const StepProfile& step : tokenProfile->steps)
        bytes += step.time.count > 0 ? static_cast<double>(step.info.bytes) : 0;
    return 1e9 * bytes / tokenProfile->latency.medianNs;
}

Generation runJob(const GenerateJob& job, const TokenListener& onToken) {
    if (job.mostTokens.value_or(1) < 1)
        fail("at least one token must be asked for");
    return Writer(job, onToken).run();
}

NamedInputs inputsOfToken(const Graph& graph, const Generation& generation, std::size_t token) {
    const auto after = std::ranges::upper_bound(generation.passages, static_cast<std::int64_t>(token), {},
                                                &Passage::firstToken);
    if (after == generation.passages.begin() || token >= generation.tokens.size())
        throw std::logic_error("a token was asked for that no inspected passage has");
    const Passage& passage = after[-1];
    Integers before = passage.opening;
    for (std::size_t at = passage.firstToken; at < token; ++at)
        before.push_back(generation.tokens[at].id);
    NamedInputs inputs = passage.source;
    if (sampleNodeOf(graph)) {
        before.push_back(generation.tokens[token].id);
        inputs.insert({{interfaceName(*decoderInputOf(graph)), rowOfTokens(passage.prompt)},
                       {givenTokensName, rowOfTokens(before)}});
    } else {
        before.insert(before.begin(), passage.prompt.begin(), passage.prompt.end());
        inputs.merge(inputsForTokens(graph, before));
    }
    return inputs;
}

} // namespace ty
