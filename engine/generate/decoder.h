#pragma once

#include "engine/generate/decoder_ports.h"
#include "engine/session/session.h"

namespace ty {

/// Runs a language model over one text, a part at a time, and owns its cache. Where the cache is written in
/// place, a token binds no plan and allocates nothing.
class Decoder {
public:
    /// Compiles the model for a text of at most `room` tokens. Throws Error.
    Decoder(Graph graph, const RunSettings& settings, std::int64_t room, Scored scored = Scored::LastToken);

    /// Binds the plans for a prompt of this length and for the token after it, so that their runs do not.
    void prepare(std::int64_t promptLength);

    /// The most tokens that one run takes. It bounds the memory that a long prompt needs.
    std::int64_t mostAtOnce() const;

    /// Appends tokens to the text, and returns the scores of the token after them, or with Scored::EveryToken
    /// a row after each of those in the last run. They are valid until the next call.
    std::span<const float> read(std::span<const std::int64_t> ids, RunTrace* trace = nullptr);

    void clear() { text_.clear(); }
    std::span<const std::int64_t> text() const { return text_; }
    std::int64_t cacheBytes() const;
    const RunConditions& conditions() const { return conditions_; }
    const Context& context() const { return *context_; }

private:
    /// An input of whole numbers, in the type that its Input states.
    struct Numbers {
        std::string name;
        TensorType type;
        std::vector<std::byte> bytes;
    };

    struct Cache {
        std::string name;
        TensorType type;
        AlignedBytes past;
        AlignedBytes present; ///< Empty if it is written in place.
    };

    bool isInPlace() const { return ports_.lastPosition.has_value(); }
    void setNumbers(std::optional<NodeId> input, std::int64_t count, const auto& numberAt);
    void describeRun(std::span<const std::int64_t> ids, std::int64_t past);
    void bindInputs();
    void runOnce(std::span<const std::int64_t> ids, RunTrace* trace);

    std::int64_t room_;
    Scored scored_;
    int threads_ = 0;
    RunConditions conditions_;
    DecoderPorts ports_;
    std::map<NodeId, Numbers> numbers_;
    std::vector<Cache> caches_;
    InputValues defaults_;
    std::unique_ptr<Context> context_;
    std::vector<std::int64_t> text_;
    std::optional<Tensor> widenedLogits_;
};

} // namespace ty
