#include "engine/report/recording.h"

#include "engine/anatomy/anatomy.h"
#include "engine/core/text.h"
#include "engine/io/document/document.h"
#include "engine/ops/builtin.h"
#include "engine/report/recording_check.h"
#include "engine/report/recording_fields.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace ty {
namespace {

constexpr std::string_view recordingFormatName = "tensoryard-recording";

/// The name of the u8 tensor that holds the recording's JSON.
constexpr auto manifestName = "recording.json";

template <class T>
concept Pair = requires(T pair) { pair.second; };

template <class T>
concept Collection = std::ranges::range<T> && !std::is_same_v<T, std::string>;

class RecordingWriter {
public:
    explicit RecordingWriter(NamedTensors& tensors) : tensors_(tensors) {}

    template <class T>
    Json write(const T& value) {
        if constexpr (std::is_floating_point_v<T>) {
            return std::isfinite(value) ? Json(value) : Json();
        } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, std::string>) {
            return value;
        } else if constexpr (Pair<T>) {
            return Json::array({write(value.first), write(value.second)});
        } else if constexpr (Collection<T>) {
            Json items = Json::array();
            for (const auto& item : value)
                items.push_back(write(item));
            return items;
        } else {
            Fields object{*this, Json::object()};
            stored::fields(value, object);
            return std::move(object.json);
        }
    }
    template <class T>
    Json write(const std::optional<T>& maybe) {
        return maybe ? write(*maybe) : Json();
    }
    static Json write(const PortCounts& counts) { return counts.rows; }
    static Json write(const StepTime& time) { return {time.step, time.durationNs, time.calls}; }
    Json write(const Source& source) {
        const auto* binding = std::get_if<Binding>(&source);
        return binding ? Json(binding->weight) : write(std::get<Value>(source));
    }
    Json write(const Tensor& tensor) {
        if (tensor.type().isTable())
            return write(tensor.entries());
        if (tensor.element() == ElementType::None)
            return false;
        std::string key =
            unusedName("pinned", [&](const std::string& name) { return tensors_.contains(name); });
        tensors_[key] = tensor;
        return key;
    }
    Json write(const SharedSteps& steps) {
        if (plans_.empty() || plans_.back() != steps)
            plans_.push_back(steps);
        return plans_.size() - 1;
    }

    /// Returns the plans that the history entries written so far refer to by index.
    Json plans() {
        Json all = Json::array();
        for (const SharedSteps& steps : plans_)
            all.push_back(write(*steps));
        return all;
    }

private:
    struct Fields {
        RecordingWriter& writer;
        Json json;

        Fields& operator()(const char* key, const auto& value) {
            json[key] = writer.write(value);
            return *this;
        }
        Fields& optional(const char* key, const auto& value) { return (*this)(key, value); }
    };

    NamedTensors& tensors_;
    std::vector<SharedSteps> plans_;
};

class RecordingReader {
public:
    RecordingReader(const NamedTensors& tensors, const Json& plans) : tensors_(tensors) {
        for (const Json& plan : itemsOf(plans))
            plans_.push_back(std::make_shared<const std::vector<StepInfo>>(get<std::vector<StepInfo>>(plan)));
    }

    template <class T>
    T get(const Json& json) {
        T value{};
        read(json, value);
        return value;
    }

private:
    struct Fields {
        RecordingReader& reader;
        const Json& json;

        Fields& operator()(const char* key, auto& value) {
            withErrorContext(key, [&] { readingJson([&] { reader.read(json.at(key), value); }); });
            return *this;
        }
        Fields& optional(const char* key, auto& value) {
            return json.contains(key) ? (*this)(key, value) : *this;
        }
    };

    static const Json::array_t& itemsOf(const Json& json) { return json.get_ref<const Json::array_t&>(); }

    template <class T>
    void read(const Json& json, T& value) {
        if constexpr (std::is_floating_point_v<T>) {
            value = json.is_null() ? std::nan("") : json.get<T>();
        } else if constexpr (std::is_integral_v<T> || std::is_same_v<T, std::string>) {
            value = json.get<T>();
        } else if constexpr (std::is_enum_v<T>) {
            value = static_cast<T>(json.get<std::underlying_type_t<T>>());
        } else if constexpr (Collection<T>) {
            for (const Json& item : itemsOf(json))
                read(item, value.emplace_back());
        } else {
            Fields object{*this, json};
            stored::fields(value, object);
        }
    }
    template <class Key, class T>
    void read(const Json& json, std::map<Key, T>& map) {
        for (const Json& entry : itemsOf(json))
            read(entry.at(1), map[get<Key>(entry.at(0))]);
    }
    template <class T>
    void read(const Json& json, std::optional<T>& maybe) {
        if (!json.is_null())
            maybe = get<T>(json);
    }
    void read(const Json& json, PortCounts& counts) { counts.rows = get<std::vector<std::int64_t>>(json); }
    void read(const Json& json, StepTime& time) {
        time = {get<std::int64_t>(json.at(0)), get<std::int64_t>(json.at(1)), get<std::int64_t>(json.at(2))};
    }
    void read(const Json& json, Source& source) {
        source = json.is_string() ? Source(Binding{json.get<std::string>()}) : Source(get<Value>(json));
    }
    void read(const Json& json, Tensor& tensor) {
        if (json.is_array())
            tensor = Tensor::tableOf(get<std::vector<Tensor>>(json));
        else if (json.is_boolean())
            tensor = Tensor::none();
        else if (const auto found = tensors_.find(json.get<std::string>()); found != tensors_.end())
            tensor = found->second;
        else
            fail("there is no tensor {}", json.dump());
    }
    void read(const Json& json, SharedSteps& steps) {
        const auto index = get<std::size_t>(json);
        if (index >= plans_.size())
            fail("there is no plan {}", index);
        steps = plans_[index];
    }

    const NamedTensors& tensors_;
    std::vector<SharedSteps> plans_;
};

Json manifestOf(const NamedTensors& tensors) {
    const auto manifest = tensors.find(manifestName);
    if (manifest == tensors.end() || manifest->second.element() != ElementType::U8)
        fail("it holds tensors, but is not a Tensoryard recording");
    Json json = withErrorContext("the recording is damaged",
                                 [&] { return parseJson(asText(manifest->second.bytes())); });
    if (!json.is_object() || json.value("format", Json()) != recordingFormatName)
        fail("it is not a Tensoryard recording");
    requireReadableVersion(json, recordingVersion);
    return json;
}

} // namespace

ProfileReport Recording::report() const {
    ProfileReport report{plan.conditions,
                         profile,
                         {},
                         ceilings,
                         roles ? *roles : transformerAnatomyOf(model.graph, builtinOperators()).roles()};
    for (const Node& node : model.graph.nodes())
        report.names[node.id] = node.name;
    return report;
}

void writeRecording(const Path& path, const Recording& recording) {
    NamedTensors tensors{{manifestName, Tensor()}};
    Json json{{"format", recordingFormatName}, {"version", recordingVersion}};
    json["model"] = modelToJson(recording.model, tensors);
    RecordingWriter writer(tensors);
    json["node_ids"] = writer.write(recording.model.graph.nodeIds());
    json.update(writer.write(recording));
    json["plans"] = writer.plans();
    tensors[manifestName] = jsonAsTensor(json);
    writeSafetensors(path, tensors);
}

Recording readRecording(const Path& path) {
    rejectKnownWrongFormats(readFileStart(path));
    const NamedTensors tensors = withErrorContext("it is not a Tensoryard recording, or it is cut short",
                                                  [&] { return readSafetensors(path); });
    const Json json = manifestOf(tensors);
    Recording recording;
    withErrorContext("the recording is damaged", [&] {
        readingJson([&] {
            RecordingReader reader(tensors, json.at("plans"));
            recording = reader.get<Recording>(json);
            const auto ids = reader.get<std::vector<NodeId>>(json.at("node_ids"));
            recording.model = modelFromJson(json.at("model"), tensors, ids);
        });
        checkRecording(recording);
    });
    std::ranges::transform(recording.profile.steps, std::back_inserter(recording.plan.steps),
                           &StepProfile::info);
    const RunConditions& conditions = recording.plan.conditions;
    recording.settings.run = {conditions.backend == "onednn" ? BackendKind::OneDnn : BackendKind::Reference,
                              conditions.threads,
                              conditions.phase == "training" ? Phase::Training : Phase::Inference};
    recording.settings.run.precision = precisionNamed(conditions.precision).value_or(Precision::F32);
    for (const std::string& name : conditions.without)
        recording.settings.run.optimisations.switchOff(name);
    return recording;
}

} // namespace ty
