"""`flagtree sanitize`: runs each kernel on the host, and watches its accesses."""
