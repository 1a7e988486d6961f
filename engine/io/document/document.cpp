#include "engine/io/document/document.h"

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/edit/named_settings.h"
#include "engine/edit/node_expressions.h"
#include "engine/formats/safetensors.h"
#include "engine/formats/text_file.h"
#include "engine/io/companion_files.h"
#include "engine/io/document/metadata_json.h"
#include "engine/io/model_file.h"
#include "engine/ir/kept_in_f32.h"
#include "engine/ops/builtin.h"

#include <nlohmann/json.hpp>

namespace ty {
namespace {

constexpr std::string_view documentFormat = "tensoryard-document";
constexpr std::string_view tensorsSuffix = ".safetensors";

/// Pretty-prints the outer `levels` of nesting and keeps each deeper value on one line, so that diffs are
/// short.
std::string dumpLevels(const Json& json, int levels, const std::string& indent) {
    if (levels == 0 || !json.is_structured() || json.empty())
        return json.dump();
    const std::string inner = indent + "  ";
    const std::string body = join(json.items(), ",\n", [&](const auto& item) {
        return inner + (json.is_object() ? Json(item.key()).dump() + ": " : "") +
               dumpLevels(item.value(), levels - 1, inner);
    });
    return std::format("{}\n{}\n{}{}", json.is_object() ? '{' : '[', body, indent,
                       json.is_object() ? '}' : ']');
}

/// The name of the document's weights file, or an empty string if the document cannot be read.
std::string tensorsNamedBy(const Path& document) {
    std::string name;
    try {
        readingJson([&] { name = parseJson(readFile(document)).value("tensors", ""); });
    } catch (const Error&) {
        name.clear();
    }
    return name;
}

Json parseDocument(std::string_view content) {
    const std::string text = decodeText(content);
    if (!trimmed(text).starts_with('{'))
        fail("it is not a Tensoryard document");
    Json json = withErrorContext("the document is cut short or damaged", [&] { return parseJson(text); });
    if (json.value("format", Json()) != documentFormat)
        fail("it is JSON, but not a Tensoryard document");
    requireReadableVersion(json, documentVersion);
    return json;
}

Position positionFromJson(const Json& pair) { return {pair.at(0), pair.at(1)}; }

Json positionToJson(Position position) { return {position.x, position.y}; }

void readBends(const Json& entries, const Node& node, Bends& bends) {
    for (const Json& entry : entries.get_ref<const Json::array_t&>()) {
        const int port = entry.at("input");
        if (port < gatePort || !node.wire(port))
            fail("it has bends for input {}, which has no wire", port);
        for (const Json& point : entry.at("points").get_ref<const Json::array_t&>())
            bends[{node.id, port}].push_back(positionFromJson(point));
    }
}

void readDrawing(const Json& json, Model& model) {
    const auto positionOf = [](const Json& entry) { return positionFromJson(entry.at("position")); };
    for (const Json& entry : json["nodes"]) {
        const Node& node = *model.graph.findNode(entry["path"].get<std::string>());
        if (!entry.value("position", Json()).is_null())
            model.positions[node.id] = positionOf(entry);
        if (entry.contains("bends"))
            withErrorContext(node.name,
                             [&] { readingJson([&] { readBends(entry["bends"], node, model.bends); }); });
    }
    const Json notes = json.value("notes", Json::array());
    withErrorContext("a note", [&] {
        readingJson([&] {
            for (const Json& entry : notes.get_ref<const Json::array_t&>()) {
                const auto id = static_cast<NoteId>(model.notes.size() + 1);
                model.notes[id] = {entry.at("text"), positionOf(entry), parentFromJson(model.graph, entry)};
                if (!entry.contains("frame"))
                    continue;
                const auto [width, height] = positionFromJson(entry["frame"]);
                if (width <= 0 || height <= 0)
                    fail("a frame cannot be {} by {}", width, height);
                model.notes[id].frame = {width, height};
            }
        });
    });
}

constexpr std::array columnLists{std::pair{"ignore", &ColumnChoices::ignored},
                                 std::pair{"categories", &ColumnChoices::categories},
                                 std::pair{"texts", &ColumnChoices::texts}};

/// Paths are stored relative to the document's folder, so that the two can be moved together.
Json dataToJson(const DataReference& data, const Path& folder) {
    const auto relative = [&](const Path& path) {
        return (realPath(path.parent_path()) / path.filename()).lexically_proximate(folder).string();
    };
    if (!isUtf8(data.path.string()))
        fail("the path of its data, {}, is not UTF-8", data.path.string());
    Json json = data.path == sampleDataName ? Json{{"built_in", sampleDataName}}
                                            : Json{{"path", relative(data.path)}};
    const ColumnChoices& columns = data.columns;
    if (!columns.label.empty())
        json["label"] = validUtf8(extensionOf(columns.label) == ".npy" ? relative(realPath(columns.label))
                                                                       : columns.label);
    for (const auto& [key, list] : columnLists) {
        for (const std::string& name : columns.*list)
            json[key].push_back(validUtf8(name));
    }
    if (!columns.encoding.empty())
        json["encoding"] = columns.encoding;
    return json;
}

DataReference dataFromJson(const Json& document, const Path& path) {
    if (!document.contains("data"))
        return {};
    const auto absolute = [&](const std::string& name) {
        return (realPath(path).parent_path() / name).lexically_normal();
    };
    const Json& json = document["data"];
    DataReference data{json.contains("built_in") ? Path(sampleDataName) : absolute(json.at("path")),
                       {.label = json.value("label", ""), .encoding = json.value("encoding", "")}};
    if (extensionOf(data.columns.label) == ".npy")
        data.columns.label = absolute(data.columns.label);
    for (const auto& [key, list] : columnLists)
        data.columns.*list = json.value(key, Texts());
    return data;
}

void writeDrawing(const Model& model, Json& json) {
    auto entry = json["nodes"].begin();
    for (const Node& node : model.graph.nodes()) {
        if (const auto found = model.positions.find(node.id); found != model.positions.end())
            (*entry)["position"] = positionToJson(found->second);
        for (const int port : node.wiredPorts()) {
            if (const auto bends = model.bends.find({node.id, port}); bends != model.bends.end()) {
                Json& points = (*entry)["bends"].emplace_back(Json{{"input", port}})["points"];
                std::ranges::transform(bends->second, std::back_inserter(points), positionToJson);
            }
        }
        ++entry;
    }
    for (const auto& [id, note] : model.notes) {
        if (note.parent != topLevel && !model.graph.contains(note.parent))
            continue; // It went with a repetition.
        Json& written = json["notes"].emplace_back(
            Json{{"text", note.text}, {"position", positionToJson(note.position)}});
        if (note.frame)
            written["frame"] = {note.frame->width, note.frame->height};
        if (note.parent != topLevel)
            written["parent"] = model.graph.node(note.parent).name;
    }
}

} // namespace

int documentVersionFor(const Graph& graph) {
    return usesSettings(graph) || std::ranges::any_of(graph.nodes(), isKeptInF32) ? 2 : 1;
}

Json modelToJson(const Model& model, NamedTensors& tensors) {
    Graph graph = model.graph;
    dropOverriddenExpressions(graph, builtinOperators());
    Json json = graphToJson(graph, [&](const std::string& wanted, const Tensor& tensor) {
        std::string key = unusedName(wanted, [&](const std::string& name) {
            return tensors.contains(name) || name == safetensorsMetadataKey;
        });
        tensors[key] = tensor;
        return key;
    });
    writeDrawing(model, json);
    if (model.metadata != Metadata())
        json["metadata"] = metadataToJson(model.metadata);
    return json;
}

Model modelFromJson(const Json& json, const NamedTensors& tensors, const std::vector<NodeId>& ids) {
    const auto load = [&](const std::string& key) {
        if (!tensors.contains(key))
            fail("the weights file has no tensor '{}'", key);
        return tensors.at(key);
    };
    Model model{graphFromJson(json, load, ids)};
    readDrawing(json, model);
    if (json.contains("metadata"))
        model.metadata = withErrorContext("its metadata", [&] { return metadataFromJson(json["metadata"]); });
    return model;
}

Model readDocument(std::string_view content, const Path& path) {
    const Json json = parseDocument(content);
    Model model;
    readingJson([&] {
        NamedTensors tensors;
        if (json.contains("tensors")) {
            // Saving through a symbolic link puts the tensors beside the link's target.
            Path file = fileBeside(path, json["tensors"]);
            if (std::error_code ignored; !std::filesystem::exists(file, ignored))
                file = fileBeside(realPath(path), json["tensors"]);
            tensors = withErrorContext(std::format("its weights file {}", file.filename().string()), [&] {
                rejectKnownWrongFormats(readFileStart(file));
                return readSafetensors(file);
            });
        }
        model = modelFromJson(json, tensors);
        model.data = dataFromJson(json, path);
    });
    return model;
}

DataReference dataOfDocument(const Path& path) {
    DataReference data;
    readingJson([&] { data = dataFromJson(parseDocument(readFile(path)), path); });
    return data;
}

void writeDocument(const Path& path, const Model& model, bool trustsNames) {
    NamedTensors tensors;
    const Json content = modelToJson(model, tensors);
    const Path document = realPath(path);
    const Path folder = document.parent_path();
    const std::string obsolete = tensorsNamedBy(document);
    Json json{{"format", documentFormat}, {"version", documentVersionFor(model.graph)}};
    if (!tensors.empty()) {
        const std::string name = companionName(document, {tensors.begin(), tensors.end()}, tensorsSuffix);
        json["tensors"] = name;
        if (std::error_code ignored; !trustsNames || !std::filesystem::exists(folder / name, ignored))
            writeSafetensors(fileBeside(document, name), tensors, document);
    }
    if (!model.data.path.empty())
        json["data"] = dataToJson(model.data, folder);
    json.update(content);
    replaceFile(document, {dumpLevels(json, 3, ""), "\n"});

    removeUnlessNamed(folder, obsolete, {documentExtension, tensorsSuffix});
}

} // namespace ty
