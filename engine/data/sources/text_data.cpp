#include "engine/data/sources/text_data.h"

#include "engine/core/os/spool.h"
#include "engine/data/inputs/text_inputs.h"
#include "engine/formats/json.h"
#include "engine/formats/text_file.h"
#include "engine/ops/control/preparation.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace ty {
namespace {

constexpr std::size_t mostFittedTokens = 20'000;
constexpr std::int64_t longestFittedSentence = 256;
constexpr std::int64_t usualWindow = 64;

/// The label of a model that was trained on plain text.
constexpr std::string_view nextTokenLabel = "the next token";

/// Counts the pieces of some text, to make a tokenizer of the commonest.
class VocabularyCounter {
public:
    explicit VocabularyCounter(bool countsWords)
        : countsWords_(countsWords),
          reserved_(countsWords ? Texts{"[PAD]", "[UNK]"} : Texts{"\ufffd"}),
          splitter_(jsonOf(reserved_)) {}

    /// Returns the number of pieces.
    std::int64_t add(std::string_view text) {
        constexpr std::size_t mostCounted = 1 << 21;
        const Texts pieces = splitter_.piecesOf(text);
        for (const std::string& piece : pieces)
            ++counts_[piece];
        // The rarest pieces go, so that memory stays bounded.
        for (std::int64_t rare = 1; counts_.size() > mostCounted; rare *= 2)
            std::erase_if(counts_, [rare](const auto& entry) { return entry.second <= rare; });
        return std::ssize(pieces);
    }

    void describeIn(DataFit& fit) const {
        std::vector<std::pair<std::int64_t, std::string>> ranked;
        for (const auto& [piece, count] : counts_) {
            if (std::ranges::count(reserved_, piece) == 0)
                ranked.emplace_back(-count, piece);
        }
        std::ranges::sort(ranked);
        Texts vocabulary = reserved_;
        std::ranges::copy(ranked | std::views::take(mostFittedTokens) | std::views::values,
                          std::back_inserter(vocabulary));
        fit.input["tokenizer"] = bytesAsTensor(jsonOf(vocabulary));
        fit.input["tokens"] = std::string(countsWords_ ? "words" : "characters");
    }

private:
    std::string jsonOf(const Texts& vocabulary) const {
        return countsWords_ ? wordTokenizerJson(vocabulary) : characterTokenizerJson(vocabulary);
    }

    bool countsWords_;
    Texts reserved_;
    Tokenizer splitter_;
    std::unordered_map<std::string, std::int64_t> counts_;
};

const Node& inputOfIds(const ModelNeeds& model) {
    const auto found = std::ranges::find_if(model.inputs, ops::takesText);
    if (found == model.inputs.end())
        fail("text needs a model with a tokenizer, or one to train whose Input leads to an Embedding; put "
             "tokenizer.json beside the model, or give --tokenizer");
    return *found;
}

/// Fits a tokenizer unless the model was given one or has learnt its own. An Input that is not yet made for
/// tokens gets `window` of them, or as many as the longest text has.
void fitToText(const TextWalk& training, const std::string& usualTokens, std::optional<std::int64_t> window,
               DataRequest& request, DataFit& fit) {
    Node& input = request.model.inputs[0];
    if (request.purpose != DataPurpose::Training || !request.model.embedsInput)
        return;
    std::int64_t longest = longestFittedSentence;
    if (!ops::takesText(input) || (input.attributes.contains("tokens") && request.model.isUntrained)) {
        VocabularyCounter counter(ops::settingOf(input, "tokens", usualTokens) == "words");
        longest = 1;
        training([&](const Texts& texts) { longest = std::max(longest, counter.add(join(texts, " "))); });
        counter.describeIn(fit);
    }
    if (!isInteger(statedElement(input)))
        fit.input["type"] = std::string("i64");
    if (ops::settingOf<Shape>(input, "shape").size() != 2)
        fit.input["shape"] =
            Shape{Dim::named("N"), window.value_or(std::min(longest, longestFittedSentence))};
    for (const auto& [name, value] : fit.input)
        input.attributes[name] = value;
    if (const TextEncoder encoder(input); encoder.tokenizer())
        fit.vocabulary = encoder.tokenizer()->size();
}

/// Tokenized texts, which may be more than memory holds.
class TokenStore {
public:
    void add(const Encoding& encoding) {
        for (const std::vector<std::int64_t>* numbers : {&encoding.ids, &encoding.typeIds}) {
            const std::vector<std::int32_t> narrow(numbers->begin(), numbers->end());
            spool_.append(std::as_bytes(std::span(narrow)));
        }
        ends_.push_back(spool_.size());
    }

    std::int64_t count() const { return std::ssize(ends_) - 1; }
    std::int64_t lengthOf(std::int64_t text) const {
        return static_cast<std::int64_t>((ends_[text + 1] - ends_[text]) / sizeof(std::int32_t) / 2);
    }

    Encoding at(std::int64_t text) const {
        std::vector<std::int32_t> both(2 * lengthOf(text));
        spool_.read(ends_[text], std::as_writable_bytes(std::span(both)));
        const auto middle = both.begin() + lengthOf(text);
        return {{both.begin(), middle}, {middle, both.end()}};
    }

private:
    Spool spool_;
    std::vector<std::uint64_t> ends_{0};
};

using EncodingSource = std::function<Encoding(std::int64_t sample)>;

/// `like` has the file, the count and the shapes of the ids.
std::vector<Column> tokenColumns(const Column& like, const EncodingSource& source, const ModelNeeds& model) {
    const auto encoder = std::make_shared<const TextEncoder>(inputOfIds(model));
    std::vector<Column> columns;
    for (const Node& input : model.inputs) {
        const std::optional<TokenRole> role = tokenRoleOf(input);
        Column& column = columns.emplace_back(role ? like : constantColumnFor(input, like));
        column.textOf = [source, encoder](std::int64_t sample) {
            const Encoding encoding = source(sample);
            const Tokenizer* tokenizer = encoder->tokenizer();
            return tokenizer ? tokenizer->decode(encoding.ids)
                             : join(encoder->labelsOf(Tensor::fromIntegers(encoding.ids)), "");
        };
        if (!role)
            continue;
        if (role == TokenRole::Count) {
            column.shapes.reset();
            column.extents.clear();
        }
        column.read = [source, encoder, like, role = *role](std::int64_t sample, std::byte* target) {
            std::ranges::copy(encoder->valueFor(role, source(sample), like.shapeOf(sample).back()).bytes(),
                              target);
        };
    }
    return columns;
}

/// Visits the text in parts that end where a line or a word does, up to `mostBytes` of it. Line ends become
/// \n.
void forEachPassage(const TextFile& file, std::uint64_t mostBytes, const TextVisitor& visit) {
    file.read([&](std::string_view block, bool isLast) {
        const bool isAll = isLast && block.size() <= mostBytes;
        block = block.substr(0, mostBytes);
        // A space belongs to the word after it, as byte-level tokenizers have it.
        std::size_t end = isAll ? block.size() : block.find_last_of('\n') + 1;
        end = end > 0 ? end : std::min(block.find_last_of(' '), block.size() - 1);
        end = end > 0 ? end : block.size() - 1;
        while (end > 0 && end < block.size() && isContinuation(block[end]))
            --end;
        std::string passage;
        for (std::size_t at = 0; at < end; ++at) {
            if (block[at] != '\r' || block.substr(at + 1, 1) != "\n")
                passage += block[at] == '\r' ? '\n' : block[at];
        }
        if (!isUtf8(passage) || passage.find('\0') != std::string::npos)
            fail("{}", encodingAdvice);
        visit({passage});
        const bool isDone = block.size() == mostBytes;
        mostBytes -= end;
        return isDone ? TextFile::stop : end;
    });
}

DataSet readLines(const Path& path, const TextFile& file, const DataRequest& request) {
    const auto lines = std::make_shared<std::vector<std::int64_t>>();
    const auto walk = [&](const TextVisitor& visit) {
        std::int64_t line = 1;
        forEachPassage(file, file.size(), [&](const Texts& passage) {
            for (const auto part : std::views::split(passage[0], '\n')) {
                if (const std::string_view text = trimmed({part.begin(), part.end()}); !text.empty()) {
                    lines->push_back(line);
                    visit({std::string(text)});
                }
                ++line;
            }
            --line;
        });
    };
    DataSet data;
    data.training.inputs = columnsOfSentences(path, walk, request, data.remarks);
    for (Column& column : data.training.inputs)
        column.locate = [path, lines](std::int64_t sample) {
            return std::format("{}: line {}", path.string(), (*lines)[sample]);
        };
    return data;
}

/// Neighbouring windows are alike, so the test part is the end of the text, and not a random choice.
DataSet readWindows(const Path& path, const TextFile& file, DataRequest request) {
    const double trainedShare = 1 - request.choices.testShare;
    DataSet data{.names = {.label = std::string(nextTokenLabel)}, .fit = {.predictsNextToken = true}};
    const auto trainedBytes =
        static_cast<std::uint64_t>(std::ceil(trainedShare * static_cast<double>(file.size())));
    fitToText([&](const TextVisitor& visit) { forEachPassage(file, trainedBytes, visit); }, "characters",
              usualWindow, request, data.fit);
    const TextEncoder encoder(inputOfIds(request.model));
    const auto stream = std::make_shared<Spool>();
    forEachPassage(file, file.size(), [&](const Texts& passage) {
        const Encoding encoding = encoder.tokenizer()->encode(passage[0], {}, {false, maxElements});
        const std::vector<std::int32_t> ids(encoding.ids.begin(), encoding.ids.end());
        stream->append(std::as_bytes(std::span(ids)));
    });
    const auto tokens = static_cast<std::int64_t>(stream->size() / sizeof(std::int32_t));
    const std::int64_t length = std::max<std::int64_t>(encoder.fixedLength().value_or(usualWindow), 1);
    if (tokens <= length)
        fail("it has {}, and the model takes {} before the one that it predicts",
             formatCount(tokens, "token"), length);
    const auto idsFrom = [stream](std::int64_t first, std::int64_t count) {
        std::vector<std::int32_t> ids(count);
        stream->read(first * sizeof(std::int32_t), std::as_writable_bytes(std::span(ids)));
        return Integers(ids.begin(), ids.end());
    };

    Column like{path.string(), ElementType::I64, (tokens - 1) / length, {length}};
    like.locate = [path, length](std::int64_t sample) {
        return std::format("{}: token {}", path.string(), sample * length);
    };
    DataPart& part = data.training;
    part.inputs = tokenColumns(
        like,
        [=](std::int64_t sample) { return Encoding{idsFrom(sample * length, length), Integers(length)}; },
        request.model);
    // A model with one row of scores predicts only what follows the whole window.
    const std::int64_t predicted = request.model.scoresPerToken ? length : 1;
    like.extents = predicted == 1 ? Extents() : Extents{length};
    like.read = [=](std::int64_t sample, std::byte* target) {
        const Integers ids = idsFrom((sample + 1) * length + 1 - predicted, predicted);
        std::ranges::copy(std::as_bytes(std::span(ids)), target);
    };
    part.labels = like;
    const std::int64_t trained =
        std::max<std::int64_t>(std::llround(trainedShare * static_cast<double>(like.count)), 1);
    data.test = trained < like.count ? part : DataPart();
    part.samples.reserve(trained);
    for (std::int64_t sample = 0; sample < like.count; ++sample)
        (sample < trained ? part : data.test).samples.push_back(sample);
    return data;
}

} // namespace

void fitToSentences(const TextWalk& training, DataRequest& request, DataFit& fit) {
    fitToText(training, "words", std::nullopt, request, fit);
}

std::vector<Column> columnsOfSentences(const Path& file, const TextWalk& sentences,
                                       const DataRequest& request, Texts& remarks) {
    const TextEncoder encoder(inputOfIds(request.model));
    const auto store = std::make_shared<TokenStore>();
    std::int64_t truncated = 0;
    sentences([&](const Texts& texts) {
        const Encoding encoding = encoder.encode(texts);
        truncated += encoding.isTruncated ? 1 : 0;
        store->add(encoding);
    });
    if (store->count() == 0)
        fail("it holds no text");
    if (truncated > 0)
        remarks.push_back(std::format("{} longer than the model takes, and cut short",
                                      formatCount(truncated, "text") + (truncated == 1 ? " is" : " are")));

    Column like{file.string(), ElementType::I64, store->count(), {encoder.fixedLength().value_or(0)}};
    if (!encoder.fixedLength()) {
        // A mask hides padding, so lengths can be rounded up to a few, whose samples share batches.
        const bool hasMask = std::ranges::count(request.model.inputs, TokenRole::Mask, tokenRoleOf) > 0;
        const bool pads = hasMask && request.purpose == DataPurpose::Training && encoder.tokenizer() &&
                          encoder.tokenizer()->padId();
        const std::int64_t step = pads ? 16 : 1;
        const auto most = ops::settingOf(inputOfIds(request.model), "max_tokens", maxElements);
        std::vector<Extents> shapes;
        shapes.reserve(store->count());
        for (std::int64_t text = 0; text < store->count(); ++text) {
            const std::int64_t length = std::max<std::int64_t>(store->lengthOf(text), 1);
            shapes.push_back({1, std::max(length, std::min((length + step - 1) / step * step, most))});
        }
        like.shapes = std::make_shared<const std::vector<Extents>>(std::move(shapes));
    }
    return tokenColumns(like, [store](std::int64_t sample) { return store->at(sample); }, request.model);
}

DataSet readPlainText(const Path& path, const DataRequest& request) {
    const TextFile file = TextFile::open(path, request.choices.columns.encoding);
    const ModelNeeds& model = request.model;
    if (request.purpose == DataPurpose::Training && model.embedsInput &&
        !model.inputs[0].attributes.contains("phonemes"))
        return readWindows(path, file, request);
    const TextEncoder encoder(inputOfIds(model));
    const bool predictsTokens = encoder.tokenizer() && (model.label == nextTokenLabel ||
                                                        model.scoresPerToken >= encoder.tokenizer()->size());
    return predictsTokens ? readWindows(path, file, request) : readLines(path, file, request);
}

} // namespace ty
