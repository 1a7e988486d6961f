add_library(tensoryard_widgets STATIC)
tensoryard_add_folders(tensoryard_widgets common charts document edits run canvas panels profile tensors training study)
set_target_properties(tensoryard_widgets PROPERTIES AUTOMOC ON)
target_link_libraries(tensoryard_widgets PUBLIC tensoryard_engine Qt6::Widgets PRIVATE Qt6::Svg)

file(GLOB icons CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/resources/icons/*")
qt_add_resources(tensoryard_widgets icons BASE "${PROJECT_SOURCE_DIR}/resources" PREFIX / FILES ${icons})
