"""C through clang, Lodestore, llc and ld.lld, then run in Unicorn with its instructions counted.

chip = CHIPS["m4"]
text = compile_c(Path("routines.c"), chip, "s")
before, after = Image(text, chip), Image(optimize(text, chip, "type-promotion"), chip)
before.run("crc8", [b"123456789", 9]).instructions
"""

import subprocess
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import unicorn
from elftools.elf.elffile import ELFFile
from unicorn import arm_const as arm
from unicorn import mips_const as mips

import lodestore

_RETURN, _CODE, _BUFFERS, _STACK, _MEMORY = 0x800, 0x1000, 0x100000, 0x3FF000, 0x400000
_MOST_INSTRUCTIONS = 20_000_000
_TRANSLATIONS = 4 << 20  # Unicorn would reserve a gigabyte for each processor


class Chip(NamedTuple):
    name: str
    triple: str
    cpu: str
    flags: tuple[str, ...] = ()

    @property
    def is_thumb(self) -> bool:
        return self.triple.startswith("thumb")


CHIPS = {
    "m4": Chip("Cortex-M4", "thumbv7em-none-eabi", "cortex-m4"),
    "m0": Chip("Cortex-M0", "thumbv6m-none-eabi", "cortex-m0"),
    "mips": Chip("MIPS32", "mipsel-unknown-linux-gnu", "mips32r2", ("-mno-abicalls", "-fno-pic", "-G0")),
}


class Run(NamedTuple):
    instructions: int
    result: int  # the first result register, which means nothing after a void routine
    buffers: list[bytes]  # what the buffer arguments hold afterwards


def _tool(*command: object, stdin: str = "") -> bytes:
    done = subprocess.run([str(word) for word in command], input=stdin.encode(), capture_output=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed: {done.stderr.decode(errors='replace')}")
    return done.stdout


def compile_c(source: Path, chip: Chip, level: str, *flags: str) -> str:
    """The IR of a freestanding C file at clang's `-O<level>`."""
    target = [f"--target={chip.triple}", f"-mcpu={chip.cpu}", *chip.flags]
    return _tool(
        "clang-22", *target, f"-O{level}", "-ffreestanding", *flags, "-S", "-emit-llvm", source, "-o-"
    ).decode()


def optimize(text: str, chip: Chip, passes: Sequence[str] | str | None = None) -> str:
    module = lodestore.parse(text)
    lodestore.optimize(module, passes, cpu=chip.cpu, verify=True, remarks=False)
    return str(module)


def assembly(text: str, chip: Chip, *llc_flags: str) -> str:
    return _llc(text, chip, *llc_flags).decode()


def _llc(text: str, chip: Chip, *flags: str) -> bytes:
    return _tool("llc-22", f"-mcpu={chip.cpu}", "-relocation-model=static", *flags, "-o", "-", stdin=text)


@cache
def _runtime(chip: Chip) -> bytes:
    return _llc(compile_c(Path(__file__).with_name("runtime.c"), chip, "s"), chip, "-filetype=obj")


class Image:
    """A module after llc and the linker. `sizes` has each function's bytes of code."""

    def __init__(self, text: str, chip: Chip, *llc_flags: str) -> None:
        self.chip = chip
        with tempfile.TemporaryDirectory() as scratch:
            code, runtime, linked = (Path(scratch, name) for name in ("code.o", "runtime.o", "linked"))
            code.write_bytes(_llc(text, chip, "-filetype=obj", *llc_flags))
            runtime.write_bytes(_runtime(chip))
            _tool("ld.lld-22", f"-Ttext={_CODE:#x}", "--image-base=0", "-e", "0", code, runtime, "-o", linked)
            with linked.open("rb") as file:
                elf = ELFFile(file)
                self._segments = [(part["p_vaddr"], part.data()) for part in elf.iter_segments("PT_LOAD")]
                symbols = elf.get_section_by_name(".symtab").iter_symbols()
                functions = [symbol for symbol in symbols if symbol["st_info"]["type"] == "STT_FUNC"]
        self._entries = {symbol.name: symbol["st_value"] for symbol in functions}
        self.sizes: dict[str, int] = {symbol.name: symbol["st_size"] for symbol in functions}

    def _start(self) -> tuple[Any, list[int], int]:
        """A fresh processor, its argument registers and its result register."""
        if self.chip.is_thumb:
            cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
            cpu.ctl_set_tcg_buffer_size(_TRANSLATIONS)
            cpu.reg_write(arm.UC_ARM_REG_SP, _STACK)
            cpu.reg_write(arm.UC_ARM_REG_LR, _RETURN | 1)
            registers, result = [arm.UC_ARM_REG_R0 + n for n in range(4)], arm.UC_ARM_REG_R0
        else:
            cpu = unicorn.Uc(unicorn.UC_ARCH_MIPS, unicorn.UC_MODE_MIPS32 | unicorn.UC_MODE_LITTLE_ENDIAN)
            cpu.ctl_set_tcg_buffer_size(_TRANSLATIONS)
            cpu.reg_write(mips.UC_MIPS_REG_SP, _STACK)
            cpu.reg_write(mips.UC_MIPS_REG_RA, _RETURN)
            registers, result = [mips.UC_MIPS_REG_A0 + n for n in range(4)], mips.UC_MIPS_REG_V0
        cpu.mem_map(0, _MEMORY)
        for address, data in self._segments:
            cpu.mem_write(address, data)
        return cpu, registers, result

    def _count(self, code: bytes) -> int:
        if not self.chip.is_thumb:
            return len(code) // 4
        position = count = 0
        while position < len(code):
            position += 4 if code[position + 1] >= 0xE8 else 2
            count += 1
        return count

    def run(self, function: str, arguments: Sequence[int | bytes]) -> Run:
        """Call `function`. An int is passed as a word, and bytes as the address of a copy of them."""
        cpu, registers, result = self._start()
        words, buffers, free = [], [], _BUFFERS
        for argument in arguments:
            if isinstance(argument, bytes):
                cpu.mem_write(free, argument)
                buffers.append((free, len(argument)))
                argument, free = free, (free + len(argument) + 127) & ~63
            words.append(argument & 0xFFFFFFFF)
        for register, word in zip(registers, words, strict=False):
            cpu.reg_write(register, word)
        # MIPS keeps room on the stack for the arguments that are in registers.
        stacked = words[4:] if self.chip.is_thumb else words
        cpu.mem_write(_STACK, b"".join(word.to_bytes(4, "little") for word in stacked))
        counts: dict[tuple[int, int], int] = {}
        total = 0

        # By block, since the hook for single instructions misses those that an IT block skips.
        def on_block(_cpu: object, address: int, size: int, _data: object) -> None:
            nonlocal total
            if (address, size) not in counts:
                counts[address, size] = self._count(cpu.mem_read(address, size)) if address != _RETURN else 0
            total += counts[address, size]
            if total > _MOST_INSTRUCTIONS:
                raise RuntimeError(f"{function} does not return")

        cpu.hook_add(unicorn.UC_HOOK_BLOCK, on_block)
        cpu.emu_start(self._entries[function], _RETURN)
        return Run(total, cpu.reg_read(result), [bytes(cpu.mem_read(*buffer)) for buffer in buffers])
