#pragma once

#include "engine/core/progress.h"
#include "engine/formats/gguf.h"
#include "engine/model/generation_settings.h"
#include "engine/model/model.h"

/// Errors from here do not name the path that is given.
namespace ty {

/// With `isLazy`, each matrix is read only when it is needed, as for WeightReading::WhenPacked.
Model readGgufModel(const Path& path, const Progress& progress, bool isLazy);

/// Its vocabulary as a tokenizer.json. Throws Error, naming a kind that is not supported.
std::string tokenizerJsonOf(const GgufHeader& header);

/// A folder with config.json and safetensors, as transformers saves one.
bool isHubFolder(const Path& folder);
Model readHubFolder(const Path& folder, const Progress& progress, bool isLazy);

/// The Input of an encoder-decoder that takes what has been written so far.
inline constexpr std::string_view decoderIdsName = "decoder_input_ids";

/// The encoder and the decoder in a folder that Optimum exported. Empty unless it has both.
std::optional<std::array<Path, 2>> encoderAndDecoderIn(const Path& folder);

/// Makes one model of the two, whose decoder reads the encoder's result.
Model joinEncoderAndDecoder(Model encoder, const Model& decoder);

} // namespace ty
