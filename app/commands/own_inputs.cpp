#include "app/commands/own_inputs.h"

#include "engine/core/text.h"
#include "engine/data/inputs/input_files.h"
#include "engine/data/inputs/sound_inputs.h"
#include "engine/data/sources/data_sources.h"
#include "engine/io/decoders/decoder_files.h"
#include "engine/io/tensor_file.h"

#include <algorithm>

namespace ty::app {
namespace {

bool isSameFile(const Path& one, const Path& other) {
    std::error_code missing;
    return std::filesystem::equivalent(one, other, missing);
}

/// Whether `file` seems to hold the model's external weights: it is beside the model, which mentions its
/// name.
bool holdsWeightsOf(const Path& file, const Path& model) {
    constexpr std::array neverWeights{"",     ".json", ".csv",   ".html", ".svg",
                                      ".png", ".pdf",  ".tyrec", ".onnx", ".tyard"};
    return std::ranges::count(neverWeights, extensionOf(file)) == 0 &&
           std::filesystem::is_regular_file(model) &&
           isSameFile(realPath(file).parent_path(), realPath(model).parent_path()) &&
           withErrorContext(model.string(), [&] { return readFile(model); }).find(file.filename().string()) !=
               std::string::npos;
}

/// Whether the file is one that a model's folder is read from.
bool isPartOfFolder(const Path& file, const Path& model) {
    const Path inside = modelInFolder(model);
    const std::string name = file.filename();
    const bool isRead = name.ends_with("config.json") || name.starts_with("tokenizer") ||
                        name.starts_with("chat_template") || name == "special_tokens_map.json" ||
                        (inside == model && name.find(".safetensors") != std::string::npos);
    if (const auto halves = encoderAndDecoderIn(model);
        halves && std::ranges::any_of(*halves, [&](const Path& half) {
            return isSameFile(file, half) || holdsWeightsOf(file, half);
        }))
        return true;
    return !inside.empty() && (isSameFile(file, inside) || holdsWeightsOf(file, inside) ||
                               (isRead && isSameFile(std::filesystem::absolute(file).parent_path(), model)));
}

/// Whether the file would be read as part of the folder's data set. Other files there may be overwritten.
bool isDataIn(const Path& file, const Path& folder) {
    const Path within = realPath(file).lexically_relative(realPath(folder));
    if (within.empty() || *within.begin() == "..")
        return false;
    const bool isInPart =
        !within.has_parent_path() || partNamedBy(lowerCase(within.begin()->string())) != PartName::None;
    const bool namesPart = partNamedBy(lowerCase(file.stem().string())) != PartName::None;
    return isPictureFile(file) || isSoundFile(file) || within == "classes.txt" ||
           (isInPart && (isArrayFile(file) || (isCsvFile(file) && namesPart) || extensionOf(file) == ".pb"));
}

} // namespace

OwnInputs::OwnInputs(const ModelArguments& model, const DataSource& data, const Path& otherModel)
    : overwrites_(model.overwrites),
      models_{model.model, otherModel},
      files_{model.weightsFile, model.tokenizer, model.classesFile, data.choices.columns.label} {
    std::ranges::copy(model.inputFiles | std::views::values, std::back_inserter(files_));
    files_.push_back(resolvedDataPath(data.path));
    std::ranges::copy_if(files_, std::back_inserter(folders_), [](const Path& path) {
        std::error_code ignored;
        return std::filesystem::is_directory(path, ignored);
    });
    for (const Path& file : std::filesystem::is_directory(model.inputFolder) ? entriesOf(model.inputFolder)
                                                                             : std::vector<Path>()) {
        if (file.filename().string().starts_with("input_"))
            files_.push_back(file);
    }
}

OwnInputs OwnInputs::keepingModel(const Path& target) const {
    OwnInputs inputs = *this;
    inputs.allowed_ = isSameFile(target, models_[0]) ? target : Path();
    return inputs;
}

bool OwnInputs::isInput(const Path& file) const {
    const auto isIt = [&](const Path& input) { return isSameFile(file, input); };
    return std::ranges::any_of(models_, isIt) || std::ranges::any_of(files_, isIt) ||
           std::ranges::any_of(models_,
                               [&](const Path& model) {
                                   return holdsWeightsOf(file, model) || isPartOfFolder(file, model);
                               }) ||
           std::ranges::any_of(folders_, [&](const Path& folder) { return isDataIn(file, folder); });
}

void OwnInputs::requireSafeOutputs(const std::vector<Path>& outputs) const {
    std::set<Path> written;
    for (const Path& output : outputs) {
        std::error_code ignored;
        if (output.empty() || std::filesystem::is_other(output, ignored))
            continue;
        if (!written.insert(realPath(output)).second)
            throw UsageError(output.string() + ": two results would be written to this file");
        if (!overwrites_ && output != allowed_ && std::filesystem::is_regular_file(output, ignored) &&
            isInput(output))
            throw UsageError(output.string() + ": the command reads this file; write to another, or give "
                                               "--overwrite to replace it");
    }
}

} // namespace ty::app
