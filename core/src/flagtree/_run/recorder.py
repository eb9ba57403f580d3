"""What `flagtree run` changes in a process that imports Triton."""


def install() -> None:
    from flagtree.triton_compat import first_fit

    first_fit.install()
