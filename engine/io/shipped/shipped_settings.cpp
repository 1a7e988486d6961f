#include "engine/io/shipped/shipped_settings.h"

#include "engine/analysis/analysis.h"
#include "engine/formats/text_file.h"
#include "engine/io/shipped/shipped_files.h"
#include "engine/ops/control/interface.h"
#include "engine/ops/control/preparation.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace ty {
namespace {

using ops::Presentation;

constexpr std::uintmax_t mostTokenizerBytes = std::uintmax_t{128} << 20;
constexpr std::size_t mostClassNames = 1 << 20;

/// Calls `use` with a JSON file's object, if the file is there. Returns what went wrong, if anything did.
std::string withConfig(const Path& file, const std::function<void(const Json&)>& use) {
    try {
        if (!file.empty())
            useConfig(file, use);
        return {};
    } catch (const Error& error) {
        return validUtf8(std::format("beside the model, {}", error.what()));
    }
}

const Node* inputOfTokenIds(const Graph& graph) {
    std::vector<const Node*> inputs = graph.nodesOf(own::input);
    std::erase_if(inputs, [](const Node* input) { return input->hasInput(0); });
    if (inputs.size() == 1)
        return inputs[0];
    const auto found = std::ranges::find_if(inputs, [](const Node* input) {
        return interfaceName(*input) == "input_ids" || ops::takesText(*input);
    });
    return found == inputs.end() ? nullptr : *found;
}

/// Ultralytics writes its class names as Python prints a dictionary: {0: 'person', 1: "potter's wheel"}.
Texts namesInPythonDictionary(std::string_view text) {
    Texts names;
    for (std::size_t start = 0;
         (start = text.find(std::format("{}: ", names.size()))) != std::string_view::npos;) {
        text.remove_prefix(text.find(' ', start) + 1);
        const std::size_t end = text.empty() ? std::string_view::npos : text.find(text[0], 1);
        if (end == std::string_view::npos)
            return {};
        names.emplace_back(text.substr(1, end - 1));
        text.remove_prefix(end);
    }
    return names;
}

class SettingsAdopter {
public:
    SettingsAdopter(Model& model, const Path& file, const Registry& registry)
        : graph_(model.graph), metadata_(model.metadata), file_(file), registry_(registry) {}

    void run() {
        withConfig(shippedFile(file_, "config.json"), [this](const Json& config) { readConfig(config); });
        if (property("task") == "detect" && !property("names").empty())
            adoptUltralytics();
        for (const NodeId id : idsOf(own::input))
            adoptProcessor(id);
        adoptTokenizer();
        withConfig(shippedFile(file_, file_.filename().string() + ".json"),
                   [this](const Json& voice) { adoptVoice(voice); });
        adoptClasses();
        adoptGeneration();
    }

private:
    std::vector<NodeId> idsOf(OperatorName op) const {
        std::vector<NodeId> ids;
        std::ranges::transform(graph_.nodesOf(op), std::back_inserter(ids), &Node::id);
        return ids;
    }

    std::string property(std::string_view key) const { return metadata_.model.property(key); }

    /// The node's own attributes stay. Throws Error if the settings do not suit it.
    void give(NodeId id, const Attributes& settings) {
        Node node = graph_.node(id);
        node.attributes.insert(settings.begin(), settings.end());
        ops::checkPreparation(NodeContext(node, *registry_.find(node), {}),
                              ops::settingOf<Shape>(node, "shape"));
        graph_.put(std::move(node));
    }

    void present(NodeId output, Presentation presentation) {
        if (!graph_.node(output).attributes.contains("presents"))
            graph_.update(output, [&](Node& node) { ops::setPresentation(node, presentation); });
    }

    void readConfig(const Json& config) {
        classes_ = classNamesInConfig(config);
        modelType_ = config.value("model_type", "");
        isTimm_ = config.contains("pretrained_cfg");
        architecture_ = join(
            config.value("architectures", Json()).is_array() ? config["architectures"].get<Texts>() : Texts(),
            " ");
        hasIndependentClasses_ = config.value("problem_type", Json()) == "multi_label_classification";
    }

    static bool takesPhotos(const Node& input) {
        return ops::settingOf<Shape>(input, "shape").size() == 4 && ops::mayHoldPixels(input) &&
               isFloat(ops::statedElement(input)) && !input.attributes.contains("scale") &&
               !input.attributes.contains("mean");
    }

    void adoptUltralytics() {
        classes_ = namesInPythonDictionary(property("names"));
        for (const NodeId id : idsOf(own::input)) {
            if (takesPhotos(graph_.node(id)))
                give(id, {{"resize", std::string("letterbox")}, {"scale", 1.F / 255}});
        }
        const bool isSuppressed =
            property("end2end") == "True" || property("args").find("'nms': True") != std::string::npos;
        for (const NodeId id : idsOf(own::output)) {
            give(id, {{"classes", classes_}});
            present(id, isSuppressed ? Presentation::Boxes : Presentation::YoloBoxes);
        }
    }

    void adoptProcessor(NodeId id) {
        const std::string name = interfaceName(graph_.node(id));
        const Path processor = shippedFile(file_, "preprocessor_config.json");
        std::string doubt;
        if ((name == "input_features" || name == "input_values") &&
            !graph_.node(id).attributes.contains("sample_rate")) {
            doubt =
                withConfig(processor, [&](const Json& json) { give(id, soundSettingsOfProcessor(json)); });
        } else if (takesPhotos(graph_.node(id)) && isTimm_) {
            doubt = withConfig(shippedFile(file_, "config.json"), [&](const Json& json) {
                give(id, pictureSettingsOfTimm(json.at("pretrained_cfg")));
            });
        } else if (takesPhotos(graph_.node(id))) {
            doubt = withConfig(
                processor, [&](const Json& json) { give(id, pictureSettingsOfProcessor(json, modelType_)); });
        }
        if (!doubt.empty())
            graph_.update(id, [&](Node& node) { node.attributes["doubt"] = doubt; });
    }

    void adoptTokenizer() {
        const Node* ids = inputOfTokenIds(graph_);
        const Path file = shippedFile(file_, "tokenizer.json");
        if (!ids || file.empty() || ops::takesText(*ids) || !isInteger(ops::statedElement(*ids)) ||
            ops::settingOf<Shape>(*ids, "shape").size() > 2)
            return;
        const NodeId id = ids->id;
        try {
            attachTokenizer(graph_, file);
        } catch (const Error& error) {
            give(id, {{"doubt", validUtf8(error.what())}});
        }
    }

    void adoptGeneration() {
        const Node* ids = inputOfTokenIds(graph_);
        try {
            if (ids && isInteger(ops::statedElement(*ids)))
                addGenerationSettings(metadata_, shippedGenerationSettings(file_));
        } catch (const Error& error) {
            metadata_.model.properties.emplace_back(generationDoubtKey, validUtf8(error.what()));
        }
    }

    /// Piper names a voice's settings after its model.
    void adoptVoice(const Json& voice) {
        constexpr std::size_t mostPhonemes = 1 << 16;
        Texts phonemes;
        for (const auto& [phoneme, ids] : voice.at("phoneme_id_map").items()) {
            const auto id = ids.at(0).get<std::size_t>();
            if (ids.size() > 1 || id >= mostPhonemes)
                fail("a phoneme has several ids");
            phonemes.resize(std::max(phonemes.size(), id + 1));
            phonemes[id] = phoneme;
        }
        const Json& knobs = voice.at("inference");
        const Tensor scales = Tensor::fromValues(
            ElementType::F32, {3}, {knobs.at("noise_scale"), knobs.at("length_scale"), knobs.at("noise_w")});
        for (const NodeId id : idsOf(own::input)) {
            const std::string name = interfaceName(graph_.node(id));
            if (name == "input" && voice.value("phoneme_type", "espeak") == "espeak")
                give(id,
                     {{"phonemes", phonemes}, {"voice", voice.at("espeak").at("voice").get<std::string>()}});
            else if (name == "scales")
                give(id, {{"samples", scales}});
            else if (name == "sid")
                give(id, {{"samples", Tensor::fromIntegers({0})}});
        }
        for (const NodeId id : idsOf(own::output) | std::views::take(1)) {
            give(id, {{"sample_rate", voice.at("audio").at("sample_rate").get<std::int64_t>()}});
            present(id, Presentation::Sound);
        }
    }

    /// The shape that the file declares, where that is more than the analysis can tell.
    Shape shapeOfOutput(const Node& output, const Analysis& analysis) const {
        const ValueFacts* facts = output.wire(0) ? analysis.factsOf(*output.wire(0)) : nullptr;
        const auto declared = metadata_.types.find(interfaceName(output));
        Shape shape = declared == metadata_.types.end() ? Shape() : declared->second.shape.value_or(Shape());
        if (facts && facts->type.shape.size() != shape.size())
            return facts->type.shape;
        for (std::size_t axis = 0; facts && axis < shape.size(); ++axis)
            shape[axis] = shape[axis].isKnown() ? shape[axis] : facts->type.shape[axis];
        return shape;
    }

    void readClassList() {
        for (const char* name : {"classes.txt", "labels.txt", "imagenet_classes.txt"}) {
            try {
                if (const Path file = shippedFile(file_, name);
                    classes_.empty() && !file.empty() && !std::filesystem::is_symlink(file))
                    classes_ = readClassNames(file);
            } catch (const Error&) {
                continue; // Names are only a help, and the model must open without them.
            }
        }
    }

    void adoptClasses() {
        readClassList();
        if (classes_.empty() && !isTimm_)
            return;
        const auto isFor = [&](std::string_view task) {
            return architecture_.find(task) != std::string::npos;
        };
        const Analysis analysis = analyze(graph_, registry_);
        const Dim count(std::ssize(classes_));
        for (const NodeId id : idsOf(own::output)) {
            const Shape shape = shapeOfOutput(graph_.node(id), analysis);
            const bool isNamedLogits = interfaceName(graph_.node(id)) == "logits";
            const bool hasBoxes = isFor("ForObjectDetection") && isNamedLogits;
            const bool isMask = isFor("ForSemanticSegmentation") && isNamedLogits;
            const bool fits =
                !shape.empty() && (shape.back() == count || (shape.size() == 4 && shape[1] == count) ||
                                   (isNamedLogits && isFor("Classification") && !shape.back().isKnown()));
            if (!classes_.empty() && (hasBoxes || isMask || fits))
                give(id, {{"classes", classes_}});
            if (hasBoxes || isMask)
                present(id, hasBoxes ? Presentation::DetrBoxes : Presentation::Mask);
            else if (shape.size() == 2 && (fits || classes_.empty()) && count != Dim(1) &&
                     (isTimm_ || isFor("Classification")))
                present(id,
                        hasIndependentClasses_ ? Presentation::IndependentClasses : Presentation::Classes);
        }
    }

    Graph& graph_;
    Metadata& metadata_;
    const Path& file_;
    const Registry& registry_;
    Texts classes_;
    std::string modelType_;
    std::string architecture_;
    bool isTimm_ = false;
    bool hasIndependentClasses_ = false;
};

} // namespace

void adoptShippedSettings(Model& model, const Path& onnxFile, const Registry& registry) {
    // A model that was made here carries its own settings, so files beside it are another model's.
    if (model.metadata.producer != "Tensoryard")
        SettingsAdopter(model, onnxFile, registry).run();
}

void attachTokenizer(Graph& graph, const Path& path) {
    const Path file = std::filesystem::is_directory(path) ? path / "tokenizer.json" : path;
    const Node* ids = inputOfTokenIds(graph);
    if (!ids)
        fail("a tokenizer needs a model with one input, or with one named input_ids");
    const std::string text = withErrorContext(file.string(), [&] {
        std::string read = readTextUpTo(file, mostTokenizerBytes);
        rejectKnownWrongFormats(read);
        if (!trimmed(read).starts_with('{') || read.find("\"vocab\"") == std::string::npos)
            fail("it is not a tokenizer.json");
        return read;
    });
    // Where a model has no limit, transformers writes a huge number with a fraction.
    std::int64_t limit = 0;
    withConfig(shippedFile(file, "tokenizer_config.json"),
               [&](const Json& config) { limit = config.at("model_max_length").get<std::int32_t>(); });
    graph.update(ids->id, [&](Node& node) {
        node.attributes["tokenizer"] = bytesAsTensor(text);
        for (const char* outdated : {"tokens", "phonemes", "doubt", "max_tokens"})
            node.attributes.erase(outdated);
        if (limit > 0)
            node.attributes["max_tokens"] = limit;
    });
}

Texts classNamesInConfig(const Json& config) {
    if (const Json names = config.value("label_names", Json()); names.is_array()) {
        const Json descriptions = config.value("label_descriptions", Json());
        auto classes = names.get<Texts>();
        for (std::string& name : descriptions.is_object() ? std::span(classes) : std::span<std::string>())
            name = descriptions.value(name, name);
        return classes;
    }
    const Json labels = config.value("id2label", Json());
    Texts classes(std::min(labels.size(), mostClassNames));
    for (const auto& [key, name] : labels.items()) {
        const std::size_t number = parseNumber<std::size_t>(key).value_or(mostClassNames);
        if (number >= mostClassNames)
            fail("'{}' in id2label is not a class's number", key);
        classes.resize(std::max(classes.size(), number + 1));
        classes[number] = name.get<std::string>();
    }
    // These are what transformers writes for classes that have no names.
    return !classes.empty() && classes[0] == "LABEL_0" ? Texts() : classes;
}

Texts readClassNames(const Path& path) {
    return withErrorContext(path.string(), [&] {
        std::string text = decodeText(readFile(path));
        rejectKnownWrongFormats(text);
        if (text.find('\0') != std::string::npos)
            fail("it is not text");
        Texts names;
        if (extensionOf(path) == ".json") {
            readingJson([&] { names = classNamesInConfig(parseJson(text)); });
            text.clear();
        }
        if (text.find('\n') == std::string::npos)
            std::ranges::replace(text, '\r', '\n');
        std::ranges::copy_if(split(trimmed(text), '\n'), std::back_inserter(names),
                             std::not_fn(&std::string::empty));
        if (names.empty())
            fail("it holds no names");
        return names;
    });
}

} // namespace ty
