# The C libraries that other programs link against.
