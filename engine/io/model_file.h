#pragma once

#include "engine/core/os/files.h"
#include "engine/core/progress.h"
#include "engine/model/model.h"

namespace ty {

class Registry;

inline constexpr std::string_view documentExtension = ".tyard";
inline constexpr std::string_view onnxExtension = ".onnx";

enum class WeightReading : std::uint8_t {
    AtOnce,
    /// For a model that is compiled at once and never saved. An ONNX file's large weights are then never all
    /// in memory, and their hashes hold only within this process.
    WhenPacked,
};

/// Throws Error, naming the file.
void requireModelExtension(const Path& path);

/// Opens a document or an ONNX model. Throws Error, naming the file.
Model loadModel(const Path& path, const Registry& registry, const Progress& progress = {},
                WeightReading reading = WeightReading::AtOnce);

/// Writes a document or exports an ONNX model, as the extension says. Cut off at any moment, it leaves the
/// old files or the new. Returns an export's warnings. Throws Error, naming the file, and the node if ONNX
/// cannot express one.
Texts saveModel(const Path& path, const Model& model);

} // namespace ty
