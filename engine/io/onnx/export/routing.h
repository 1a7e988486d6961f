#pragma once

#include "engine/io/onnx/export/draft.h"

namespace ty {

/// Rewrites the Switches that divide rows or choose by an index, which ONNX's If cannot, into Switches on one
/// bool and ONNX's own operators. Returns false if there are none. Throws Error.
bool rewriteRouting(ExportDraft& draft);

} // namespace ty
