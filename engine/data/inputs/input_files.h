#pragma once

#include "engine/core/os/files.h"
#include "engine/core/progress.h"
#include "engine/ir/graph.h"

/// These functions read the files that a user gives to an Input: a tensor file, sound, images or a folder of
/// images. Errors name the file.
namespace ty {

struct InputData {
    Tensor tensor;
    /// If true, the tensor is a list of strings, each holding an undecoded image file.
    bool arePictures = false;
    std::string remark; ///< What was left out, if anything.
};

/// Judges by the extension alone.
bool isPictureFile(const Path& path);

/// True for a folder, and for a file whose extension readInput() accepts.
bool isInputData(const Path& path);

/// Searches recursively, and sorts by path. Hidden files are left out, such as the ._ files that macOS adds.
std::vector<Path> filesInFolder(const Path& folder, const std::function<bool(const Path&)>& isWanted);

/// Throws Error if there are none.
std::vector<Path> picturesInFolder(const Path& folder);

/// `paths` may have several entries only for images. A CSV table is arranged in the Input's shape.
InputData readInput(const std::vector<Path>& paths, const Node& input, const Progress& progress = {});

/// As readInput(), but for the Input's `samples`. The result has the Input's element type, and may hold
/// several batches.
InputData readSamples(const std::vector<Path>& paths, const Node& input, const Progress& progress = {});

/// The other Inputs whose names match arrays in the file, such as the attention mask in a tokenizer's output.
std::vector<const Node*> otherInputsIn(const Path& file, const Graph& graph, const Node& input);

} // namespace ty
