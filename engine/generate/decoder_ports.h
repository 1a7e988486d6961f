#pragma once

#include "engine/ir/graph.h"
#include "engine/text/tokenizer.h"

namespace ty {

/// The inputs and outputs of a model that predicts the next token, by the names that transformers gives them.
struct DecoderPorts {
    struct Cache {
        NodeId past{};
        NodeId present{};
        TensorType empty; ///< Its type for one sample of no tokens.
    };

    NodeId ids{};
    NodeId logits{};
    std::optional<NodeId> mask;
    std::optional<NodeId> positions;
    std::optional<NodeId> usesCache; ///< Chooses the branch of a merged decoder.
    std::vector<Cache> caches;

    /// Set if each cache has a fixed room and is written in place. It is the position of the last new token.
    std::optional<NodeId> lastPosition;
};

/// A cache is sample × head × token × width.
inline constexpr int cacheTokenAxis = 2;

/// Throws Error, with the cause if there is one, unless the model has a tokenizer.
Tokenizer tokenizerOfDecoder(const Graph& graph);

enum class Scored : std::uint8_t { LastToken, EveryToken };

/// Rewrites the graph for one text of at most `room` tokens. Throws Error if it is not such a model.
DecoderPorts prepareDecoder(Graph& graph, std::int64_t room, Scored scored);

} // namespace ty
