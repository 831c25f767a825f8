"""A script that does one job with llvmlite: the request is its argument, the module its standard input."""

from __future__ import annotations

import json
import sys

import llvmlite.binding as llvm

_RAW_BYTES = {0: "\\00", **{0xDC00 + byte: f"\\{byte:02X}" for byte in range(128, 256)}}


def _link_what_is_called(module: llvm.ModuleRef, library: llvm.ModuleRef) -> None:
    library.triple = module.triple
    library.data_layout = module.data_layout
    provided = set()
    for function in library.functions:
        if not function.is_declaration and function.linkage == llvm.Linkage.external:
            function.linkage = "linkonce_odr"  # the linker takes these only when they are used
            provided.add(function.name)
    provided -= {function.name for function in module.functions if not function.is_declaration}
    module.link_in(library)
    for function in module.functions:
        if function.name in provided:
            function.linkage = "internal"


def _assemble(module: llvm.ModuleRef, request: dict[str, str]) -> str:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    triple = request["triple"]
    machine = llvm.Target.from_triple(triple).create_target_machine(
        cpu=request["cpu"],
        features=request["features"],
        opt=3,
        reloc="pic" if "linux" in triple else "default",
        codemodel="default",
    )
    module.triple = triple
    module.data_layout = str(machine.target_data)
    if request.get("library text"):
        _link_what_is_called(module, llvm.parse_assembly(request["library text"]))
    if "library file" in request:
        with open(request["library file"], "rb") as file:
            _link_what_is_called(module, llvm.parse_bitcode(file.read()))
    if "optimize" in request:
        builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
        builder.getModulePassManager().run(module, builder)
    return str(machine.emit_assembly(module))


def main() -> None:
    request = json.loads(sys.argv[1])
    data = sys.stdin.buffer.read()
    if request["output"] == "text":
        module = llvm.parse_bitcode(data)
    else:
        # Outside comments, a byte that is not UTF-8 can only be in a string, where this escape means the same.
        module = llvm.parse_assembly(data.decode(errors="surrogateescape").translate(_RAW_BYTES))
    module.verify()
    if request["output"] == "bitcode":
        sys.stdout.buffer.write(module.as_bitcode())
    else:
        sys.stdout.buffer.write((str(module) if request["output"] == "text" else _assemble(module, request)).encode())


if __name__ == "__main__":
    try:
        main()
    except (RuntimeError, OSError, UnicodeError) as error:
        sys.exit(str(error).removeprefix("LLVM IR parsing error\n"))
