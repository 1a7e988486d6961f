#include "engine/text/token_trie.h"

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/text/bounds.h"

namespace ty::tokenizing {

TokenTrie::TokenTrie(std::vector<Entry> entries) : nodes_(1), labels_(1) {
    for (const Entry& entry : entries) {
        if (entry.token.size() > maxTokenBytes)
            fail("a token is longer than {}", formatCount(maxTokenBytes, "byte"));
    }
    std::ranges::stable_sort(entries, {}, &Entry::token);
    fill(0, entries.data(), entries.data() + entries.size(), 0);
}

/// The entries are sorted, and share their first `depth` bytes.
void TokenTrie::fill(std::size_t node, const Entry* begin, const Entry* end, std::size_t depth) {
    for (; begin != end && begin->token.size() == depth; ++begin)
        nodes_[node].value = begin->value;

    const auto endOfChild = [&](const Entry* first) {
        return std::partition_point(
            first, end, [&](const Entry& entry) { return entry.token[depth] == first->token[depth]; });
    };
    std::size_t child = nodes_.size();
    for (const Entry* first = begin; first != end; first = endOfChild(first))
        labels_.push_back(first->token[depth]);
    nodes_.resize(labels_.size());
    nodes_[node].firstChild = static_cast<std::uint32_t>(child);
    nodes_[node].childCount = static_cast<std::uint32_t>(nodes_.size() - child);
    while (begin != end) {
        const Entry* next = endOfChild(begin);
        fill(child++, begin, next, depth + 1);
        begin = next;
    }
}

} // namespace ty::tokenizing
