#pragma once

#include "engine/generate/decoder_ports.h"

namespace ty {

/// The ports of a decoder that has been made ready to run once for each token.
struct DecodingStep : DecoderPorts {
    /// The Inputs of a decoder whose caches have a fixed room, and so can be written in place.
    struct FixedRoom {
        NodeId lastPosition{}; ///< Of the last token that is read.
        NodeId text{};         ///< It has as many places as each cache.
    };

    std::optional<FixedRoom> fixedRoom;
};

/// Removes what the scores do not need, with the Inputs of the ports that this leaves empty. It computes only
/// the last token's scores, and reads an encoder's keys and values where they are computed. Throws Error.
DecodingStep prepareDecodingStep(Graph& graph, std::int64_t contextLength);

} // namespace ty
