cmake_minimum_required(VERSION 3.25)
project(ProfileModel LANGUAGES CXX)

find_package(Tensoryard 0.1 REQUIRED)

add_executable(profile_model profile_model.cpp)
target_link_libraries(profile_model PRIVATE Tensoryard::engine)
