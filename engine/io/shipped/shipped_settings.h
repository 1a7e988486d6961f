#pragma once

#include "engine/formats/json.h"
#include "engine/model/model.h"

/// People ship an ONNX file with others that say how to prepare its data, and what its results mean.
namespace ty {

class Registry;

/// Takes what those files say into the attributes of the Inputs and Outputs that have none of their own. A
/// file that does not fit the model is ignored. One that fits but cannot be followed leaves a `doubt` on the
/// Input, so the model still opens.
void adoptShippedSettings(Model& model, const Path& onnxFile, const Registry& registry);

/// Gives the Input of token ids the tokenizer.json at `path`, or in that folder. Throws Error.
void attachTokenizer(Graph& graph, const Path& path);

/// The class names in the config.json of transformers or timm. Empty if it has none.
Texts classNamesInConfig(const Json& config);

/// Reads a text file with a class name on each line, or a config.json. Throws Error, naming the file.
Texts readClassNames(const Path& path);

// These give the attributes of an Input. They throw Error for a setting that cannot be followed, and the JSON
// library's exceptions for a malformed one.

/// `modelType` is from config.json, since old files do not name their kind of processor.
Attributes pictureSettingsOfProcessor(const Json& processor, const std::string& modelType);
Attributes pictureSettingsOfTimm(const Json& pretrained);
Attributes soundSettingsOfProcessor(const Json& processor);

} // namespace ty
