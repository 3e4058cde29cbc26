"""The embedded model: llama.cpp's server in a process of its own."""
