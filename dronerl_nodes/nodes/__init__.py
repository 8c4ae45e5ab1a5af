"""One module for each executable, with a `main`. CMakeLists.txt installs each under its name."""
