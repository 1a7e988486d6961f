#include "engine/data/data_set.h"

#include "engine/core/error.h"
#include "engine/core/os/loaded_module.h"
#include "engine/core/random.h"
#include "engine/core/text.h"
#include "engine/data/inputs/input_files.h"
#include "engine/data/inputs/preprocessing.h"
#include "engine/data/inputs/sound_inputs.h"
#include "engine/data/sources/data_sources.h"
#include "engine/io/shipped/shipped_settings.h"
#include "engine/io/tensor_file.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ty {
namespace {

std::vector<Path> arrayFilesIn(const Path& folder) {
    std::vector<Path> files = entriesOf(folder);
    std::erase_if(files,
                  [](const Path& file) { return !isArrayFile(file) || std::filesystem::is_directory(file); });
    return files;
}

/// Reads the training and test parts from tables, or from folders of images or arrays. `second` may be empty.
DataSet readParts(const Path& first, const Path& second, const DataRequest& request) {
    if (isCsvFile(first))
        return readTables(first, second, request);
    DataSet data;
    const auto read = [&](const Path& folder) {
        if (const std::vector<Path> files = arrayFilesIn(folder); !files.empty())
            return areSampleFiles(files, request) ? readSampleFiles(files, request)
                                                  : readArrays(folder, files, request).training;
        return readMediaPart(folder, request.model, data);
    };
    data.training = read(first);
    if (!second.empty())
        data.test = read(second);
    return data;
}

DataSet readFolder(const Path& folder, const DataRequest& request) {
    if (const std::vector<Path> files = arrayFilesIn(folder); !files.empty())
        return areSampleFiles(files, request) ? DataSet{readSampleFiles(files, request)}
                                              : readArrays(folder, files, request);
    std::map<PartName, Path> parts;
    bool hasOtherFolders = false;
    for (const Path& entry : entriesOf(folder)) {
        const bool isFolder = std::filesystem::is_directory(entry);
        const PartName part = partNamedBy(lowerCase(entry.stem().string()));
        if (part != PartName::None && (isFolder || isCsvFile(entry)))
            parts.emplace(part, entry);
        hasOtherFolders = hasOtherFolders || (isFolder && part == PartName::None);
    }
    const Path tested = parts[parts.contains(PartName::Test) ? PartName::Test : PartName::Validation];
    if (parts.contains(PartName::Training))
        return readParts(parts[PartName::Training], tested, request);
    if (!tested.empty() && !hasOtherFolders)
        return readParts(tested, {}, request);
    // torchvision keeps its downloads there.
    if (std::filesystem::is_directory(folder / "raw") && !arrayFilesIn(folder / "raw").empty())
        return readFolder(folder / "raw", request);
    return readParts(folder, {}, request);
}

DataSet readData(const Path& path, const DataRequest& request) {
    if (!std::filesystem::exists(path))
        fail("{}: there is no such file or folder", path.string());
    if (std::filesystem::is_directory(path))
        return readFolder(path, request);
    if (isCsvFile(path))
        return readParts(path, {}, request);
    if (extensionOf(path) == ".txt")
        return withErrorContext(path.string(), [&] { return readPlainText(path, request); });
    if (DataSet data; isPictureFile(path) || isSoundFile(path)) {
        data.training = readMediaPart(path, request.model, data);
        return data;
    }
    if (!isArrayFile(path))
        fail("{}: data is a .csv, .txt, .npy, .npz or .safetensors file, or a folder of IDX files, arrays, "
             "images or sounds",
             path.string());
    return readArrays(path, {path}, request);
}

/// Applies a list of class names. It gives names to numeric labels, and fixes the order of named labels.
void takeClassList(DataSet& data, const Path& file, DataRequest request) {
    request.model.classes = readClassNames(file);
    request.purpose = DataPurpose::Scoring;
    withErrorContext(file.string(), [&] { matchClasses(data, request, true); });
    data.names.classes = request.model.classes;
}

void listSamples(DataPart& part) {
    if (part.inputs.empty() || !part.samples.empty())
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

void removeSamples(DataPart& part, const std::vector<std::int64_t>& sorted) {
    std::erase_if(part.samples,
                  [&](std::int64_t sample) { return std::ranges::binary_search(sorted, sample); });
}

void setTestAside(DataSet& data, const DataChoices& choices) {
    const std::int64_t all = std::ssize(data.training.samples);
    const std::vector<std::int64_t> aside = samplesSetAside(all, choices);
    if (aside.empty())
        return;
    data.test = {data.training.inputs, data.training.labels, aside};
    data.unlabelled[1] = data.unlabelled[0];
    removeSamples(data.training, aside);
    data.remarks.push_back(std::format("the data has no test part, so {} of its {} are set aside",
                                       formatCount(std::ssize(aside)), formatCount(all, "sample")));
}

} // namespace

void adoptOwnData(DataSource& source, const DataReference& own) {
    if (source.path.empty())
        source.path = own.path;
    if (own.path.empty() || realPath(resolvedDataPath(source.path)) != realPath(resolvedDataPath(own.path)))
        return;
    ColumnChoices& given = source.choices.columns;
    for (const auto name : {&ColumnChoices::label, &ColumnChoices::encoding})
        given.*name = (given.*name).empty() ? own.columns.*name : given.*name;
    for (const auto list : {&ColumnChoices::ignored, &ColumnChoices::categories, &ColumnChoices::texts})
        given.*list = (given.*list).empty() ? own.columns.*list : given.*list;
}

Path resolvedDataPath(const Path& path) {
    if (path != sampleDataName || std::filesystem::exists(path))
        return path;
    return realPath(loadedModulePath().parent_path() / TENSORYARD_EXAMPLES_FROM_PROGRAM / "fashion-sample");
}

std::vector<std::int64_t> samplesSetAside(std::int64_t count, const DataChoices& choices) {
    const std::int64_t wanted =
        std::min<std::int64_t>(std::llround(choices.testShare * static_cast<double>(count)), count - 1);
    if (wanted <= 0)
        return {};
    std::vector<std::int64_t> samples(count);
    std::iota(samples.begin(), samples.end(), 0);
    samples = shuffled(std::move(samples), std::format("split {}", choices.seed));
    samples.resize(wanted);
    std::ranges::sort(samples);
    return samples;
}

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

DataSet openDataSet(const Path& given, const Graph& graph, const DataChoices& choices, DataPurpose purpose) {
    const Path path = resolvedDataPath(given);
    DataRequest request{needsOf(graph, choices.loss), choices, purpose};
    request.model.isUntrained = purpose == DataPurpose::Training && isUntrained(graph);
    DataSet data = readData(path, request);
    const bool arePictureFiles = data.names.hasPixels;
    if (arePictureFiles && (purpose == DataPurpose::Scoring || purpose == DataPurpose::Running))
        requireStatedPreprocessing(graph, request.model.inputs[0]);
    data.names.hasPixels = data.training.inputs[0].element == ElementType::U8;
    if (purpose == DataPurpose::Training || purpose == DataPurpose::Scoring) {
        const bool hasClassList = std::filesystem::is_regular_file(path / "classes.txt");
        if (hasClassList)
            takeClassList(data, path / "classes.txt", request);
        withErrorContext(path.string(), [&] { matchClasses(data, request, hasClassList); });
    }
    for (DataPart* part : {&data.training, &data.test}) {
        if (part->labels)
            part->labels->classes = data.names.classes;
        listSamples(*part);
    }
    if (purpose == DataPurpose::Training && data.training.labels && !data.test.labels &&
        !data.test.samples.empty()) {
        data.remarks.push_back(data.test.inputs[0].file + " has no labels, so it is not used as test data");
        data.test = {};
    }
    if (data.test.samples.empty())
        setTestAside(data, choices);
    removeSamples(data.training, data.unlabelled[0]);
    removeSamples(data.test, data.unlabelled[1]);
    return data;
}

bool isFolderOfArrays(const Path& path) {
    constexpr int mostEntries = 64;
    bool hasArrays = false;
    std::error_code failure;
    std::filesystem::directory_iterator entry(path, failure);
    for (int seen = 0; seen < mostEntries && entry != end(entry); ++seen, entry.increment(failure)) {
        if (entry->path().filename().string().starts_with('.'))
            continue;
        if (entry->is_directory(failure) || isPictureFile(entry->path()))
            return false;
        hasArrays = hasArrays || isArrayFile(entry->path());
    }
    return hasArrays;
}

std::vector<std::int64_t> shuffled(std::vector<std::int64_t> samples, std::string_view seed) {
    Random random(seed);
    for (std::int64_t at = std::ssize(samples) - 1; at > 0; --at)
        std::swap(samples[at], samples[random.integer(0, at)]);
    return samples;
}

} // namespace ty
