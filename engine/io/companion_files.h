#pragma once

#include "engine/core/os/files.h"
#include "engine/core/tensor.h"

/// The file beside a model that holds its tensors. It is named after its content, so that writing a new one
/// never harms the model that is still in place.
namespace ty {

/// "model.496e44931e31b084.safetensors"
std::string companionName(const Path& model, const std::vector<std::pair<std::string, Tensor>>& tensors,
                          std::string_view suffix);

struct CompanionKind {
    std::string_view modelExtension;
    std::string_view suffix;
};

/// Removes a companion that no model in the folder names. A file that a person named is never removed.
void removeUnlessNamed(const Path& folder, const std::string& name, const CompanionKind& kind);

} // namespace ty
