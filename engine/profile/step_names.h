#pragma once

#include "engine/core/text.h"

namespace ty {

/// Shortens a title with an imported path in it, such as "/model/layers.12/mlp/up_proj/MatMul + Mul", until
/// it `fits`, or else as far as it can. What all layers share goes first, so the number leads and the end may
/// be cut off. Empty if no scope in the path has a number.
std::string keepingLayerNumber(const std::string& title, const std::function<bool(const std::string&)>& fits);

} // namespace ty
