#include "engine/train/checkpoint.h"

#include "engine/core/text.h"
#include "engine/ir/routing.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace ty {
namespace {

constexpr auto checkpointFormat = "tensoryard-checkpoint";
constexpr auto headerKey = "checkpoint";
constexpr auto lossesKey = "losses";
constexpr auto moduleParametersKey = "module_parameters";
constexpr std::string_view weightPrefix = "weight:";
constexpr std::array moments{std::pair{"momentum:", &Variable::momentum},
                             std::pair{"variance:", &Variable::variance}};

Epoch epochFrom(const Json& json) {
    const auto optional = [&](const char* key) {
        return json.contains(key) ? std::optional(json.at(key).get<double>()) : std::nullopt;
    };
    Epoch epoch{json.at("samples"), json.at("total_loss"),     json.at("judged"),    json.at("right"),
                json.at("seconds"), optional("test_accuracy"), optional("test_loss")};
    epoch.testAgreement = optional("test_agreement");
    epoch.communicationSeconds = json.value("communication_seconds", 0.0);
    epoch.exposedSeconds = json.value("exposed_communication_seconds", 0.0);
    if (epoch.samples < 1 || epoch.right < 0 || epoch.right > epoch.judged || epoch.seconds < 0)
        fail("the counts of an epoch do not agree");
    for (const auto& [name, mean] : json.value("losses", std::map<std::string, double>()))
        epoch.lossParts[name] = mean * static_cast<double>(epoch.samples);
    for (const auto& [name, rows] : json.value("switches", std::map<std::string, Integers>())) {
        const auto isCount = [](std::int64_t count) { return count >= 0 && count <= maxElements; };
        if (rows.size() < 2 || rows.size() > maxSwitchPorts || !std::ranges::all_of(rows, isCount))
            fail("the rows of a Switch are not counts");
        epoch.branches[name] = {rows};
    }
    return epoch;
}

std::map<std::string, std::set<InputRef>> readersOfWeights(const Graph& graph) {
    std::map<std::string, std::set<InputRef>> readers;
    for (const Node& node : graph.nodes()) {
        for (int port = 0; port < std::ssize(node.inputs); ++port) {
            if (const std::string* name = node.boundWeight(port))
                readers[*name].insert({node.id, port});
        }
    }
    return readers;
}

} // namespace

void Epoch::add(const Epoch& part) {
    samples += part.samples;
    totalLoss += part.totalLoss;
    judged += part.judged;
    right += part.right;
    seconds += part.seconds;
    communicationSeconds += part.communicationSeconds;
    exposedSeconds += part.exposedSeconds;
    for (const auto& [name, total] : part.lossParts)
        lossParts[name] += total;
    for (const auto& [name, counts] : part.branches) {
        for (int port = 0; port < counts.size(); ++port)
            branches[name].add(port, counts.of(port));
    }
}

std::optional<double> Epoch::accuracy() const {
    return judged > 0 ? std::optional(static_cast<double>(right) / static_cast<double>(judged))
                      : std::nullopt;
}

Json epochToJson(const Epoch& epoch) {
    Json json{{"samples", epoch.samples}, {"seconds", epoch.seconds}, {"loss", epoch.loss()}};
    for (const auto& [key, value] : {std::pair{"accuracy", epoch.accuracy()},
                                     {"test_accuracy", epoch.testAccuracy},
                                     {"test_agreement", epoch.testAgreement},
                                     {"test_loss", epoch.testLoss}}) {
        if (value)
            json[key] = *value;
    }
    if (epoch.communicationSeconds > 0)
        json.update(Json{{"communication_seconds", epoch.communicationSeconds},
                         {"exposed_communication_seconds", epoch.exposedSeconds}});
    for (const auto& [name, total] : epoch.lossParts)
        json["losses"][validUtf8(name)] = total / static_cast<double>(epoch.samples);
    for (const auto& [name, counts] : epoch.branches)
        json["switches"][validUtf8(name)] = counts.rows;
    return json;
}

NamedTensors tensorsOf(const TrainingState& state, bool withMoments) {
    NamedTensors tensors;
    for (const auto& [name, variable] : state.variables()) {
        tensors[std::string(weightPrefix) + name] = Tensor(TensorView{variable.type, variable.values.data()});
        tensors["updates:" + name] = Tensor::fromIntegers({variable.updates});
        for (const auto& [prefix, moment] : moments) {
            if (withMoments && (variable.*moment).size() > 0)
                tensors[prefix + name] = Tensor(TensorView{variable.type, (variable.*moment).data()});
        }
    }
    return tensors;
}

void restoreTensors(TrainingState& state, const NamedTensors& tensors, const Graph& graph) {
    for (const auto& [key, values] : tensors) {
        if (!key.starts_with(weightPrefix))
            continue;
        const std::string name = key.substr(weightPrefix.size());
        const auto weight = graph.weights().find(name);
        if (weight == graph.weights().end() || weight->second.tensor.type() != values.type())
            fail("it is of another model: this one has no weight {} of {}", name, toString(values.type()));
        Variable& variable = state.variable(name, values);
        std::ranges::copy(values.bytes(), variable.values.data());
        const auto updates = tensors.find("updates:" + name);
        if (updates == tensors.end() || updates->second.type() != TensorType{ElementType::I64, {1}})
            fail("it lacks the count of updates of {}", name);
        variable.updates = updates->second.values<std::int64_t>()[0];
        if (variable.updates < 0)
            fail("the count of updates of {} is negative", name);
        for (const auto& [prefix, moment] : moments) {
            const auto stored = tensors.find(prefix + name);
            variable.*moment = {};
            if (stored == tensors.end())
                continue;
            if (stored->second.type() != values.type())
                fail("{} does not have the shape of its weight", stored->first);
            variable.*moment = AlignedBytes(values.bytes().size());
            std::ranges::copy(stored->second.bytes(), (variable.*moment).data());
        }
    }
    ++state.updates;
}

bool needsExportedWeights(const Checkpoint& checkpoint, const Graph& restored, const Graph& exported) {
    auto restoredReaders = readersOfWeights(restored);
    const auto exportedReaders = readersOfWeights(exported);
    bool hasLostReaders = false;
    for (const std::string& key : checkpoint.tensors | std::views::keys) {
        if (!key.starts_with(weightPrefix))
            continue;
        const auto readers = exportedReaders.find(key.substr(weightPrefix.size()));
        if (readers == exportedReaders.end())
            return false;
        hasLostReaders |= !std::ranges::includes(restoredReaders[readers->first], readers->second);
    }
    return hasLostReaders;
}

void settleDoubts(Graph& graph, const Checkpoint& checkpoint) {
    for (auto [name, weight] : Graph::Weights(graph.weights())) {
        if (!weight.doubt.empty() && checkpoint.tensors.contains(std::string(weightPrefix) + name)) {
            weight.doubt.clear();
            graph.setWeight(name, weight);
        }
    }
}

void writeCheckpoint(const Path& path, const Checkpoint& checkpoint, const Path& model) {
    Json header{{"format", checkpointFormat},
                {"version", checkpointVersion},
                {"settings", checkpoint.settings},
                {"epochs", Json::array()}};
    if (checkpoint.hasModuleParameters)
        header[moduleParametersKey] = true;
    for (const Epoch& epoch : checkpoint.history.epochs) {
        Json entry = epochToJson(epoch);
        entry.update(Json{{"total_loss", epoch.totalLoss}, {"judged", epoch.judged}, {"right", epoch.right}});
        header["epochs"].push_back(entry);
    }
    NamedTensors tensors = checkpoint.tensors;
    tensors[headerKey] = jsonAsTensor(header);
    tensors[lossesKey] = Tensor::fromValues(ElementType::F64, {std::ssize(checkpoint.history.losses)},
                                            checkpoint.history.losses);
    withErrorContext(path.string(), [&] { writeSafetensors(path, tensors, model); });
}

void refuseNewerCheckpoint(const Path& path) {
    Json header;
    try {
        if (const Texts names = listSafetensors(path); std::ranges::count(names, headerKey) > 0)
            header = parseJson(asText(readSafetensor(path, headerKey).bytes()));
    } catch (const Error&) {
        return; // A missing or damaged checkpoint may be replaced.
    }
    if (header.contains("version"))
        withErrorContext(path.string(), [&] { requireReadableVersion(header, checkpointVersion); });
}

std::vector<double> readLosses(const Path& checkpoint) {
    return withErrorContext(checkpoint.string(), [&] {
        if (std::ranges::count(listSafetensors(checkpoint), lossesKey) == 0)
            fail("it is not a checkpoint");
        const Tensor losses = readSafetensor(checkpoint, lossesKey).convertedTo(ElementType::F64);
        return std::vector(losses.values<double>().begin(), losses.values<double>().end());
    });
}

Checkpoint readCheckpoint(const Path& path) {
    return withErrorContext(path.string(), [&] {
        Checkpoint checkpoint{.tensors = readSafetensors(path)};
        NamedTensors& tensors = checkpoint.tensors;
        if (!tensors.contains(headerKey))
            fail("it is not a checkpoint");
        readingJson([&] {
            const Json header = parseJson(asText(tensors.extract(headerKey).mapped().bytes()));
            if (header.at("format") != checkpointFormat)
                fail("it is not a checkpoint");
            requireReadableVersion(header, checkpointVersion);
            header.at("settings").get_to(checkpoint.settings);
            checkpoint.hasModuleParameters = header.value(moduleParametersKey, false);
            std::ranges::transform(header.at("epochs"), std::back_inserter(checkpoint.history.epochs),
                                   epochFrom);
        });
        const auto losses = tensors.extract(lossesKey);
        if (!losses || losses.mapped().element() != ElementType::F64)
            fail("it lacks the losses of its steps");
        std::ranges::copy(losses.mapped().values<double>(), std::back_inserter(checkpoint.history.losses));
        return checkpoint;
    });
}

} // namespace ty
