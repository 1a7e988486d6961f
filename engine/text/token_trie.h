#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace ty::tokenizing {

/// Finds the tokens that a text starts with.
class TokenTrie {
public:
    struct Entry {
        std::string_view token;
        std::int32_t value;
    };

    struct Match {
        std::size_t length;
        std::int32_t value;
    };

    /// Of equal tokens the last counts, and an empty one never matches. Throws Error for a token that is
    /// longer than `maxTokenBytes`.
    explicit TokenTrie(std::vector<Entry> entries = {});

    /// Gives the shortest match first.
    template <class Take>
    void forEachPrefix(std::string_view text, const Take& take) const {
        const Node* node = nodes_.data();
        for (std::size_t i = 0; i < text.size(); ++i) {
            const std::size_t child =
                std::string_view(labels_.data() + node->firstChild, node->childCount).find(text[i]);
            if (child == std::string_view::npos)
                return;
            node = &nodes_[node->firstChild + child];
            if (node->value >= 0)
                take(Match{i + 1, node->value});
        }
    }

    std::optional<Match> longestPrefix(std::string_view text) const {
        std::optional<Match> longest;
        forEachPrefix(text, [&](Match match) { longest = match; });
        return longest;
    }

private:
    struct Node {
        std::uint32_t firstChild = 0;
        std::uint32_t childCount = 0;
        std::int32_t value = -1;
    };

    void fill(std::size_t node, const Entry* begin, const Entry* end, std::size_t depth);

    std::vector<Node> nodes_;  ///< The children of a node are neighbours.
    std::vector<char> labels_; ///< The byte that leads to each node
};

} // namespace ty::tokenizing
