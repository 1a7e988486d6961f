# The build folder has the same shape as an installation, so the program finds its examples in both.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/tensoryard")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/resources/examples" "${PROJECT_BINARY_DIR}/${examples_dir}" SYMBOLIC)

add_library(tensoryard_commands STATIC)
tensoryard_add_folders(tensoryard_commands commands)
target_link_libraries(tensoryard_commands PUBLIC tensoryard_engine PRIVATE CLI11::CLI11)
target_compile_definitions(tensoryard_commands PUBLIC TENSORYARD_VERSION="${PROJECT_VERSION}")

if(TENSORYARD_GUI)
    # A library, so that tests can drive the real window.
    add_library(tensoryard_window STATIC)
    tensoryard_add_folders(tensoryard_window files menus window)
    set_target_properties(tensoryard_window PROPERTIES AUTOMOC ON)
    target_link_libraries(tensoryard_window PUBLIC tensoryard_commands tensoryard_widgets)

    add_executable(tensoryard main.cpp)
    target_link_libraries(tensoryard PRIVATE tensoryard_window)

    install(FILES "${PROJECT_SOURCE_DIR}/packaging/tensoryard.desktop" DESTINATION share/applications)
    install(FILES "${PROJECT_SOURCE_DIR}/packaging/tensoryard.xml" DESTINATION share/mime/packages)
    install(FILES "${PROJECT_SOURCE_DIR}/resources/icons/tensoryard.png" DESTINATION share/icons/hicolor/256x256/apps)
else()
    add_executable(tensoryard server_main.cpp)
    target_link_libraries(tensoryard PRIVATE tensoryard_commands)
endif()

install(TARGETS tensoryard DESTINATION bin)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/resources/examples/" DESTINATION "${examples_dir}")
