#include "app/commands/commands.h"
#include "app/commands/terminal.h"
#include "engine/formats/text_file.h"
#include "engine/text/tokenizer.h"

#include <iostream>
#include <nlohmann/json.hpp>

namespace ty::app {
namespace {

Encoding encodingOf(const Tokenizer& tokenizer, const Texts& texts, const TokenizeArguments& arguments) {
    if (texts.empty() || texts.size() > 2)
        fail("expected one text or a pair, got {}", texts.size());
    return tokenizer.encode(texts[0],
                            texts.size() > 1 ? std::optional<std::string_view>(texts[1]) : std::nullopt,
                            {.maxLength = arguments.maxLength});
}

void tokenizeLines(const Tokenizer& tokenizer, const TokenizeArguments& arguments) {
    std::int64_t number = 0;
    for (const std::string& line : split(decodeText(readFile(arguments.lines)), '\n')) {
        const auto answer = [&] {
            const Json given = parseJson(line);
            const Encoding encoding =
                encodingOf(tokenizer, given.is_array() ? given.get<Texts>() : Texts{given.get<std::string>()},
                           arguments);
            const Json result{{"ids", encoding.ids},
                              {"type_ids", encoding.typeIds},
                              {"text", tokenizer.decode(encoding.ids)}};
            std::cout << result.dump(-1, ' ', true) << '\n';
        };
        if (++number; !line.empty())
            withErrorContext(std::format("line {}", number), [&] { readingJson(answer); });
    }
}

} // namespace

void tokenize(const TokenizeArguments& arguments) {
    const Path file = std::filesystem::is_directory(arguments.tokenizer)
                          ? arguments.tokenizer / "tokenizer.json"
                          : arguments.tokenizer;
    const Tokenizer tokenizer =
        withErrorContext(file.string(), [&] { return Tokenizer(decodeText(readFile(file))); });
    if (!arguments.lines.empty())
        return withErrorContext(arguments.lines.string(), [&] { tokenizeLines(tokenizer, arguments); });
    const Encoding encoding = encodingOf(tokenizer, arguments.texts, arguments);
    std::vector<Texts> rows{{"Id", "Type", "Token"}};
    for (std::size_t at = 0; at < encoding.ids.size(); ++at)
        rows.push_back({std::to_string(encoding.ids[at]), std::to_string(encoding.typeIds[at]),
                        tokenizer.labelOf(encoding.ids[at])});
    printTable("rrl", std::move(rows));
}

} // namespace ty::app
