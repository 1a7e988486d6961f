#pragma once

#include "engine/io/files.h"
#include "engine/ir/operator.h"

namespace ty {

/// Reads a serialised ModelProto. An unknown operator becomes a node with a problem; a file that is not
/// a whole graph throws Error. External data is looked for in `folder`.
Graph importOnnx(std::string content, const Path& folder, const Registry& registry);

} // namespace ty
