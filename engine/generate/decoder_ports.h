#pragma once

#include "engine/data/inputs/feed.h"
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
    std::vector<Cache> encoderCaches; ///< What cross-attention reads, which is the same for every token.
};

/// A cache is sample × head × token × width.
inline constexpr int cacheTokenAxis = 2;

/// The Input of the tokens that the model continues. Null if there is none.
const Node* decoderInputOf(const Graph& graph);

/// The Input of a speech model's sound. Null for any other model.
const Node* soundInputOf(const Graph& graph);

bool isEncoderDecoder(const Graph& graph);

/// Throws Error if it is not such a model.
DecoderPorts decoderPortsOf(const Graph& graph);

/// The product that gives a node the scores on its first port. Null if something else does.
const Node* headOf(const Graph& graph, NodeId reader);

/// Throws Error, with the cause if there is one, unless the model has a tokenizer.
Tokenizer tokenizerOfDecoder(const Graph& graph);

/// The inputs on which the decoder reads a whole text at once. Throws Error.
NamedInputs inputsForTokens(const Graph& graph, const Integers& ids);

/// As a batch of one.
Tensor rowOfTokens(const Integers& ids);

} // namespace ty
