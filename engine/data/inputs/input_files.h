#pragma once

#include "engine/core/os/files.h"
#include "engine/core/progress.h"
#include "engine/ir/graph.h"

/// What a person gives to an Input: a tensor's file, images or a folder of them. Errors name the file.
namespace ty {

struct InputData {
    Tensor tensor;
    bool arePictures = false; ///< The tensor is then a list of strings: each image file as it is.
    std::string remark;       ///< What was left out, if anything.
};

/// By its extension.
bool isPictureFile(const Path& path);

/// By its extension, or by being a folder.
bool isInputData(const Path& path);

/// In order of their paths. Hidden ones are left out, such as the ._ files that macOS adds.
std::vector<Path> picturesInFolder(const Path& folder);

/// Only images may be several. A CSV table is arranged in the Input's shape.
InputData readInput(const std::vector<Path>& paths, const Node& input, const Progress& progress = {});

/// The same, for the Input's `samples`: in its element type, and with any number of batches.
InputData readSamples(const std::vector<Path>& paths, const Node& input, const Progress& progress = {});

/// The other Inputs for which a file has arrays of their names, as a tokenizer's has for the attention mask.
std::vector<const Node*> otherInputsIn(const Path& file, const Graph& graph, const Node& input);

/// A text file with a name on each line.
Texts readClassNames(const Path& path);

} // namespace ty
