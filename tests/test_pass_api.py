"""Passes written in Python: the examples, loading them, the tracing options, and what misuse is told."""

import ctypes
import os
import pty
import signal
import subprocess
import sys

import pytest
from llvmlite import binding, ir

import lodestore
from lodestore import PassError, UsageError, function_pass
from lodestore.cli.main import main
from lodestore.ir import I8, I32, Binary, Builder, Load, const_int
from tests.support import ROOT, check_with_llvm, jit, optimized

EXAMPLES = ROOT / "examples"
TABLE = """@table = global [4 x i32] [i32 1, i32 2, i32 3, i32 4]
define i32 @f(i64 %i) {
  %at = getelementptr i32, ptr @table, i64 %i
  %x = load i32, ptr %at
  %eight = mul nsw i32 %x, 8
  %six = mul i32 %eight, 6
  %two = mul i32 %six, 2
  store i32 0, ptr @table
  ret i32 %two
}
"""
SHIFT = ["--load", str(EXAMPLES / "multiply_to_shift.py"), "--passes", "multiply-to-shift"]


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "table.ll"
    path.write_text(TABLE)
    return path


def python(*arguments, **options):
    return subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )


def test_the_access_counter(table, capsys):
    assert main(["opt", str(table), "--load", str(EXAMPLES / "count_accesses.py"), "--passes", "count-accesses"]) == 0
    assert capsys.readouterr() == (TABLE, "f: 1 reads, 1 writes, 0 in loops\n")


def test_the_peephole_rewrite():
    lodestore.load_passes(EXAMPLES / "multiply_to_shift.py")
    output, report = optimized(TABLE, "multiply-to-shift")
    assert "%eight = shl i32 %x, 3" in output and [each.reason for each in report.missed] == ["not-a-power-of-two"]
    assert jit(output, "f", ctypes.c_int32, ctypes.c_int64)(2) == 3 * 8 * 6 * 2


@pytest.mark.parametrize(("index", "traps"), [(3, False), (4, True), (-1, True)])
def test_the_bounds_checks_trap_outside_only(index, traps):
    lodestore.load_passes(EXAMPLES / "check_bounds.py")
    output, report = optimized(TABLE, "check-bounds")
    assert report.total_rewrites == 1
    call = f"jit(sys.stdin.read(), 'f', ctypes.c_int32, ctypes.c_int64)({index})"
    done = python("-c", f"import ctypes, sys; from tests.support import jit; print({call})", input=output, cwd=ROOT)
    assert -done.returncode in (signal.SIGILL, signal.SIGTRAP) if traps else done.stdout == "384\n"


def test_fuel_print_after_time_passes_and_diff(table, capsys):
    assert main(["opt", str(table), *SHIFT, "--fuel", "1", "--print-after", "all", "--time-passes"]) == 0
    output, log = capsys.readouterr()
    assert output.count("shl") == 1 and log.startswith("; after multiply-to-shift on @f\ndefine i32 @f")
    assert next(line for line in log.splitlines() if line.startswith("multiply-to-shift")).endswith(" 1")
    assert main(["opt", str(table), *SHIFT, "--diff"]) == 0
    changed = [line for line in capsys.readouterr().out.splitlines() if line.startswith(("- ", "+ "))]
    assert changed[:2] == ["-  %eight = mul nsw i32 %x, 8", "+  %eight = shl i32 %x, 3"] and len(changed) == 4


def test_an_installed_package_offers_a_pass(table, tmp_path):
    record = tmp_path / "offer-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: offer\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text("[lodestore.passes]\nmultiply-to-shift = offer\nbroken = no_such_module\n")
    (tmp_path / "offer.py").write_text((EXAMPLES / "multiply_to_shift.py").read_text())
    done = python("-m", "lodestore", "opt", table, "--passes", "default,multiply-to-shift", cwd=tmp_path)
    assert done.stdout.count("shl") == 2
    listed = python("-m", "lodestore", "passes", cwd=tmp_path).stdout
    assert "Replace multiplications by a power" in listed and "cannot load pass 'broken'" in listed


def test_a_pass_runs_inside_numba(tmp_path):
    pytest.importorskip("numba")
    (tmp_path / "script.py").write_text(
        "import lodestore, numba\n"
        "@lodestore.function_pass('subtract')\n"
        "def subtract(function, cx):\n"
        "    for inst in function.instructions():\n"
        "        if inst.opcode == 'fadd' and cx.attempt(inst, 'turned'):\n"
        "            inst.replace_with(lodestore.ir.Builder(inst).binary('fsub', *inst.operands))\n"
        "lodestore.extend_pipelines(subtract)\n"
        "print(abs(numba.njit(lambda a, b: a + b)(5.0, 3.0)))\n"
    )
    assert python("-m", "lodestore", "run", tmp_path / "script.py").stdout == "2.0\n"


def test_llvmlite_modules_are_accepted():
    built = ir.Module()
    function = ir.Function(built, ir.FunctionType(ir.IntType(32), [ir.IntType(32)]), "f")
    builder = ir.IRBuilder(function.append_basic_block())
    slot = builder.alloca(ir.IntType(32))
    builder.store(function.args[0], slot)
    builder.ret(builder.load(slot))
    for given in (built, binding.parse_assembly(str(built))):
        module = lodestore.parse(given)
        lodestore.optimize(module, "sroa")
        assert "alloca" not in str(check_with_llvm(str(module)))


def use_before_definition(function):
    load, (product, *_) = function.instructions(Load)[0], function.instructions(Binary)
    product.move_before(load)


def use_after_erasing(function):
    store = function.entry.terminator.previous
    store.erase()
    Builder(store)


def first_product(function):
    return function.instructions(Binary)[0]


@pytest.mark.parametrize(
    ("misuse", "complaint"),
    [
        (lambda f: first_product(f).erase(), "it is still used by '%six"),
        (lambda f: first_product(f).replace_with(const_int(I8, 1)), "type i32 by one of type i8"),
        (lambda f: Builder(first_product(f)).binary("add", f.arguments[0], const_int(I32, 1)), "different types"),
        (lambda f: Builder(first_product(f)).binary("plus", f.arguments[0], 1), "plus"),
        (lambda f: Builder(first_product(f)).compare("less", f.arguments[0], 1), "less"),
        (lambda f: Builder(first_product(f)).load(I32, f.arguments[0]), "pointer"),
        (lambda f: Builder(first_product(f)).call(f, []), "argument"),
        (lambda f: Builder(first_product(f)).cast("zext", f.arguments[0], I8), "zext"),
        (lambda f: first_product(f).set_operand(1, f.arguments[0]), "invalid IR.*operand types differ"),
        (lambda f: first_product(f).set_operand(1, 4), "TypeError"),
        (lambda f: first_product(f).operands.__setitem__(0, const_int(I32, 1)), "set_operand"),
        (lambda f: f.entry.terminator.erase(), "invalid IR.*terminator"),
        (lambda f: f.add_block("empty"), "invalid IR"),
        (lambda f: f.module.function("g"), "no function.*g"),
        (use_before_definition, "invalid IR.*%x"),
        (use_after_erasing, "not in a block"),
    ],
)
def test_misuse_in_a_pass_names_the_pass_and_the_cause(misuse, complaint):
    with pytest.raises(PassError, match=f"pass 'wrong' .*{complaint}"):
        lodestore.optimize(lodestore.parse(TABLE), function_pass("wrong")(lambda function, cx: misuse(function)))


@pytest.mark.parametrize(
    ("misuse", "complaint"),
    [
        (lambda: function_pass(print), "takes the name of the pass"),
        (lambda: function_pass("a,b"), "cannot name a pass"),
        (lambda: function_pass("sroa")(print), "give yours another name"),
        (lambda: lodestore.optimize(TABLE), "expected a module"),
        (lambda: lodestore.optimize(lodestore.parse(TABLE), [print]), "is not a pass"),
        (lambda: lodestore.optimize(lodestore.parse(TABLE), target="z80"), "z80"),
        (lambda: lodestore.parse(EXAMPLES), "lodestore.load reads a file"),
        (lambda: lodestore.load_passes("absent.py"), "no such file"),
    ],
)
def test_misuse_outside_a_pass(misuse, complaint):
    with pytest.raises(UsageError, match=complaint):
        misuse()


def test_a_users_exception_shows_their_line_only(table, tmp_path, capsys):
    plugin = tmp_path / "mine.py"
    plugin.write_text("import lodestore\n@lodestore.function_pass('mine')\ndef mine(function, cx):\n    1 / 0\n")
    assert main(["opt", str(table), "--load", str(plugin), "--passes", "mine"]) == 1
    message = capsys.readouterr().err
    assert "ZeroDivisionError" in message and 'mine.py", line 4' in message and "runner.py" not in message


def test_many_files_show_progress_on_a_terminal_and_survive_a_bad_one(tmp_path):
    for name, text in {"a.ll": TABLE, "bad.ll": "nonsense", "c.ll": TABLE}.items():
        (tmp_path / name).write_text(text)
    arguments = ["-m", "lodestore", "opt", "a.ll", "bad.ll", "c.ll", *SHIFT, "-o", "out"]
    screen, terminal = pty.openpty()
    assert subprocess.run([sys.executable, *arguments], cwd=tmp_path, stderr=terminal, timeout=120).returncode == 1
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(terminal)
    assert "] 2/3 files" in shown and "\x1b[Kbad.ll:1:1: error" in shown and shown.endswith("\r\x1b[K")
    assert {path.name: path.read_text().count("shl") for path in (tmp_path / "out").iterdir()} == {"a.ll": 2, "c.ll": 2}
    assert "files" not in python(*arguments, cwd=tmp_path).stderr
