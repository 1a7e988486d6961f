#include "engine/ops/common/look_up.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"

#include <algorithm>

namespace ty::ops {
namespace {

Tensor ngramPoolOf(const NodeContext& context) {
    return listAmong(context, {context.element() == ElementType::String ? "pool_strings" : "pool_int64s"});
}

/// The pool's n-grams as a trie. A token is known by the first position that it has in the pool.
class NgramTrie {
public:
    static constexpr std::int64_t root = 0;

    /// The pool holds all n-grams of one token, then those of two, and so on. Throws Error if it is damaged.
    NgramTrie(const Tensor& pool, const Integers& starts) : tokens_(pool, KeyIndex::Repeats::First) {
        for (std::int64_t length = 1; length <= std::ssize(starts); ++length) {
            const std::int64_t first = starts[length - 1];
            const std::int64_t end = length < std::ssize(starts) ? starts[length] : pool.size();
            if (first < 0 || end < first || end > pool.size() || (end - first) % length != 0)
                fail("its ngram_counts do not divide its pool into n-grams of length {}", length);
            for (std::int64_t at = first; at < end; at += length)
                add(pool, at, length);
        }
    }

    std::int64_t size() const { return size_; }
    const KeyIndex& tokens() const { return tokens_; }

    /// These return -1 if there is none.
    std::int64_t child(std::int64_t node, std::int64_t token) const {
        const auto found = children_.find({node, token});
        return found == children_.end() ? -1 : found->second;
    }
    std::int64_t ngramEndingAt(std::int64_t node) const { return ngrams_[node]; }

private:
    void add(const Tensor& pool, std::int64_t first, std::int64_t length) {
        std::int64_t node = root;
        for (std::int64_t at = first; at < first + length; ++at) {
            const auto [edge, isNew] =
                children_.try_emplace({node, tokens_.find(pool.bytes().data(), at)}, std::ssize(ngrams_));
            if (isNew)
                ngrams_.push_back(-1);
            node = edge->second;
        }
        if (ngrams_[node] >= 0)
            fail("its pool has the same n-gram twice, as number {} and number {}", ngrams_[node], size_);
        ngrams_[node] = size_++;
    }

    KeyIndex tokens_;
    std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> children_; ///< By node and token.
    Integers ngrams_{-1};                                                    ///< By node.
    std::int64_t size_ = 0;
};

Types inferNgramCounts(const NodeContext& context) {
    if (context.element() != ElementType::String)
        requireIndices(context, 0);
    TensorType result{ElementType::F32, context.shape(0)};
    if (result.rank() != 1 && result.rank() != 2)
        failAt(0, "expected a row of tokens for each sample, got {}", toString(result.shape));
    if (positive(context, "min_gram_length") > positive(context, "max_gram_length"))
        fail("its min_gram_length is above its max_gram_length");
    if (context.integer("max_skip_count") < 0)
        fail("its max_skip_count is negative");

    const auto& columns = context.get<Integers>("ngram_indexes");
    if (columns.empty() || std::ranges::min(columns) < 0)
        fail("its ngram_indexes must give each n-gram a column");
    result.shape.back() = checkedSize(static_cast<double>(std::ranges::max(columns)) + 1);
    return {result};
}

class NgramCounter {
public:
    explicit NgramCounter(const NodeContext& context)
        : trie_(std::make_shared<NgramTrie>(ngramPoolOf(context), context.get<Integers>("ngram_counts"))),
          columns_(context.get<Integers>("ngram_indexes")),
          weights_(context.get<std::string>("mode") == "TF" ? Reals() : context.get<Reals>("weights")),
          countsRepeats_(context.get<std::string>("mode") != "IDF"),
          shortest_(context.integer("min_gram_length")),
          longest_(context.integer("max_gram_length")),
          mostSkipped_(context.integer("max_skip_count")),
          element_(context.element()),
          rows_(context.type(0).rank() == 2 ? context.extents(0)[0] : 1),
          width_(context.outputExtents().back()),
          tokens_(context.extents(0).back()) {
        requireLength("ngram_indexes", std::ssize(columns_), trie_->size());
        if (weights_.empty())
            weights_.assign(columns_.size(), 1);
        requireLength("weights", std::ssize(weights_), trie_->size());
    }

    void operator()(const KernelBuffers& buffers) {
        std::fill_n(buffers.out<float>(), rows_ * width_, 0.0F);
        const std::int64_t length = std::ssize(tokens_);
        for (std::int64_t row = 0; row < rows_; ++row) {
            for (std::int64_t at = 0; at < length; ++at)
                tokens_[at] = tokenAt(buffers.inputs[0], row * length + at);
            const std::int64_t mostSkipped = longest_ > 1 ? std::min(mostSkipped_, length) : 0;
            for (std::int64_t skipped = 0; skipped <= mostSkipped; ++skipped) {
                for (std::int64_t first = 0; first < length; ++first)
                    countFrom(first, skipped, buffers.out<float>() + row * width_);
            }
        }
    }

private:
    std::int64_t tokenAt(const std::byte* input, std::int64_t at) const {
        if (element_ == ElementType::String)
            return trie_->tokens().find(input, at);
        const std::int64_t wide = loadIndex(element_, input, at);
        return trie_->tokens().find(reinterpret_cast<const std::byte*>(&wide), 0);
    }

    /// Counts the n-grams that start at `first` and skip as many tokens between each two of their own.
    void countFrom(std::int64_t first, std::int64_t skipped, float* result) const {
        std::int64_t node = NgramTrie::root;
        for (std::int64_t length = 1, at = first; length <= longest_ && at < std::ssize(tokens_);
             ++length, at += skipped + 1) {
            node = trie_->child(node, tokens_[at]);
            if (node < 0)
                return;
            // A single token skips nothing, so it counts only once.
            const std::int64_t ngram = trie_->ngramEndingAt(node);
            if (ngram >= 0 && length >= shortest_ && (length > 1 || skipped == 0))
                result[columns_[ngram]] = weights_[ngram] + (countsRepeats_ ? result[columns_[ngram]] : 0);
        }
    }

    std::shared_ptr<const NgramTrie> trie_;
    Integers columns_;
    Reals weights_;
    bool countsRepeats_;
    std::int64_t shortest_;
    std::int64_t longest_;
    std::int64_t mostSkipped_;
    ElementType element_;
    std::int64_t rows_;
    std::int64_t width_;
    Integers tokens_; ///< Those of the current row.
};

} // namespace

void addNgrams(Registry& registry) {
    registry.add({
        .type = "TfIdfVectorizer",
        .title = "Count n-grams",
        .namePrefix = "ngrams",
        .category = Category::Strings,
        .aliases = {"CountVectorizer", "bag of words"},
        .help = "Counts the known n-grams in each row of tokens, which are strings or integers.",
        .inputs = {{"X"}},
        .attributes = {choiceAttribute("mode", "Gives", {"TF", "IDF", "TFIDF"},
                                       "The count, the weight of an n-gram that occurs, or their product."),
                       integerAttribute("min_gram_length", "Shortest", 1,
                                        "The fewest tokens in an n-gram that counts."),
                       integerAttribute("max_gram_length", "Longest", 1, "The most."),
                       integerAttribute("max_skip_count", "Most skipped", 0,
                                        "How many tokens may lie between an n-gram's own."),
                       learntAttribute("pool_strings", AttributeKind::TextList,
                                       "The n-grams' tokens, shortest n-grams first."),
                       learntAttribute("pool_int64s", AttributeKind::IntegerList, "The same, as integers."),
                       learntAttribute("ngram_counts", AttributeKind::IntegerList,
                                       "Where each length starts in the pool."),
                       learntAttribute("ngram_indexes", AttributeKind::IntegerList,
                                       "Each n-gram's column in the result."),
                       learntAttribute("weights", AttributeKind::RealList,
                                       "Each n-gram's weight, or else 1.")},
        .takes = {.strings = true},
        .infer = inferNgramCounts,
        .kernel = [](const NodeContext& context) -> Kernel { return NgramCounter(context); },
        .stepKind = "string",
    });
}

} // namespace ty::ops
