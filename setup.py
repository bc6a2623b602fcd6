"""Builds the kernels. Everything else about the package is in pyproject.toml."""

import os
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

KERNELS = Path("src/fastmr/_kernels")
CORE = KERNELS / "core"
MSVC = sys.platform == "win32"
SANITIZE = bool(os.environ.get("FASTMR_SANITIZE"))


def simd_levels() -> dict[str, list[str]]:
    """Return the compiler flags of each build of loops.pyx. simd.pyx chooses one at run time."""
    target = os.environ.get("ARCHFLAGS") or sysconfig.get_platform()
    has_x86 = any(name in target for name in ("x86_64", "amd64", "universal2"))
    has_arm = any(name in target for name in ("aarch64", "arm64", "universal2"))
    levels: dict[str, list[str]] = {"portable": []}
    if has_x86 and MSVC:
        levels |= {"avx2": ["/arch:AVX2"], "avx512": ["/arch:AVX512"]}
    elif has_x86:
        avx2 = ["-mavx2", "-mbmi", "-mbmi2", "-mpopcnt"]
        avx512 = [*avx2, "-mavx512f", "-mavx512bw", "-mavx512vl"]
        x86_only = ["-Xarch_x86_64"] if has_arm else []  # else Clang gives the flag to ARM too
        for level, flags in {"avx2": avx2, "avx512": avx512}.items():
            levels[level] = [word for flag in flags for word in (*x86_only, flag)]
    if has_arm:
        levels["neon"] = []
    return levels


def kernel(name: str, source: Path, flags: list[str]) -> Extension:
    checks = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if SANITIZE else []
    tuning = [] if MSVC else ["-O1", "-g"] if SANITIZE else ["-O3", "-g0", "-Wno-unused-function"]
    return Extension(
        f"fastmr._kernels.{name}",
        [str(source)],
        include_dirs=[str(CORE)],
        depends=[str(header) for header in CORE.glob("*.h")],
        extra_compile_args=[*tuning, *checks, *flags],
        extra_link_args=checks,
    )


def translate(extensions: list[Extension], folder: str) -> list[Extension]:
    directives = {
        "language_level": 3,
        "boundscheck": SANITIZE,
        "wraparound": False,
        "cdivision": True,
        "auto_pickle": False,
        "binding": False,
    }
    build_dir = f"build/{'sanitized' if SANITIZE else 'cython'}/{folder}"
    return cythonize(extensions, build_dir=build_dir, compiler_directives=directives, quiet=True)


sources = sorted(path for path in KERNELS.glob("*/*.pyx") if path.stem != "loops")
common = [kernel(f"{path.parent.name}.{path.stem}", path, []) for path in sources]
extensions = translate(common, "common")
for level, level_flags in simd_levels().items():
    flags = [*level_flags, f"-DSIMD_{level.upper()}", *([] if MSVC else ["-funroll-loops"])]
    extensions += translate([kernel(f"core.loops_{level}", CORE / "loops.pyx", flags)], level)

setup(ext_modules=extensions, options={"build_ext": {"parallel": os.cpu_count()}})
