#include "engine/train/data_set.h"

#include "engine/core/error.h"
#include "engine/core/random.h"
#include "engine/core/text.h"
#include "engine/io/tensor_file.h"
#include "engine/session/input_files.h"
#include "engine/train/data_sources.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ty {
namespace {

/// Tables or folders of images, for training and for testing. The second may be empty.
DataSet readParts(const Path& training, const Path& test, const std::vector<Node>& inputs,
                  const std::string& label) {
    if (inputs.size() != 1)
        fail("{}: a table or images can feed one input, and the model has {}; use an .npz with an array for "
             "each",
             training.string(), inputs.size());
    DataSet data;
    const auto read = [&](const Path& path) {
        return isCsvFile(path) ? readCsvPart(path, label, data) : readImagePart(path, inputs[0], data);
    };
    data.training = read(training);
    if (!test.empty())
        data.test = read(test);
    return data;
}

DataSet readFolder(const Path& folder, const std::vector<Node>& inputs, const std::string& label) {
    std::vector<Path> arrays;
    std::map<PartName, Path> parts;
    for (const Path& entry : entriesOf(folder)) {
        if (std::filesystem::is_directory(entry) || isCsvFile(entry))
            parts.emplace(partNamedBy(lowerCase(entry.stem().string())), entry);
        else if (isArrayFile(entry))
            arrays.push_back(entry);
    }
    if (!arrays.empty()) {
        DataSet data = readArrays(folder, arrays, inputs, label);
        if (const Path names = folder / "classes.txt"; std::filesystem::exists(names))
            data.classes = readClassNames(names);
        return data;
    }
    if (parts.contains(PartName::Training))
        return readParts(parts[PartName::Training],
                         parts[parts.contains(PartName::Test) ? PartName::Test : PartName::Validation],
                         inputs, label);
    // torchvision keeps its downloads there.
    if (std::filesystem::is_directory(folder / "raw") &&
        std::ranges::any_of(entriesOf(folder / "raw"), isArrayFile))
        return readFolder(folder / "raw", inputs, label);
    return readParts(folder, {}, inputs, label);
}

void listSamples(DataPart& part) {
    if (part.inputs.empty())
        return;
    std::vector<Column> columns = part.inputs;
    if (part.labels)
        columns.push_back(*part.labels);
    for (const Column& column : columns) {
        if (column.count != columns[0].count)
            fail("{} has {}, but {} has {}", column.file, formatCount(column.count, "sample"),
                 columns[0].file, formatCount(columns[0].count));
    }
    part.samples.resize(columns[0].count);
    std::iota(part.samples.begin(), part.samples.end(), 0);
}

void setTestAside(DataSet& data, const DataChoices& choices) {
    const std::vector<std::int64_t> all =
        shuffled(data.training.samples, std::format("split {}", choices.seed));
    const std::int64_t count = std::min<std::int64_t>(
        std::llround(choices.testShare * static_cast<double>(all.size())), std::ssize(all) - 1);
    if (count <= 0)
        return;
    data.test = data.training;
    data.test.samples.assign(all.begin(), all.begin() + count);
    data.training.samples.assign(all.begin() + count, all.end());
    std::ranges::sort(data.test.samples);
    std::ranges::sort(data.training.samples);
    data.remarks.push_back(std::format("the data has no test part, so {} of its {} are set aside",
                                       formatCount(count), formatCount(std::ssize(all), "sample")));
}

} // namespace

PartName partNamedBy(std::string_view word) {
    if (word == "train" || word == "training")
        return PartName::Training;
    if (word == "test" || word == "testing" || word == "t10k")
        return PartName::Test;
    return word == "val" || word == "valid" || word == "validation" ? PartName::Validation : PartName::None;
}

std::vector<Path> entriesOf(const Path& folder) {
    std::vector<Path> entries;
    std::error_code failure;
    for (std::filesystem::directory_iterator entry(folder, failure), end; entry != end;
         entry.increment(failure)) {
        if (const std::string name = entry->path().filename(); !name.starts_with('.') && name != "__MACOSX")
            entries.push_back(entry->path());
    }
    if (failure)
        fail("{}: cannot list it: {}", folder.string(), failure.message());
    std::ranges::sort(entries);
    return entries;
}

DataSet openDataSet(const Path& path, const std::vector<Node>& inputs, const DataChoices& choices) {
    DataSet data;
    if (!std::filesystem::exists(path))
        fail("{}: there is no such file or folder", path.string());
    if (std::filesystem::is_directory(path))
        data = readFolder(path, inputs, choices.label);
    else if (isCsvFile(path))
        data = readParts(path, {}, inputs, choices.label);
    else if (isArrayFile(path))
        data = readArrays(path, {path}, inputs, choices.label);
    else
        fail(
            "{}: data is a .csv, .npy, .npz or .safetensors file, or a folder of IDX files, arrays or images",
            path.string());
    for (DataPart* part : {&data.training, &data.test}) {
        if (part->labels)
            part->labels->classes = data.classes;
    }
    listSamples(data.training);
    listSamples(data.test);
    if (data.test.samples.empty())
        setTestAside(data, choices);
    return data;
}

std::vector<std::int64_t> shuffled(std::vector<std::int64_t> samples, std::string_view seed) {
    Random random(seed);
    for (std::int64_t at = std::ssize(samples) - 1; at > 0; --at)
        std::swap(samples[at], samples[random.integer(0, at)]);
    return samples;
}

} // namespace ty
