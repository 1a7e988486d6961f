#pragma once

#include "engine/io/onnx/export/draft.h"
#include "engine/model/metadata.h"

namespace ty {

/// The type to declare for an Output. It combines our inferred type, the type that libonnx has `inferred`,
/// and whatever still holds of the imported file's declaration. Adds a warning if the element type or the
/// rank stays unknown.
DeclaredType typeToDeclare(ExportDraft& draft, const Node& output, const DeclaredType& inferred,
                           const Metadata& metadata);

} // namespace ty
