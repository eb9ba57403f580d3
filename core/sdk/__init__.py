"""The C++ and CMake that plugins compile in. See docs/plugins.md."""
