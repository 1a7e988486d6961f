#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/data/sources/data_sources.h"
#include "engine/io/tensor_file.h"

#include <algorithm>

namespace ty {
namespace {

struct NamedArray {
    std::string name;
    std::function<Column()> open;
};

bool isIdxFile(const Path& path) {
    const std::string name = lowerCase(path.filename().string());
    return name.find("-ubyte") != std::string::npos || name.find(".idx") != std::string::npos ||
           name.find("-idx") != std::string::npos;
}

std::vector<NamedArray> arraysIn(const Path& file) {
    if (extensionOf(file) == ".npy")
        return {{file.stem(), [file] { return openNpyColumn(file); }}};
    if (!isTensorFile(file))
        return {{extensionOf(file) == ".gz" ? file.stem() : file.filename(),
                 [file] { return openIdxColumn(file); }}};
    std::vector<NamedArray> arrays;
    for (const std::string& name : listTensors(file))
        arrays.push_back({name, [=] {
                              return columnOf(loadTensor(file, ElementType::F32, name),
                                              file.string() + ": " + name);
                          }});
    return arrays;
}

/// Splits an array's name into its part and its role. Both "x_train" and "train-x-idx3-ubyte" give the
/// training part and "x".
std::pair<PartName, std::string> partAndRoleOf(const std::string& name) {
    std::string spaced = lowerCase(name);
    std::ranges::replace_if(
        spaced, [](char letter) { return letter == '_' || letter == '-' || letter == '.'; }, ' ');
    PartName part = PartName::None;
    Texts role;
    for (const std::string& word : split(spaced, ' ')) {
        if (partNamedBy(word) != PartName::None)
            part = partNamedBy(word);
        else if (word != "ubyte" && withoutNumber(word) != "idx")
            role.push_back(word);
    }
    return {part, join(role, " ")};
}

class ArrayChooser {
public:
    ArrayChooser(const Path& source, const std::vector<Path>& files) : source_(source) {
        for (const Path& file : files) {
            for (const NamedArray& array : arraysIn(file)) {
                auto key = partAndRoleOf(array.name);
                if (key.first == PartName::None && files.size() > 1)
                    key.first = partAndRoleOf(file.stem()).first; // As in train.npz and test.npz.
                // torchvision keeps each IDX file both packed and unpacked.
                if (!arrays_.emplace(key, array).second && !isIdxFile(file))
                    fail("{}: it has more than one array for '{}'", source.string(), array.name);
            }
        }
    }

    bool has(PartName part) const {
        return std::ranges::any_of(arrays_, [&](const auto& entry) { return entry.first.first == part; });
    }

    DataPart read(PartName part, const std::vector<Node>& inputs, const std::string& label) const {
        DataPart data;
        for (const Node& input : inputs) {
            const Texts roles = arrayNamesFor(input, inputs.size() == 1);
            const bool isOnlyChoice = inputs.size() == 1 && arrays_.size() == 1;
            data.inputs.push_back(isOnlyChoice ? arrays_.begin()->second.open() : require(part, roles));
        }
        if (extensionOf(label) == ".npy")
            data.labels = openNpyColumn(label);
        else if (!label.empty())
            data.labels = require(part, {label});
        else if (const NamedArray* found = find(part, arrayNamesForLabels()))
            data.labels = found->open();
        return data;
    }

private:
    const NamedArray* find(PartName part, const Texts& roles) const {
        for (const std::string& role : roles) {
            if (const auto found = arrays_.find({part, partAndRoleOf(role).second}); found != arrays_.end())
                return &found->second;
        }
        return nullptr;
    }

    Column require(PartName part, const Texts& roles) const {
        if (const NamedArray* found = find(part, roles))
            return found->open();
        fail("{}: it has no array named {}{}, only {}", source_.string(),
             join(roles | std::views::take(3), " or "), part == PartName::None ? "" : " in each part",
             join(arrays_ | std::views::values | std::views::take(12), ", ", &NamedArray::name));
    }

    Path source_;
    std::map<std::pair<PartName, std::string>, NamedArray> arrays_;
};

} // namespace

Texts arrayNamesFor(const Node& input, bool isOnlyInput) {
    Texts names{interfaceName(input)};
    if (isOnlyInput)
        names.insert(names.end(), {"x", "images", "image", "inputs", "input", "data", "features", "arr_0"});
    return names;
}

Texts arrayNamesForLabels() { return {"y", "labels", "label", "targets", "target", "arr_1"}; }

bool isArrayFile(const Path& path) {
    const std::string extension = extensionOf(path);
    return extension == ".npy" || extension == ".npz" || extension == ".safetensors" || isIdxFile(path);
}

DataSet readArrays(const Path& source, const std::vector<Path>& files, const DataRequest& request) {
    const std::vector<Node>& inputs = request.model.inputs;
    const std::string& label = request.choices.columns.label;
    const ArrayChooser arrays(source, files);
    std::vector<PartName> parts{PartName::Training, PartName::None, PartName::Test, PartName::Validation};
    std::erase_if(parts, [&](PartName part) {
        return !arrays.has(part) || (part == PartName::None && arrays.has(PartName::Training));
    });
    DataSet data{arrays.read(parts.empty() ? PartName::None : parts[0], inputs, label)};
    if (parts.size() > 1 && extensionOf(label) == ".npy")
        fail("{}: one file of labels cannot serve both its parts", source.string());
    if (parts.size() > 1)
        data.test = arrays.read(parts[1], inputs, label);
    return data;
}

} // namespace ty
