"""Choosing a target, and its addressing modes at their edges."""

import pytest

from lodestore.ir import I32
from lodestore.targets import AddressMode, find_target


@pytest.mark.parametrize(
    ("triple", "name"),
    [
        ("nvptx64-nvidia-cuda", "nvptx"),
        ("amdgcn-amd-amdhsa", "amdgpu"),
        ("spir64-unknown-unknown", "spir"),
        ("spirv64", "spir"),
        ("thumbv6m-none-eabi", "arm"),
        ("armv7-linux-gnueabihf", "arm"),
        ("arm64-apple-macosx", "aarch64"),
        ("x86_64-pc-linux-gnu", "x86"),
        ("mipsel-linux-gnu", "mips"),
        ("riscv64-linux-gnu", "generic"),
        ("", "generic"),
    ],
)
def test_the_triple_names_the_target(triple, name):
    assert find_target(triple).name == name


@pytest.mark.parametrize(
    ("triple", "cpu", "space", "lowest", "highest", "step"),
    [
        ("nvptx64", "", 1, -(2**31), 2**31 - 1, 1),
        ("amdgcn", "gfx90a", 1, -4096, 4095, 1),
        ("amdgcn", "gfx90a", 3, 0, 65535, 1),
        ("x86_64", "", 0, -(2**31), 2**31 - 1, 1),
        ("armv7", "", 0, -4095, 4095, 1),
        ("thumbv7em", "", 0, -255, 4095, 1),
        ("thumbv6m", "", 0, 0, 124, 4),
        ("aarch64", "", 0, -256, 16380, 4),
        ("mipsel", "", 0, -32768, 32767, 1),
    ],
)
def test_offsets_of_a_word(triple, cpu, space, lowest, highest, step):
    target = find_target(triple, cpu)
    offsets = [lowest - step, lowest, highest, highest + step]
    legal = [target.is_legal_address(AddressMode(offset), I32, 4, space) for offset in offsets]
    assert legal == [False, True, True, False]


@pytest.mark.parametrize(
    ("triple", "scales"),
    [("x86_64", [1, 2, 4, 8]), ("thumbv7em", [1, 2, 4, 8]), ("thumbv6m", [1]), ("aarch64", [1, 4]), ("mipsel", [])],
)
def test_scales_of_an_index(triple, scales):
    target = find_target(triple)
    assert [scale for scale in (1, 2, 4, 8, 16) if target.is_legal_address(AddressMode(0, scale), I32, 4, 0)] == scales
