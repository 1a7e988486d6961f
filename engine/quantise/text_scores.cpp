#include "engine/quantise/text_scores.h"

#include "engine/formats/text_file.h"
#include "engine/generate/decoder_ports.h"
#include "engine/ir/topology.h"
#include "engine/kernels/sampler.h"
#include "engine/session/sample_runner.h"

#include <cmath>

namespace ty {
namespace {

Graph givingOnlyScores(Graph graph) {
    const NodeId logits = decoderPortsOf(graph).logits;
    for (const Node* output : graph.nodesOf(own::output)) {
        if (output->id != logits)
            graph.removeUnread(output->id);
    }
    return graph;
}

} // namespace

std::vector<Integers> stretchesOfText(const Path& file, const Graph& decoder, std::int64_t contextLength,
                                      std::size_t most) {
    constexpr std::int64_t usualLength = 512;
    constexpr std::size_t mostBytesInToken = 16;
    const Tokenizer tokenizer = tokenizerOfDecoder(decoder);
    const std::int64_t length = contextLength > 0 ? std::min(contextLength, usualLength) : usualLength;
    return withErrorContext(file.string(), [&] {
        if (extensionOf(file) != ".txt" && extensionOf(file) != ".md")
            fail("a language model is judged on a .txt or .md file");
        std::string text = decodeText(readFile(file));
        rejectKnownWrongFormats(text);
        std::size_t end = std::min(text.size(), most * length * mostBytesInToken);
        while (end < text.size() && isContinuation(text[end]))
            ++end;
        text.resize(end);
        for (std::size_t at = 0; at < text.size(); ++at) {
            if (text[at] == '\r')
                text[at] = text[at + 1] == '\n' ? '\r' : '\n';
        }
        std::erase(text, '\r');

        const Integers start = tokenizer.encode("", {}, {true, maxElements}).ids;
        std::vector<Integers> stretches;
        for (const std::int64_t id : tokenizer.encode(text, {}, {false, maxElements}).ids) {
            if (stretches.empty() || std::ssize(stretches.back()) >= length)
                stretches.push_back(start);
            stretches.back().push_back(id);
        }
        std::erase_if(stretches, [](const Integers& ids) { return ids.size() < 2; });
        if (stretches.empty())
            fail("it has too little text to judge a model on");
        stretches.resize(std::min(stretches.size(), most));
        return stretches;
    });
}

TextScores scoreText(const Graph& original, const Graph& quantised, const RunSettings& settings,
                     const std::vector<Integers>& stretches, const Progress& progress) {
    std::array runners{SampleRunner(givingOnlyScores(original), {settings}),
                       SampleRunner(givingOnlyScores(quantised), {settings})};
    TextScores scores;
    std::array<double, 2> surprises{};
    for (double done = 0; const Integers& ids : stretches) {
        const NamedInputs inputs = inputsForTokens(original, ids);
        std::array<Integers, 2> likeliest;
        for (std::size_t model = 0; model < runners.size(); ++model) {
            const Tensor logits = runners.at(model).run(inputs).output(0).convertedTo(ElementType::F32);
            const std::int64_t vocabulary = logits.size() / std::ssize(ids);
            if (logits.extents().empty() || logits.extents().back() != vocabulary ||
                std::ranges::max(ids) >= vocabulary)
                fail("its logits must be a row of scores for each token, not {}", toString(logits.type()));
            for (std::size_t at = 0; at + 1 < ids.size(); ++at) {
                const std::vector<kernels::TokenChance> chances = kernels::chancesOf(
                    logits.values<float>().subspan(at * vocabulary, vocabulary), ids[at + 1], 1);
                surprises.at(model) -= std::log(chances[0].probability);
                likeliest.at(model).push_back(chances[1].id);
            }
        }
        scores.tokens += std::ssize(likeliest[0]);
        for (std::size_t at = 0; at < likeliest[0].size(); ++at)
            scores.topTokenAgreement += likeliest[0][at] == likeliest[1][at] ? 1 : 0;
        progress(++done / static_cast<double>(stretches.size()));
    }
    const auto count = static_cast<double>(scores.tokens);
    scores.perplexities = {std::exp(surprises[0] / count), std::exp(surprises[1] / count)};
    scores.topTokenAgreement /= count;
    return scores;
}

} // namespace ty
