#pragma once

#include "engine/formats/json.h"
#include "engine/text/piece.h"

namespace ty::tokenizing {

/// Where Metaspace puts its mark in front of a piece.
enum class PrependScheme { Always, First, Never };

PrependScheme readPrependScheme(const Json& metaspace);

/// Splits text into the pieces that the model tokenizes one by one.
class PreTokenizer {
public:
    using Step = std::function<void(Piece, const PieceSink&)>;

    PreTokenizer() = default;
    explicit PreTokenizer(const Json& component);

    /// Returns a sink for the stretches of one text, which passes their pieces to `take`. None of those is
    /// empty, and together they may be at most `allowed` bytes long.
    PieceSink feeding(PieceSink take, std::size_t allowed) const;

private:
    void addStep(const Json& step);

    std::vector<Step> steps_;
};

} // namespace ty::tokenizing
