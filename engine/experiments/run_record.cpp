#include "engine/experiments/run_record.h"

#include "engine/train/training_start.h"

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>
#include <random>

namespace ty {
namespace {

constexpr std::size_t idLength = 10;
constexpr std::array<std::string_view, 5> runStateNames{"unfinished", "finished", "stopped early",
                                                        "over budget", "failed"};

template <class Enum>
Enum enumNamed(const Json& json, std::span<const std::string_view> names) {
    const auto found = std::ranges::find(names, json.get<std::string>());
    if (found == names.end())
        fail("{} is not one of {}", json.dump(), join(names, ", "));
    return static_cast<Enum>(found - names.begin());
}

void writeScore(Json& json, const std::string& prefix, const Score& score) {
    if (score.accuracy)
        json[prefix + "accuracy"] = *score.accuracy;
    if (score.loss)
        json[prefix + "loss"] = *score.loss;
}

Score readScore(const Json& json, const std::string& prefix) {
    const auto number = [&](const char* key) {
        // JSON has null for a number that is not finite.
        const auto found = json.find(prefix + key);
        return found == json.end() || found->is_null() ? std::nullopt : std::optional(found->get<double>());
    };
    return {number("accuracy"), number("loss")};
}

} // namespace

std::optional<double> Score::merit() const {
    if (accuracy)
        return accuracy;
    return loss ? std::optional(-*loss) : std::nullopt;
}

std::string Score::describe() const {
    if (accuracy)
        return std::format("{:.2f}%", 100 * *accuracy);
    return loss ? std::format("{:.4g}", *loss) : "";
}

Score RunRecord::best() const { return bestEpoch > 0 ? epochs.at(bestEpoch - 1).heldOut : Score(); }

std::int64_t RunRecord::plannedEpochs() const {
    const auto found = options.find("epochs");
    return found == options.end() ? 1 : parseNumber<std::int64_t>(found->second).value_or(1);
}

std::string_view RunRecord::describeState() const {
    if (state == RunState::Unfinished && (isRunning || (steps == 0 && !search.empty())))
        return isRunning ? "running" : "waiting";
    return runStateNames.at(static_cast<std::size_t>(state));
}

std::string idFrom(std::string_view seed) { return hashOf(asBytes(seed)).substr(0, idLength); }

std::string newId() {
    std::random_device device;
    return idFrom(std::format("{} {}", device(), device()));
}

bool isId(std::string_view text) {
    return text.size() == idLength && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

double secondsNow() {
    return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

Json toJson(const DataSource& data) {
    const ColumnChoices& columns = data.choices.columns;
    Json json{{"path", data.path.string()},
              {"label", columns.label},
              {"ignored", columns.ignored},
              {"categories", columns.categories},
              {"texts", columns.texts},
              {"encoding", columns.encoding},
              {"test_share", data.choices.testShare},
              {"split_seed", data.choices.seed},
              {"loss", lossNames.at(static_cast<std::size_t>(data.choices.loss))}};
    if (data.classAxis)
        json["class_axis"] = *data.classAxis;
    return json;
}

DataSource dataSourceFromJson(const Json& json) {
    DataSource data{
        json.at("path").get<std::string>(),
        {{json.at("label"), json.at("ignored"), json.at("categories"), json.at("texts"), json.at("encoding")},
         json.at("test_share"),
         json.at("split_seed"),
         enumNamed<ops::LossKind>(json.at("loss"), lossNames)}};
    if (json.contains("class_axis"))
        data.classAxis = json.at("class_axis").get<std::int64_t>();
    return data;
}

Json toJson(const RunRecord& run) {
    Json json{{"format", runFormat},
              {"version", runVersion},
              {"started", run.startSeconds},
              {"state", runStateNames.at(static_cast<std::size_t>(run.state))},
              {"error", run.error},
              {"settings", run.settings},
              {"options", run.options},
              {"seed", run.seed},
              {"data", toJson(run.data)},
              {"fingerprint", run.fingerprint},
              {"steps_per_epoch", run.stepsPerEpoch},
              {"steps", run.steps},
              {"best_epoch", run.bestEpoch}};
    if (run.costs)
        json["costs"] = {{"latency_ns", run.costs->latencyNs},
                         {"parameters", run.costs->parameters},
                         {"bytes", run.costs->bytes},
                         {"machine", run.costs->machine}};
    if (!run.teacher.empty())
        json["teacher"] = run.teacher.string();
    if (!run.search.empty())
        json.update({{"search", run.search}, {"variant", run.variant}});
    writeScore(json, "test_", run.test);
    Json& epochs = json["epochs"] = Json::array();
    for (const EpochScores& epoch : run.epochs) {
        Json& entry = epochs.emplace_back(Json{{"seconds", epoch.seconds}});
        writeScore(entry, "", epoch.training);
        writeScore(entry, "held_out_", epoch.heldOut);
    }
    return json;
}

RunRecord runFromJson(const Json& json) {
    RunRecord run{.startSeconds = json.at("started"),
                  .state = enumNamed<RunState>(json.at("state"), runStateNames),
                  .error = json.at("error"),
                  .settings = json.at("settings"),
                  .options = json.at("options"),
                  .seed = json.at("seed"),
                  .data = dataSourceFromJson(json.at("data")),
                  .fingerprint = json.at("fingerprint"),
                  .teacher = json.value("teacher", ""),
                  .stepsPerEpoch = json.at("steps_per_epoch"),
                  .steps = json.at("steps"),
                  .bestEpoch = json.at("best_epoch"),
                  .search = json.value("search", ""),
                  .variant = json.value("variant", std::int64_t{0}),
                  .test = readScore(json, "test_")};
    if (const auto costs = json.find("costs"); costs != json.end())
        run.costs = {costs->at("latency_ns"), costs->at("parameters"), costs->at("bytes"),
                     costs->at("machine")};
    for (const Json& epoch : json.at("epochs"))
        run.epochs.push_back({readScore(epoch, ""), readScore(epoch, "held_out_"), epoch.at("seconds")});
    if (run.stepsPerEpoch < 1 || run.steps < 0 || run.bestEpoch < 0 || run.bestEpoch > std::ssize(run.epochs))
        fail("its steps and its epochs do not agree");
    if (constexpr double year3000 = 3.25e10; run.startSeconds < 0 || run.startSeconds > year3000)
        fail("its start is not a time");
    if (!run.search.empty() && !isId(run.search))
        fail("'{}' is not the id of a search", run.search);
    return run;
}

void readStoredJson(const Path& path, std::string_view format, int version,
                    const std::function<void(const Json&)>& read) {
    withErrorContext(path.string(), [&] {
        readingJson([&] {
            const Json json = parseJson(readFile(path));
            if (json.at("format").get<std::string>() != format)
                fail("its format is not {}", format);
            requireReadableVersion(json, version);
            read(json);
        });
    });
}

void writeStoredJson(const Path& path, const Json& json) {
    withErrorContext(path.string(), [&] {
        replaceFile(path, {json.dump(1, ' ', false, Json::error_handler_t::replace), "\n"});
    });
}

} // namespace ty
