"""`flagtree.use` from threads, tasks and generators. Each program starts on the CPU."""

import pytest

from programs import ADD_KERNEL, run_source

PRELUDE = """
import asyncio, random, threading, triton, flagtree
from concurrent.futures import ThreadPoolExecutor

def find_active():
    driver = triton.runtime.driver.active
    (name,) = [name for name, each in triton.backends.backends.items() if each.driver.is_active()]
    assert type(driver) is triton.backends.backends[name].driver, (name, driver)
    return name
"""


@pytest.fixture
def check(tmp_path):
    return lambda *program: run_source(
        tmp_path, PRELUDE, *program, FLAGTREE_BACKEND="cpu", FLAGTREE_SIMULATE="1"
    )


def test_the_newest_open_block_wins_in_any_order_of_leaving(check):
    check("""
    def hold(name):
        with flagtree.use(name):
            yield

    def fail(block):
        try:
            block.throw(KeyError)
        except KeyError:
            pass

    random.seed(0)
    threads, blocks = [ThreadPoolExecutor(1) for _ in range(3)], []
    endings = fail, lambda block: block.close(), lambda block: next(block, None)
    for step in range(600):
        thread = random.choice(threads)
        if step < 500 and random.random() < 0.5:
            name = random.choice(["cpu", "ascend", "rpu"])
            blocks.append((name, hold(name)))
            thread.submit(next, blocks[-1][1]).result()
        elif blocks:
            _, block = blocks.pop(random.randrange(len(blocks)))
            thread.submit(random.choice(endings), block).result()
        assert find_active() == (blocks[-1][0] if blocks else "cpu"), step
    assert not blocks
    """)


def test_tasks_that_overlap(check):
    check("""
    async def hold(name, turns):
        with flagtree.use(name):
            for _ in range(turns):
                await asyncio.sleep(0)
            return find_active()

    async def main():
        return await asyncio.gather(hold("ascend", 1), hold("rpu", 3))

    assert asyncio.run(main()) == ["rpu", "rpu"] and find_active() == "cpu"
    """)


def test_a_call_without_a_block_ends_only_with_its_own_threads_block(check):
    check("""
    with flagtree.use("ascend"):
        for name in ("cpu", "ascend", "rpu"):
            flagtree.use(name)
        assert find_active() == "rpu"
    assert find_active() == "cpu"
    with flagtree.use("ascend"):
        ThreadPoolExecutor(1).submit(lambda: flagtree.use("rpu") and None).result()
    assert find_active() == "rpu"
    first, second = flagtree.use("cpu"), flagtree.use("ascend")
    first.close()
    assert find_active() == "ascend"
    second.close()
    assert find_active() == "rpu"
    """)


def test_a_default_that_is_made_during_a_block_is_not_the_blocks(check):
    check("""
    with flagtree.use("rpu"):
        triton.runtime.driver.default
    assert find_active() == "cpu"
    """)


def test_a_block_that_begins_while_another_thread_makes_the_default(check):
    check("""
    from flagtree_cpu.driver import CpuDriver

    started, entered = threading.Event(), threading.Event()
    CpuDriver.__init__ = lambda self: started.set() or entered.wait() and None
    first_use = ThreadPoolExecutor(1).submit(lambda: triton.runtime.driver.active)
    started.wait()
    with flagtree.use("rpu"):
        entered.set()
        first_use.result()
        assert find_active() == "rpu"
    assert find_active() == "cpu"
    """)


def test_a_driver_that_the_program_sets_itself_comes_back(check):
    check("""
    own = triton.backends.backends["rpu"].driver()
    triton.runtime.driver.set_active(own)
    with flagtree.use("ascend"):
        assert find_active() == "ascend"
    assert triton.runtime.driver.active is own
    """)


@pytest.mark.parametrize("hook", ["add_one.add_pre_run_hook", "after_compiling"])
def test_a_launch_ends_on_the_backend_on_which_it_began(check, hook):
    program = f"""
    def switch(*_, **__):
        if not blocks:
            blocks.append(ThreadPoolExecutor(1).submit(flagtree.use, "rpu").result())

    def after_compiling(function):
        triton.knobs.runtime.jit_post_compile_hook = function

    blocks = []
    {hook}(switch)
    assert check_add().metadata.target.backend == "cpu" and find_active() == "rpu"
    blocks[0].close()
    assert check_add().metadata.target.backend == "cpu"
    """
    check(ADD_KERNEL, program)
