# The Python module. It is a project of its own, because it is built once for each Python that the wheel serves, and
# knows the engine only through the public header.
cmake_minimum_required(VERSION 3.26)
project(TensoryardPython LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
find_package(nanobind 2 CONFIG REQUIRED HINTS "${Python_SITELIB}/nanobind/cmake")
find_package(Tensoryard CONFIG REQUIRED)

# The stable ABI applies from Python 3.12 on. The domain keeps nanobind's state apart from that of other modules, which
# use another C++ library.
nanobind_add_module(_native STABLE_ABI NOMINSIZE NB_DOMAIN tensoryard NB_SUPPRESS_WARNINGS arrays.cpp jobs.cpp module.cpp runner.cpp)
set_target_properties(_native PROPERTIES UNITY_BUILD ON)
target_compile_options(_native PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
target_include_directories(_native PRIVATE ../..)
target_link_libraries(_native PRIVATE Tensoryard::engine)
