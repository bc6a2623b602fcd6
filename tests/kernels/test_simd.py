"""The primitives of instruction sets that this CPU may lack, under emulation."""

import subprocess
from pathlib import Path

import pytest
from helpers import ROOT, linux_only, program, write

from fastmr._kernels.core import simd

pytestmark = linux_only
SOURCE = [
    ROOT / "tests/kernels/check_simd.c",
    "-I",
    ROOT / "src/fastmr/_kernels/core",
    "-D_GNU_SOURCE",
    "-O2",
    "-o",
    "check",
]


@pytest.mark.parametrize("level", ["NEON", "PORTABLE", "AVX2", "AVX512"])
def test_arm(level):
    """A universal2 build compiles the levels of x86 for ARM too."""
    compiler = program("aarch64-linux-gnu-gcc")
    subprocess.run([compiler, *SOURCE, "-static", f"-DSIMD_{level}"], check=True)
    assert subprocess.run([program("qemu-aarch64"), "check"], capture_output=True).stdout == b"ok\n"


@pytest.mark.parametrize("level", ["NEON", "PORTABLE"])
def test_x86_without_its_vectors(level):
    subprocess.run([program("gcc"), *SOURCE, f"-DSIMD_{level}"], check=True)
    assert subprocess.run(["./check"], capture_output=True).stdout == b"ok\n"


@pytest.mark.parametrize("level", simd.levels())
def test_this_cpu(level):
    flags = [] if level == "portable" else ["-march=native"]
    flags += ["-mno-avx512f"] if level == "avx2" else []
    subprocess.run([program("gcc"), *SOURCE, *flags, f"-DSIMD_{level.upper()}"], check=True)
    assert subprocess.run(["./check"], capture_output=True).stdout == b"ok\n"


@pytest.mark.parametrize("level", ["AVX2", "AVX512"])
def test_x86(level):
    """SIMDe has the wide instructions in plain C, and QEMU has no AVX-512."""
    if not Path("/usr/include/simde").exists():
        pytest.skip("needs SIMDe")
    write(
        "immintrin.h",
        "#define SIMDE_NO_NATIVE\n#define SIMDE_ENABLE_NATIVE_ALIASES\n"
        "#include <simde/x86/avx512.h>\n"
        "#define _pdep_u64 __builtin_ia32_pdep_di\n"  # SIMDe lacks these
        "#define _bzhi_u32 __builtin_ia32_bzhi_si\n"
        "#define _mm512_kunpackb(a, b) ((uint32_t)(a) << 8 | (b))\n"
        "#define _mm512_kunpackw(a, b) ((uint32_t)(a) << 16 | (b))\n"
        "#define _mm512_cmpgt_epu64_mask(a, b) (uint8_t)~_mm512_cmple_epu64_mask(a, b)\n"
        "#define _mm_testz_si128 __builtin_ia32_ptestz128\n",  # and gets this wrong
    )
    write("emmintrin.h", "#include <immintrin.h>\n")
    flags = [
        "-I.",
        "-mbmi2",
        "-msse4.1",
        "-Wno-psabi",
        "-flax-vector-conversions",
        "-w",
        f"-DSIMD_{level}",
    ]
    subprocess.run([program("gcc"), *SOURCE, *flags, "-lm"], check=True)
    assert subprocess.run(["./check"], capture_output=True).stdout == b"ok\n"
