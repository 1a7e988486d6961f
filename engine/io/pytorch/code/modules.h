#pragma once

#include "engine/io/pytorch/code/listing.h"

namespace ty::pytorch {

/// A scope that became a module with a class of ours.
struct Instance {
    Texts path;
    std::vector<int> inputs;
    Statements construction; ///< The body of __init__.
    Statements forward;      ///< Empty for a model that is an nn.Sequential.
    std::vector<int> results;
};

struct Modules {
    std::vector<Instance> instances; ///< Each comes after those inside it, so the model is the last.
    std::map<int, std::string> keys; ///< Of each member in the state dict.
};

/// Makes a module of each scope whose statements can run as one call. The statements of any other scope run
/// in the module around it, and its members keep their paths. It uses up the listing's statements.
Modules divideIntoModules(Listing& listing);

/// The Python file. Instances that differ only in numbers share a class, which takes those as arguments.
std::string sourceOf(Modules modules, const Listing& listing, const Texts& notes);

} // namespace ty::pytorch
