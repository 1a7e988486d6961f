#pragma once

#include "engine/worker/codec.h"

namespace ty::test {

inline std::string framed(const Request& request) { return MessageCodec().encode(request).joined(); }

/// The reply as the other end of a connection gets it.
inline Reply acrossTheWire(const Reply& reply) {
    return MessageCodec().decodeReply(MessageCodec().encode(reply).joined());
}

} // namespace ty::test
