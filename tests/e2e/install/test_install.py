"""Every way to install, each into a fresh folder, from a copy of the sources that is then deleted.

The portable build is compiled once, without optimization, and ccache then repeats it.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from harness import (
    NO_SYSTEM_D3,
    PRODUCT,
    PROGRAMS,
    ROOT,
    VRAMTRACE,
    Sandbox,
    configure,
    prerequisite,
    torch_python,
)
from namespaces import new_host

SCRIPT = """import sys, torch, vramtrace
with vramtrace.region("mine") as region:
    kept = torch.empty(256, 1024, device=sys.argv[1])
print(region.change, vramtrace.__file__)
print(open("/proc/self/maps").read())
"""
STARTS_LATE = """import subprocess, sys, torch, vramtrace
old = torch.empty(256, 1024, device="cuda")
vramtrace.start("late-runs")
with vramtrace.region() as r:
    new = torch.empty(1 << 24, device="cuda")
theirs = torch.cuda.memory_allocated(), torch.cuda.memory_reserved()
print((r.end, r.driver.end) == theirs, flush=True)
subprocess.run([sys.executable, "-c", "import vramtrace; print(vramtrace.is_active())"])
print(next(it[it.index("/") : -1] for it in open("/proc/self/maps") if "libvramtrace" in it))
"""
PROGRAM = """#include <vramtrace.h>
static void take(void) { vramtrace_pool_alloc("mine", "cpu", "", 4096); }
int main(void) { take(); }
"""
OVER_ITS_LIMIT = """import ctypes as c, pytest
@pytest.mark.limit_gpu_memory("1 MiB")
def test_it():
    cuda = c.CDLL("libcudart.so.12")
    cuda.cudaMalloc(c.byref(c.c_void_p()), 2 << 20)
"""


def cached(name):
    return Path(prerequisite("CACHE")) / name


def pip(python):
    return [cached("wheel-tools/bin/python"), "-m", "pip", "--python", python]


def build(folder, *command):
    """Runs a command that compiles, which can take longer than a sandbox's time limit."""
    folder = folder.resolve()
    env = Sandbox(folder).env | {
        "VRAMTRACE_CACHE": str(cached("")),
        "TMPDIR": str(folder.parent),
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        "CCACHE_DIR": str(cached("ccache")),
        "CCACHE_BASEDIR": str(folder.parent),
        "CCACHE_SLOPPINESS": "pch_defines,time_macros,include_file_mtime,include_file_ctime",
        "CCACHE_MAXSIZE": "1G",
        "SKBUILD_CMAKE_ARGS": "-DCMAKE_CXX_FLAGS_RELEASE=-O0",
        "SKBUILD_BUILD_DIR": "build/package",
        "CMAKE_BUILD_PARALLEL_LEVEL": os.environ.get(
            "CMAKE_BUILD_PARALLEL_LEVEL", str(len(os.sched_getaffinity(0)))
        ),
    }
    subprocess.run(command, cwd=folder, env=env, check=True)


def checkout(folder):
    """A repository with the working tree's files."""
    files = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    source = folder / "source"
    for name in subprocess.check_output(files, cwd=ROOT, text=True).splitlines():
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    git = "git init -q && git add . && git -c user.name=test -c user.email= commit -qm copy"
    Sandbox(source).run("sh", "-c", git)
    return source


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    source = checkout(folder)
    build(source, "scripts/package", folder)
    shutil.rmtree(source)
    return {package.suffix: package for package in folder.glob("vramtrace*")}


def torch_packages():
    [folder] = Path(prerequisite("NEWEST_TORCH")).glob("lib/*/site-packages")
    return folder


@pytest.fixture
def python(box):
    """The Python of a new environment that imports PyTorch from the cache."""
    home = box.folder / "my [env]"
    box.run(torch_python("NEWEST_TORCH")[-1], "-m", "venv", "--without-pip", home)
    [folder] = home.glob("lib/*/site-packages")
    (folder / "torch.pth").write_text(str(torch_packages()))
    return home / "bin/python"


def assert_works(box, command, home, *, portable, python=None):
    """Traces PyTorch through the launcher, and C++ under a bare preload, with what is in `home`."""
    shim = Path(box.run(command, "--preload-path").stdout.removesuffix("\n"))
    assert shim.is_relative_to(home)
    (box.folder / "script.py").write_text(SCRIPT)
    *simulated, default = torch_python("NEWEST_TORCH")
    traced = box.run(*simulated, command, "--native", python or default, "script.py", "cuda")
    assert "cuda:0  peak 1.0 MiB in use, at script.py:3" in traced.stderr
    assert traced.stdout.startswith(f"{1 << 20} {home}/")
    [unwinder] = set(re.findall(r"/.*libunwind.*", traced.stdout))
    assert Path(unwinder).is_relative_to(home) == portable

    (box.folder / "late.py").write_text(STARTS_LATE)
    late = box.run(*simulated, python or default, "late.py")
    assert late.stdout.splitlines() == ["True", "True", str(shim.resolve())]

    # LD_PRELOAD cannot hold a space. With no PATH, the shim must find the collector by itself.
    (box.folder / "link.so").symlink_to(shim)
    preload = {"LD_PRELOAD": str(box.folder / "link.so"), "PATH": ""}
    box.assert_lines_are(box.run(PROGRAMS / "runtime_calls", env=preload).stdout)
    assert any("runtime_calls.cc line" in log.read_text() for log in box.files("*cuda0*.txt"))

    box.run(command, "report", "-o", "report.html")
    assert "d3js.org" in (box.folder / "report.html").read_text()

    libraries = box.run("ldd", shim.parents[1] / "bin/vramtrace").stdout
    assert (f"libdw.so.1 => {home}" in libraries) == portable
    assert str(PRODUCT / "lib") not in libraries


def assert_pip_installed(box, python):
    command = python.with_name("vramtrace")
    assert_works(box, command, python.parents[1], portable=True, python=python)
    assert box.run(python, "-m", "vramtrace", "--version").stdout == box.view("--version")


def use_python_path(box, command):
    box.env["PYTHONPATH"] = box.run(command, "--python-path").stdout.removesuffix("\n")


def assert_pytest_has_the_plugin(box, command):
    """pytest must find the plugin through the installation alone, with no option or conftest."""
    (box.folder / "pytest.ini").touch()
    (box.folder / "test_it.py").write_text(OVER_ITS_LIMIT)
    result = box.run(command, sys.executable, "-m", "pytest", "test_it.py", status=1)
    assert "limit_gpu_memory: " in result.stdout
    assert "test_it.py:5" in result.stdout


def assert_cmake_finds(box, home):
    (box.folder / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.16)
        project(user C)
        find_package(vramtrace 0.1 REQUIRED)
        add_executable(user user.c)
        target_link_libraries(user vramtrace::vramtrace)
        add_custom_target(trace vramtrace::command $<TARGET_FILE:user>)""")
    (box.folder / "user.c").write_text(PROGRAM)
    box.run("cmake", "-GNinja", "-Buser", f"-DCMAKE_PREFIX_PATH={home}", "-DCMAKE_C_FLAGS=-g")
    assert "4.0 KiB in use" in box.run("ninja", "-Cuser", "trace").stdout


def unpack(tarball, folder):
    with tarfile.open(tarball) as archive:
        [top] = {Path(name).parts[0] for name in archive.getnames()}
    subprocess.run(["tar", "-xf", tarball, "-C", folder.parent], check=True)
    return (folder.parent / top).rename(folder)


@pytest.mark.pytorch
def test_the_wheel(box, packages, python):
    box.run(*pip(python), "install", "--no-index", packages[".whl"])
    assert_pip_installed(box, python)
    command = python.with_name("vramtrace")
    trials = json.loads(box.run(command, "info", "--json").stdout)["tracing"]
    assert trials["python"]["path"] == str(python)
    assert [trial["works"] for trial in trials.values()] == [True] * 3
    use_python_path(box, command)
    assert_pytest_has_the_plugin(box, command)
    box.run(*pip(python), "uninstall", "--yes", "vramtrace")
    assert list(python.parents[1].rglob("*vramtrace*.so")) == []
    assert not python.with_name("vramtrace").exists()


@pytest.mark.pytorch
@pytest.mark.parametrize(("version", "option"), [("3.9", "--user"), ("3.14", "--target=home")])
def test_the_wheel_outside_an_environment_on_the_oldest_and_newest_python(
    box, packages, version, option
):
    python = cached(f"python{version}/bin/python").resolve()
    home = box.folder / "home"
    box.env |= {"PYTHONUSERBASE": str(home), "PYTHONPATH": str(home)}
    box.run(python, "-m", "pip", "install", "--no-index", option, packages[".whl"])
    assert box.run(python, "-m", "vramtrace", "--preload-path").stdout.startswith(str(home))
    script = """import ctypes as c, vramtrace
with vramtrace.region("mine") as region:
    c.CDLL("libcudart.so.12").cudaMalloc(c.byref(c.c_void_p()), 4096)
print(region.change)"""
    assert box.run(home / "bin/vramtrace", python, "-c", script).stdout == "4096\n"


@pytest.mark.pytorch
@pytest.mark.parametrize("sigpipe", [signal.SIG_DFL, signal.SIG_IGN])
def test_pips_command_changes_nothing_that_the_program_inherits(box, packages, python, sigpipe):
    box.run(*pip(python), "install", "--no-index", "--no-compile", packages[".whl"])
    [inner] = python.parents[1].glob("lib/*/site-packages/vramtrace/bin/vramtrace")
    (box.folder / "link").symlink_to(python.with_name("vramtrace"))
    # In the C locale, Python would add LC_CTYPE.
    box.env = {name: box.env[name] for name in ("PATH", "LD_LIBRARY_PATH")}
    script = "env | grep -vE '^VRAMTRACE_(RUN|LAUNCHER)='; "
    script += "grep -E '^Sig(Ign|Blk)' /proc/self/status; ls /dev/fd"
    options = {"preexec_fn": lambda: signal.signal(signal.SIGPIPE, sigpipe)}
    expected = box.run(inner, "sh", "-c", script, **options).stdout
    assert box.run("./link", "sh", "-c", script, **options).stdout == expected


@pytest.mark.pytorch
def test_the_tarball(box, packages):
    home = unpack(packages[".gz"], box.folder / "anywhere")
    use_python_path(box, home / "bin/vramtrace")
    assert_works(box, home / "bin/vramtrace", home, portable=True)
    assert_pytest_has_the_plugin(box, home / "bin/vramtrace")
    assert_cmake_finds(box, home)


@pytest.mark.pytorch
def test_the_deb(box, packages):
    root = box.folder / "root"
    (root / "var/lib/dpkg/updates").mkdir(parents=True)
    (root / "var/lib/dpkg/status").write_text(box.run("dpkg", "--status", "libc6").stdout)
    force = "--force-not-root,bad-path,script-chrootless"
    dpkg = ["dpkg", f"--root={root}", "--log=/dev/null", force]
    box.run(*dpkg, "--install", packages[".deb"])
    # As Debian's Python does with that folder under /usr. It also writes its caches there.
    del box.env["PYTHONPYCACHEPREFIX"]
    script = (
        "import site, sys; site.addsitedir(sys.argv[1]); print(__import__('vramtrace').__file__)"
    )
    found = box.run("/usr/bin/python3", "-c", script, root / "usr/lib/python3/dist-packages")
    use_python_path(box, root / "usr/bin/vramtrace")
    assert found.stdout == f"{box.env['PYTHONPATH']}/vramtrace/__init__.py\n"
    assert_works(box, root / "usr/bin/vramtrace", root, portable=True)
    assert_cmake_finds(box, root / "usr")
    box.run(*dpkg, "--remove", "vramtrace")
    assert list(root.glob("usr/**/*vramtrace*")) == []


@pytest.mark.pytorch
def test_cmake_install(box):
    box.run("cmake", "--install", PRODUCT, "--prefix", box.folder / "prefix")
    home = (box.folder / "prefix").rename(box.folder / "moved")
    use_python_path(box, home / "bin/vramtrace")
    assert_works(box, home / "bin/vramtrace", home, portable=False)
    assert_cmake_finds(box, home)


def test_the_build_folder_serves_python_too(box):
    use_python_path(box, VRAMTRACE)
    assert_pytest_has_the_plugin(box, VRAMTRACE)


@pytest.mark.pytorch
@pytest.mark.usefixtures("packages")
@pytest.mark.parametrize(
    ("requirement", "options"),
    [(".", []), ("git+{}", [f"-Ccmake.define.{NO_SYSTEM_D3}"])],
    ids=["folder", "git, fetching d3"],
)
def test_pip_install_from_source(box, python, requirement, options):
    source = checkout(box.folder)
    build(source, *pip(python), "install", *options, requirement.format(source.as_uri()))
    shutil.rmtree(source)
    assert_pip_installed(box, python)


@pytest.fixture
def no_conda(box):
    """A machine with the system's programs alone, and nothing fetched."""
    box.env = {name: value for name, value in box.env.items() if not name.endswith("_EXE")}
    box.env |= {"PATH": "/usr/bin:/bin", "VRAMTRACE_CACHE": str(box.folder / "cache")}


@pytest.mark.usefixtures("no_conda")
def test_pip_says_what_to_install_on_a_machine_that_lacks_libraries(box):
    hide_headers = "-Ccmake.define.CMAKE_IGNORE_PATH=/usr/include"
    command = [cached("wheel-tools/bin/pip"), "wheel", "--no-build-isolation", hide_headers, ROOT]
    errors = box.run(*command, status=1).stderr
    [advice] = re.findall(r"sudo apt-get install (.*)", errors)
    assert {"libabsl-dev", "libdw-dev", "libspdlog-dev"} <= set(advice.split())
    box.run("dpkg", "--status", *advice.split())


@pytest.mark.usefixtures("no_conda")
@pytest.mark.parametrize("choice", ["ON", "AUTO"])
def test_where_conda_fails_the_build_stops_and_names_the_way_out(box, choice):
    (box.folder / "conda").symlink_to("/bin/false")
    box.env["PATH"] += f":{box.folder}"
    refusal = " ".join(configure(box, f"-DVRAMTRACE_PORTABLE={choice}", status=1).stderr.split())
    assert "could not get its packages from conda-forge" in refusal
    assert "VRAMTRACE_PORTABLE=OFF" in refusal


@pytest.mark.usefixtures("no_conda")
def test_without_conda_pips_build_takes_the_systems_compiler_unless_told_not_to(box):
    assert "needs micromamba" in configure(box, "-DVRAMTRACE_PORTABLE=ON", status=1).stderr
    assert "for this system alone" in configure(box, "-DVRAMTRACE_PORTABLE=AUTO").stdout
    commands = json.loads((box.folder / "build/compile_commands.json").read_text())
    assert {entry["command"].split()[0] for entry in commands} == {"/usr/bin/c++"}


def test_the_wheel_needs_glibc_2_28_alone_and_nothing_from_where_it_was_built(box, packages):
    assert packages[".whl"].match("vramtrace-*-py3-none-manylinux_2_28_*.whl")
    box.run(sys.executable, "-m", "zipfile", "--extract", packages[".whl"], "wheel")
    assert (box.folder / "wheel/vramtrace/py.typed").exists()
    files = [path for path in box.folder.rglob("*") if path.is_file()]
    binaries = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    tables = box.run("readelf", "--dynamic", "--version-info", *binaries).stdout
    assert max(map(int, re.findall(r"Name: GLIBC_2\.(\d+)", tables))) <= 28
    bundled = {path.name for path in binaries}
    for name in set(re.findall(r"Shared library: \[(.*)\]", tables)) - bundled:
        assert re.match(r"ld-linux|lib(c|dl|m|pthread|rt)\.so", name)
    paths = re.findall(r"Library r\w*path: \[(.*)\]", tables)
    assert paths
    assert all(folder.startswith("$ORIGIN") for path in paths for folder in path.split(":"))


def test_every_bundled_library_has_its_licence(box, packages):
    home = unpack(packages[".gz"], box.folder / "home")
    owners = {}
    for record in cached("portable/root/conda-meta").glob("*.json"):
        package = json.loads(record.read_text())
        owners |= dict.fromkeys(package["files"], package["name"])
    needed = {owners[f"lib/{library.name}"] for library in home.glob("lib/vramtrace/*")}
    assert {"elfutils", "libunwind"} < needed
    needed |= {"cli11", "d3", "nlohmann_json"}  # Compiled in.
    assert needed <= {text.parent.name for text in home.glob("share/doc/*/licenses/*/*")}


@pytest.mark.pytorch
def test_the_wheel_runs_where_there_is_only_glibc_2_28(box, packages):
    [glibc] = cached("portable/root").glob("*-conda-linux-gnu/sysroot/lib64")
    [compiler] = cached("portable/root/bin").glob("*-gcc")
    [version] = re.findall(r"python([\d.]+)", torch_packages().parent.name)
    python = cached(f"python{version}/bin/python").resolve()
    box.run(*pip(python), "install", "--no-index", "--target=home", packages[".whl"])
    include = box.folder / "home/vramtrace/include"
    (box.folder / "user.c").write_text(PROGRAM)
    box.run(compiler, "-g", f"-I{include}", "user.c", "-ldl", "-o", "user")
    (box.folder / "script.py").write_text(SCRIPT)
    box.env["PYTHONPATH"] = f"/home:{torch_packages()}"

    with new_host(box, "old") as host:
        shared = {"/lib64": glibc, "/usr/lib64": glibc, "/proc": "/proc", "/dev": "/dev"}
        shared |= {folder: folder for folder in (python.parents[1], torch_packages())}
        for inside, outside in shared.items():
            host.shell(f"mkdir -p tmp './{inside}'; mount --rbind '{outside}' './{inside}'")

        def vramtrace(*words):
            return host.run("chroot", ".", "/home/bin/vramtrace", *words)

        assert "user.c:3" in vramtrace("/user").stderr

        # PyTorch takes these from the system.
        (box.folder / "cxx").mkdir()
        for name in ("libstdc++.so.6", "libgcc_s.so.1"):
            shutil.copy(cached("portable/root/lib") / name, box.folder / "cxx")
        host.env["LD_LIBRARY_PATH"] = "/cxx"
        info = json.loads(vramtrace("info", "--json", "--python", python).stdout)
        assert info["libc"] == "glibc 2.28"
        assert [trial["works"] for trial in info["tracing"].values()] == [True] * 3, info["tracing"]
        assert (
            "peak 1.0 MiB in use, at /script.py:3" in vramtrace(python, "script.py", "cpu").stderr
        )
