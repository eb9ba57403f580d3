"""`flagtree check`: runs a command, whose processes compile each kernel for other chips too."""
