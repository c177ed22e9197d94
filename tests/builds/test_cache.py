import os
import resource
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.command import check, only_build, run, write
from tileglass.builds.cache import cache_folder


@pytest.fixture
def project(tmp_path):
    """A kernel that makes a folder in `compiles` each time that it is compiled."""
    (tmp_path / "compiles").mkdir()
    write(tmp_path / "sizes.py", "SIZE = 16\n")
    source = f"""
        from sizes import SIZE

        @triton.constexpr_function
        def size():
            import os
            os.mkdir({str(tmp_path / "compiles")!r} + "/" + str(os.getpid()))
            return SIZE

        @triton.jit
        def kernel(p):
            tl.store(p + tl.arange(0, size()), 0)
    """
    return write(tmp_path / "k.py", source)


def compiles(project):
    return len(os.listdir(project.with_name("compiles")))


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_a_second_check_a_comment_and_a_move_compile_nothing(project):
    first = check(project)
    assert check(project) == first
    edit(project, "@triton.jit", "\n\n# A comment.\n@triton.jit")
    moved = check(project)
    assert moved["kernels"][0]["line"] == first["kernels"][0]["line"] + 3
    assert only_build(moved) == only_build(first) and compiles(project) == 1


def test_the_server_takes_what_the_last_one_built(start, project):
    for _ in range(2):
        client = start()
        assert "regs" in client.built(client.open(project))[0]
        client.stop()
    assert compiles(project) == 1


def test_equal_kernels_are_compiled_once(project):
    twin = write(project.parent / "twin/k.py", project.read_text(), header="")
    shutil.copy(project.with_name("sizes.py"), twin.parent)
    assert len(check(project, twin)["kernels"]) == 2
    assert compiles(project) == 1


def test_a_changed_constant_in_another_file_is_seen(project):
    check(project)
    edit(project.with_name("sizes.py"), "16", "170")
    assert "power of 2" in only_build(check(project))["reason"]


def test_an_import_that_was_missing_is_seen_once_it_is_there(project):
    sizes = project.with_name("sizes.py").rename(project.with_name("away.txt"))
    assert only_build(check(project))["status"] == "undetermined"
    sizes.rename(project.with_name("sizes.py"))
    assert only_build(check(project))["status"] == "ok"


def test_an_environment_variable_that_the_kernel_reads_is_seen(project, monkeypatch):
    edit(project.with_name("sizes.py"), "SIZE = 16", "import os\nSIZE = int(os.environ.get('WIDTH', 16))")
    assert only_build(check(project))["status"] == "ok"
    monkeypatch.setenv("WIDTH", "17")
    assert "power of 2" in only_build(check(project))["reason"]


def test_a_kernel_that_reads_a_file_is_compiled_every_time(project):
    edit(project, "return SIZE", f"return len(open({str(project)!r}).read(16))")
    assert only_build(check(project)) == only_build(check(project)) and compiles(project) == 2


def test_a_corrupt_cache_is_told_once_and_starts_afresh(project):
    check(project)
    (cache_folder() / "cache.db").write_bytes(os.urandom(50_000))
    done = run("check", "--compile", "gpu", project)
    assert "regs" in done.stdout and done.stderr.count("the cache in") == 1
    assert run("check", "--compile", "gpu", project).stderr == ""
    assert compiles(project) == 2


def test_a_cache_that_cannot_be_written_is_told_once_and_heals(start, project):
    # Permissions do not stop root, and a file in the folder's place stops everyone.
    cache_folder().parent.write_text("")
    client = start()
    uri = client.open(project)
    assert "regs" in client.built(uri)[0]
    cache_folder().parent.unlink()
    client.replace(uri, "size()), 0", "size()), 1")
    client.save(uri)
    assert "regs" in client.built(uri)[0] and (cache_folder() / "cache.db").exists()
    assert ["the cache in" in said["message"] for said in client.sent("window/showMessage")] == [True]


def test_a_full_disk_is_told_once(project):
    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, resource.RLIM_INFINITY))

    done = run("check", "--compile", "ir", project, preexec_fn=fill)
    assert "passes the front end" in done.stdout and done.stderr.count("the cache in") == 1


def test_several_processes_share_it(project):
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: run("check", "--compile", "gpu", project), range(3)))
    assert all("regs" in done.stdout and done.stderr == "" for done in runs)
    before = compiles(project)
    run("check", "--compile", "gpu", project)
    assert compiles(project) == before
