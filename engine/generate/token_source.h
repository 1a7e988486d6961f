#pragma once

#include "engine/core/stopwatch.h"
#include "engine/generate/generation.h"
#include "engine/text/tokenizer.h"

namespace ty {

/// Runs a job's generation loop, and watches its iterations to hand on each token with its time.
class TokenSource final : private RunObserver {
public:
    using Take = std::function<void(GeneratedToken)>;

    /// Throws Error if the model cannot have such a loop.
    TokenSource(const GenerateJob& job, Tokenizer tokenizer);

    /// Writes up to `most` tokens after the passage's opening, whose free places it fills in. They start with
    /// `kept`. Returns whether the Sample node ended the text. Throws Error.
    bool write(Passage& passage, const Integers& kept, std::int64_t most, const Take& take);

    bool isEndToken(std::int64_t id) const { return std::ranges::count(endTokens_, id) > 0; }

    /// Sets the figures that are not about one token.
    void describe(Generation& generation) const;
    std::optional<Profile> tokenProfile() const;

private:
    InputValues valuesOf(const NamedInputs& inputs);
    std::int64_t bindingNs() const { return session_->bindings().totalNs; }
    void iterationBegan(NodeId loop) override;
    RunTrace* traceOfIteration(NodeId loop, RunTrace* usual) override;
    void iterationEnded(NodeId loop, const Context& body) override;
    void record(std::int64_t latencyNs);
    void addChances(GeneratedToken& token, const Context& body) const;

    const GenerateJob& job_;
    Tokenizer tokenizer_;
    Graph graph_;
    NodeId loop_{};
    std::vector<NodeId> results_; ///< The Loop's own BodyOutputs, which have the caches among them.
    NodeId tokenOutput_{};
    std::optional<NodeId> scoresOutput_;
    Integers endTokens_;
    std::unique_ptr<Session> session_;

    // The state of one passage.
    Passage* passage_ = nullptr;
    const Take* take_ = nullptr;
    std::int64_t room_ = 0;
    std::int64_t iteration_ = 0;
    std::int64_t latest_ = 0;
    Stopwatch clock_;              ///< Since the last token was handed on.
    std::int64_t uncountedNs_ = 0; ///< What compiling has taken of that.
    std::int64_t endedNs_ = 0;
    std::int64_t boundNs_ = 0;
    RunTrace trace_;

    std::int64_t totalNs_ = 0;
    std::int64_t cacheBytes_ = 0;
    std::optional<Profile> promptProfile_;
    Recorder tokenTimes_;
};

} // namespace ty
