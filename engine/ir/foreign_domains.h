#pragma once

#include <string_view>

namespace ty {

/// ONNX's operators for classical machine learning.
inline constexpr std::string_view mlDomain = "ai.onnx.ml";

/// ONNX Runtime's own operators.
inline constexpr std::string_view microsoftDomain = "com.microsoft";

} // namespace ty
