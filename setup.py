"""The pip route: the Python package, plus the ROS messages where they can be generated."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib.metadata import distribution
from pathlib import Path

import setuptools
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

HERE = Path(__file__).resolve().parent
PACKAGE = "ood_monitor"
OLDEST_SETUPTOOLS = 77  # as in pyproject.toml


def can_generate_messages() -> bool:
    """Whether the ROS wheels exist for this Python, and there is a compiler to use them with."""
    libc, version = platform.libc_ver()
    wheels_exist = (
        (sys.platform, platform.machine(), libc) == ("linux", "x86_64", "glibc")
        and tuple(map(int, version.split(".")[:2])) >= (2, 28)
        and sys.version_info < (3, 15)
    )
    compilers = (os.environ.get("CC") or "cc", os.environ.get("CXX") or "c++")
    return (
        wheels_exist
        and "ROS_DISTRO" not in os.environ  # the wheels do not mix with a sourced ROS
        and all(shutil.which(shlex.split(compiler)[0]) for compiler in compilers)
        and Path(sysconfig.get_path("include"), "Python.h").is_file()
    )


class BuildPackage(build_py):
    """Also puts the shipped files inside the package, where `paths.share_dir` looks."""

    def run(self) -> None:
        """Copy the modules and the shipped files."""
        package = Path(self.build_lib, PACKAGE)
        shutil.rmtree(package, ignore_errors=True)  # pip reuses build/, with all it once held
        super().run()
        if self.editable_mode:
            return
        caches = shutil.ignore_patterns("__pycache__")
        for folder in ("config", "launch", "models", "msg"):
            shutil.copytree(HERE / folder, package / "share" / folder, ignore=caches)
        shutil.copy(HERE / "package.xml", package / "share")


class BuildMessages(build_ext):
    """Runs the CMake build that colcon runs, and takes the generated messages from it."""

    def run(self) -> None:
        """Put the Python half in the package, and lib/ and share/ under the environment."""
        stage = Path(self.build_temp).resolve() / "stage"
        shutil.rmtree(stage, ignore_errors=True)
        run_cmake(stage)
        made = stage / "python" / PACKAGE
        package = (HERE if self.editable_mode else Path(self.build_lib)) / PACKAGE
        (package / "msg").mkdir(parents=True, exist_ok=True)
        for file in (*made.glob("*.so"), *made.glob("msg/*.py")):
            target = package / file.relative_to(made)
            target.unlink(missing_ok=True)  # a running node may have the old library mapped
            shutil.copy(file, target)
        data = self.distribution.get_command_obj("install_data")
        data.data_files = self.distribution.data_files = [
            (str(file.parent.relative_to(stage)), [str(file)])
            for top in ("lib", "share")
            for file in sorted((stage / top).rglob("*"))
            if file.is_file()
        ]
        if self.editable_mode:  # setuptools skips data files in editable wheels
            self.run_command("install_data")

    def get_outputs(self) -> list[str]:
        """Name no output: the extension is only there to mark the wheel as compiled."""
        return []

    def get_output_mapping(self) -> dict[str, str]:
        """Map no output, likewise."""
        return {}


def run_cmake(stage: Path) -> None:
    """Generate and compile the messages, and install them under `stage`."""
    # Under pip's build isolation the wheels' share/ is not in sys.prefix.
    site = Path(str(distribution("ros-ament-cmake").locate_file(""))).resolve()
    prefix = next(str(path) for path in site.parents if (path / "share/ament_cmake").is_dir())
    environment = dict(os.environ, AMENT_PREFIX_PATH=prefix, CMAKE_PREFIX_PATH=prefix)
    options = {
        "BUILD_TESTING": "OFF",
        "CMAKE_INSTALL_PREFIX": stage,
        "FOR_PIP": "ON",
        "Python3_EXECUTABLE": sys.executable,
        "PYTHON_INSTALL_DIR": "python",
        "CMAKE_BUILD_TYPE": "Release",
    }
    defines = [f"-D{name}={value}" for name, value in options.items()]
    with tempfile.TemporaryDirectory() as build:  # the prefix differs at every build
        configure = ["-S", str(HERE), "-B", build, "-GNinja", *defines]
        for arguments in (configure, ["--build", build], ["--install", build]):
            subprocess.run(["cmake", *arguments], check=True, env=environment)


# Ubuntu 22.04's pip builds with the system's setuptools, which would install `UNKNOWN-0.0.0`.
if int(setuptools.__version__.partition(".")[0]) < OLDEST_SETUPTOOLS:
    sys.exit(
        f"pip is building with setuptools {setuptools.__version__}, which is too old. "
        'Run `pip install "pip>=24"` first or, on a robot, use scripts/setup-robot.'
    )

if can_generate_messages():
    tools = (HERE / "requirements/messages.in").read_text(encoding="utf-8").splitlines()
    setup(
        setup_requires=tools,
        ext_modules=[Extension(f"{PACKAGE}._messages", [])],
        cmdclass={"build_py": BuildPackage, "build_ext": BuildMessages},
    )
else:
    setup(cmdclass={"build_py": BuildPackage})
