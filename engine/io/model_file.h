#pragma once

#include "engine/core/os/files.h"
#include "engine/core/progress.h"
#include "engine/model/model.h"

namespace ty {

class Registry;

inline constexpr std::string_view documentExtension = ".tyard";
inline constexpr std::string_view onnxExtension = ".onnx";
inline constexpr std::string_view ggufExtension = ".gguf";

enum class WeightReading : std::uint8_t {
    AtOnce,
    /// Reads the large weights of anything but a document only when they are packed, so they are never all in
    /// memory at once. Their hashes are valid only in this process, so use this for a model that is compiled
    /// at once and never saved.
    WhenPacked,
};

/// Throws Error, naming the file.
void requireModelExtension(const Path& path);

/// The model that a folder stands for: its ONNX file, or the folder itself if it holds an encoder and a
/// decoder, or a model that transformers saved. Empty for any other path.
Path modelInFolder(const Path& folder);

/// Opens a document, an ONNX or GGUF file, or such a folder. Throws Error, naming the file.
Model loadModel(const Path& path, const Registry& registry, const Progress& progress = {},
                WeightReading reading = WeightReading::AtOnce);

/// Opens a serialised ONNX model, which must hold all its weights. Throws Error.
Model loadOnnxBytes(const std::string& content, const Registry& registry);

/// Opens it with its weights as the file stores them, and not as the parameters of the PyTorch module that it
/// came from. Throws Error, naming the file.
Model loadModelAsExported(const Path& path, const Registry& registry);

/// Writes a document, an ONNX model or PyTorch code, depending on the extension. The write is atomic: an
/// interruption leaves either the old files or the new. Returns an export's warnings. Throws Error, naming
/// the file, and also the node if ONNX cannot express it.
Texts saveModel(const Path& path, const Model& model);

} // namespace ty
