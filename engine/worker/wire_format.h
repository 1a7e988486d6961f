#pragma once

#include "engine/worker/turn.h"

/// Turns as bytes. A frame is its length and then each field in order, little-endian; a graph is JSON.
/// Decoding throws Error.
namespace ty {

/// The worker's first bytes. The number changes with any change to the messages.
inline constexpr std::string_view workerGreeting = "tensoryard worker, protocol 10\n";

inline constexpr std::size_t frameLengthBytes = 8;

/// A frame with nothing in it, which may come at any time and gets no reply. It asks for a turn to end soon.
inline constexpr std::string_view hurryFrame{"\x08\0\0\0\0\0\0\0", frameLengthBytes};

/// The size of the whole frame that starts with these frameLengthBytes.
std::size_t frameSize(std::string_view start);

/// A frame in pieces, so that sending a model copies none of its weights.
struct FramePieces {
    std::string head;
    std::vector<Tensor> tail; ///< Their serialised bytes follow the head.
};

/// Both ends remember the tensors of the last graph, so each crosses once and an edit sends none.
class RequestCodec {
public:
    FramePieces encodeInPieces(const TurnRequest& request);
    std::string encode(const TurnRequest& request);
    TurnRequest decode(std::string_view frame);

private:
    std::map<std::string, Tensor> shared_; ///< By content hash.
};

std::string encodeReply(const TurnReply& reply);
TurnReply decodeReply(std::string_view frame);

} // namespace ty
