"""`flagtree run`: a command sees a chip that is not here."""
