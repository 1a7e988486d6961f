# Makes BINARY look for its libraries in the lib folder of its own installation, and nowhere else.
file(RPATH_SET FILE "${BINARY}" NEW_RPATH "$ORIGIN/../lib")
