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
    const auto ifThere = [&](const char* name, const std::function<void(const Json&)>& use) {
        if (const Path file = shippedFile(model, name); !file.empty())
            useConfig(file, use);
    };
    ifThere("config.json", [&](const Json& config) {
        const std::string classes = config.value("architectures", Json()).dump();
        writesText = model.filename() == "config.json" || classes.find("ForCausalLM") != std::string::npos ||
                     classes.find("LMHeadModel") != std::string::npos;
        if (!writesText)
            return;
        takeEndTokens(settings, config);
        settings.contextLength =
            config.value("max_position_embeddings", config.value("n_positions", std::int64_t{0}));
    });
    ifThere("genai_config.json", [&](const Json& config) {
        writesText = true;
        takeEndTokens(settings, config.at("model"));
        settings.contextLength = config["model"].at("context_length");
    });
    if (!writesText)
        return {};

    ifThere("generation_config.json", [&](const Json& config) { takeEndTokens(settings, config); });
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
