#pragma once

#include "engine/formats/json.h"
#include "engine/text/piece.h"

namespace ty::tokenizing {

/// Rewrites text before it is split.
class Normalizer {
public:
    using Step = std::function<void(Piece, PieceWriter&)>;

    Normalizer() = default;
    explicit Normalizer(const Json& component);

    /// The result may be at most `allowed` bytes long.
    PieceWriter normalize(Piece piece, std::size_t allowed) const;

private:
    void addStep(const Json& step);
    void addBertSteps(const Json& step);

    std::vector<Step> steps_;
};

} // namespace ty::tokenizing
