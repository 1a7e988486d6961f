#pragma once

#include "engine/io/onnx/helper/protocol.h"

namespace ty {

/// Asks libonnx, which may crash or hang. What it throws becomes a Refusal.
OnnxFrame answerOnnxRequest(const OnnxFrame& request);

} // namespace ty
