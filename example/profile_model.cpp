// Runs a classifier of 28×28 pictures on a blank one, and says where its time goes.

#include <algorithm>
#include <iostream>
#include <tensoryard.h>

int main(int argc, char** argv) {
    if (argc != 2) {
        std::cerr << "Usage: profile_model MODEL\n";
        return 2;
    }
    try {
        tensoryard::Model model(argv[1]);
        const std::vector<float> pixels(784, 0.0F);
        const tensoryard::Tensors inputs{{model.inputs().at(0), {{1, 1, 28, 28}, pixels}}};

        const tensoryard::Tensor result = model.run(inputs).at(model.outputs().at(0));
        const std::span<const float> scores = result.floats();
        std::cout << "class " << std::ranges::max_element(scores) - scores.begin() << '\n';

        const tensoryard::Profile profile = model.profile(inputs);
        for (const tensoryard::StepTime& step : profile.steps)
            std::cout << step.title << ": " << step.medianMs << " ms\n";
        std::cout << "in all: " << profile.medianMs << " ms\n";
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
