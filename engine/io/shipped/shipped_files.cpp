#include "engine/io/shipped/shipped_files.h"

#include "engine/formats/text_file.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace ty {
namespace {

void takeEndTokens(GenerationSettings& settings, const Json& config) {
    if (const Json ids = config.value("eos_token_id", Json()); !ids.is_null())
        settings.endTokens = ids.is_array() ? ids.get<Integers>() : Integers{ids.get<std::int64_t>()};
    std::erase_if(settings.endTokens, [](std::int64_t id) { return id < 0; });
}

void takeSpecialTokens(GenerationSettings& settings, const Json& config) {
    for (const char* name : specialTokenNames) {
        if (const Json token = config.value(name, Json()); !token.is_null())
            settings.specialTokens[name] =
                (token.is_object() ? token.at("content") : token).get<std::string>();
    }
}

void takeChatTemplate(GenerationSettings& settings, const Json& config) {
    for (const Json& each : config.value("chat_template", Json())) {
        if (each.is_string() || each.value("name", "") == "default")
            settings.chatTemplate = (each.is_string() ? each : each.at("template")).get<std::string>();
    }
}

/// config.json has these settings too, and generation_config.json replaces them.
void takeOpening(GenerationSettings& settings, const Json& config) {
    if (settings.opening.empty() || config.contains("decoder_start_token_id"))
        settings.opening = {config.at("decoder_start_token_id").get<std::int32_t>()};
    if (!statedOr(config, "forced_bos_token_id", Json()).is_null())
        fail("its forced_bos_token_id is not supported");
}

std::int64_t languageNamed(const Json& config, const std::string& name) {
    const Json& ids = config.at("lang_to_id");
    return statedOr(ids, name.c_str(),
                    statedOr(ids, std::format("<|{}|>", lowerCase(name)).c_str(), unknownLanguage));
}

void takeSpeechSettings(GenerationSettings& settings, const Json& config) {
    const bool isOlder =
        !config.contains("no_timestamps_token_id") ||
        (!config.contains("lang_to_id") && (statedOr(config, "is_multilingual", false) ||
                                            statedOr(config, "forced_decoder_ids", Json()).size() > 1));
    if (isOlder)
        fail(
            "it does not list Whisper's special tokens; use the one of the model that this was trained from");
    settings.speech = {.suppressed = statedOr(config, "suppress_tokens", Integers()),
                       .suppressedFirst = statedOr(config, "begin_suppress_tokens", Integers()),
                       .noTimestamps = config.at("no_timestamps_token_id").get<std::int32_t>()};
    if (const std::int64_t latest = statedOr<std::int32_t>(config, "max_initial_timestamp_index", -1);
        latest >= 0)
        settings.speech.latestStart = latest;
    for (const Json& id : statedOr(config, "lang_to_id", Json()))
        settings.speech.languages.push_back(id.get<std::int32_t>());
    if (settings.speech.languages.empty())
        return;
    const auto language = statedOr<std::string>(config, "language", "");
    const auto task = statedOr<std::string>(config, "task", "");
    settings.opening = {settings.opening.at(0),
                        language.empty() ? freePlace : languageNamed(config, language),
                        config.at("task_to_id").at(task.empty() ? "transcribe" : task).get<std::int32_t>()};
    for (const Json& forced :
         language.empty() && task.empty() ? statedOr(config, "forced_decoder_ids", Json()) : Json()) {
        if (const auto place = forced.at(0).get<std::size_t>();
            place < settings.opening.size() && !forced.at(1).is_null())
            settings.opening[place] = forced[1].get<std::uint32_t>();
    }
}

} // namespace

std::string readTextUpTo(const Path& path, std::uintmax_t mostBytes) {
    if (std::filesystem::is_regular_file(path) && std::filesystem::file_size(path) > mostBytes)
        fail("it is larger than {} MiB", mostBytes >> 20U);
    return decodeText(readFile(path));
}

Path shippedFile(const Path& model, const std::string& name) {
    const Path folder = std::filesystem::absolute(model).lexically_normal().parent_path();
    std::error_code ignored;
    for (const Path& place : {folder, folder.filename() == "onnx" ? folder.parent_path() : folder}) {
        if (std::filesystem::is_regular_file(place / name, ignored))
            return place / name;
    }
    return {};
}

void useConfig(const Path& file, const std::function<void(const Json&)>& use) {
    withErrorContext(file.filename().string(),
                     [&] { readingJson([&] { use(parseJson(readTextUpTo(file, mostConfigBytes))); }); });
}

GenerationSettings shippedGenerationSettings(const Path& model) {
    GenerationSettings settings;
    bool writesText = false;
    bool hasEncoder = false;
    bool isWhisper = false;
    const auto ifThere = [&](const char* name, const std::function<void(const Json&)>& use) {
        if (const Path file = shippedFile(model, name); !file.empty())
            useConfig(file, use);
    };
    ifThere("config.json", [&](const Json& config) {
        const std::string classes = config.value("architectures", Json()).dump();
        hasEncoder =
            statedOr(config, "is_encoder_decoder", false) && model.filename().string().starts_with("decoder");
        writesText = model.filename() == "config.json" || hasEncoder ||
                     classes.find("ForCausalLM") != std::string::npos ||
                     classes.find("LMHeadModel") != std::string::npos;
        if (!writesText)
            return;
        takeEndTokens(settings, config);
        const auto type = statedOr<std::string>(config, "model_type", "");
        isWhisper = type == "whisper";
        if (hasEncoder && !isWhisper && type != "t5" && type != "mt5")
            fail("its architecture, {}, is not one of whisper, t5 and mt5", type);
        if (hasEncoder)
            takeOpening(settings, config);
        // T5's positions are relative, so its answer has no limit.
        settings.contextLength = hasEncoder ? statedOr<std::int64_t>(config, "max_target_positions", 0)
                                            : config.value("max_position_embeddings",
                                                           config.value("n_positions", std::int64_t{0}));
    });
    ifThere("genai_config.json", [&](const Json& config) {
        writesText = true;
        takeEndTokens(settings, config.at("model"));
        settings.contextLength = config["model"].at("context_length");
    });
    if (!writesText)
        return {};

    ifThere("generation_config.json", [&](const Json& config) {
        takeEndTokens(settings, config);
        if (hasEncoder)
            takeOpening(settings, config);
        if (hasEncoder && isWhisper)
            takeSpeechSettings(settings, config);
    });
    bool isOlderFolder = true;
    ifThere("tokenizer_config.json", [&](const Json& config) {
        takeSpecialTokens(settings, config);
        takeChatTemplate(settings, config);
        isOlderFolder = !config.contains("added_tokens_decoder");
    });
    if (isOlderFolder)
        ifThere("special_tokens_map.json", [&](const Json& config) { takeSpecialTokens(settings, config); });
    if (const Path file = shippedFile(model, "chat_template.jinja"); !file.empty())
        settings.chatTemplate = withErrorContext(
            file.filename().string(), [&] { return validUtf8(readTextUpTo(file, mostConfigBytes)); });
    return settings;
}

} // namespace ty
