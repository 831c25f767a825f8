"""An interpreter for LLVM IR that stops at undefined behaviour and tracks poison. Little-endian only."""
