#pragma once

#include "app/commands/commands.h"
#include "engine/answers/overlay.h"

namespace ty::app {

using NamedResults = std::vector<std::pair<std::string, Tensor>>;

/// The photo that a run was given, and where the model's picture lies in it.
struct GivenPhoto {
    Tensor pixels;
    PhotoFrame frame;
};

/// The results of one sample as `run` shows them, with what its Outputs present.
class ShownResults {
public:
    /// The results start with those of the graph's Outputs. Answers are drawn on the photo in `file`, or else
    /// on the picture among `inputs`. The graph must outlive this object.
    ShownResults(const Graph& graph, NamedResults results, const InputValues& inputs, const Path& file);

    const NamedResults& results() const { return results_; }

    /// Summarises each result, and lists classes with their scores and boxes in the photo's pixels.
    void print() const;

    /// The PNG and WAV files of the answers, by their paths. `stemOf` gets an Output's number.
    std::map<Path, std::string> answerFiles(const std::function<std::string(std::size_t)>& stemOf) const;

private:
    const Answer* answerAt(std::size_t index) const;

    const Graph& graph_;
    std::vector<const Node*> outputs_;
    NamedResults results_;
    std::vector<Answer> answers_;
    std::optional<GivenPhoto> photo_;
};

} // namespace ty::app
