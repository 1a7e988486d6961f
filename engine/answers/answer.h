#pragma once

#include "engine/ops/control/preparation.h"

/// What a model's result means to people: classes, a number, boxes, a mask or sound.
namespace ty {

/// In fractions of the width and the height of the picture that the model got.
struct Box {
    double left = 0;
    double top = 0;
    double right = 0;
    double bottom = 0;
};

/// A class, with how sure the model is of it, or how much of a mask it covers.
struct Finding {
    std::int64_t number = 0;
    std::string name;
    double score = 0;
    std::optional<Box> box;
};

struct Answer {
    NodeId output{};
    ops::Presentation kind = ops::Presentation::Values;
    std::string summary;           ///< A few words, such as "cat 97.2%".
    std::string problem;           ///< Why the values are not what the Output says that they are.
    std::vector<Finding> findings; ///< The best first.
    std::optional<Tensor> mask;    ///< The class of each pixel: i32, height × width.
};

/// The values of a run's Outputs.
using OutputValues = std::map<NodeId, Tensor>;

/// The answer for the first sample of each Output that says what it presents. `picture` is the height and
/// width that the model got, in which some detectors measure their boxes.
std::vector<Answer> answersOf(const Graph& graph, const OutputValues& values,
                              std::optional<std::array<std::int64_t, 2>> picture);

/// "97.2%"
std::string formatScore(double score);

/// A sound Output's first sample as a WAV file. Throws Error.
std::string wavOf(const Tensor& sound, std::int64_t rate);

} // namespace ty
