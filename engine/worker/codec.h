#pragma once

#include "engine/worker/protocol.h"

/// Serialises messages. A frame consists of its total length, the length of its head, each field in order,
/// and then the tensors of its graphs. Numbers are little-endian, and a graph is JSON. Decoding throws Error.
namespace ty {

inline constexpr std::size_t frameLengthBytes = 8;

/// An empty frame, which asks the worker to end its time slice soon. It may be sent at any time, and gets no
/// reply.
inline constexpr std::string_view interruptFrame{"\x08\0\0\0\0\0\0\0", frameLengthBytes};

/// The size of the whole frame that starts with these frameLengthBytes.
std::size_t frameSize(std::string_view start);

/// A frame in pieces, so that sending a model copies none of its weights.
struct FramePieces {
    std::string head;
    std::vector<Tensor> tail; ///< Their serialised bytes follow the head.

    std::string joined() const;
};

/// Encodes and decodes for one end of one connection. Both ends remember the tensors of the latest graphs, so
/// each tensor is sent only once, and an edit does not send the weights again.
class MessageCodec {
public:
    using TensorsByHash = std::map<std::string, Tensor>;

    FramePieces encode(const Request& request);
    FramePieces encode(const Reply& reply);
    Request decodeRequest(std::string_view frame);
    Reply decodeReply(std::string_view frame);

private:
    TensorsByHash sent_;
    TensorsByHash received_;
};

} // namespace ty
