#pragma once

#include "engine/core/os/files.h"
#include "engine/formats/json.h"
#include "engine/model/generation_settings.h"

#include <nlohmann/json.hpp>

/// Finds and reads the small files beside a model.
namespace ty {

inline constexpr std::uintmax_t mostConfigBytes = std::uintmax_t{16} << 20;

std::string readTextUpTo(const Path& path, std::uintmax_t mostBytes);

/// Empty if there is no such file. Models on the Hugging Face Hub lie in a folder named onnx, below the rest.
Path shippedFile(const Path& model, const std::string& name);

/// Calls `use` with a JSON file's object. Throws Error, naming the file.
void useConfig(const Path& file, const std::function<void(const Json&)>& use);

/// transformers writes null for a setting that is at its default, so that counts as missing.
template <class T>
T statedOr(const Json& config, const char* key, const T& fallback) {
    return config.value(key, Json()).is_null() ? fallback : config[key].get<T>();
}

/// Empty unless config.json says that the model writes text, or is itself the model that a decoder was built
/// from. Throws Error, naming the file.
GenerationSettings shippedGenerationSettings(const Path& model);

} // namespace ty
