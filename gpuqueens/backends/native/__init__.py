"""The native back end: the C++ in `native/`, on the processor's cores."""
