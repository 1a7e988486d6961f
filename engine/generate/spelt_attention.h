#pragma once

#include "engine/generate/decoder_ports.h"

namespace ty {

/// Replaces each attention that appends to its caches with Concat by a Cached attention, whose position and
/// room are left unwired. It changes nothing unless runs show that, up to the end of the context, each token
/// sees exactly those up to itself. Positions that were counted from the caches' length then follow
/// `lastPosition`.
void fuseSpeltAttention(Graph& graph, const DecoderPorts& ports, std::int64_t contextLength,
                        Value lastPosition);

} // namespace ty
