#pragma once

#include "engine/core/os/files.h"
#include "engine/core/tensor.h"

/// A companion file lies beside a model and holds its tensors. Its name includes a hash of its content, so
/// that writing a new companion never overwrites the one that the saved model still refers to.
namespace ty {

/// Returns a name such as "model.496e44931e31b084.safetensors".
std::string companionName(const Path& model, const std::vector<std::pair<std::string, Tensor>>& tensors,
                          std::string_view suffix);

struct CompanionKind {
    std::string_view modelExtension;
    std::string_view suffix;
};

/// Removes the companion file `name` unless a model in the folder refers to it. A file whose name has no
/// content hash was named by a person, and is never removed.
void removeUnlessNamed(const Path& folder, const std::string& name, const CompanionKind& kind);

} // namespace ty
