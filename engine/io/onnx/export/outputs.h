#pragma once

#include "engine/io/onnx/export/draft.h"
#include "engine/model/metadata.h"

namespace ty {

/// The type to state for an Output. It joins what we infer, what ONNX has `inferred`, and what an imported
/// file declared as far as that still holds. It warns where the three leave the type or the rank open.
DeclaredType typeToDeclare(ExportDraft& draft, const Node& output, const DeclaredType& inferred,
                           const Metadata& metadata);

} // namespace ty
