"""`flagtree explain`: runs a command, and shows what the compiler did with each kernel's lines."""
