"""`lodestore opt` as a process: its errors, its output files, and its limits."""

import os
import resource
import signal
import stat
import subprocess
import sys
import time

import pytest

from lodestore.files import SIZE_LIMIT
from tests.core.test_bad_input import CLEAN
from tests.support import ROOT, check_with_llvm

COMMAND = [sys.executable, "-m", "lodestore", "opt"]


def opt(*arguments, limits=None, **options):
    def limit():
        for kind, value in (limits or {}).items():
            resource.setrlimit(kind, (value, value))

    options = {"stdout": subprocess.PIPE, "timeout": 120, **options}
    return subprocess.run([*COMMAND, *map(str, arguments)], stderr=subprocess.PIPE, preexec_fn=limit, **options)


def complaint(done, status=1):
    message = done.stderr.decode()
    assert done.returncode == status, message
    assert "Traceback" not in message and len(message.splitlines()) <= 3 and not done.stdout
    return message


@pytest.fixture
def kernel(tmp_path):
    path = tmp_path / "k.ll"
    path.write_text(CLEAN)
    return path


def test_a_file_a_pipe_and_bitcode_give_one_result(kernel, tmp_path):
    expected = opt(kernel).stdout
    assert b"alloca" not in expected
    assert opt("-", input=CLEAN.encode()).stdout == expected
    assert opt(kernel, "--passes", "", "--emit", "bc", "-o", tmp_path / "k.bc").returncode == 0
    from_bitcode = check_with_llvm(opt(tmp_path / "k.bc").stdout.decode())
    assert str(from_bitcode.get_function("f")) == str(check_with_llvm(expected.decode()).get_function("f"))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (CLEAN[:300].encode(), "k.ll:4:30: error: the file ends before"),
        (CLEAN.replace("add nsw", "fadd").encode(), "k.ll:13:3: error: 'fadd'"),
        (b"int main(void) { return 0; }\n", "k.ll:1:1: error: expected LLVM IR"),
        (b"\x7fELF" + bytes(range(256)), "k.ll:1:1: error: expected LLVM IR"),
        (b"BC\xc0\xde", "k.ll: error: LLVM: "),
        (b"BC\xc0\xde" + bytes(range(256)), "k.ll: error: LLVM: "),
    ],
    ids="truncated ill-typed c elf empty-bitcode corrupt-bitcode".split(),
)
def test_bad_input_leaves_the_output_as_it_was(kernel, tmp_path, data, cause):
    kernel.write_bytes(data)
    output = tmp_path / "out.ll"
    output.write_text("before")
    assert cause in complaint(opt(kernel, "-o", output))
    assert output.read_text() == "before"


@pytest.mark.parametrize("fraction", [0.1, 0.5, 0.7])
def test_damaged_bitcode_is_refused(kernel, fraction):
    data = bytearray(opt(kernel, "--emit", "bc").stdout)
    at = int(len(data) * fraction)
    data[at : at + 24] = b"\xff" * 24
    assert "error: LLVM: " in complaint(opt("-", input=bytes(data)))


def test_what_only_llvm_can_fault_gets_a_short_error(kernel):
    kernel.write_text(CLEAN.replace("i32 0, i32 9", "i32 0"))
    assert "k.ll: error: LLVM: " in complaint(opt(kernel, "--passes", "", "--emit", "bc"))


def test_missing_files_and_bad_usage(kernel, tmp_path):
    assert "absent.ll: error: No such file" in complaint(opt(tmp_path / "absent.ll"))
    assert "Is a directory" in complaint(opt(tmp_path))
    assert "absent/out.ll: error: No such file" in complaint(opt(kernel, "-o", tmp_path / "absent/out.ll"))
    assert "did you mean 'sroa'" in complaint(opt(kernel, "--passes", "sora"), 2)
    assert "--target" in complaint(opt(kernel, "--emit", "asm"), 2)


def test_a_fault_in_our_own_pass_is_one_line(kernel, tmp_path):
    plugin = tmp_path / "sabotage.py"
    plugin.write_text("from lodestore.catalog import find_pass\nfind_pass('dse').run = divmod\n")
    assert "k.ll: internal error: pass 'dse' failed on @f" in complaint(opt(kernel, "--load", plugin))


def test_a_write_that_fails_spares_the_input(kernel, tmp_path):
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    done = opt(kernel, "-o", kernel, limits={resource.RLIMIT_FSIZE: 100}, env=environment)
    assert "k.ll: error: File too large" in complaint(done)
    assert kernel.read_text() == CLEAN
    assert os.listdir(tmp_path) == ["k.ll"]


def test_writing_over_a_link_keeps_the_link_and_the_mode(kernel, tmp_path):
    kernel.chmod(0o640)
    link = tmp_path / "link.ll"
    link.symlink_to(kernel)
    assert opt(link, "-o", link).returncode == 0
    assert link.is_symlink() and "alloca" not in kernel.read_text()
    assert stat.S_IMODE(kernel.stat().st_mode) == 0o640


def test_a_named_pipe_is_written_directly(kernel, tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    reading = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    assert opt(kernel, "-o", pipe).returncode == 0
    assert os.read(reading, 1 << 16) == opt(kernel).stdout
    assert pipe.is_fifo()
    os.close(reading)


def test_a_closed_pipe_ends_quietly(kernel):
    reading, writing = os.pipe()
    os.close(reading)
    assert complaint(opt(kernel, stdout=writing)) == ""
    os.close(writing)


def test_an_interrupt_spares_the_input(kernel, tmp_path):
    plugin, started = tmp_path / "slow.py", tmp_path / "started"
    plugin.write_text(
        "import time, lodestore\n"
        "@lodestore.function_pass('slow')\n"
        f"def slow(function, cx): open({str(started)!r}, 'w').close(); time.sleep(100)\n"
    )
    process = subprocess.Popen(
        [*COMMAND, kernel, "-o", kernel, "--load", plugin, "--passes", "sroa,slow"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    )
    while not started.exists() and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[1] == b""
    assert process.returncode == 130
    assert kernel.read_text() == CLEAN


def nested(opening, middle, closing):
    return opening * 100_000 + middle + closing * 100_000


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"@g = external global {nested('[1 x ', 'i8', ']')}", "at most 200 deep"),
        (f"@g = global i8 {nested('add (i8 1, i8 ', '1', ')')}", "at most 200 deep"),
        (f"@g = external global i8{'*' * 100_000}", "at most 200 deep"),
        ("".join(f"%t{k} = type {{ %t{k + 1} }}\n" for k in range(20_000)) + "%t20000 = type {}", "than 200 deep"),
        ("".join(f"%t{k} = type %t{k + 1}\n" for k in range(20_000)) + "%t20000 = type i8", "at most 200 deep"),
        ("@g = external global i99999999999", "k.ll:1:22: error"),
        (f"@g = global i8 {'9' * 100_000}", "k.ll:1:16: error"),
    ],
    ids="types constants pointers named-types type-names integer-width digits".split(),
)
def test_input_past_a_limit_is_refused_within_little_memory_and_time(kernel, text, cause):
    kernel.write_text(text)
    assert cause in complaint(opt(kernel, limits={resource.RLIMIT_AS: 300 << 20, resource.RLIMIT_CPU: 10}))


def test_a_file_past_the_size_limit_is_refused_unread(kernel):
    os.truncate(kernel, SIZE_LIMIT + 1)
    assert "larger than the limit" in complaint(opt(kernel, limits={resource.RLIMIT_AS: 300 << 20}))


@pytest.mark.parametrize("target", ["x86", "nvptx", "arm"])
def test_output_does_not_depend_on_the_hash_seed(tmp_path, target):
    samples = sorted((ROOT / "tests/files").glob("*/*.ll"))
    names = []
    for sample in samples:
        names.append(tmp_path / f"{sample.parent.name}-{sample.name}")
        names[-1].symlink_to(sample)
    results = []
    for seed in "12":
        environment = {**os.environ, "PYTHONHASHSEED": seed}
        assert opt(*names, "--target", target, "-o", tmp_path / seed, env=environment).stderr == b""
        results.append({path.name: path.read_bytes() for path in (tmp_path / seed).iterdir()})
    assert results[0] == results[1] and len(results[0]) == len(samples)
